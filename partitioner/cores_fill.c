/* The last step of a choice: which cores to take, once the caches are settled. */
#include "partitioner/cores_search.h"

/*
 * What is paid for comes first, then the cores that give most (or, under smt=off, cost least).
 * Among equals the node, and then the cache, with most free is used up first. That makes the pieces
 * of a grant unequal, so that it gives back one large hole when it ends.
 */
static uint64_t preference(const struct cy_chooser *chooser, const struct cy_pick *pick)
{
	const struct cy_lot *lot = pick->lot;
	uint64_t merit =
		chooser->query->smt == CY_SMT_OFF ? CY_MAX_CPUS - lot->threads : pick->weight;

	return (uint64_t)lot->paid << 48 | merit << 32 | lot->cell->site->capacity << 16 |
	       lot->cell->llc_weight;
}

static void sort_picks(struct cy_chooser *chooser)
{
	struct cy_picks *picks = &chooser->picks;

	if (picks->count < 2)
		return;
	for (unsigned int i = 0; i < picks->count; i++) {
		chooser->unsorted[i] = picks->at[i];
		chooser->order[i] = (struct cy_item){ preference(chooser, &picks->at[i]), i };
	}
	cy_sort_items(chooser->order, picks->count);
	for (unsigned int i = 0; i < picks->count; i++)
		picks->at[i] = chooser->unsorted[chooser->order[i].id];
}

/* Withdraws what exceeds each node's room, so that any part of the rest may be taken. */
static void trim_to_room(struct cy_chooser *chooser)
{
	struct cy_picks *picks = &chooser->picks;
	const unsigned int count = picks->count;

	for (struct cy_pick *pick = picks->at; pick < picks->at + count; pick++) {
		struct cy_lot *lot = pick->lot;
		struct cy_site *site = lot->cell->site;

		if (site->room == CY_UNLIMITED)
			continue;
		pick->offered = MIN(lot->count, site->left / lot->threads);
		site->left -= pick->offered * lot->threads;
		if (chooser->query->smt == CY_SMT_SPLIT && pick->offered < lot->count &&
		    site->left) {
			picks->at[picks->count++] = (struct cy_pick){ lot, site->left, 1 };
			site->left = 0;
		}
	}
	if (picks->count > count)
		sort_picks(chooser);
}

/* Notes in `reach` a way to make up each number of CPUs from a node's whole cores, if any. */
static void reach_sums(struct cy_chooser *chooser, const struct cy_site *site)
{
	struct cy_reach *reach = chooser->reach;

	memset(reach, 0, (site->room + 1) * sizeof(*reach));
	for (unsigned int i = 0; i < chooser->picks.count; i++) {
		const struct cy_lot *lot = chooser->picks.at[i].lot;

		for (unsigned int sum = lot->threads; lot->cell->site == site && sum <= site->room;
		     sum++) {
			const struct cy_reach *rest = &reach[sum - lot->threads];
			unsigned int cores = rest->pick == i ? rest->cores + 1 : 1;

			if (!reach[sum].cores && (rest == reach || rest->cores) &&
			    cores <= lot->count)
				reach[sum] = (struct cy_reach){ i, cores };
		}
	}
}

/* Largest first can leave room unused: of cores with 3, 2 and 2 threads, it fits only 3 into 4. */
static void repack(struct cy_chooser *chooser, struct cy_site *site)
{
	struct cy_pick *picks = chooser->picks.at;
	unsigned int sum = site->room, packed = site->room - site->left;

	site->left = 0;
	reach_sums(chooser, site);
	while (sum > packed && !chooser->reach[sum].cores)
		sum--;
	if (sum == packed)
		return;
	for (unsigned int i = 0; i < chooser->picks.count; i++)
		if (picks[i].lot->cell->site == site)
			picks[i].offered = 0;
	for (; sum; sum -= picks[chooser->reach[sum].pick].weight)
		picks[chooser->reach[sum].pick].offered++;
}

static unsigned int offered_weight(const struct cy_picks *picks)
{
	unsigned int weight = 0;

	for (unsigned int i = 0; i < picks->count; i++)
		weight += picks->at[i].offered * picks->at[i].weight;
	return weight;
}

unsigned int cy_offer(struct cy_chooser *chooser, const struct cy_cells *cells)
{
	struct cy_picks *picks = &chooser->picks;
	unsigned int weight;

	picks->count = 0;
	for (unsigned int i = 0; i < cells->count; i++) {
		const struct cy_cell *cell = cells->at[i];

		cell->site->left = cell->site->room;
		for (struct cy_lot *lot = cell->lots; lot < cell->lots_end; lot++)
			picks->at[picks->count++] =
				(struct cy_pick){ lot, lot->weight, lot->count };
	}
	sort_picks(chooser);
	trim_to_room(chooser);
	weight = offered_weight(picks);
	if (weight >= chooser->need || chooser->query->smt != CY_SMT_WHOLE ||
	    chooser->smallest == chooser->largest)
		return weight;
	for (unsigned int i = 0; i < cells->count; i++)
		if (cells->at[i]->site->room != CY_UNLIMITED && cells->at[i]->site->left)
			repack(chooser, cells->at[i]->site);
	return offered_weight(picks);
}

static unsigned int take(struct cy_pick *pick, unsigned int cores)
{
	pick->taken += cores;
	pick->lot->cell->site->given += cores;
	return cores * pick->weight;
}

/* Swaps taken cores for smaller ones while the need stays met, to use up those that are split. */
static void shed(struct cy_picks *picks, unsigned int excess)
{
	for (unsigned int s = picks->count; excess && s--;) {
		struct cy_pick *small = &picks->at[s];

		for (unsigned int l = s; small->taken < small->offered && l--;) {
			struct cy_pick *large = &picks->at[l];
			struct cy_site *site = large->lot->cell->site;
			unsigned int saving = large->weight - small->weight;

			if (large->lot->paid || saving > excess)
				break;
			while (saving && saving <= excess && large->taken &&
			       small->taken < small->offered &&
			       (site->given > 1 || site == small->lot->cell->site)) {
				large->taken--;
				site->given--;
				take(small, 1);
				excess -= saving;
			}
		}
	}
}

/* Takes what is paid for and each node's best core. Fails if some node then gives nothing. */
static bool take_from_each_site(struct cy_chooser *chooser, unsigned int *weight)
{
	const struct cy_picks *picks = &chooser->picks;
	const unsigned int n_sites = chooser->trial.spread.nodes;

	for (unsigned int i = 0; i < n_sites; i++)
		chooser->chosen_sites[i]->given = chooser->chosen_sites[i]->kept;
	for (struct cy_pick *pick = picks->at; pick < picks->at + picks->count; pick++)
		if (pick->offered && (pick->lot->paid || !pick->lot->cell->site->given))
			*weight += take(pick, 1);
	for (unsigned int i = 0; i < n_sites; i++)
		if (!chooser->chosen_sites[i]->given)
			return false;
	return true;
}

bool cy_fill(struct cy_chooser *chooser, const struct cy_cells *cells)
{
	struct cy_picks *picks = &chooser->picks;
	struct cy_score *trial = &chooser->trial;
	const unsigned int need = chooser->need;
	unsigned int weight = 0;

	if (cy_offer(chooser, cells) < need || !take_from_each_site(chooser, &weight))
		return false;
	for (struct cy_pick *pick = picks->at; weight < need; pick++)
		weight += take(pick, MIN(pick->offered - pick->taken,
					 howmany(need - weight, pick->weight)));
	if (chooser->smallest != chooser->largest)
		shed(picks, weight - need);

	trial->spread.cores = chooser->kept_cores;
	trial->threads = 0;
	for (const struct cy_pick *pick = picks->at; pick < picks->at + picks->count; pick++)
		if (!pick->lot->paid) {
			trial->spread.cores += pick->taken;
			trial->threads += pick->taken * pick->lot->threads;
		}
	return true;
}

/* Within a set of nodes: the fewest packages, and within those the fewest caches. */
#include "partitioner/cores_search.h"

/* What a fill costs, in steps of the budget: in itself, and for each lot. */
enum { FILL_STEPS = 6, LOT_STEPS = 3 };

static void search_level(struct cy_chooser *chooser, enum cy_level level);

static struct cy_group *group_at(const struct cy_chooser *chooser, enum cy_level level,
				 unsigned int position)
{
	return &chooser->groups[level][chooser->covers[level].items[position].id];
}

/* The most groups that a choice may have and still be as good as the best so far. */
static unsigned int most_groups(const struct cy_chooser *chooser, enum cy_level level)
{
	const struct cy_spread *trial = &chooser->trial.spread, *best = &chooser->best.spread;
	const unsigned int all = chooser->covers[level].n_items;
	int order;

	if (level == CY_PACKAGES)
		return MIN(all, best->packages - (trial->distance > best->distance));
	order = CY_COMPARE(trial->packages, best->packages)
			?: CY_COMPARE(trial->distance, best->distance);
	if (order == 0)
		return MIN(all, best->llcs);
	return order < 0 ? all : 0;
}

/* Whether only a better fit could beat the best so far, short of using fewer groups. */
static bool only_fit_is_open(const struct cy_chooser *chooser)
{
	const struct cy_score *trial = &chooser->trial, *best = &chooser->best;
	const bool off = chooser->query->smt == CY_SMT_OFF;
	unsigned int need = chooser->need - MIN(chooser->need, chooser->paid_weight);
	unsigned int cores = best->spread.cores - chooser->kept_cores;

	return trial->spread.packages == best->spread.packages &&
	       trial->spread.distance == best->spread.distance &&
	       trial->spread.llcs == best->spread.llcs &&
	       (cores == 0 || (cores - 1) * (off ? 1 : chooser->largest) < need) &&
	       best->threads <= MAX(cores * chooser->smallest, need);
}

static int compare_fits(const struct cy_score *a, const struct cy_score *b)
{
	return CY_COMPARE(a->in_llcs, b->in_llcs) ?: CY_COMPARE(a->in_nodes, b->in_nodes);
}

static int compare_scores(const struct cy_score *a, const struct cy_score *b)
{
	return cy_spread_compare(&a->spread, &b->spread)
		       ?: CY_COMPARE(a->threads, b->threads) ?: compare_fits(a, b);
}

/* Hands the cells of the first `size` chosen groups down to the next level. */
static void narrow(struct cy_chooser *chooser, enum cy_level level, unsigned int size)
{
	struct cy_cells *cells = &chooser->within[level + 1];

	cells->count = 0;
	for (unsigned int i = 0; i < size; i++) {
		const struct cy_group *group =
			group_at(chooser, level, chooser->covers[level].chosen[i]);

		for (struct cy_cell *cell = group->cells; cell; cell = cell->next[level]) {
			cell->llc_weight = group->weight;
			cells->at[cells->count++] = cell;
		}
	}
}

static void adopt_trial(struct cy_chooser *chooser)
{
	struct cy_picks spare = chooser->best_picks;

	chooser->best = chooser->trial;
	chooser->best_picks = chooser->picks;
	chooser->picks = spare;
}

/* These return the steps that they took. */
static long try_llcs(struct cy_chooser *chooser, unsigned int size)
{
	long steps;
	bool filled;

	chooser->trial.spread.llcs = size;
	chooser->trial.in_llcs = 0;
	for (unsigned int i = 0; i < size; i++)
		chooser->trial.in_llcs +=
			group_at(chooser, CY_LLCS, chooser->covers[CY_LLCS].chosen[i])->weight;
	if (compare_fits(&chooser->trial, &chooser->best) >= 0 && only_fit_is_open(chooser))
		return size;
	narrow(chooser, CY_LLCS, size);
	filled = cy_fill(chooser, &chooser->within[CY_LEVELS]);
	steps = FILL_STEPS + LOT_STEPS * chooser->picks.count;
	if (filled && compare_scores(&chooser->trial, &chooser->best) < 0)
		adopt_trial(chooser);
	return steps;
}

static long try_groups(struct cy_chooser *chooser, enum cy_level level, unsigned int size)
{
	if (level == CY_LLCS)
		return try_llcs(chooser, size);
	chooser->trial.spread.packages = size;
	narrow(chooser, CY_PACKAGES, size);
	search_level(chooser, CY_LLCS);
	return FILL_STEPS + LOT_STEPS * chooser->within[CY_LLCS].count;
}

/* The heaviest subset is tried whatever the budget, and so is every single group. */
static void try_all_of_size(struct cy_chooser *chooser, enum cy_level level, unsigned int size)
{
	struct cy_cover *cover = &chooser->covers[level];

	cy_cover_start(cover, size);
	while (cy_cover_step(cover, true)) {
		long steps, *budget = &chooser->budget.groups;

		if (cover->depth < size)
			continue;
		steps = size + try_groups(chooser, level, size);
		if (level == CY_LLCS && only_fit_is_open(chooser))
			budget = &chooser->budget.fit;
		*budget -= steps;
		if (*budget <= 0 && size > 1)
			return;
	}
}

/* What a group would add. A node that has given nothing yet outweighs all else. */
static uint64_t gain(const struct cy_group *group, enum cy_level level, bool commit)
{
	uint64_t total = 0;

	for (const struct cy_cell *cell = group->cells; cell;) {
		struct cy_site *site = cell->site;
		unsigned int weight = 0;

		for (; cell && cell->site == site; cell = cell->next[level])
			weight += cell->weight;
		weight = MIN(weight, site->left);
		total += weight + ((uint64_t)(weight && !site->given) << 32);
		if (commit) {
			site->left -= weight;
			site->given += weight;
		}
	}
	return total;
}

/* Moves the group that adds most to chosen[size], and takes it. Returns what it adds. */
static uint64_t take_best_group(struct cy_chooser *chooser, enum cy_level level, unsigned int size)
{
	struct cy_cover *cover = &chooser->covers[level];
	unsigned int *chosen = cover->chosen, best = size, position;
	uint64_t most = 0;

	for (unsigned int i = size; size >= cover->n_required && i < cover->n_items; i++) {
		uint64_t adds = gain(group_at(chooser, level, chosen[i]), level, false);

		if (adds > most) {
			most = adds;
			best = i;
		}
	}
	position = chosen[best];
	memmove(&chosen[size + 1], &chosen[size], (best - size) * sizeof(*chosen));
	chosen[size] = position;
	chooser->budget.nodes -= cover->n_items - size;
	return gain(group_at(chooser, level, position), level, true);
}

/*
 * Where nodes have limits, or must each give a share, the heaviest groups may not do. Taking
 * whichever adds most always ends in an answer, and in the fewest unless groups span nodes.
 */
static void try_greedily(struct cy_chooser *chooser, enum cy_level level)
{
	struct cy_cover *cover = &chooser->covers[level];
	unsigned int size = 0, weight = 0, idle_sites = 0;

	for (unsigned int i = 0; i < chooser->trial.spread.nodes; i++) {
		struct cy_site *site = chooser->chosen_sites[i];

		site->left = site->capacity;
		site->given = site->kept;
		idle_sites += !site->kept;
	}
	for (unsigned int i = 0; i < cover->n_items; i++)
		cover->chosen[i] = i;
	while (size < cover->n_required || weight < chooser->need || idle_sites) {
		uint64_t adds;

		if (size >= most_groups(chooser, level))
			return;
		adds = take_best_group(chooser, level, size++);
		weight += (uint32_t)adds;
		idle_sites -= adds >> 32;
	}
	/* Cores of unequal size may not fill the room that their weight promised. */
	for (; size <= most_groups(chooser, level); size++)
		try_groups(chooser, level, size);
}

/* Groups of like cores, in one node, differ only in weight. */
static unsigned int breed_of(const struct cy_chooser *chooser, const struct cy_group *group,
			     enum cy_level level)
{
	const struct cy_cell *cell = group->cells;

	if (cell->next[level])
		return 0;
	for (const struct cy_lot *lot = cell->lots; lot < cell->lots_end; lot++)
		if (lot->threads != chooser->largest)
			return 0;
	/* Two packages are not alike if one shares its cache with a third. */
	return level == CY_LLCS ? cell->site - chooser->sites + 1 : 0;
}

static void list_groups(struct cy_chooser *chooser, enum cy_level level)
{
	const struct cy_cells *cells = &chooser->within[level];
	struct cy_group *groups = chooser->groups[level];

	for (unsigned int i = 0; i < cells->count; i++)
		groups[cells->at[i]->group[level]] = (struct cy_group){};
	for (unsigned int i = cells->count; i--;) {
		struct cy_cell *cell = cells->at[i];
		struct cy_group *group = &groups[cell->group[level]];

		cell->next[level] = group->cells;
		group->cells = cell;
		group->weight += cell->weight;
		group->kept |= cell->kept;
	}
	cy_cover_clear(&chooser->covers[level], chooser->need);
	for (unsigned int i = 0; i < cells->count; i++) {
		unsigned int id = cells->at[i]->group[level];
		const struct cy_group *group = &groups[id];

		if (group->cells == cells->at[i])
			cy_cover_add(&chooser->covers[level],
				     (struct cy_item){ group->weight, id,
						       breed_of(chooser, group, level) },
				     group->kept);
	}
}

static void search_level(struct cy_chooser *chooser, enum cy_level level)
{
	unsigned int least, size;

	list_groups(chooser, level);
	least = cy_cover_prepare(&chooser->covers[level]);
	if (least > most_groups(chooser, level))
		return;
	if (!chooser->constrained || least == chooser->covers[level].n_items) {
		try_all_of_size(chooser, level, least);
		return;
	}
	try_greedily(chooser, level);
	do {
		size = most_groups(chooser, level);
		if (size > least)
			try_all_of_size(chooser, level, size - 1);
	} while (most_groups(chooser, level) < size);
	if (size >= least)
		try_all_of_size(chooser, level, size);
}

void cy_search_sites(struct cy_chooser *chooser)
{
	const unsigned int n_sites = chooser->trial.spread.nodes;
	struct cy_cells *cells = &chooser->within[CY_LLCS];
	bool packages_are_settled = true;

	cells->count = 0;
	chooser->trial.in_nodes = 0;
	chooser->constrained = chooser->query->memory > 0 && n_sites > 1;
	for (unsigned int i = 0; i < n_sites; i++) {
		const struct cy_site *site = chooser->chosen_sites[i];

		for (struct cy_cell *cell = site->cells; cell < site->cells_end; cell++)
			if (cell->weight || cell->kept)
				cells->at[cells->count++] = cell;
		chooser->trial.in_nodes += site->capacity;
		chooser->constrained |= site->room != CY_UNLIMITED;
		packages_are_settled &= site->one_package;
	}
	chooser->budget.nodes -= FILL_STEPS + LOT_STEPS * cells->count;
	if (packages_are_settled) {
		chooser->trial.spread.packages = cy_count_groups(chooser, cells, CY_PACKAGES);
		search_level(chooser, CY_LLCS);
		return;
	}
	memcpy(chooser->within[CY_PACKAGES].at, cells->at, cells->count * sizeof(struct cy_cell *));
	chooser->within[CY_PACKAGES].count = cells->count;
	search_level(chooser, CY_PACKAGES);
}

unsigned int cy_count_groups(struct cy_chooser *chooser, const struct cy_cells *cells,
			     enum cy_level level)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < cells->count; i++) {
		count += !chooser->marks[cells->at[i]->group[level]];
		chooser->marks[cells->at[i]->group[level]] = true;
	}
	for (unsigned int i = 0; i < cells->count; i++)
		chooser->marks[cells->at[i]->group[level]] = false;
	return count;
}

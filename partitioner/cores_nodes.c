/*
 * Which nodes, once their number is known: those on the fewest packages, and nearest each other.
 * That is a hard problem, so sets grown greedily come first, and then a branch-and-bound search
 * runs until it has seen everything or spent its budget.
 */
#include "partitioner/cores_search.h"

static unsigned int node_at(const struct cy_chooser *chooser, unsigned int position)
{
	return chooser->node_cover.items[position].id;
}

/* Islands stand in for packages: there are never more of them, and usually just as many. */
static bool may_match_best(const struct cy_chooser *chooser, unsigned int islands,
			   uint64_t distance)
{
	const struct cy_spread *best = &chooser->best.spread;

	return islands < best->packages ||
	       (islands == best->packages && distance <= best->distance);
}

static void try_nodes(struct cy_chooser *chooser, const unsigned int *chosen, struct cy_step total)
{
	const unsigned int size = chooser->trial.spread.nodes;

	if (!may_match_best(chooser, total.islands, total.distance) ||
	    cy_nodes_lack(chooser, chosen, size) != CY_LACKS_NOTHING)
		return;
	for (unsigned int i = 0; i < size; i++)
		chooser->chosen_sites[i] = &chooser->sites[node_at(chooser, chosen[i])];
	chooser->trial.spread.distance = total.distance;
	cy_search_sites(chooser);
}

/* Works out steps[depth] from the step before, for the cover's chosen nodes. */
static struct cy_step extend(struct cy_chooser *chooser, unsigned int depth)
{
	const unsigned int *chosen = chooser->node_cover.chosen;
	const unsigned int added = node_at(chooser, chosen[depth - 1]);
	struct cy_step step = chooser->steps[depth - 1];
	bool new_island = true;

	for (unsigned int i = 0; i < depth - 1; i++) {
		unsigned int node = node_at(chooser, chosen[i]);

		step.distance += cy_node_gap(chooser->machine, added, node);
		new_island &= chooser->sites[node].island != chooser->sites[added].island;
	}
	step.islands += new_island;
	chooser->budget.nodes -= 2 + depth / 2;
	return chooser->steps[depth] = step;
}

static void branch_and_bound(struct cy_chooser *chooser)
{
	struct cy_cover *cover = &chooser->node_cover;
	const uint64_t size = cover->size;
	bool promising = true;

	cy_cover_start(cover, size);
	while ((size == 1 || chooser->budget.nodes > 0) && cy_cover_step(cover, promising)) {
		const uint64_t depth = cover->depth;
		uint64_t pairs_to_come = (size * (size - 1) - depth * (depth - 1)) / 2;
		struct cy_step step = extend(chooser, depth);

		promising = may_match_best(chooser, step.islands,
					   step.distance + pairs_to_come * chooser->least_gap);
		if (depth == size)
			try_nodes(chooser, cover->chosen, step);
	}
}

/*
 * A set being grown. `grown` lists its members and then the other nodes, heaviest first, and
 * `growth` says what each of those would add.
 */
struct sapling {
	unsigned int size;
	uint64_t sum;
	struct cy_step total;
};

static void graft(struct cy_chooser *chooser, struct sapling *set, unsigned int at)
{
	const struct cy_cover *cover = &chooser->node_cover;
	unsigned int *grown = chooser->grown, position = grown[at];
	const unsigned int added = node_at(chooser, position);

	memmove(&grown[set->size + 1], &grown[set->size], (at - set->size) * sizeof(*grown));
	grown[set->size++] = position;
	set->sum += cover->items[position].key;
	set->total.distance += chooser->growth[position].distance;
	set->total.islands += chooser->growth[position].islands;
	for (unsigned int i = set->size; i < cover->n_items; i++) {
		struct cy_step *adds = &chooser->growth[grown[i]];
		unsigned int node = node_at(chooser, grown[i]);

		adds->distance += cy_node_gap(chooser->machine, added, node);
		adds->islands &= chooser->sites[node].island != chooser->sites[added].island;
	}
	chooser->budget.nodes -= cover->n_items - set->size;
}

/* The end of the nodes in `grown` with which the set could still be completed. */
static unsigned int end_of_candidates(const struct cy_chooser *chooser, const struct sapling *set)
{
	const struct cy_cover *cover = &chooser->node_cover;
	uint64_t sum = set->sum;
	unsigned int end = set->size;

	for (; end < cover->size - 1; end++)
		sum += cover->items[chooser->grown[end]].key;
	while (end < cover->n_items && sum + cover->items[chooser->grown[end]].key >= cover->target)
		end++;
	return end;
}

static unsigned int nearest_candidate(const struct cy_chooser *chooser, const struct sapling *set)
{
	unsigned int nearest = set->size, end = end_of_candidates(chooser, set);

	for (unsigned int i = nearest + 1; i < end; i++) {
		const struct cy_step *a = &chooser->growth[chooser->grown[i]];
		const struct cy_step *b = &chooser->growth[chooser->grown[nearest]];

		if (a->islands != b->islands ? a->islands < b->islands : a->distance < b->distance)
			nearest = i;
	}
	return nearest;
}

/* Returns false if the seed is too light to be part of any answer. */
static bool grow_from(struct cy_chooser *chooser, unsigned int seed)
{
	const struct cy_cover *cover = &chooser->node_cover;
	struct sapling set = { 0 };

	for (unsigned int i = 0; i < cover->n_items; i++) {
		chooser->grown[i] = i;
		chooser->growth[i] = (struct cy_step){ .islands = 1 };
	}
	while (set.size < cover->n_required)
		graft(chooser, &set, set.size);
	if (seed >= end_of_candidates(chooser, &set))
		return false;
	graft(chooser, &set, seed);
	while (set.size < cover->size)
		graft(chooser, &set, nearest_candidate(chooser, &set));
	try_nodes(chooser, chooser->grown, set.total);
	return true;
}

void cy_search_nodes(struct cy_chooser *chooser)
{
	const struct cy_cover *cover = &chooser->node_cover;
	const long reserve = chooser->budget.nodes / 3;
	unsigned int seed = cover->n_required;

	chooser->trial.spread.nodes = cover->size;
	if (cover->size > 1) {
		/* The set that proved the count makes sure of an answer. */
		for (unsigned int depth = 1; depth <= cover->size; depth++)
			extend(chooser, depth);
		try_nodes(chooser, cover->chosen, chooser->steps[cover->size]);
		if (cover->size == cover->n_required || cover->size == cover->n_items)
			return;
	}
	/* For one more node, or a pair, trying them all is as quick. */
	if (cover->size > MAX(cover->n_required + 1, 2) || cover->n_items > 32)
		while (cover->size > 1 && grow_from(chooser, seed++) &&
		       chooser->budget.nodes > reserve)
			;
	branch_and_bound(chooser);
}

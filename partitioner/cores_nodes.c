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

/* Many seeds grow into the same set. This remembers the latest by a fingerprint. */
static bool was_tried(struct cy_chooser *chooser, const unsigned int *chosen, unsigned int size)
{
	uint64_t print = 0, *slot;

	for (unsigned int i = 0; i < size; i++) {
		uint64_t bits = (chosen[i] + 1) * UINT64_C(0x9e3779b97f4a7c15);

		print += bits * (bits >> 32 | 1);
	}
	slot = &chooser->tried[(print >> 32) % CY_COUNT(chooser->tried)];
	if (*slot == print)
		return true;
	*slot = print;
	return false;
}

static void try_nodes(struct cy_chooser *chooser, const unsigned int *chosen, struct cy_step total)
{
	const unsigned int size = chooser->trial.spread.nodes;

	if (!may_match_best(chooser, total.islands, total.distance) ||
	    cy_nodes_lack(chooser, chosen, size) != CY_LACKS_NOTHING ||
	    (size > 1 && was_tried(chooser, chosen, size)))
		return;
	for (unsigned int i = 0; i < size; i++)
		chooser->chosen_sites[i] = &chooser->sites[node_at(chooser, chosen[i])];
	chooser->trial.spread.distance = total.distance;
	cy_search_sites(chooser);
}

/* Works out steps[depth] from the step before, for nodes at these positions of the cover. */
static struct cy_step extend(struct cy_chooser *chooser, const unsigned int *chosen,
			     unsigned int depth)
{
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

static void measure_and_try(struct cy_chooser *chooser, const unsigned int *chosen)
{
	const unsigned int size = chooser->trial.spread.nodes;

	for (unsigned int depth = 1; depth <= size; depth++)
		extend(chooser, chosen, depth);
	try_nodes(chooser, chosen, chooser->steps[size]);
}

/* Returns the fewest islands that could do. */
static unsigned int list_islands(struct cy_chooser *chooser)
{
	const struct cy_cover *nodes = &chooser->node_cover;
	struct cy_item *islands = chooser->order;

	memset(islands, 0, chooser->machine->n_nodes * sizeof(*islands));
	for (unsigned int i = 0; i < nodes->n_items; i++) {
		unsigned int island = chooser->sites[node_at(chooser, i)].island;

		islands[island].key += nodes->items[i].key;
		islands[island].breed |= i < nodes->n_required;
	}
	cy_cover_clear(&chooser->island_cover, nodes->target);
	for (unsigned int id = 0; id < chooser->machine->n_nodes; id++)
		if (islands[id].key || islands[id].breed)
			cy_cover_add(&chooser->island_cover,
				     (struct cy_item){ islands[id].key, id }, islands[id].breed);
	return cy_cover_prepare(&chooser->island_cover);
}

static void mark_islands(struct cy_chooser *chooser, bool mark)
{
	const struct cy_cover *islands = &chooser->island_cover;

	for (unsigned int i = 0; i < islands->size; i++)
		chooser->marks[islands->items[islands->chosen[i]].id] = mark;
}

/* Tries the heaviest nodes of the chosen islands. */
static void try_islands(struct cy_chooser *chooser)
{
	const struct cy_cover *nodes = &chooser->node_cover;
	unsigned int size = 0;

	mark_islands(chooser, true);
	for (unsigned int i = 0; i < nodes->n_items && size < nodes->size; i++)
		if (chooser->marks[chooser->sites[node_at(chooser, i)].island])
			chooser->grown[size++] = i;
	mark_islands(chooser, false);
	chooser->budget.nodes -= nodes->n_items / 2;
	if (size == nodes->size && cy_nodes_lack(chooser, chooser->grown, size) == CY_LACKS_NOTHING)
		measure_and_try(chooser, chooser->grown);
}

/* Where packages hold several nodes, sets of packages are far fewer than sets of nodes. */
static void search_islands(struct cy_chooser *chooser, long reserve)
{
	struct cy_cover *islands = &chooser->island_cover;
	const unsigned int least = list_islands(chooser);

	if (islands->n_items == chooser->node_cover.n_items)
		return;
	for (unsigned int size = least; size < chooser->best.spread.packages; size++) {
		cy_cover_start(islands, size);
		while (size < chooser->best.spread.packages && chooser->budget.nodes > reserve &&
		       cy_cover_step(islands, true))
			if (islands->depth == size)
				try_islands(chooser);
	}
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
		struct cy_step step = extend(chooser, cover->chosen, depth);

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
	struct sapling set = {};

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
	const long third = chooser->budget.nodes / 3;

	chooser->trial.spread.nodes = cover->size;
	if (cover->size == 1) {
		branch_and_bound(chooser);
		return;
	}
	/* The set that proved the count makes sure of an answer. */
	memset(chooser->tried, 0, sizeof(chooser->tried));
	measure_and_try(chooser, cover->chosen);
	if (cover->size == cover->n_required || cover->size == cover->n_items)
		return;
	search_islands(chooser, 2 * third);
	for (unsigned int seed = cover->n_required; chooser->budget.nodes > third; seed++)
		if (!grow_from(chooser, seed))
			break;
	branch_and_bound(chooser);
}

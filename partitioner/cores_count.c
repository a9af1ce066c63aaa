/*
 * The fewest nodes. For CPUs alone those are the nodes with most. With memory too, each node's
 * key is a blend of the two: a set that has enough of both has enough of any blend, so the blend
 * that needs most nodes gives a bound, and the answer is that or just above it.
 */
#include "partitioner/cores_search.h"

enum {
	ALL_CPU = 256,	   /* a blend runs from 0, memory alone, to this */
	MEMORY_BITS = 28,  /* so that sums of keys fit 64 bits */
	WALK_STEPS = 3000, /* after which the slow and sure way takes over */
};

/* More than the request needs counts for nothing. */
static cy_mib memory_of(const struct cy_chooser *chooser, unsigned int node)
{
	const struct cy_core_query *query = chooser->query;

	return query->memory > 0 ? MAX(MIN(query->node_memory[node], query->memory), 0) : 0;
}

/* Lists the nodes that can give a CPU. Returns the fewest that have enough of the blend. */
static unsigned int list_nodes(struct cy_chooser *chooser, unsigned int blend)
{
	const struct cy_core_query *query = chooser->query;
	const cy_mib memory = blend == ALL_CPU ? 1 : query->memory;
	const cy_mib unit = (memory >> MEMORY_BITS) + 1;
	const uint64_t need = chooser->need, units = memory / unit;

	cy_cover_clear(&chooser->node_cover, ALL_CPU * need * units);
	for (unsigned int n = 0; n < chooser->machine->n_nodes; n++) {
		const struct cy_site *site = &chooser->sites[n];
		uint64_t key = blend * MIN(site->capacity, need) * units;

		if (!site->capacity && !site->kept)
			continue;
		if (blend != ALL_CPU)
			key += (ALL_CPU - blend) * need * howmany(memory_of(chooser, n), unit);
		cy_cover_add(&chooser->node_cover, (struct cy_item){ key, n }, site->kept);
	}
	return cy_cover_prepare(&chooser->node_cover);
}

enum cy_shortage cy_nodes_lack(const struct cy_chooser *chooser, const unsigned int *chosen,
			       unsigned int size)
{
	const struct cy_core_query *query = chooser->query;
	unsigned int weight = 0;
	cy_mib memory = 0;

	for (unsigned int i = 0; i < size; i++) {
		unsigned int n = chooser->node_cover.items[chosen[i]].id;

		weight += chooser->sites[n].capacity;
		memory += memory_of(chooser, n);
	}
	if (weight < chooser->need)
		return CY_LACKS_CPUS;
	return memory < query->memory ? CY_LACKS_MEMORY : CY_LACKS_NOTHING;
}

static enum cy_shortage first_nodes_lack(struct cy_chooser *chooser, unsigned int size)
{
	struct cy_cover *cover = &chooser->node_cover;

	cy_cover_start(cover, size);
	while (cover->depth < size)
		cy_cover_step(cover, true);
	return cy_nodes_lack(chooser, cover->chosen, size);
}

/* Lists the nodes by the blend that needs most of them, and returns how many. */
static unsigned int find_hardest_blend(struct cy_chooser *chooser, unsigned int least)
{
	unsigned int low = 0, high = ALL_CPU, hardest = ALL_CPU;

	for (unsigned int blend = 0; blend < high; blend = (low + high) / 2) {
		unsigned int size = list_nodes(chooser, blend);
		enum cy_shortage lack;

		if (size == CY_UNLIMITED)
			return size;
		if (size >= least) {
			least = size;
			hardest = blend;
		}
		lack = first_nodes_lack(chooser, least);
		if (lack == CY_LACKS_NOTHING)
			return least;
		if (lack == CY_LACKS_CPUS)
			low = blend + 1;
		else
			high = blend;
	}
	list_nodes(chooser, hardest);
	return least;
}

/* Lets every team that is noted so far take on one more node, the `bit`th in question. */
static void extend_teams(struct cy_chooser *chooser, unsigned int node, unsigned int bit,
			 unsigned int size, unsigned int need)
{
	const unsigned int capacity = chooser->sites[node].capacity;
	const cy_mib memory = memory_of(chooser, node);

	for (size_t members = MIN(bit + 1, size); members > 0; members--) {
		const struct cy_team *from = &chooser->teams[(members - 1) * (need + 1)];
		struct cy_team *to = &chooser->teams[members * (need + 1)];

		for (unsigned int weight = 0; weight <= need; weight++) {
			struct cy_team *team = &to[MIN(weight + capacity, need)];

			if (from[weight].memory >= 0 && from[weight].memory + memory > team->memory)
				*team = (struct cy_team){ from[weight].memory + memory,
							  from[weight].nodes | UINT64_C(1) << bit };
		}
	}
}

/*
 * Dynamic programming: the most memory for each number of nodes and weight. Of more nodes than
 * a team can name, the first are taken for granted and the last are left out.
 */
static bool solve_for_nodes(struct cy_chooser *chooser)
{
	struct cy_cover *cover = &chooser->node_cover;
	const int spare = MIN((int)cover->size - CY_TEAM / 2, (int)cover->n_items - CY_TEAM);
	const unsigned int granted = MAX((int)cover->n_required, spare),
			   size = cover->size - granted;
	unsigned int need = chooser->need, depth;
	const struct cy_team *full;

	for (depth = 0; depth < granted; depth++) {
		cover->chosen[depth] = depth;
		need -= MIN(need, chooser->sites[cover->items[depth].id].capacity);
	}
	full = &chooser->teams[size * (need + 1) + need];
	for (struct cy_team *team = chooser->teams; team <= full; team++)
		*team = (struct cy_team){ .memory = team == chooser->teams ? 0 : -1 };
	for (unsigned int bit = 0; bit < MIN(cover->n_items - granted, CY_TEAM); bit++)
		extend_teams(chooser, cover->items[granted + bit].id, bit, size, need);
	for (uint64_t nodes = full->nodes; nodes; nodes &= nodes - 1)
		cover->chosen[depth++] = granted + __builtin_ctzll(nodes);
	return full->memory >= 0 &&
	       cy_nodes_lack(chooser, cover->chosen, depth) == CY_LACKS_NOTHING;
}

static bool find_nodes(struct cy_chooser *chooser, unsigned int size)
{
	struct cy_cover *cover = &chooser->node_cover;
	long steps = WALK_STEPS;

	cy_cover_start(cover, size);
	while (cy_cover_step(cover, true)) {
		if (cover->depth < size)
			continue;
		if (cy_nodes_lack(chooser, cover->chosen, size) == CY_LACKS_NOTHING)
			return true;
		steps -= size;
		if (steps < 0)
			return solve_for_nodes(chooser);
	}
	return false;
}

/* Memory spreads a request only as far as its count gives each node a core or thread. */
static unsigned int widest_spread(const struct cy_chooser *chooser)
{
	unsigned int grain = chooser->query->smt == CY_SMT_WHOLE ? chooser->largest_core : 1;

	return chooser->node_cover.n_required + howmany(chooser->need, grain);
}

unsigned int cy_count_nodes(struct cy_chooser *chooser)
{
	unsigned int size = list_nodes(chooser, ALL_CPU), most;

	most = MAX(size, widest_spread(chooser));
	most = MIN(most, MIN(chooser->query->max_nodes, chooser->node_cover.n_items));
	if (size > most)
		return 0;
	if (first_nodes_lack(chooser, size) == CY_LACKS_NOTHING)
		return size;
	for (size = find_hardest_blend(chooser, size); size <= most; size++)
		if (find_nodes(chooser, size))
			return size;
	return 0;
}

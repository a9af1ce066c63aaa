/*
 * The fewest nodes. For CPUs alone those are the nodes with most. With memory too, each node's
 * key is a blend of the two: a set that has enough of both has enough of any blend, so the blend
 * that needs most nodes gives a bound, which is the answer or nearly always one short of it.
 */
#include "partitioner/cores_search.h"

enum {
	ALL_CPU = 256,	     /* a blend runs from 0, memory alone, to this */
	MEMORY_BITS = 28,    /* so that sums of keys fit 64 bits */
	PROOF_STEPS = 20000, /* for ruling out one number of nodes */
};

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
		if (blend != ALL_CPU && query->node_memory[n] > 0)
			key += (ALL_CPU - blend) * need *
			       ((MIN(query->node_memory[n], memory) - 1) / unit + 1);
		cy_cover_add(&chooser->node_cover, (struct cy_item){ key, n }, site->kept);
	}
	return cy_cover_prepare(&chooser->node_cover);
}

enum cy_lack cy_nodes_lack(const struct cy_chooser *chooser, const unsigned int *chosen,
			   unsigned int size)
{
	const struct cy_core_query *query = chooser->query;
	unsigned int weight = 0;
	cy_mib memory = 0;

	for (unsigned int i = 0; i < size; i++) {
		unsigned int n = chooser->node_cover.items[chosen[i]].id;

		weight += chooser->sites[n].capacity;
		if (memory < query->memory)
			memory += MAX(query->node_memory[n], 0);
	}
	if (weight < chooser->need)
		return CY_LACKS_CPUS;
	return memory < query->memory ? CY_LACKS_MEMORY : CY_LACKS_NOTHING;
}

static enum cy_lack first_nodes_lack(struct cy_chooser *chooser, unsigned int size)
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
		enum cy_lack lack;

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

static bool find_nodes(struct cy_chooser *chooser, unsigned int size)
{
	struct cy_cover *cover = &chooser->node_cover;

	cy_cover_start(cover, size);
	for (long steps = PROOF_STEPS; steps > 0 && cy_cover_step(cover, true); steps--) {
		if (cover->depth < size)
			continue;
		if (cy_nodes_lack(chooser, cover->chosen, size) == CY_LACKS_NOTHING)
			return true;
		steps -= size / 4;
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

#include "partitioner/cores.h"

#include "partitioner/cores_search.h"

static const struct cy_budget budget = { .nodes = 5000, .groups = 2500, .fit = 600 };

int cy_spread_compare(const struct cy_spread *a, const struct cy_spread *b)
{
	if (a->nodes != b->nodes)
		return CY_COMPARE(a->nodes, b->nodes);
	if (a->packages != b->packages)
		return CY_COMPARE(a->packages, b->packages);
	if (a->distance != b->distance)
		return CY_COMPARE(a->distance, b->distance);
	if (a->llcs != b->llcs)
		return CY_COMPARE(a->llcs, b->llcs);
	return CY_COMPARE(a->cores, b->cores);
}

/* A search that ran out of budget may have named a package or cache that then gave nothing. */
static struct cy_spread spread_of_collected(struct cy_chooser *chooser)
{
	struct cy_cells *cells = &chooser->within[CY_LEVELS];
	struct cy_spread spread = chooser->best.spread;

	if (spread.packages == 1 && spread.llcs == 1)
		return spread;
	cells->count = 0;
	for (unsigned int i = 0; i < chooser->n_cells; i++)
		if (chooser->cells[i].kept)
			cells->at[cells->count++] = &chooser->cells[i];
	spread.packages = cy_count_groups(chooser, cells, CY_PACKAGES);
	spread.llcs = cy_count_groups(chooser, cells, CY_LLCS);
	return spread;
}

bool cy_choose_cores(struct cy_chooser *chooser, const struct cy_core_query *query, cy_set *held,
		     struct cy_spread *spread)
{
	if (!cy_survey(chooser, query) || !cy_count_nodes(chooser))
		return false;
	chooser->budget = budget;
	chooser->best = (struct cy_score){ { .nodes = CY_UNLIMITED, .packages = CY_UNLIMITED } };
	cy_search_nodes(chooser);
	cy_collect_picks(chooser, held);
	if (spread)
		*spread = spread_of_collected(chooser);
	return true;
}

/* What the smallest so many free cores hold. */
static unsigned int smallest_cores(struct cy_chooser *chooser, unsigned int cores)
{
	const struct cy_lot *end = chooser->cells[chooser->n_cells - 1].lots_end;
	unsigned int cpus = 0;

	for (unsigned int size = chooser->smallest; cores; size++)
		for (const struct cy_lot *lot = chooser->lots; lot < end; lot++) {
			unsigned int taken = lot->threads == size ? MIN(lot->count, cores) : 0;

			cpus += taken * size;
			cores -= taken;
		}
	return cpus;
}

static unsigned int fewest_cpus(struct cy_chooser *chooser)
{
	if (chooser->query->smt == CY_SMT_SPLIT || !chooser->need)
		return chooser->need;
	if (chooser->query->smt == CY_SMT_OFF)
		return smallest_cores(chooser, chooser->need);
	if (chooser->smallest == chooser->largest)
		return roundup(chooser->need, chooser->largest);
	return MAX(chooser->need, chooser->smallest);
}

bool cy_measure_cores(struct cy_chooser *chooser, const struct cy_core_query *query,
		      unsigned int *nodes, unsigned int *cpus)
{
	unsigned int count = cy_survey(chooser, query) ? cy_count_nodes(chooser) : 0;

	if (!count)
		return false;
	*nodes = count;
	*cpus = chooser->kept_cpus + fewest_cpus(chooser);
	return true;
}

/* Between sets of CPUs and lots of cores: the way into the search, and the way out. */
#include "partitioner/cores_search.h"

/* Bit n says whether this thread of the run's core n is in the set. */
static unsigned long threads_in(const unsigned long *words, const struct cy_run *run,
				unsigned int thread)
{
	unsigned int cpu = run->base + run->offsets[thread], shift = cpu % LONG_BIT;
	const unsigned long *word = &words[cpu / LONG_BIT];

	return (word[0] >> shift | word[1] << 1 << (LONG_BIT - 1 - shift)) & run->cores;
}

static void add_lot(struct cy_chooser *chooser, struct cy_cell *cell, const struct cy_run *run,
		    unsigned long cores, unsigned int threads, bool paid)
{
	unsigned int count = __builtin_popcountl(cores);
	unsigned int weight = chooser->query->smt == CY_SMT_OFF ? 1 : threads;

	*cell->lots_end++ = (struct cy_lot){ run, cell, cores, count, threads, weight, paid };
	cell->weight += count * weight;
	cell->site->left += count * threads;
	if (paid) {
		chooser->paid_weight += count * weight;
		return;
	}
	chooser->smallest = MIN(chooser->smallest, threads);
	chooser->largest = MAX(chooser->largest, threads);
}

/* Returns the cores that have kept threads. */
static unsigned long count_kept(struct cy_chooser *chooser, struct cy_cell *cell,
				const struct cy_run *run)
{
	unsigned long cores = 0;

	for (unsigned int thread = 0; thread < run->size; thread++) {
		unsigned long kept = threads_in(chooser->keep, run, thread);

		cores |= kept;
		cell->site->kept += __builtin_popcountl(kept);
	}
	chooser->kept_cores += __builtin_popcountl(cores);
	cell->kept |= cores != 0;
	return cores;
}

static void survey_run(struct cy_chooser *chooser, struct cy_cell *cell, const struct cy_run *run)
{
	unsigned long kept = chooser->query->keep ? count_kept(chooser, cell, run) : 0;
	unsigned long whole = run->cores, some = 0;

	for (unsigned int thread = 0; thread < run->size; thread++) {
		unsigned long cores = threads_in(chooser->free, run, thread);

		whole &= cores;
		some |= cores;
	}
	if (whole)
		add_lot(chooser, cell, run, whole, run->size, false);
	if (chooser->query->smt != CY_SMT_SPLIT)
		return;
	for (unsigned long split = some & ~whole; split; split &= split - 1) {
		unsigned long core = split & -split;
		unsigned int threads = 0;

		for (unsigned int thread = 0; thread < run->size; thread++)
			threads += (threads_in(chooser->free, run, thread) & core) != 0;
		add_lot(chooser, cell, run, core, threads, core & kept);
	}
}

/* Leaves the node's free threads in site->left. Returns the end of its lots. */
static struct cy_lot *survey_site(struct cy_chooser *chooser, struct cy_site *site,
				  struct cy_lot *lots)
{
	site->kept = site->capacity = site->left = 0;
	site->room = CY_UNLIMITED;
	for (struct cy_cell *cell = site->cells; cell != site->cells_end; cell++) {
		cell->lots = cell->lots_end = lots;
		cell->weight = 0;
		cell->kept = false;
		for (const struct cy_run *run = cell->runs; run < cell->runs_end; run++)
			survey_run(chooser, cell, run);
		site->capacity += cell->weight;
		lots = cell->lots_end;
	}
	chooser->kept_cpus += site->kept;
	return lots;
}

/* The most CPUs that a choice can add to what is kept. */
static uint64_t most_cpus(const struct cy_chooser *chooser)
{
	if (chooser->query->smt == CY_SMT_SPLIT || !chooser->need)
		return chooser->need;
	if (chooser->query->smt == CY_SMT_OFF)
		return (uint64_t)chooser->need * chooser->largest;
	return (uint64_t)chooser->need + chooser->largest - 1;
}

/* A limit that no choice could reach is left out, which spares the search its slower paths. */
static void limit_site(struct cy_chooser *chooser, struct cy_site *site, unsigned int room)
{
	struct cy_cells *cells = &chooser->within[CY_LEVELS];

	if (room >= site->left)
		return;
	if (chooser->query->smt == CY_SMT_SPLIT) {
		site->capacity = MIN(site->capacity, room);
	} else if (chooser->smallest == chooser->largest) {
		site->capacity = room / chooser->largest;
		site->capacity *= chooser->query->smt == CY_SMT_OFF ? 1 : chooser->largest;
	} else {
		cells->count = 0;
		for (struct cy_cell *cell = site->cells; cell < site->cells_end; cell++)
			cells->at[cells->count++] = cell;
		site->room = room;
		site->capacity = cy_offer(chooser, cells);
	}
	site->room = room < most_cpus(chooser) ? room : CY_UNLIMITED;
}

static void read_sets(struct cy_chooser *chooser, const struct cy_core_query *query)
{
	hwloc_bitmap_to_ulongs(query->free, chooser->n_words, chooser->free);
	if (!query->keep) {
		memset(chooser->keep, 0, chooser->n_words * sizeof(*chooser->keep));
		return;
	}
	hwloc_bitmap_to_ulongs(query->keep, chooser->n_words, chooser->keep);
	for (unsigned int i = 0; i < chooser->n_words; i++)
		chooser->free[i] &= ~chooser->keep[i];
}

bool cy_survey(struct cy_chooser *chooser, const struct cy_core_query *query)
{
	const unsigned int n_nodes = chooser->machine->n_nodes;
	struct cy_lot *lots = chooser->lots;
	unsigned int kept_weight;

	if (!query->count || query->count > CY_MAX_CPUS)
		return false;
	chooser->query = query;
	chooser->paid_weight = chooser->kept_cpus = chooser->kept_cores = 0;
	chooser->smallest = chooser->largest_core;
	chooser->largest = 1;
	read_sets(chooser, query);
	for (unsigned int n = 0; n < n_nodes; n++)
		lots = survey_site(chooser, &chooser->sites[n], lots);
	kept_weight = query->smt == CY_SMT_OFF ? chooser->kept_cores : chooser->kept_cpus;
	chooser->need = query->count - MIN(query->count, kept_weight);

	for (unsigned int n = 0; query->node_cpus && n < n_nodes; n++) {
		if (chooser->sites[n].kept > query->node_cpus[n])
			return false;
		limit_site(chooser, &chooser->sites[n],
			   query->node_cpus[n] - chooser->sites[n].kept);
	}
	return true;
}

/* Moves up to so many free threads of the lot's first core into `keep`. */
static void take_core(struct cy_chooser *chooser, struct cy_lot *lot, unsigned int threads)
{
	unsigned int first = lot->run->base + __builtin_ctzl(lot->cores);

	lot->cores &= lot->cores - 1;
	lot->cell->kept = true;
	for (const unsigned int *offset = lot->run->offsets; threads; offset++) {
		unsigned int word = (first + *offset) / LONG_BIT;
		unsigned long bit = 1UL << (first + *offset) % LONG_BIT;

		if (chooser->free[word] & bit) {
			chooser->keep[word] |= bit;
			threads--;
		}
	}
}

void cy_collect_picks(struct cy_chooser *chooser, cy_set *held)
{
	const struct cy_picks *picks = &chooser->best_picks;
	const bool split = chooser->query->smt == CY_SMT_SPLIT;
	unsigned int wanted = chooser->need,
		     owed = chooser->best.spread.cores - chooser->kept_cores;

	for (const struct cy_pick *pick = picks->at; pick < picks->at + picks->count; pick++)
		for (unsigned int i = 0; i < pick->taken; i++) {
			unsigned int threads = pick->lot->threads;

			/* Each core still to come is owed a thread, or its node might give none. */
			owed -= !pick->lot->paid;
			if (split) {
				threads = MIN(pick->weight, wanted - owed);
				wanted -= threads;
			}
			take_core(chooser, pick->lot, threads);
		}
	hwloc_bitmap_from_ulongs(held, chooser->n_words, chooser->keep);
}

/*
 * Chooses cores: fewest NUMA nodes, fewest packages, nearest nodes, fewest last-level caches,
 * fewest cores, then the tightest fit, which keeps large holes whole. A pure function of its
 * arguments: it knows nothing of queues, pools or kinds of CPU, which the caller expresses through
 * `free`.
 */
#pragma once

#include "topology/machine.h"

enum cy_smt {
	CY_SMT_WHOLE, /* whole cores with at least `count` threads, and no core to spare */
	CY_SMT_OFF,   /* `count` whole cores */
	CY_SMT_SPLIT, /* exactly `count` threads */
};

struct cy_core_query {
	unsigned int count;
	enum cy_smt smt;
	const cy_set *free; /* a core is whole if all its CPUs in the machine are here */
	const cy_set
		*keep; /* the result includes these: free, and whole unless split; or nullptr */
	unsigned int max_nodes;
	/* By position in machine->nodes. */
	const unsigned int
		*node_cpus;	   /* at most so many CPUs, `keep` included; nullptr: no limit */
	const cy_mib *node_memory; /* what each has free; read only if `memory` is above 0 */
	cy_mib memory;		   /* the nodes that give CPUs must together have this much */
};

/* How far a choice is spread. Less is better, field by field. */
struct cy_spread {
	unsigned int nodes, packages;
	uint64_t distance; /* summed over all pairs of its nodes, both ways */
	unsigned int llcs, cores;
};

/* Tables and working space for one machine, which must outlive it. For one thread. */
struct cy_chooser;

struct cy_chooser *cy_chooser_new(const struct cy_machine *machine);
void cy_chooser_free(struct cy_chooser *chooser);

/*
 * Sets `held` (from cy_set_new) to all the CPUs taken, idle siblings included. Returns false if
 * nothing fits. Never allocates.
 */
bool cy_choose_cores(struct cy_chooser *chooser, const struct cy_core_query *query, cy_set *held,
		     struct cy_spread *spread);

/*
 * A quicker answer to less: the fewest nodes that would do, and the fewest CPUs that a choice
 * could hold. With cores of unequal size the choice may hold more. Returns false if nothing fits.
 */
bool cy_measure_cores(struct cy_chooser *chooser, const struct cy_core_query *query,
		      unsigned int *nodes, unsigned int *cpus);

int cy_spread_compare(const struct cy_spread *a, const struct cy_spread *b);

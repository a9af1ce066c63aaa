/* The rules of a choice of cores, stated as plainly as possible, and random cases to try them on.
 */
#pragma once

#include "partitioner/cores.h"
#include "tests/unit/seeded.h"

enum { ORACLE_MAX_CPUS = 12, ORACLE_MAX_NODES = 6 };

struct oracle_case {
	struct cy_core_query query;
	cy_set *free, *keep;
	unsigned int node_cpus[CY_MAX_NODES + 1];
	cy_mib node_memory[CY_MAX_NODES + 1];
};

/* Its nodes, packages and caches overlap in any way, and its cores have 1 to `smt` threads. */
struct cy_machine *oracle_machine(struct dice *dice, unsigned int smt);
/* The case's sets must exist already. */
void oracle_query(struct dice *dice, const struct cy_machine *machine, struct oracle_case *made);

/* Whether the query allows these CPUs, and if so how far they are spread. */
bool oracle_allows(const struct cy_machine *machine, const struct cy_core_query *query,
		   const cy_set *held, struct cy_spread *spread);
/* Tries every subset of the free CPUs. Returns false if none is allowed. */
bool oracle_best(const struct cy_machine *machine, const struct cy_core_query *query,
		 struct cy_spread *best);

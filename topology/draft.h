/*
 * Private to topology/. A draft says where each CPU lies in whatever numbers its source has at
 * hand. Building a machine from it drops what is empty and puts the rest in order.
 */
#pragma once

#include "topology/machine.h"

struct cy_draft {
	const cy_set *cpus, *isolated;
	/*
	 * By CPU number. CPUs with the same label, a number below CY_MAX_CPUS, are in one group.
	 * The faster kind has the lower label, and `node` is a position in `nodes`.
	 */
	const struct cy_cpu *cpu;
	const struct cy_numa_node *nodes; /* by rising number; their `cpus` are not read */
	unsigned int n_nodes;
	const unsigned int *distances;
	const cy_set *mems; /* only these nodes' memory counts; nullptr for all */
};

int cy_machine_build(const struct cy_draft *draft, struct cy_machine **machine,
		     struct cy_error *err);

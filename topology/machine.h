/*
 * The machine as an immutable model. Any thread may read one; only the thread that owns the
 * model counts references. CPUs and NUMA nodes go by the kernel's numbers; cores, caches and
 * packages by their position here, in the order of their first CPUs. A core lies in one node,
 * cache, package and kind; those may overlap each other in any way.
 */
#pragma once

#include "common/limits.h"
#include "common/quantity.h"
#include "common/set.h"

/* The number of the stand-in node that holds the CPUs which are in no visible one. */
enum { CY_NO_NODE = CY_MAX_NODES };

struct cy_cpu {
	unsigned int core, llc, package, kind; /* positions in the machine's arrays */
	unsigned int node;		       /* position in `nodes`, not the node's number */
};

/* A core, a last-level cache, a package or a kind of CPU. */
struct cy_cpu_group {
	cy_set *cpus;
};

struct cy_numa_node {
	int number;    /* the kernel's, or CY_NO_NODE */
	cy_set *cpus;  /* each CPU is in exactly one node; empty for HBM, CXL and the like */
	cy_mib memory; /* less huge pages; may be 0 */
};

struct cy_machine {
	unsigned int references;
	cy_set *cpus;	  /* online and allowed */
	cy_set *isolated; /* those of them that isolcpus= names */
	cy_set *mems;	  /* the numbers of the nodes that have memory */
	cy_mib memory;
	struct cy_cpu *cpu; /* by CPU number; meaningful for members of `cpus` */
	struct cy_cpu_group *cores, *llcs, *packages;
	struct cy_cpu_group *kinds; /* fastest first; one, unless the CPU is a hybrid */
	struct cy_numa_node *nodes; /* by rising number, so the stand-in is last */
	unsigned int n_cores, n_llcs, n_packages, n_kinds, n_nodes;
	unsigned int *distances; /* n_nodes by n_nodes, by position */
};

/* The live machine: all of it, whatever the caller's own affinity or cpuset. */
int cy_machine_discover(struct cy_machine **machine, struct cy_error *err);
/* From an hwloc XML file or a synthetic description. */
int cy_machine_load(const char *description, struct cy_machine **machine, struct cy_error *err);
/* A copy with only these CPUs, and with only these nodes' memory. nullptr keeps all. */
int cy_machine_restrict(const struct cy_machine *machine, const cy_set *cpus, const cy_set *mems,
			struct cy_machine **restricted, struct cy_error *err);
struct cy_machine *cy_machine_ref(struct cy_machine *machine);
void cy_machine_unref(struct cy_machine *machine);

/* nullptr if the machine has no node of this number. */
const struct cy_numa_node *cy_machine_node(const struct cy_machine *machine, int number);
/* "performance" or "efficiency". */
const char *cy_machine_kind_name(const struct cy_machine *machine, unsigned int kind);

/*
 * Sets `nodes` (from cy_set_new) to the numbers of the NUMA nodes nearest a device: eth0, nvme0n1
 * or a PCI address. The description is that of cy_machine_load(), or nullptr for the live machine.
 * A device that lies nowhere in particular is near them all. ENOENT if there is no such device.
 */
int cy_device_nodes(const char *description, const char *name, cy_set *nodes, struct cy_error *err);

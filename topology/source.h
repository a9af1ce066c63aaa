/* Private to topology/: hwloc's view of a machine, and the way from there to our own. */
#pragma once

#include "topology/machine.h"

#define CY_AUTO_SOURCE CY_AUTO(cy_source_freep)

/* What the running kernel knows and hwloc does not. A set is nullptr where the kernel is silent. */
struct cy_kernel_facts {
	cy_set *cpus, *mems; /* on offer */
	cy_set *isolated;
	cy_set *atoms; /* the efficiency cores of an Intel hybrid */
};

/* The description is that of cy_machine_load(), or nullptr for the live machine. */
int cy_source_open(const char *description, bool with_devices, hwloc_topology_t *source,
		   struct cy_error *err);
void cy_source_freep(hwloc_topology_t *source);

int cy_source_import(hwloc_topology_t source, const struct cy_kernel_facts *facts,
		     struct cy_machine **machine, struct cy_error *err);

/* Fills in each CPU's `kind`, in a table by CPU number that starts out zeroed. */
void cy_source_label_kinds(hwloc_topology_t source, const cy_set *atoms, struct cy_cpu *cpu);

/* Reads a list of CPUs or nodes from sysfs or a cgroup. No such file leaves `set` as it was. */
int cy_read_kernel_set(const char *folder, const char *name, cy_set **set, struct cy_error *err);

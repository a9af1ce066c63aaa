#include "tests/unit/cores_oracle.h"

#include "topology/draft.h"

/* Mostly stays in the same group, so that groups have some size, but may go back to any. */
static unsigned int drift(struct dice *dice, unsigned int label, unsigned int labels)
{
	return roll(dice, 2) ? label : roll(dice, labels);
}

struct cy_machine *oracle_machine(struct dice *dice, unsigned int smt)
{
	enum { NUMBERS = 200 };
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	struct cy_cpu cpu[NUMBERS], row = {};
	struct cy_numa_node nodes[ORACLE_MAX_NODES];
	unsigned int distances[ORACLE_MAX_NODES * ORACLE_MAX_NODES];
	struct cy_draft draft = { cpus,	    nullptr, cpu, nodes, 1 + roll(dice, ORACLE_MAX_NODES),
				  distances };
	unsigned int packages = 1 + roll(dice, 4), llcs = 1 + roll(dice, 8);
	bool uniform = roll(dice, 2), nested = roll(dice, 2);
	struct cy_machine *machine = nullptr;

	for (unsigned int n = 0; n < draft.n_nodes; n++)
		nodes[n] = (struct cy_numa_node){ .number = 33 * (int)n, .memory = 1 };
	for (size_t i = 0; i < CY_COUNT(distances); i++)
		distances[i] = 20 + 10 * roll(dice, uniform ? 1 : 2);
	for (; hwloc_bitmap_weight(cpus) + smt <= ORACLE_MAX_CPUS; row.core++) {
		row.node = drift(dice, row.node, draft.n_nodes);
		row.package = nested ? row.node % packages : drift(dice, row.package, packages);
		row.llc = nested ? row.node * 3 + roll(dice, 3) : drift(dice, row.llc, llcs);
		for (unsigned int left = uniform ? smt : 1 + roll(dice, smt); left;) {
			unsigned int number = roll(dice, NUMBERS);

			if (hwloc_bitmap_isset(cpus, number))
				continue;
			hwloc_bitmap_set(cpus, number);
			cpu[number] = row;
			left--;
		}
	}
	cy_machine_build(&draft, &machine, nullptr);
	return machine;
}

static void choose_sets(struct dice *dice, const struct cy_machine *machine,
			struct oracle_case *made)
{
	unsigned int busy_in_16 = roll(dice, 5);

	hwloc_bitmap_zero(made->free);
	hwloc_bitmap_zero(made->keep);
	cy_set_for_each(cpu, machine->cpus)
		if (roll(dice, 16) >= busy_in_16)
			hwloc_bitmap_set(made->free, cpu);
	if (roll(dice, 3))
		return;
	made->query.keep = made->keep;
	cy_set_for_each(cpu, made->free) {
		const cy_set *core = machine->cores[machine->cpu[cpu].core].cpus;

		if (roll(dice, hwloc_bitmap_weight(machine->cpus) / 2))
			continue;
		if (made->query.smt == CY_SMT_SPLIT)
			hwloc_bitmap_set(made->keep, cpu);
		else if (hwloc_bitmap_isincluded(core, made->free))
			hwloc_bitmap_or(made->keep, made->keep, core);
	}
}

void oracle_query(struct dice *dice, const struct cy_machine *machine, struct oracle_case *made)
{
	struct cy_core_query *query = &made->query;
	unsigned int most;

	*query = (struct cy_core_query){ .smt = roll(dice, 3), .free = made->free };
	choose_sets(dice, machine, made);
	most = query->smt == CY_SMT_OFF ? machine->n_cores
					: (unsigned int)hwloc_bitmap_weight(machine->cpus);
	query->count = 1 + roll(dice, 1 + roll(dice, most));
	query->max_nodes = roll(dice, 8) ? machine->n_nodes : 1 + roll(dice, 3);
	for (unsigned int n = 0; n < machine->n_nodes; n++) {
		made->node_cpus[n] =
			1 + roll(dice, hwloc_bitmap_weight(machine->nodes[n].cpus) + 1);
		made->node_cpus[n] -= roll(dice, 8) == 0;
		made->node_memory[n] = roll(dice, 100);
	}
	query->node_cpus = roll(dice, 2) ? made->node_cpus : nullptr;
	query->node_memory = made->node_memory;
	if (roll(dice, 3) == 0)
		query->memory = roll(dice, 1 + 35 * machine->n_nodes);
}

static unsigned int touched(const struct cy_cpu_group *groups, unsigned int count,
			    const cy_set *set)
{
	unsigned int found = 0;

	for (unsigned int i = 0; i < count; i++)
		found += hwloc_bitmap_intersects(groups[i].cpus, set);
	return found;
}

static unsigned int cpus_on_node(const struct cy_machine *machine, unsigned int node,
				 const cy_set *set)
{
	unsigned int count = 0;

	cy_set_for_each(cpu, machine->nodes[node].cpus)
		count += hwloc_bitmap_isset(set, cpu);
	return count;
}

static bool has_right_size(const struct cy_machine *machine, const struct cy_core_query *query,
			   const cy_set *held)
{
	const bool off = query->smt == CY_SMT_OFF;
	unsigned int size = hwloc_bitmap_weight(held), grain = 1;

	for (unsigned int i = 0; query->smt != CY_SMT_SPLIT && i < machine->n_cores; i++) {
		const cy_set *core = machine->cores[i].cpus;

		if (hwloc_bitmap_intersects(core, held) && !hwloc_bitmap_isincluded(core, held))
			return false;
		if (!off)
			grain = MAX(grain, (unsigned int)hwloc_bitmap_weight(core));
	}
	if (off)
		size = touched(machine->cores, machine->n_cores, held);
	return size >= query->count &&
	       (size < query->count + grain || cy_set_equal(held, query->keep));
}

bool oracle_allows(const struct cy_machine *machine, const struct cy_core_query *query,
		   const cy_set *held, struct cy_spread *spread)
{
	const unsigned int n = machine->n_nodes;
	cy_mib memory = 0;

	if (!hwloc_bitmap_isincluded(held, query->free) ||
	    (query->keep && !hwloc_bitmap_isincluded(query->keep, held)) ||
	    !has_right_size(machine, query, held))
		return false;
	*spread = (struct cy_spread){
		.packages = touched(machine->packages, machine->n_packages, held),
		.llcs = touched(machine->llcs, machine->n_llcs, held),
		.cores = touched(machine->cores, machine->n_cores, held),
	};
	for (unsigned int a = 0; a < n; a++) {
		unsigned int cpus = cpus_on_node(machine, a, held);

		if (query->node_cpus && cpus > query->node_cpus[a])
			return false;
		if (!cpus)
			continue;
		spread->nodes++;
		memory += query->memory ? query->node_memory[a] : 0;
		for (unsigned int b = 0; b < n; b++)
			if (b != a && hwloc_bitmap_intersects(machine->nodes[b].cpus, held))
				spread->distance += machine->distances[a * n + b];
	}
	return spread->nodes <= query->max_nodes && memory >= query->memory;
}

/* What is taken or left as one: whole free cores, or under smt=split single threads. */
static unsigned int list_units(const struct cy_machine *machine, const struct cy_core_query *query,
			       int *units)
{
	unsigned int count = 0;

	cy_set_for_each(cpu, query->free) {
		const cy_set *core = machine->cores[machine->cpu[cpu].core].cpus;

		if (query->smt == CY_SMT_SPLIT ||
		    (cpu == hwloc_bitmap_first(core) && hwloc_bitmap_isincluded(core, query->free)))
			units[count++] = cpu;
	}
	return count;
}

bool oracle_best(const struct cy_machine *machine, const struct cy_core_query *query,
		 struct cy_spread *best)
{
	CY_AUTO_SET cy_set *held = cy_set_new();
	int units[ORACLE_MAX_CPUS];
	unsigned int count = list_units(machine, query, units);
	bool found = false;

	/* In Gray's order, each subset differs from the last by one unit. */
	for (unsigned int step = 1; step < 1U << count; step++) {
		int cpu = units[__builtin_ctz(step)];
		struct cy_spread spread;

		if (query->smt != CY_SMT_SPLIT)
			hwloc_bitmap_xor(held, held, machine->cores[machine->cpu[cpu].core].cpus);
		else if (hwloc_bitmap_isset(held, cpu))
			hwloc_bitmap_clr(held, cpu);
		else
			hwloc_bitmap_set(held, cpu);
		if (oracle_allows(machine, query, held, &spread) &&
		    (!found || cy_spread_compare(&spread, best) < 0)) {
			*best = spread;
			found = true;
		}
	}
	return found;
}

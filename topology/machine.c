#include "topology/machine.h"

#include "topology/draft.h"

static unsigned int *label_at(const struct cy_machine *machine, int cpu, size_t field)
{
	return (unsigned int *)((char *)&machine->cpu[cpu] + field);
}

/* Gathers the CPUs by one field of struct cy_cpu, which turns from a label into a position. */
static int make_groups(struct cy_machine *machine, size_t field, struct cy_cpu_group **groups,
		       unsigned int *count)
{
	CY_AUTO_FREE unsigned int *rank = calloc(CY_MAX_CPUS, sizeof(*rank)); /* from 1 */
	bool by_label = field == offsetof(struct cy_cpu, kind);
	unsigned int n = 0;

	if (!rank)
		return -ENOMEM;
	cy_set_for_each(cpu, machine->cpus)
		if (!rank[*label_at(machine, cpu, field)])
			rank[*label_at(machine, cpu, field)] = ++n;
	for (unsigned int label = 0, next = 0; by_label && next < n; label++)
		if (rank[label])
			rank[label] = ++next;

	*groups = calloc(MAX(n, 1), sizeof(**groups));
	if (!*groups)
		return -ENOMEM;
	*count = n;
	cy_set_for_each(cpu, machine->cpus) {
		unsigned int *label = label_at(machine, cpu, field);
		struct cy_cpu_group *group;

		*label = rank[*label] - 1;
		group = &(*groups)[*label];
		if (!group->cpus)
			group->cpus = hwloc_bitmap_alloc();
		if (!group->cpus || hwloc_bitmap_set(group->cpus, cpu) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Adds one of the draft's nodes, unless it offers nothing. Returns whether it did. */
static int add_node(struct cy_machine *machine, const struct cy_draft *draft, unsigned int from)
{
	const struct cy_numa_node *node = &draft->nodes[from];
	bool counts = !draft->mems || hwloc_bitmap_isset(draft->mems, node->number);
	cy_mib memory = counts ? node->memory : 0;
	CY_AUTO_SET cy_set *cpus = hwloc_bitmap_alloc();

	if (!cpus)
		return -ENOMEM;
	cy_set_for_each(cpu, machine->cpus) {
		if (draft->cpu[cpu].node != from)
			continue;
		if (hwloc_bitmap_set(cpus, cpu) < 0)
			return -ENOMEM;
		machine->cpu[cpu].node = machine->n_nodes;
	}
	if (!memory && hwloc_bitmap_iszero(cpus))
		return false;
	if (memory && hwloc_bitmap_set(machine->mems, node->number) < 0)
		return -ENOMEM;
	machine->memory += memory;
	machine->nodes[machine->n_nodes++] =
		(struct cy_numa_node){ node->number, CY_TAKE(cpus), memory };
	return true;
}

static int make_nodes(struct cy_machine *machine, const struct cy_draft *draft)
{
	CY_AUTO_FREE unsigned int *origin = calloc(draft->n_nodes, sizeof(*origin));
	size_t n = 0;

	machine->nodes = calloc(draft->n_nodes, sizeof(*machine->nodes));
	if (!origin || !machine->nodes)
		return -ENOMEM;
	for (unsigned int from = 0; from < draft->n_nodes; from++) {
		int added = add_node(machine, draft, from);

		if (added < 0)
			return added;
		if (added)
			origin[n++] = from;
	}

	machine->distances = calloc(MAX(n * n, 1), sizeof(*machine->distances));
	if (!machine->distances)
		return -ENOMEM;
	for (size_t a = 0; a < n; a++)
		for (size_t b = 0; b < n; b++)
			machine->distances[a * n + b] =
				draft->distances[origin[a] * draft->n_nodes + origin[b]];
	return 0;
}

static int fill_in(struct cy_machine *m, const struct cy_draft *draft)
{
	m->cpus = hwloc_bitmap_dup(draft->cpus);
	m->isolated = hwloc_bitmap_alloc();
	m->mems = hwloc_bitmap_alloc();
	m->cpu = calloc(hwloc_bitmap_last(draft->cpus) + 1, sizeof(*m->cpu));
	if (!m->cpus || !m->isolated || !m->mems || !m->cpu)
		return -ENOMEM;
	if (draft->isolated && hwloc_bitmap_and(m->isolated, draft->isolated, m->cpus) < 0)
		return -ENOMEM;
	cy_set_for_each(cpu, m->cpus)
		m->cpu[cpu] = draft->cpu[cpu];

	if (make_groups(m, offsetof(struct cy_cpu, core), &m->cores, &m->n_cores) < 0 ||
	    make_groups(m, offsetof(struct cy_cpu, llc), &m->llcs, &m->n_llcs) < 0 ||
	    make_groups(m, offsetof(struct cy_cpu, package), &m->packages, &m->n_packages) < 0 ||
	    make_groups(m, offsetof(struct cy_cpu, kind), &m->kinds, &m->n_kinds) < 0)
		return -ENOMEM;
	return make_nodes(m, draft);
}

int cy_machine_build(const struct cy_draft *draft, struct cy_machine **machine,
		     struct cy_error *err)
{
	struct cy_machine *built;

	if (hwloc_bitmap_iszero(draft->cpus))
		return cy_fail(err, EINVAL, "no CPU is both online and allowed");
	built = calloc(1, sizeof(*built));
	if (!built)
		return cy_fail_oom(err);
	built->references = 1;
	if (fill_in(built, draft) < 0) {
		cy_machine_unref(built);
		return cy_fail_oom(err);
	}
	*machine = built;
	return 0;
}

int cy_machine_restrict(const struct cy_machine *machine, const cy_set *cpus, const cy_set *mems,
			struct cy_machine **restricted, struct cy_error *err)
{
	CY_AUTO_SET cy_set *left = cy_set_new();
	const struct cy_draft draft = {
		.cpus = left,
		.isolated = machine->isolated,
		.cpu = machine->cpu,
		.nodes = machine->nodes,
		.n_nodes = machine->n_nodes,
		.distances = machine->distances,
		.mems = mems,
	};

	if (!left)
		return cy_fail_oom(err);
	hwloc_bitmap_and(left, machine->cpus, cpus ?: machine->cpus);
	return cy_machine_build(&draft, restricted, err);
}

struct cy_machine *cy_machine_ref(struct cy_machine *machine)
{
	machine->references++;
	return machine;
}

static void free_groups(struct cy_cpu_group *groups, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		hwloc_bitmap_free(groups[i].cpus);
	free(groups);
}

void cy_machine_unref(struct cy_machine *machine)
{
	if (!machine || --machine->references)
		return;
	free_groups(machine->cores, machine->n_cores);
	free_groups(machine->llcs, machine->n_llcs);
	free_groups(machine->packages, machine->n_packages);
	free_groups(machine->kinds, machine->n_kinds);
	for (unsigned int i = 0; i < machine->n_nodes; i++)
		hwloc_bitmap_free(machine->nodes[i].cpus);
	hwloc_bitmap_free(machine->cpus);
	hwloc_bitmap_free(machine->isolated);
	hwloc_bitmap_free(machine->mems);
	free(machine->nodes);
	free(machine->distances);
	free(machine->cpu);
	free(machine);
}

static int compare_number(const void *number, const void *node)
{
	return CY_COMPARE(*(const int *)number, ((const struct cy_numa_node *)node)->number);
}

const struct cy_numa_node *cy_machine_node(const struct cy_machine *machine, int number)
{
	return bsearch(&number, machine->nodes, machine->n_nodes, sizeof(*machine->nodes),
		       compare_number);
}

const char *cy_machine_kind_name(const struct cy_machine *machine, unsigned int kind)
{
	return kind == 0 ? "performance" : "efficiency";
}

/* Copies what we need out of an hwloc topology. */
#include "topology/draft.h"
#include "topology/source.h"

/* In ACPI's units, as the kernel reports them. */
enum { LOCAL_DISTANCE = 10, REMOTE_DISTANCE = 20, MAX_DISTANCE = 65535 };

/* The objects around a CPU. Any may be missing. */
static hwloc_obj_t around(hwloc_obj_t pu, hwloc_obj_type_t type)
{
	while (pu && pu->type != type)
		pu = pu->parent;
	return pu;
}

static unsigned int first_cpu(hwloc_obj_t object)
{
	return hwloc_bitmap_first(object->cpuset);
}

/* CPUs that lack the object share the label of the first that did. */
static unsigned int label(hwloc_obj_t object, hwloc_obj_t pu, int *leftover)
{
	if (object)
		return first_cpu(object);
	if (*leftover < 0)
		*leftover = (int)first_cpu(pu);
	return *leftover;
}

/* Expects nodes and kinds to be labelled already. */
static void label_groups(hwloc_topology_t source, struct cy_cpu *cpu)
{
	int no_package = -1, no_cache = -1;

	for (hwloc_obj_t pu = nullptr;
	     (pu = hwloc_get_next_obj_by_type(source, HWLOC_OBJ_PU, pu));) {
		hwloc_obj_t package = around(pu, HWLOC_OBJ_PACKAGE);
		hwloc_obj_t cache = around(pu, HWLOC_OBJ_L3CACHE) ?: around(pu, HWLOC_OBJ_L2CACHE);
		struct cy_cpu *row = &cpu[first_cpu(pu)];

		row->package = label(package, pu, &no_package);
		row->llc = label(cache ?: package, pu, &no_cache);
		row->core = first_cpu(around(pu, HWLOC_OBJ_CORE) ?: pu);
	}
}

/* Everyone may rely on a core lying in one place, even if firmware says otherwise. */
static void split_straddling_cores(const cy_set *cpus, struct cy_cpu *cpu)
{
	cy_set_for_each(n, cpus)
		if (memcmp(&cpu[n], &cpu[cpu[n].core], sizeof(*cpu)) != 0)
			cpu[n].core = n;
}

static cy_mib memory_less_huge_pages(hwloc_obj_t node)
{
	const struct hwloc_numanode_attr_s *attr = &node->attr->numanode;
	uint64_t bytes = attr->local_memory;

	/* The first type is the ordinary page. */
	for (unsigned int i = 1; i < attr->page_types_len; i++)
		bytes -= MIN(bytes, attr->page_types[i].size * attr->page_types[i].count);
	return (cy_mib)(bytes >> 20);
}

/*
 * Lists the nodes by number, and gives each CPU to the smallest node that claims it, then to the
 * first: HBM and the like carry their neighbours' CPUs, but the kernel numbers them later.
 */
static unsigned int list_nodes(hwloc_topology_t source, struct cy_numa_node *nodes,
			       struct cy_cpu *cpu)
{
	unsigned int n = 0;

	cy_set_for_each(c, hwloc_topology_get_topology_cpuset(source))
		cpu[c].node = CY_NO_NODE;
	cy_set_for_each(number, hwloc_topology_get_topology_nodeset(source)) {
		hwloc_obj_t node = hwloc_get_numanode_obj_by_os_index(source, number);

		if (!node)
			continue;
		nodes[n] =
			(struct cy_numa_node){ number, node->cpuset, memory_less_huge_pages(node) };
		cy_set_for_each(c, node->cpuset)
			if (cpu[c].node == CY_NO_NODE ||
			    hwloc_bitmap_weight(node->cpuset) <
				    hwloc_bitmap_weight(nodes[cpu[c].node].cpus))
				cpu[c].node = n;
		n++;
	}
	cy_set_for_each(c, hwloc_topology_get_topology_cpuset(source))
		cpu[c].node = MIN(cpu[c].node, n);
	nodes[n] = (struct cy_numa_node){ .number = CY_NO_NODE };
	return n + 1;
}

/* Returns the largest distance. */
static unsigned int copy_matrix(const struct hwloc_distances_s *matrix,
				const struct cy_numa_node *nodes, unsigned int n,
				unsigned int *distances)
{
	uint16_t position[CY_MAX_NODES + 1] = {};
	unsigned int largest = 0;

	for (unsigned int i = 0; i < n; i++)
		position[nodes[i].number] = i;
	for (size_t a = 0; a < matrix->nbobjs; a++)
		for (size_t b = 0; b < matrix->nbobjs; b++) {
			unsigned int from = position[matrix->objs[a]->os_index];
			unsigned int to = position[matrix->objs[b]->os_index];
			unsigned int value =
				MIN(matrix->values[a * matrix->nbobjs + b], MAX_DISTANCE);

			distances[from * n + to] = value;
			largest = MAX(largest, value);
		}
	return largest;
}

/* A node whose distance nobody knows is as far away as any. */
static unsigned int *read_distances(hwloc_topology_t source, const struct cy_numa_node *nodes,
				    unsigned int n)
{
	unsigned int *distances = calloc((size_t)n * n, sizeof(*distances));
	unsigned int found = 1, farthest = REMOTE_DISTANCE;
	struct hwloc_distances_s *matrix;

	/* By its meaning, since not every matrix has a name. */
	if (!distances || hwloc_distances_get_by_type(source, HWLOC_OBJ_NUMANODE, &found, &matrix,
						      HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) < 0) {
		free(distances);
		return nullptr;
	}
	if (found) {
		unsigned int largest = copy_matrix(matrix, nodes, n, distances);

		farthest = MAX(farthest, largest);
		hwloc_distances_release(source, matrix);
	}
	for (size_t a = 0; a < n; a++)
		for (size_t b = 0; b < n; b++)
			if (!distances[a * n + b])
				distances[a * n + b] = a == b ? LOCAL_DISTANCE : farthest;
	return distances;
}

static bool is_below(const cy_set *set, int bound)
{
	return hwloc_bitmap_next(set, bound - 1) < 0;
}

int cy_source_import(hwloc_topology_t source, const struct cy_kernel_facts *facts,
		     struct cy_machine **machine, struct cy_error *err)
{
	const cy_set *present = hwloc_topology_get_topology_cpuset(source);
	CY_AUTO_FREE struct cy_cpu *cpu = calloc(CY_MAX_CPUS, sizeof(*cpu));
	CY_AUTO_FREE struct cy_numa_node *nodes = calloc(CY_MAX_NODES + 1, sizeof(*nodes));
	CY_AUTO_FREE unsigned int *distances = nullptr;
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	struct cy_draft draft = { cpus, facts->isolated, cpu, nodes, .mems = facts->mems };

	if (!is_below(present, CY_MAX_CPUS))
		return cy_fail(err, EFBIG, "the topology has a CPU numbered above %d",
			       CY_MAX_CPUS - 1);
	if (!is_below(hwloc_topology_get_complete_nodeset(source), CY_MAX_NODES))
		return cy_fail(err, EFBIG, "the topology has a NUMA node numbered above %d",
			       CY_MAX_NODES - 1);
	if (!cpu || !nodes || !cpus)
		return cy_fail_oom(err);

	draft.n_nodes = list_nodes(source, nodes, cpu);
	draft.distances = distances = read_distances(source, nodes, draft.n_nodes);
	if (!distances)
		return cy_fail_oom(err);
	cy_source_label_kinds(source, facts->atoms, cpu);
	label_groups(source, cpu);
	split_straddling_cores(present, cpu);
	hwloc_bitmap_and(cpus, present, facts->cpus ?: present);
	return cy_machine_build(&draft, machine, err);
}

int cy_machine_load(const char *description, struct cy_machine **machine, struct cy_error *err)
{
	CY_AUTO_SOURCE hwloc_topology_t source = nullptr;
	int r = cy_source_open(description, false, &source, err);

	if (r < 0)
		return r;
	return cy_source_import(source, &(struct cy_kernel_facts){}, machine, err);
}

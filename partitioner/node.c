#include "partitioner/node.h"

#include "partitioner/decide.h"

/* The first core that can take ordinary work, or its first thread if there is no other core. */
static void choose_housekeeping(struct cy_node *node)
{
	const struct cy_machine *machine = node->machine;
	int first;

	hwloc_bitmap_andnot(node->housekeeping, node->managed, machine->isolated);
	if (node->settings->housekeeping &&
	    hwloc_bitmap_intersects(node->housekeeping, node->settings->housekeeping)) {
		hwloc_bitmap_and(node->housekeeping, node->housekeeping,
				 node->settings->housekeeping);
		return;
	}
	first = hwloc_bitmap_first(node->housekeeping);
	hwloc_bitmap_and(node->housekeeping, node->housekeeping,
			 machine->cores[machine->cpu[first].core].cpus);
	if (hwloc_bitmap_isequal(node->housekeeping, node->managed))
		hwloc_bitmap_only(node->housekeeping, first);
}

/* Settings outlast hardware: where none of the CPUs that they name will do, the default applies. */
static void choose_managed(struct cy_node *node)
{
	const struct cy_machine *machine = node->machine;

	hwloc_bitmap_and(node->managed, machine->cpus, node->settings->cpus ?: machine->cpus);
	if (hwloc_bitmap_isincluded(node->managed, machine->isolated))
		hwloc_bitmap_copy(node->managed, machine->cpus);
}

struct cy_node *cy_node_new(struct cy_machine *machine, struct cy_node_settings *settings)
{
	struct cy_node *node =
		settings ? calloc(1, sizeof(*node) + machine->n_nodes * sizeof(cy_vcores))
			 : nullptr;

	if (!node) {
		cy_node_settings_free(settings);
		return nullptr;
	}
	node->machine = cy_machine_ref(machine);
	node->settings = settings;
	node->managed = cy_set_new();
	node->housekeeping = cy_set_new();
	node->chooser = cy_chooser_new(machine);
	if (!node->managed || !node->housekeeping || !node->chooser) {
		cy_node_free(node);
		return nullptr;
	}
	choose_managed(node);
	choose_housekeeping(node);
	cy_set_for_each(cpu, node->managed)
		if (!hwloc_bitmap_isset(machine->isolated, cpu))
			node->pool_sizes[machine->cpu[cpu].node] += CY_VCORE;
	for (unsigned int i = 1; i < machine->n_cores; i++)
		node->cores_differ |= hwloc_bitmap_weight(machine->cores[i].cpus) !=
				      hwloc_bitmap_weight(machine->cores[0].cpus);
	node->capacity[CY_VCORES] = hwloc_bitmap_weight(node->managed) * CY_VCORE;
	node->capacity[CY_MB] = settings->memory == CY_UNSET
					? machine->memory
					: MIN(settings->memory, machine->memory);
	return node;
}

void cy_node_free(struct cy_node *node)
{
	if (!node)
		return;
	cy_chooser_free(node->chooser);
	hwloc_bitmap_free(node->managed);
	hwloc_bitmap_free(node->housekeeping);
	cy_node_settings_free(node->settings);
	cy_machine_unref(node->machine);
	free(node);
}

/* Settings that were once good stay so, whatever has since gone offline. */
static int check_node(const struct cy_node *node, const struct cy_node_settings *before,
		      struct cy_error *err)
{
	const struct cy_machine *machine = node->machine;
	const struct cy_node_settings *now = node->settings;
	bool new_cpus = !cy_set_equal(now->cpus, before->cpus);

	if (now->cpus && new_cpus && !hwloc_bitmap_isincluded(now->cpus, machine->cpus))
		return cy_fail(
			err, ERANGE,
			"cpus '%s' names CPUs that are not online or not allowed; cpus=%s would fit",
			CY_SET_STR(now->cpus), CY_SET_STR(machine->cpus));
	if (now->cpus && new_cpus && hwloc_bitmap_isincluded(now->cpus, machine->isolated))
		return cy_fail(err, EINVAL,
			       "cpus '%s' are all in isolcpus=, which leaves none for housekeeping",
			       CY_SET_STR(now->cpus));
	if (now->housekeeping &&
	    (new_cpus || !cy_set_equal(now->housekeeping, before->housekeeping))) {
		if (!hwloc_bitmap_isincluded(now->housekeeping, node->managed))
			return cy_fail(
				err, ERANGE,
				"housekeeping '%s' is not within cpus (%s); housekeeping=auto would be",
				CY_SET_STR(now->housekeeping), CY_SET_STR(node->managed));
		if (hwloc_bitmap_intersects(now->housekeeping, machine->isolated))
			return cy_fail(
				err, EINVAL,
				"housekeeping '%s' names CPUs in isolcpus= (%s), which join no pool",
				CY_SET_STR(now->housekeeping), CY_SET_STR(machine->isolated));
	}
	if (now->memory > machine->memory && now->memory != before->memory)
		return cy_fail(err, ERANGE, "capacity.mb of %s is above the machine's memory (%s)",
			       CY_BARE_STR(CY_MB, now->memory),
			       CY_BARE_STR(CY_MB, machine->memory));
	return 0;
}

int cy_change_node(struct cy_plan *plan, struct cy_node_settings *settings, struct cy_error *err)
{
	const struct cy_node *before = plan->model->node;

	if (settings &&
	    !cy_settings_show_changes(cy_node_setting_table, before->settings, settings, nullptr)) {
		cy_node_settings_free(settings);
		return 0;
	}
	return cy_plan_set_node(plan, cy_node_new(before->machine, settings), err)
		       ?: check_node(plan->model->node, before->settings, err);
}

int cy_decide_set_node(struct cy_plan *plan, const char *key, const char *value,
		       struct cy_error *err)
{
	struct cy_node_settings *settings = cy_node_settings_new(plan->model->node->settings);
	int r = settings ? cy_settings_set(cy_node_setting_table, settings, key, value, err)
			 : cy_fail_oom(err);

	if (r < 0) {
		cy_node_settings_free(settings);
		return r;
	}
	return cy_change_node(plan, settings, err) ?: cy_mend_containers(plan, err);
}

int cy_decide_machine(struct cy_plan *plan, struct cy_machine *machine, struct cy_error *err)
{
	struct cy_node *node =
		cy_node_new(machine, cy_node_settings_new(plan->model->node->settings));

	return cy_plan_set_node(plan, node, err) ?: cy_mend_containers(plan, err);
}

void cy_node_show_setting(const struct cy_model *model, const struct cy_setting *setting,
			  struct cy_buf *buf)
{
	struct cy_node_settings in_force = *model->node->settings;

	in_force.cpus = model->node->managed;
	in_force.housekeeping = model->node->housekeeping;
	in_force.memory = model->node->capacity[CY_MB];
	setting->show(&in_force, setting->resource, buf);
}

#include "partitioner/node.h"

#include "partitioner/decide.h"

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
	    !cy_settings_show_changes(cy_node_setting_table, before->settings, settings, NULL)) {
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

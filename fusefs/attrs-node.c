/* The read-only files of node/. */
#include "fusefs/attr.h"

static int64_t capacity(const struct cy_view *view)
{
	return view->fs->model->node->capacity[view->attr->resource];
}

static int64_t root_figure(const struct cy_view *view)
{
	struct cy_model *model = view->fs->model;

	return cy_queue_figure(model, model->root, view->attr->which, view->attr->resource);
}

static void show_free_cpus(const struct cy_view *view, struct cy_buf *buf)
{
	cy_model_free_cpus(view->fs->model, view->fs->cpus);
	cy_buf_set(buf, view->fs->cpus);
}

static void show_map(const struct cy_view *view, struct cy_buf *buf)
{
	const struct cy_model *model = view->fs->model;
	const struct cy_machine *machine = model->node->machine;

	cy_set_for_each(n, model->node->managed) {
		const struct cy_cpu *cpu = &machine->cpu[n];
		int node = machine->nodes[cpu->node].number;

		cy_buf_printf(buf, "%d %u %u %s %u %s %s\n", n, cpu->core, cpu->llc,
			      node == CY_NO_NODE ? "-" : cy_decimal_text(node, 0, "").text,
			      cpu->package, cy_machine_kind_name(machine, cpu->kind),
			      model->owner[n] ? model->owner[n]->id : "-");
	}
}

const struct cy_attr cy_node_attrs[] = {
	{ "capacity.vcores", CY_FORM_AMOUNT, capacity, "The number of managed CPUs" },
	{ "capacity.mb", CY_FORM_AMOUNT, capacity, "The memory that the root queue holds",
	  .resource = CY_MB, .flags = CY_METRIC_ONLY },
	CY_AMOUNT_ROWS("allocated", root_figure, "What containers are charged", CY_ALLOCATED),
	CY_AMOUNT_ROWS("utilization", root_figure, "What containers use", CY_UTILIZATION),
	{ "free_cpus", .show = show_free_cpus },
	{ "map", CY_FORM_LINES, .show = show_map, .flags = CY_NO_SNAPSHOT | CY_COSTLY },
	{},
};

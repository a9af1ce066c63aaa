/* The files of pools/NAME/. */
#include "fusefs/attr.h"

int cy_pool_after(const struct cy_model *model, int pool)
{
	const struct cy_machine *machine = model->node->machine;

	for (unsigned int i = 0; i < machine->n_nodes; i++)
		if (machine->nodes[i].number > pool &&
		    hwloc_bitmap_intersects(machine->nodes[i].cpus, model->node->managed))
			return machine->nodes[i].number;
	return pool < CY_POOL_ANY ? CY_POOL_ANY : -1;
}

struct cy_short_text cy_pool_name(int pool)
{
	struct cy_short_text name = { "numa" };

	if (pool == CY_POOL_ANY)
		return (struct cy_short_text){ "any" };
	if (pool == CY_NO_NODE)
		return (struct cy_short_text){ "nonuma" };
	stpcpy(strchr(name.text, '\0'), cy_decimal_text(pool, 0, "").text);
	return name;
}

void cy_pool_show_cpus(const struct cy_view *view, struct cy_buf *buf)
{
	const struct cy_layout *layout = &view->fs->model->layout;

	if (view->pool == CY_POOL_ANY)
		hwloc_bitmap_or(view->fs->cpus, layout->pooled, layout->lent);
	else
		hwloc_bitmap_and(view->fs->cpus, layout->pooled,
				 cy_machine_node(layout->machine, view->pool)->cpus);
	cy_buf_set(buf, view->fs->cpus);
}

static bool is_in_any_pool(const struct cy_record *record)
{
	return cy_record_is_placed(record) && !record->grant.cpus &&
	       record->spec->mode == CY_MODE_ANY;
}

/* Returns the vcores that it uses, and lists it if there is somewhere to. */
static cy_vcores count_in(const struct cy_container *container, struct cy_buf *ids)
{
	if (ids)
		cy_buf_line(ids, container->id);
	return container->usage.now[CY_VCORES];
}

static cy_vcores survey(const struct cy_view *view, struct cy_buf *ids)
{
	const struct cy_model *model = view->fs->model;
	cy_vcores used = 0;

	if (view->pool == CY_POOL_ANY) {
		for (struct cy_container *c = cy_model_container_after(model, 0); c;
		     c = cy_container_next(c))
			if (is_in_any_pool(c->record))
				used += count_in(c, ids);
		return used;
	}
	/* One that spans pools counts in each as it is charged. */
	for (struct cy_charge *charge = cy_pool_first(&model->pools[view->pool]); charge;
	     charge = cy_pool_next(charge))
		used += count_in(charge->record->container, ids) * charge->vcores /
			MAX(charge->record->size[CY_VCORES], 1);
	return used;
}

static void show_containers(const struct cy_view *view, struct cy_buf *buf)
{
	survey(view, buf);
}

cy_vcores cy_pool_utilization(const struct cy_view *view)
{
	return survey(view, nullptr);
}

cy_vcores cy_pool_allocated(const struct cy_view *view)
{
	return view->pool == CY_POOL_ANY ? 0 : view->fs->model->pools[view->pool].charged;
}

const struct cy_attr cy_pool_attrs[] = {
	{ "cpus", .show = cy_pool_show_cpus },
	{ "containers", CY_FORM_LINES, .show = show_containers, .flags = CY_NO_SNAPSHOT | CY_COSTLY,
	  .cost.container = 150 },
	{ "allocated.vcores", CY_FORM_AMOUNT, cy_pool_allocated, "What is charged to the pool" },
	{ "utilization.vcores", CY_FORM_AMOUNT, cy_pool_utilization,
	  "What the pool's containers use", .flags = CY_COSTLY, .cost.container = 120 },
	{},
};

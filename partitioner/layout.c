/* Where a record's processes run, given which CPUs are whose. */
#include "partitioner/record.h"

const char *const cy_state_names[] = { "pending", "running", "preempting", "preempted", nullptr };

cy_amount cy_record_allocated(const struct cy_record *record, enum cy_resource resource)
{
	bool keeps =
		cy_record_is_placed(record) || (record->state == CY_PREEMPTED && resource == CY_MB);

	return keeps ? record->size[resource] : 0;
}

cy_amount cy_record_pending(const struct cy_record *record, enum cy_resource resource)
{
	return record->size[resource] - cy_record_allocated(record, resource);
}

void cy_layout_cpus(const struct cy_layout *layout, const struct cy_record *record, cy_set *cpus)
{
	const struct cy_grant *grant = &record->grant;

	hwloc_bitmap_zero(cpus);
	if (record->state == CY_PENDING)
		return;
	if (grant->cpus) {
		hwloc_bitmap_copy(cpus, grant->cpus);
	} else if (record->state == CY_PREEMPTED || record->spec->mode == CY_MODE_ANY) {
		hwloc_bitmap_copy(cpus, layout->pooled);
		if (record->borrows && record->state != CY_PREEMPTED)
			hwloc_bitmap_or(cpus, cpus, layout->lent);
	} else {
		for (unsigned int i = 0; i < grant->n_charges; i++) {
			const struct cy_numa_node *node =
				cy_machine_node(layout->machine, grant->charges[i].node);

			if (node)
				hwloc_bitmap_or(cpus, cpus, node->cpus);
		}
		hwloc_bitmap_and(cpus, cpus, layout->pooled);
	}
}

void cy_layout_mems(const struct cy_layout *layout, const struct cy_record *record, cy_set *mems)
{
	const cy_set *all = layout->machine->mems;
	const cy_set *bound = record->grant.mems;

	if (record->state == CY_PENDING)
		hwloc_bitmap_zero(mems);
	else
		hwloc_bitmap_and(mems, all,
				 bound && hwloc_bitmap_intersects(bound, all) ? bound : all);
}

void cy_layout_nodes(const struct cy_layout *layout, const cy_set *cpus, cy_set *nodes)
{
	hwloc_bitmap_zero(nodes);
	for (unsigned int i = 0; i < layout->machine->n_nodes; i++) {
		const struct cy_numa_node *node = &layout->machine->nodes[i];

		if (node->number != CY_NO_NODE && hwloc_bitmap_intersects(node->cpus, cpus))
			hwloc_bitmap_set(nodes, node->number);
	}
}

#define SETS_OF(layout)                                                   \
	{ &(layout)->managed,	&(layout)->housekeeping, &(layout)->held, \
	  &(layout)->exclusive, &(layout)->lent,	 &(layout)->pooled }

int cy_layout_init(struct cy_layout *layout)
{
	cy_set **sets[] = SETS_OF(layout);

	for (size_t i = 0; i < CY_COUNT(sets); i++)
		if (!(*sets[i] = cy_set_new()))
			return -ENOMEM;
	return 0;
}

void cy_layout_copy(struct cy_layout *to, const struct cy_layout *from)
{
	cy_set **targets[] = SETS_OF(to);
	cy_set *const *sources[] = SETS_OF(from);

	for (size_t i = 0; i < CY_COUNT(targets); i++)
		hwloc_bitmap_copy(*targets[i], *sources[i]);
	to->machine = from->machine;
	to->shared = from->shared;
	to->shield = from->shield;
	to->steer_irqs = from->steer_irqs;
}

void cy_layout_clear(struct cy_layout *layout)
{
	cy_set **sets[] = SETS_OF(layout);

	for (size_t i = 0; i < CY_COUNT(sets); i++)
		hwloc_bitmap_free(CY_TAKE(*sets[i]));
}

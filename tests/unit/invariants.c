#include "tests/unit/invariants.h"

#include <math.h>

#include "partitioner/outcome.h"
#include "tests/unit/seeded.h"

static void check_cpus(const struct cy_model *model)
{
	CY_AUTO_SET cy_set *owned = cy_set_new();
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	const struct cy_layout *layout = &model->layout;

	for_each_container(container, model) {
		const struct cy_record *record = container->record;
		const cy_set *held = record->grant.held;

		cy_layout_cpus(layout, record, cpus);
		assert_int_equal(hwloc_bitmap_iszero(cpus), record->state == CY_PENDING);
		assert_true(hwloc_bitmap_isincluded(cpus, layout->managed));
		if (!record->grant.cpus)
			assert_false(hwloc_bitmap_intersects(
				cpus, record->borrows ? layout->exclusive : layout->held));
		if (!held)
			continue;
		assert_false(hwloc_bitmap_intersects(held, owned));
		assert_false(hwloc_bitmap_intersects(held, layout->housekeeping));
		assert_true(hwloc_bitmap_isincluded(held, layout->managed));
		assert_true(hwloc_bitmap_weight(cpus) * CY_VCORE >= record->spec->vcores);
		assert_int_equal(hwloc_bitmap_weight(held) * CY_VCORE, record->size[CY_VCORES]);
		hwloc_bitmap_or(owned, owned, held);
	}
	assert_true(hwloc_bitmap_isequal(owned, layout->held));
}

static void check_pool(const struct cy_model *model, const struct cy_numa_node *node)
{
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	cy_vcores charged = 0;
	cy_mib bound = 0;

	for_each_container(container, model) {
		const struct cy_grant *grant = &container->record->grant;

		for (unsigned int i = 0; i < grant->n_charges; i++) {
			if (grant->charges[i].node != node->number)
				continue;
			charged += grant->held ? 0 : grant->charges[i].vcores;
			bound += grant->charges[i].memory;
		}
	}
	hwloc_bitmap_andnot(cpus, node->cpus, model->layout.held);
	hwloc_bitmap_and(cpus, cpus, model->layout.managed);
	assert_int_equal(charged, model->pools[node->number].charged);
	assert_int_equal(hwloc_bitmap_weight(cpus) * CY_VCORE, model->pools[node->number].size);
	assert_true(charged <= model->pools[node->number].size);
	assert_true(bound <= node->memory);
}

struct sums {
	double allocated, pending, protected;
};

static struct sums sums_of(const struct cy_model *model, const struct cy_queue *queue,
			   enum cy_resource r)
{
	struct sums sums = {};

	for_each_container(container, model) {
		const struct cy_record *record = container->record;

		if (!cy_queue_is_within(record->queue, queue))
			continue;
		sums.allocated += cy_record_allocated(record, r);
		sums.pending += cy_record_pending(record, r);
		if (!record->preemptible || record->queue->preemption == CY_PREEMPT_OFF)
			sums.protected += cy_record_allocated(record, r);
	}
	return sums;
}

struct claim {
	double demand, floor, weight;
};

static struct claim claim_of(struct cy_model *model, struct cy_queue *queue, enum cy_resource r)
{
	struct claim claim = { .weight = (double)queue->account[r].exact_guaranteed };

	cy_for_each_child(child, queue) {
		struct claim below = claim_of(model, child, r);

		claim.demand += below.demand;
		claim.floor += below.floor;
	}
	if (!cy_queue_child_after(queue, 0)) {
		struct sums sums = sums_of(model, queue, r);

		claim.demand = sums.allocated + sums.pending;
		claim.floor =
			fmax(fmin(sums.allocated, cy_queue_figure(model, queue, CY_GUARANTEED, r)),
			     sums.protected);
	}
	claim.demand = fmin(claim.demand, cy_queue_figure(model, queue, CY_MAX_CAPACITY, r));
	return claim;
}

/* Below 1 the level raises those with a guarantee without bound, and above it the others evenly. */
static double share_at(const struct claim *claim, double level)
{
	double offer =
		claim->weight
			? claim->weight * (level >= 1 ? INFINITY : level / (1 - level) / (1 << 20))
			: (level - 1) * 1e7;

	return fmin(claim->demand, fmax(claim->floor, offer));
}

static void check_shares(struct cy_model *model, struct cy_queue *queue, enum cy_resource r,
			 double share)
{
	struct claim claims[16] = {};
	double low = 0, high = 2;
	size_t n = 0;

	assert_true(fabs(share - (double)cy_queue_figure(model, queue, CY_FAIR_SHARE, r)) <=
		    2.0 * (queue->depth + 1));
	cy_for_each_child(child, queue)
		claims[n++] = claim_of(model, child, r);
	for (int i = 0; n && i < 60; i++) {
		double level = (low + high) / 2, sum = 0;

		for (size_t c = 0; c < n; c++)
			sum += share_at(&claims[c], level);
		*(sum <= share ? &low : &high) = level;
	}
	n = 0;
	cy_for_each_child(child, queue)
		check_shares(model, child, r, share_at(&claims[n++], low));
}

void check_invariants(struct yard *yard)
{
	struct cy_model *model = yard->model;

	check_cpus(model);
	for (unsigned int i = 0; i < model->node->machine->n_nodes; i++)
		check_pool(model, &model->node->machine->nodes[i]);
	cy_for_each_resource(r) {
		for_each_queue(queue, model) {
			struct sums sums = sums_of(model, queue, r);

			for (enum cy_figure figure = 0; figure <= CY_SURPLUS; figure++)
				assert_true(cy_queue_figure(model, queue, figure, r) >= 0);
			assert_int_equal(cy_queue_figure(model, queue, CY_ALLOCATED, r),
					 (cy_amount)sums.allocated);
			assert_int_equal(cy_queue_figure(model, queue, CY_PENDING_AMOUNT, r),
					 (cy_amount)sums.pending);
		}
		check_shares(model, model->root, r, claim_of(model, model->root, r).demand);
	}
	assert_true(cy_model_deadline(model) > yard->now);
}

void dump_model(struct yard *yard, struct cy_buf *buf)
{
	cy_buf_truncate(buf, 0);
	cy_model_show_config(yard->model, buf);
	for_each_container(container, yard->model) {
		cy_buf_printf(buf, "\n%s on %s: ", container->id,
			      yard_cpus(yard, container->id).text);
		cy_outcome_show(container->record, buf);
	}
	for_each_queue(queue, yard->model)
		cy_for_each_resource(r)
			for (enum cy_figure figure = 0; figure <= CY_SURPLUS; figure++)
				cy_buf_printf(buf, " %s",
					      CY_BARE_STR(r, cy_queue_figure(yard->model, queue,
									     figure, r)));
}

void check_same_dump(const struct cy_buf *a, const struct cy_buf *b)
{
	size_t line = 0;

	for (size_t i = 0; a->data[i] || b->data[i]; i++) {
		if (a->data[i] != b->data[i])
			fail_msg("\n%.400s\nbecame\n%.400s", a->data + line, b->data + line);
		line = a->data[i] == '\n' ? i + 1 : line;
	}
}

static void restore_containers(struct yard *from, struct yard *to, bool members)
{
	for_each_container(container, from->model) {
		CY_AUTO_BUF struct cy_buf text = {};

		cy_outcome_show(container->record, &text);
		if ((bool)container->record->parent == members &&
		    cy_outcome_restore(to->plan, container->id, text.data, &to->error) < 0)
			fail_msg("%s: %s", text.data, to->error.text);
	}
}

void check_restores(struct yard *yard)
{
	AUTO_YARD struct yard copy = yard_on(cy_machine_ref(yard->model->node->machine), nullptr);
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_BUF struct cy_buf copied = {};
	struct cy_plan *plan = yard_begin(&copy);

	cy_model_skip_serials(copy.model, yard->model->last_serial);
	cy_settings_show(cy_node_setting_table, yard->model->node->settings, &text);
	assert_int_equal(cy_node_restore(plan, text.data, &copy.error), 0);
	for_each_queue(queue, yard->model) {
		cy_buf_truncate(&text, 0);
		cy_settings_show(cy_queue_setting_table, queue->settings, &text);
		assert_int_equal(cy_queue_restore(plan, queue->path, text.data, &copy.error), 0);
	}
	restore_containers(yard, &copy, false);
	restore_containers(yard, &copy, true);
	copy.now = yard->now;
	yard_conclude(&copy, 0);
	dump_model(yard, &text);
	dump_model(&copy, &copied);
	check_same_dump(&text, &copied);
}

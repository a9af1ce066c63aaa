/* The read-only files of a queue. */
#include "fusefs/attr.h"

static int64_t figure(const struct cy_view *view)
{
	return cy_queue_figure(view->fs->model, view->queue, view->attr->which,
			       view->attr->resource);
}

static int64_t counter(const struct cy_view *view)
{
	return (int64_t)view->queue->counters[view->attr->which];
}

static int64_t cpu_time(const struct cy_view *view)
{
	return view->queue->usage.cpu;
}

static int64_t cpu_wait(const struct cy_view *view)
{
	return view->queue->usage.cpu_wait;
}

static int64_t throttled(const struct cy_view *view)
{
	return view->queue->usage.throttled;
}

static void show_containers(const struct cy_view *view, struct cy_buf *buf)
{
	for (struct cy_queue *queue = view->queue; queue; queue = cy_queue_walk(queue, view->queue))
		for (struct cy_container *c = cy_leaf_first(queue); c; c = cy_leaf_next(c))
			cy_buf_line(buf, c->id);
}

static void show_stat(const struct cy_view *view, struct cy_buf *buf)
{
	struct cy_view row = *view;

	cy_for_each_row(&row, cy_queue_attrs) {
		if (!cy_attr_is_number(row.attr))
			continue;
		cy_buf_printf(buf, "%s ", row.attr->name);
		cy_attr_show_file(&row, buf);
	}
}

const struct cy_attr cy_queue_attrs[] = {
	CY_AMOUNT_ROWS("guaranteed", figure, "The queue's guarantee", CY_GUARANTEED,
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("max_capacity", figure, "The queue's ceiling", CY_MAX_CAPACITY,
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("max_allocation", figure, "The largest single container", CY_MAX_ALLOCATION,
		       .flags = CY_METRIC_ONLY),
	CY_AMOUNT_ROWS("allocated", figure, "What it and all below it hold", CY_ALLOCATED,
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("pending", figure, "What they wait for", CY_PENDING_AMOUNT),
	CY_AMOUNT_ROWS("utilization", figure, "What they use", CY_UTILIZATION,
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("fair_share", figure, "What the queue should hold now", CY_FAIR_SHARE),
	CY_AMOUNT_ROWS("deficit", figure, "What the queue is owed", CY_DEFICIT,
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("surplus", figure, "What may be taken back", CY_SURPLUS),
	{ "admitted", CY_FORM_COUNT, counter, "Placements admitted", CY_ADMITTED,
	  .flags = CY_NO_FILE },
	{ "refused", CY_FORM_COUNT, counter, "Placements refused", CY_REFUSED,
	  .flags = CY_NO_FILE },
	{ "preempted", CY_FORM_COUNT, counter,
	  "Times that the queue's own containers were preempted", CY_PREEMPTIONS,
	  .flags = CY_NO_FILE },
	{ "cpu.seconds", CY_FORM_SECONDS, cpu_time, "CPU time used", .flags = CY_NO_FILE },
	{ "cpu_wait.seconds", CY_FORM_SECONDS, cpu_wait, "Time spent waiting for a CPU",
	  .flags = CY_NO_FILE },
	{ "throttled.seconds", CY_FORM_SECONDS, throttled, "Time held back by a limit",
	  .flags = CY_NO_FILE },
	{ "containers", CY_FORM_LINES, .show = show_containers, .flags = CY_NO_SNAPSHOT | CY_COSTLY,
	  .cost.container = 150 },
	{ "stat", CY_FORM_LINES, .show = show_stat, .flags = CY_NO_SNAPSHOT },
	{},
};

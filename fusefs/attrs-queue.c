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
		for (struct cy_container *c = cy_leaf_first(queue); c; c = cy_leaf_next(c)) {
			cy_buf_puts(buf, c->id);
			cy_buf_putc(buf, '\n');
		}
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
	CY_AMOUNT_ROWS("guaranteed", figure, CY_GUARANTEED, 0, "The queue's guarantee"),
	CY_AMOUNT_ROWS("max_capacity", figure, CY_MAX_CAPACITY, 0, "The queue's ceiling"),
	CY_AMOUNT_ROWS("max_allocation", figure, CY_MAX_ALLOCATION, CY_METRIC_ONLY,
		       "The largest single container"),
	CY_AMOUNT_ROWS("allocated", figure, CY_ALLOCATED, 0, "What it and all below it hold"),
	CY_AMOUNT_ROWS("pending", figure, CY_PENDING_AMOUNT, 0, "What they wait for"),
	CY_AMOUNT_ROWS("utilization", figure, CY_UTILIZATION, 0, "What they use"),
	CY_AMOUNT_ROWS("fair_share", figure, CY_FAIR_SHARE, 0, "What the queue should hold now"),
	CY_AMOUNT_ROWS("deficit", figure, CY_DEFICIT, 0, "What the queue is owed"),
	CY_AMOUNT_ROWS("surplus", figure, CY_SURPLUS, 0, "What may be taken back"),
	{ "admitted", "Placements admitted", CY_FORM_COUNT, counter, CY_ADMITTED,
	  .flags = CY_NO_FILE },
	{ "refused", "Placements refused", CY_FORM_COUNT, counter, CY_REFUSED,
	  .flags = CY_NO_FILE },
	{ "preempted", "Times that the queue's own containers were preempted", CY_FORM_COUNT,
	  counter, CY_PREEMPTIONS, .flags = CY_NO_FILE },
	{ "cpu.seconds", "CPU time used", CY_FORM_SECONDS, cpu_time, .flags = CY_NO_FILE },
	{ "cpu_wait.seconds", "Time spent waiting for a CPU", CY_FORM_SECONDS, cpu_wait,
	  .flags = CY_NO_FILE },
	{ "throttled.seconds", "Time held back by a limit", CY_FORM_SECONDS, throttled,
	  .flags = CY_NO_FILE },
	{ "containers", "The IDs in it and below it", CY_FORM_LINES, .show = show_containers,
	  .flags = CY_NO_SNAPSHOT | CY_COSTLY },
	{ "stat", "All figures and counters, from one instant", CY_FORM_LINES, .show = show_stat,
	  .flags = CY_NO_SNAPSHOT },
	{ 0 },
};

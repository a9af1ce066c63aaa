/* Why a container is not running, in words. */
#include "partitioner/fit.h"
#include "partitioner/shares.h"

static void show_why_it_waits(struct cy_model *model, const struct cy_record *record,
			      struct cy_buf *buf)
{
	const struct cy_queue *stopped = CY_INHERITED(record->queue, stopped, false);
	struct cy_plan plan = { .model = model };
	struct cy_attempt attempt = cy_attempt_for(&plan, record);
	struct cy_error why;

	if (record->container->obstacle)
		cy_buf_puts(buf, record->container->obstacle);
	else if (stopped->settings->stopped && record->state == CY_PENDING)
		cy_buf_printf(buf, "queue %s is stopped", stopped->path);
	else if (record->promise)
		cy_buf_puts(buf, "its room is being cleared: containers are under notice");
	else if (cy_check_ceilings(&attempt, &why) < 0 ||
		 cy_measure(model, record->spec, attempt.size, &why) < 0)
		cy_buf_puts(buf, why.text);
	else
		cy_buf_puts(
			buf,
			"the free room is held for a request ahead of it, or is not on the cores or NUMA nodes that it needs");
}

void cy_container_show_reason(struct cy_model *model, const struct cy_container *container,
			      struct cy_buf *buf)
{
	const struct cy_record *record = container->record;

	if (record->state == CY_RUNNING)
		return;
	if (record->parent)
		cy_buf_printf(buf, "it is within %s, which is %s", record->parent->id,
			      cy_state_names[record->state]);
	else if (record->state == CY_PENDING)
		show_why_it_waits(model, record, buf);
	else
		cy_buf_printf(buf, "%s %s",
			      record->state == CY_PREEMPTED ? "demoted"
			      : record->notice.kill	    ? "to be killed"
							    : "to be demoted",
			      record->notice.cause);
}

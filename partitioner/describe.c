/* A plan's changes in words, for `events` and `explain`. */
#include "partitioner/plan.h"

const char cy_why_killed[] = "it was preempted and killed";
const char cy_why_restored[] = "as it was before the daemon started";

static void describe_place(const struct cy_plan *plan, const struct cy_record *record,
			   struct cy_buf *buf)
{
	const struct cy_spec *spec = record->spec;
	CY_AUTO_SET cy_set *cpus = hwloc_bitmap_alloc();

	cy_buf_puts(buf, " queue=");
	cy_buf_puts(buf, record->queue->path);
	cy_buf_puts(buf, " mode=");
	cy_buf_puts(buf, cy_mode_names[spec->mode]);
	cy_buf_puts(buf, " vcores=");
	cy_buf_amount(buf, CY_VCORES, record->size[CY_VCORES] ?: spec->vcores);
	if (spec->memory)
		cy_buf_printf(buf, " memory=%s", CY_SIZE_STR(spec->memory));
	if (record->parent)
		cy_buf_printf(buf, " within=%s", record->parent->id);
	if (spec->owner)
		cy_buf_printf(buf, " owner=%s", spec->owner);
	if (!cpus || record->state == CY_PENDING)
		return;
	cy_layout_cpus(&plan->layout, record, cpus);
	cy_buf_puts(buf, " cpus=");
	cy_buf_set(buf, cpus);
	if (record->grant.mems) {
		cy_buf_puts(buf, " mems=");
		cy_buf_set(buf, record->grant.mems);
	}
}

static const char *verb_for(const struct cy_change *change)
{
	const struct cy_record *before = change->container.before;
	const struct cy_record *after = change->container.after;

	if (!after)
		return change->why ? "ended" : "released";
	if (cy_change_is_restored(change))
		return "restored";
	if (before && before->state == after->state &&
	    before->notice.killed == after->notice.killed) {
		if (before->spec != after->spec)
			return "changed";
		return after->exited ? "emptied" : cy_record_is_placed(after) ? "moved" : "waiting";
	}
	switch (after->state) {
	case CY_PENDING:
		return "pending";
	case CY_PREEMPTING:
		return after->notice.killed ? "killing" : "preempting";
	case CY_PREEMPTED:
		return "preempted";
	case CY_RUNNING:
		break;
	}
	if (!before || before->state == CY_PENDING)
		return "granted";
	return before->state == CY_PREEMPTED ? "returned" : "spared";
}

static void describe_container(const struct cy_plan *plan, const struct cy_change *change,
			       struct cy_buf *buf)
{
	const struct cy_record *after = change->container.after;
	const struct cy_record *record = after ?: change->container.before;

	cy_buf_puts(buf, verb_for(change));
	cy_buf_putc(buf, ' ');
	cy_buf_puts(buf, change->container.object->id);
	if (after)
		describe_place(plan, after, buf);
	if (after && after->state == CY_PREEMPTING && !after->notice.killed)
		cy_buf_printf(
			buf, ": to be %s in %s", after->notice.kill ? "killed" : "demoted",
			CY_DURATION_STR(MAX(after->notice.deadline - plan->now, 0) / 1000 * 1000));
	else if (after && after->state == CY_PREEMPTED)
		cy_buf_puts(buf, ": demoted");
	else if (change->why)
		cy_buf_printf(buf, ": %s", change->why);
	else if (after && after->promise)
		cy_buf_puts(buf, ": until its room has been cleared");
	if (record->notice.cause && (after || change->why == cy_why_killed))
		cy_buf_printf(buf, " %s", record->notice.cause);
}

static void describe_queue(const struct cy_change *change, struct cy_buf *buf)
{
	CY_AUTO_FREE struct cy_queue_settings *defaults =
		change->queue.before ? nullptr : cy_queue_settings_new(nullptr);
	const struct cy_queue_settings *before = change->queue.before ?: defaults;

	cy_buf_printf(buf, "%s queue %s",
		      !change->queue.after   ? "removed"
		      : change->queue.before ? "set"
					     : "made",
		      change->queue.object->path);
	if (before && change->queue.after)
		cy_settings_show_changes(cy_queue_setting_table, before, change->queue.after, buf);
}

static void describe_node(const struct cy_change *change, struct cy_buf *buf)
{
	const struct cy_node *after = change->node.after;

	if (after->machine != change->node.before->machine) {
		cy_buf_printf(buf, "machine changed cpus=%s capacity.mb=%s",
			      CY_SET_STR(after->managed),
			      CY_BARE_STR(CY_MB, after->capacity[CY_MB]));
		return;
	}
	cy_buf_puts(buf, "set node");
	cy_settings_show_changes(cy_node_setting_table, change->node.before->settings,
				 after->settings, buf);
}

void cy_change_describe(const struct cy_plan *plan, const struct cy_change *change,
			struct cy_buf *buf)
{
	if (change->kind == CY_CHANGE_CONTAINER)
		describe_container(plan, change, buf);
	else if (change->kind == CY_CHANGE_QUEUE)
		describe_queue(change, buf);
	else
		describe_node(change, buf);
}

/* How containers end: by rm, by their last exit, or by being killed. */
#include "partitioner/decide.h"
#include "partitioner/edit.h"

static bool all_have_exited(const struct cy_container *head)
{
	for (const struct cy_container *member = cy_member_after(head, 0); member;
	     member = cy_member_after(head, member->serial))
		if (!member->record->exited)
			return false;
	return head->record->exited;
}

/* A parent outlasts its members, and a standing placement goes back to wait for room. */
static int end_if_done(struct cy_plan *plan, struct cy_container *head, const char *why,
		       struct cy_error *err)
{
	struct cy_record *next;

	if (!all_have_exited(head))
		return 0;
	if (!head->record->spec->keep)
		return cy_plan_end_container(plan, head, why, err);
	next = cy_record_next(head->record, nullptr);
	if (next) {
		next->state = CY_PENDING;
		next->exited = false;
		cy_record_set_notice(next, nullptr);
	}
	return cy_plan_set_record(plan, next, why, err);
}

static const char *why_it_exited(const struct cy_record *record)
{
	return record->notice.kill ? cy_why_killed : "its last process exited";
}

int cy_decide_exit(struct cy_plan *plan, struct cy_container *container, struct cy_error *err)
{
	const struct cy_record *record = container->record;
	struct cy_container *head = record->parent ?: container;
	const char *why = why_it_exited(record);
	int r;

	if (record->parent && !record->spec->keep) {
		r = cy_plan_end_container(plan, container, why, err);
	} else {
		struct cy_record *next = cy_record_next(record, &record->grant);

		if (next)
			next->exited = true;
		r = cy_plan_set_record(plan, next, why, err);
	}
	return r ?: end_if_done(plan, head, why, err);
}

int cy_decide_parting(struct cy_plan *plan, struct cy_container *parent, struct cy_error *err)
{
	return parent && parent->record
		       ? end_if_done(plan, parent, why_it_exited(parent->record), err)
		       : 0;
}

int cy_decide_release(struct cy_plan *plan, struct cy_container *container, struct cy_error *err)
{
	const struct cy_container *member = cy_member_after(container, 0);
	struct cy_container *parent = container->record->parent;

	if (member)
		return cy_fail(err, EBUSY, "%s is still within it, and must end first", member->id);
	return cy_plan_end_container(plan, container, nullptr, err)
		       ?: cy_decide_parting(plan, parent, err);
}

#include "partitioner/notices.h"

#include "partitioner/decide.h"
#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/line.h"
#include "partitioner/preempt.h"

static bool is_still_wanted(const struct cy_model *model, const struct cy_record *victim)
{
	const struct cy_container *claimant =
		cy_model_container_by_serial(model, victim->notice.claimant);
	enum cy_preemption policy = victim->queue->preemption;

	if (victim->notice.killed)
		return true;
	return claimant && claimant->record->promise && !model->node->settings->observe &&
	       policy != CY_PREEMPT_OFF && (policy == CY_PREEMPT_KILL || !victim->notice.kill);
}

int cy_lift_notices(struct cy_plan *plan, struct cy_error *err)
{
	struct cy_link *next;
	int r = 0;

	if (!plan->model->notices_stale)
		return 0;
	for (struct cy_link *link = cy_tree_first(&plan->model->notices); r == 0 && link;
	     link = next) {
		const struct cy_record *victim = CY_RECORD(link, in_model);
		struct cy_record *spared;

		next = cy_tree_next(link);
		if (is_still_wanted(plan->model, victim))
			continue;
		spared = cy_record_next(victim, &victim->grant);
		if (spared) {
			spared->state = CY_RUNNING;
			cy_record_set_notice(spared, NULL);
		}
		r = cy_plan_set_record(plan, spared, "its room is no longer wanted", err);
	}
	plan->model->notices_stale = r < 0 || plan->n_changes;
	return r;
}

/* A promise stands while the room will be there. If not, more victims are sought, or it lapses. */
static int review_claim(struct cy_plan *plan, struct cy_container *claimant, struct cy_error *err)
{
	bool may_claim =
		!plan->model->node->settings->observe && cy_is_in_line(claimant->record, plan->now);
	struct cy_attempt attempt;
	int r;

	if (may_claim && cy_check_promise(plan, claimant->record) == 0)
		return 0;
	r = cy_withdraw_promise(plan, claimant->record, err);
	if (r < 0 || !may_claim)
		return r;
	attempt = cy_attempt_for(plan, claimant->record);
	plan->subject = claimant;
	r = cy_preempt(&attempt, true, err);
	return r == -ENOSPC ? 0 : r;
}

int cy_review_claims(struct cy_plan *plan, struct cy_error *err)
{
	int r = 0;

	for (struct cy_link *link = cy_tree_first(&plan->model->claims); link;
	     link = cy_tree_next(link)) {
		r = review_claim(plan, CY_RECORD(link, in_model)->container, err);
		if (r < 0 || plan->n_changes)
			break;
	}
	return r;
}

/* Those with processes end when the enforcer has seen them die, and the others now. */
static int kill_family(struct cy_plan *plan, const struct cy_record *victim, struct cy_error *err)
{
	struct cy_container *head = victim->container, *member;
	struct cy_record *next = cy_record_next(victim, &victim->grant);
	int r;

	if (next) {
		next->notice.killed = true;
		next->notice.deadline = CY_NEVER;
	}
	r = cy_plan_set_record(plan, next, cy_why_killed, err);
	for (uint64_t serial = 0; r == 0 && (member = cy_member_after(head, serial));
	     serial = member->serial)
		if (!member->record->has_processes && head->record->notice.killed)
			r = cy_decide_exit(plan, member, err);
	if (r == 0 && head->record && head->record->notice.killed && !head->record->has_processes)
		r = cy_decide_exit(plan, head, err);
	return r;
}

int cy_expire_notices(struct cy_plan *plan, struct cy_error *err)
{
	int r = 0;

	for (struct cy_link *link; r == 0 && (link = cy_tree_first(&plan->model->notices));) {
		const struct cy_record *victim = CY_RECORD(link, in_model);

		if (victim->notice.deadline > plan->now)
			break;
		r = victim->notice.kill ? kill_family(plan, victim, err)
					: cy_demote(plan, victim, victim->notice.cause, err);
	}
	return r;
}

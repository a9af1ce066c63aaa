#include "partitioner/notices.h"

#include "partitioner/decide.h"
#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/line.h"
#include "partitioner/preempt.h"
#include "partitioner/workspace.h"

static int spare(struct cy_plan *plan, const struct cy_record *victim, struct cy_error *err)
{
	struct cy_record *spared = cy_record_next(victim, &victim->grant);

	if (spared) {
		spared->state = CY_RUNNING;
		cy_record_set_notice(spared, nullptr);
	}
	return cy_plan_set_record(plan, spared, "its room is no longer wanted", err);
}

static struct cy_container *claimant_of(const struct cy_model *model,
					const struct cy_record *victim)
{
	struct cy_container *claimant =
		cy_model_container_by_serial(model, victim->notice.claimant);

	return claimant && claimant->record->promise ? claimant : nullptr;
}

static bool is_still_wanted(const struct cy_model *model, const struct cy_record *victim)
{
	enum cy_preemption policy = victim->queue->preemption;

	if (victim->notice.killed)
		return true;
	return claimant_of(model, victim) && !model->node->settings->observe &&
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
		next = cy_tree_next(link);
		if (!is_still_wanted(plan->model, CY_RECORD(link, in_model)))
			r = spare(plan, CY_RECORD(link, in_model), err);
	}
	plan->model->notices_stale = r < 0 || plan->n_changes;
	return r;
}

/* Gives a claimant the promise that suits things now, with more victims or with none. */
static int renew_claim(struct cy_plan *plan, struct cy_container *claimant, struct cy_error *err)
{
	struct cy_attempt attempt;
	int r = cy_withdraw_promise(plan, claimant->record, err);

	if (r < 0 || !cy_is_in_line(claimant->record, plan->now))
		return r;
	attempt = cy_attempt_for(plan, claimant->record);
	plan->subject = claimant;
	r = cy_preempt(&attempt, true, err);
	return r == -ENOSPC ? 0 : r;
}

static bool is_still_owed(struct cy_plan *plan, const struct cy_record *claimant)
{
	bool owed = false;

	if (cy_is_in_line(claimant, plan->now) &&
	    cy_withdraw_promise(plan, claimant, nullptr) == 0) {
		const struct cy_attempt attempt = cy_attempt_for(plan, claimant->container->record);

		owed = cy_may_preempt(&attempt);
	}
	cy_plan_rewind(plan, 0);
	return owed;
}

int cy_review_claims(struct cy_plan *plan, struct cy_error *err)
{
	cy_tree_for_each(link, &plan->model->claims) {
		const struct cy_record *claimant = CY_RECORD(link, in_model);

		if (!is_still_owed(plan, claimant) || cy_check_promise(plan, claimant) < 0)
			return renew_claim(plan, claimant->container, err);
	}
	return 0;
}

/* A notice stands until the node has settled once, so that giving and lifting it must end. */
static bool is_open_to_review(const struct cy_model *model, const struct cy_record *victim)
{
	return !victim->notice.killed && victim->noticed <= model->settlings;
}

static void note_largest_victims(struct cy_model *model, bool forget)
{
	cy_tree_for_each(link, &model->notices) {
		const struct cy_record *victim = CY_RECORD(link, in_model);

		cy_for_each_resource(r) {
			cy_amount *largest = &victim->queue->account[r].largest_victim;

			*largest = forget ? 0
					  : MAX(*largest,
						cy_record_yield(victim, r, victim->notice.kill));
		}
	}
}

/* The first victim whose queue would be out of surplus before its last victim had gone. */
static const struct cy_record *find_undeserved(struct cy_model *model)
{
	const struct cy_record *found = nullptr;

	note_largest_victims(model, false);
	for (struct cy_link *link = cy_tree_first(&model->notices); link && !found;
	     link = cy_tree_next(link)) {
		const struct cy_record *victim = CY_RECORD(link, in_model);
		bool deserved = !is_open_to_review(model, victim);

		cy_for_each_resource(r) {
			const struct cy_account *account = &victim->queue->account[r];

			deserved = deserved ||
				   account->allocated - account->leaving + account->largest_victim >
					   cy_fair_share(model, victim->queue, r);
		}
		found = deserved ? nullptr : victim;
	}
	note_largest_victims(model, true);
	return found;
}

/* All together, since each may have counted on the room of the same victim. */
static int promise_all_again(struct cy_plan *plan)
{
	const struct cy_record **claimants = plan->model->workspace->line;
	size_t n = 0;
	int r = 0;

	for (struct cy_link *link; r == 0 && (link = cy_tree_first(&plan->model->claims));) {
		claimants[n] = CY_RECORD(link, in_model);
		r = cy_withdraw_promise(plan, claimants[n++], nullptr);
	}
	for (size_t i = 0; r == 0 && i < n; i++) {
		struct cy_attempt attempt = cy_attempt_for(plan, claimants[i]->container->record);

		attempt.future = true;
		r = cy_promise(&attempt);
	}
	return r ?: cy_check_promises(plan, nullptr);
}

/* Whether the node's sums alone show that the promises cannot all be kept while it stays. */
static bool is_plainly_needed(const struct cy_model *model, const struct cy_record *victim)
{
	cy_for_each_resource(r) {
		const struct cy_account *node = &model->root->account[r];
		cy_amount used =
			node->allocated + cy_spoken_for(node->promised, node->leaving, true);

		if (node->promised &&
		    used + cy_record_yield(victim, r, victim->notice.kill) > node->ceiling)
			return true;
	}
	return false;
}

int cy_review_victims(struct cy_plan *plan, struct cy_error *err)
{
	const struct cy_record *undeserved = find_undeserved(plan->model);

	if (undeserved)
		return spare(plan, undeserved, err);
	cy_tree_for_each(link, &plan->model->notices) {
		const struct cy_record *victim = CY_RECORD(link, in_model);
		struct cy_container *claimant;
		int r;

		if (!is_open_to_review(plan->model, victim) ||
		    is_plainly_needed(plan->model, victim) ||
		    !(claimant = claimant_of(plan->model, victim)))
			continue;
		r = spare(plan, victim, err);
		/* Its own claimant nearly always answers the question. */
		if (r < 0 ||
		    (cy_check_promise(plan, claimant->record) == 0 && promise_all_again(plan) == 0))
			return r;
		cy_plan_rewind(plan, 0);
	}
	return 0;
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

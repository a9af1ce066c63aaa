/* Serves those who wait, one at a time, until the node has settled. */
#include "common/hash.h"
#include "partitioner/decide.h"
#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/line.h"
#include "partitioner/notices.h"
#include "partitioner/preempt.h"
#include "partitioner/standing.h"
#include "partitioner/workspace.h"

/*
 * One walk along the line. Nothing changes until someone is served, so what the node could not do
 * for one request it cannot do for a like one of another queue.
 */
struct round {
	struct cy_plan *plan;
	const struct cy_hold *hold;
	bool knows_hold;
	uint64_t failures[509]; /* the latest fingerprint for each slot */
};

/* A demoted container's memory is still where it was, so it goes back there if it can. */
static int try_at_home(const struct cy_attempt *attempt)
{
	struct cy_attempt home = *attempt;
	struct cy_spec spec = *attempt->spec;

	if (!attempt->wish->grant.mems || spec.cpus || spec.nodes)
		return -ENOSPC;
	spec.nodes = attempt->wish->grant.mems;
	home.spec = &spec;
	return cy_try(&home, nullptr, nullptr);
}

static int try_free_room(struct cy_attempt *attempt)
{
	int r = try_at_home(attempt);

	return cy_is_lack_of_room(r) ? cy_try(attempt, nullptr, nullptr) : r;
}

/* Returns 1 if the plan now has something for this container. */
static int conclude(struct cy_plan *plan, struct cy_container *container, int result,
		    struct cy_error *err)
{
	if (result == 0) {
		plan->subject = container;
		return 1;
	}
	cy_plan_rewind(plan, 0);
	return cy_is_lack_of_room(result) ? 0 : cy_fail_oom(err);
}

/* Whether it was the node that lacked, rather than something of its own queues. */
static bool lacks_only_the_node(const struct cy_attempt *attempt)
{
	const struct cy_model *model = attempt->plan->model;
	const struct cy_queue *vcores = attempt->lack.under[CY_VCORES];
	const struct cy_queue *memory = attempt->lack.under[CY_MB];

	/* Which cores a queue can pay for is its own matter. */
	if (cy_spec_owns_cores(attempt->spec) && model->node->cores_differ)
		return false;
	return (vcores || memory) && (!vcores || vcores == model->root) &&
	       (!memory || memory == model->root);
}

static uint64_t *slot_of(struct round *round, uint64_t fingerprint)
{
	return &round->failures[fingerprint % CY_COUNT(round->failures)];
}

/* Whom it may preempt depends on its own queue only if it would end above its guarantee. */
static uint64_t fingerprint_of_hunt(const struct cy_attempt *attempt, uint64_t of_request)
{
	const struct cy_queue *leaf = attempt->wish->queue;
	uint64_t traits[] = { of_request, leaf->parent->serial, 0 };

	cy_for_each_resource(r)
		traits[2] |= (uint64_t)cy_attempt_exceeds_guarantee(attempt, r) << r;
	traits[1] = traits[2] ? traits[1] : 0;
	return cy_hash((const char *)traits, sizeof(traits));
}

static int preempt_unless_in_vain(struct round *round, struct cy_attempt *attempt,
				  uint64_t of_request)
{
	uint64_t fingerprint;
	int r;

	if (!cy_may_preempt(attempt))
		return -ENOSPC;
	if (*slot_of(round, of_request) != of_request ||
	    cy_check_ceilings(attempt, nullptr) == -EDQUOT)
		return cy_preempt(attempt, true, nullptr);
	fingerprint = fingerprint_of_hunt(attempt, of_request);
	r = *slot_of(round, fingerprint) == fingerprint ? -ENOSPC
							: cy_preempt(attempt, true, nullptr);
	*slot_of(round, fingerprint) = fingerprint;
	return r;
}

static int serve(struct round *round, const struct cy_record *record, struct cy_error *err)
{
	struct cy_attempt attempt = cy_attempt_for(round->plan, record);
	uint64_t fingerprint;
	int r = -ENOSPC;

	if (!round->knows_hold)
		round->hold = cy_line_hold(round->plan);
	round->knows_hold = true;
	attempt.hold = cy_hold_against(&attempt, round->hold);
	fingerprint = record->shape + !attempt.hold;
	if (*slot_of(round, fingerprint) != fingerprint) {
		r = try_free_room(&attempt);
		if (cy_is_lack_of_room(r) && lacks_only_the_node(&attempt))
			*slot_of(round, fingerprint) = fingerprint;
	}
	if (cy_is_lack_of_room(r))
		r = preempt_unless_in_vain(round, &attempt, fingerprint);
	return conclude(round->plan, record->container, r, err);
}

static bool is_free(struct cy_queue *leaf, const cy_amount wanted[CY_RESOURCES])
{
	cy_for_each_upward(queue, leaf)
		cy_for_each_resource(r)
			if (wanted[r] &&
			    queue->account[r].allocated + wanted[r] > queue->account[r].ceiling)
				return false;
	return true;
}

/* Whether so much could be had, out of free room or by preempting. */
static bool is_in_reach(struct cy_model *model, struct cy_queue *leaf,
			const cy_amount wanted[CY_RESOURCES])
{
	if (is_free(leaf, wanted))
		return true;
	cy_for_each_resource(r) {
		cy_amount total =
			leaf->account[r].allocated + leaf->account[r].promised + wanted[r];

		if (model->node->settings->observe ||
		    (wanted[r] && total > cy_fair_share(model, leaf, r)))
			return false;
	}
	return true;
}

static int compare_waiters(const void *a, const void *b)
{
	return cy_compare_waiters(*(const struct cy_record *const *)a,
				  *(const struct cy_record *const *)b);
}

/* Lists those of a leaf who are worth a try, in order. Returns how many. */
static size_t line_up(const struct cy_plan *plan, struct cy_queue *leaf,
		      const struct cy_record **line)
{
	const cy_amount least[CY_RESOURCES] = CY_LEAST_WANTED_IN(leaf);
	const struct cy_record *record = nullptr;
	size_t n = 0;

	if (!is_in_reach(plan->model, leaf, least))
		return 0;
	while ((record = cy_next_in_line(leaf, record, plan->now)))
		if (is_in_reach(plan->model, leaf, (cy_amount[CY_RESOURCES])CY_WANTED_BY(record)))
			line[n++] = record;
	if (n > 1)
		qsort(line, n, sizeof(const struct cy_record *), compare_waiters);
	else if (n == 0)
		cy_ledger_recount_least_wanted(leaf);
	return n;
}

static int serve_line(struct cy_plan *plan, struct cy_error *err)
{
	const struct cy_record **line = plan->model->workspace->line;
	struct round round = { plan };

	cy_tree_for_each(link, &plan->model->waiting_leaves) {
		size_t n = line_up(plan, CY_QUEUE(link, in_waiting), line);

		for (size_t i = 0; i < n; i++) {
			int r = serve(&round, line[i], err);

			if (r)
				return r;
		}
	}
	return 0;
}

static int serve_claim(struct cy_plan *plan, const struct cy_record *record, struct cy_error *err)
{
	struct cy_container *container = record->container;
	struct cy_attempt attempt;
	int r = cy_withdraw_promise(plan, record, err);

	if (r < 0)
		return r;
	attempt = cy_attempt_for(plan, container->record);
	attempt.claimant = true;
	return conclude(plan, container, try_free_room(&attempt), err);
}

/* Room that was cleared for someone goes to them before anyone else. */
static int serve_claims(struct cy_plan *plan, struct cy_error *err)
{
	cy_tree_for_each(link, &plan->model->claims) {
		const struct cy_record *record = CY_RECORD(link, in_model);
		const cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(record);
		int r = is_free(record->queue, wanted) && cy_is_in_line(record, plan->now)
				? serve_claim(plan, record, err)
				: 0;

		if (r)
			return r;
	}
	return 0;
}

int cy_decide_next(struct cy_plan *plan, struct cy_error *err)
{
	/* A claimant that can run already does so before its victims' time is up. */
	static int (*const duties[])(struct cy_plan *, struct cy_error *) = {
		cy_standing_seat_all, serve_claims,	cy_lift_notices,   cy_expire_notices,
		serve_line,	      cy_review_claims, cy_review_victims,
	};
	struct cy_model *model = plan->model;
	int r = 0;

	if (model->retry_at <= plan->now)
		model->retry_at = CY_NEVER;
	if (!model->n_waiting && !model->notices.root)
		return 0;
	cy_shares_refresh(model);
	for (size_t i = 0; r == 0 && !plan->n_changes && i < CY_COUNT(duties); i++)
		r = duties[i](plan, err);
	model->settlings += !plan->n_changes;
	return MIN(r, 0);
}

cy_usec cy_model_deadline(const struct cy_model *model)
{
	const struct cy_link *first = cy_tree_first(&model->notices);

	return MIN(model->retry_at, first ? CY_RECORD(first, in_model)->notice.deadline : CY_NEVER);
}

void cy_container_postpone(struct cy_model *model, struct cy_container *container, cy_usec until,
			   const char *obstacle)
{
	/* All who are postponed together come back together, so that one time serves. */
	if (model->retry_at == CY_NEVER)
		model->retry_at = until;
	container->retry_at = model->retry_at;
	free(container->obstacle);
	container->obstacle = strdup(obstacle);
}

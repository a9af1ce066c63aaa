/* Serves those who wait, one at a time, until the node has settled. */
#include "partitioner/decide.h"
#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/line.h"
#include "partitioner/notices.h"
#include "partitioner/preempt.h"
#include "partitioner/workspace.h"

/* A demoted container's memory is still where it was, so it goes back there if it can. */
static int try_at_home(const struct cy_attempt *attempt)
{
	struct cy_attempt home = *attempt;
	struct cy_spec spec = *attempt->spec;

	if (!attempt->wish->grant.mems || spec.cpus || spec.nodes)
		return -ENOSPC;
	spec.nodes = attempt->wish->grant.mems;
	home.spec = &spec;
	return cy_try(&home, NULL, NULL);
}

/* Returns 1 if the plan now has something for this container. */
static int serve(struct cy_plan *plan, const struct cy_record *record, const struct cy_hold *hold,
		 struct cy_error *err)
{
	struct cy_container *container = record->container;
	bool claims = record->promise;
	struct cy_attempt attempt;
	int r = claims ? cy_withdraw_promise(plan, record, err) : 0;

	if (r < 0)
		return r;
	attempt = cy_attempt_for(plan, container->record);
	attempt.claimant = claims;
	attempt.hold = claims ? NULL : cy_hold_against(plan->model, hold, record);
	r = try_at_home(&attempt);
	if (cy_is_lack_of_room(r))
		r = cy_try(&attempt, NULL, NULL);
	if (cy_is_lack_of_room(r) && !claims)
		r = cy_preempt(&attempt, true, NULL);
	if (r == 0) {
		plan->subject = container;
		return 1;
	}
	cy_plan_rewind(plan, 0);
	return cy_is_lack_of_room(r) ? 0 : cy_fail_oom(err);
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

/* The first of this shape that nothing but room holds back; or NULL. */
static const struct cy_record *first_in_line(const struct cy_record *record, cy_usec now)
{
	const uint64_t shape = record->shape;

	while (record->container->retry_at > now) {
		const struct cy_link *next = cy_tree_next(&record->by_shape);

		if (!next || CY_RECORD(next, by_shape)->shape != shape)
			return NULL;
		record = CY_RECORD(next, by_shape);
	}
	return !record->promise && cy_is_in_line(record, now) ? record : NULL;
}

/* A thousand jobs of one shape need one try between them, so only the first of each joins. */
static size_t join_line(const struct cy_plan *plan, struct cy_queue *leaf,
			const struct cy_record **line)
{
	cy_amount least[CY_RESOURCES] = { leaf->account[CY_VCORES].least_wanted,
					  leaf->account[CY_MB].least_wanted };
	size_t n = 0;

	if (!is_in_reach(plan->model, leaf, least))
		return 0;
	least[CY_VCORES] = least[CY_MB] = INT64_MAX;
	for (const struct cy_record *record = NULL; (record = cy_next_shape(leaf, record));) {
		const cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(record);

		cy_for_each_resource(r)
			leaf->account[r].least_wanted = least[r] = MIN(least[r], wanted[r]);
		if (is_in_reach(plan->model, leaf, wanted) &&
		    (line[n] = first_in_line(record, plan->now)))
			n++;
	}
	return n;
}

static int compare_places(const void *a, const void *b)
{
	return cy_compare_in_line(*(const struct cy_record *const *)a,
				  *(const struct cy_record *const *)b);
}

static int serve_line(struct cy_plan *plan, struct cy_error *err)
{
	const struct cy_record **line = plan->model->workspace->line;
	const struct cy_hold *hold;
	size_t n = 0;
	int r = 0;

	cy_tree_for_each(link, &plan->model->waiting_leaves)
		n += join_line(plan, CY_QUEUE(link, in_waiting), line + n);
	if (!n)
		return 0;
	hold = cy_line_hold(plan);
	qsort(line, n, sizeof(const struct cy_record *), compare_places);
	for (size_t i = 0; r == 0 && i < n; i++)
		r = serve(plan, line[i], hold, err);
	return r;
}

/* Room that was cleared for someone goes to them before anyone else. */
static int serve_claims(struct cy_plan *plan, struct cy_error *err)
{
	const struct cy_model *model = plan->model;

	cy_tree_for_each(link, &model->claims) {
		const struct cy_record *record = CY_RECORD(link, in_model);
		const cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(record);
		int r = is_free(record->queue, wanted) && cy_is_in_line(record, plan->now)
				? serve(plan, record, NULL, err)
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
		serve_claims, cy_lift_notices,	cy_expire_notices,
		serve_line,   cy_review_claims, cy_review_victims,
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

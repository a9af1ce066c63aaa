/* Tells what a plan would do, and what the node would go on to do until it had settled. */
#include "partitioner/decide.h"

/* Nothing else runs meanwhile. */
enum { MOST_PLANS = 256 };

static void describe(const struct cy_plan *plan, struct cy_buf *buf)
{
	for (size_t i = 0; i < plan->n_changes; i++) {
		const struct cy_change *change = &plan->changes[i];
		const struct cy_record *after =
			change->kind == CY_CHANGE_CONTAINER ? change->container.after : nullptr;

		cy_change_describe(plan, change, buf);
		if (after && after->state == CY_PENDING && !after->promise) {
			cy_buf_puts(buf, ": ");
			cy_container_show_reason(plan->model, after->container, buf);
		}
		cy_buf_putc(buf, '\n');
	}
}

/* Each plan is decided on top of the last, as if that were committed. */
static int follow(const struct cy_plan *last, unsigned int depth, struct cy_buf *buf,
		  struct cy_error *err)
{
	struct cy_model *model = last->model;
	struct cy_plan *plan;
	int r;

	if (!last->n_changes)
		return 0;
	if (depth == MOST_PLANS) {
		cy_buf_puts(buf, "and more\n");
		return 0;
	}
	describe(last, buf);
	plan = cy_plan_new(model);
	if (!plan)
		return cy_fail_oom(err);
	model->generation++;
	model->notices_stale = true;
	cy_plan_begin(plan, last->now);
	r = cy_decide_next(plan, err);
	if (r == 0) {
		cy_plan_finish(plan);
		r = follow(plan, depth + 1, buf, err);
	}
	cy_plan_drop(plan);
	cy_plan_free(plan);
	return r;
}

int cy_plan_explain(const struct cy_plan *plan, struct cy_buf *buf, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	uint64_t settlings = model->settlings;
	cy_usec retry_at = model->retry_at;
	int r = follow(plan, 0, buf, err);

	model->generation++;
	model->notices_stale = true;
	model->settlings = settlings;
	model->retry_at = retry_at;
	return r;
}

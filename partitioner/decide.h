/*
 * Turns requests into plans. Each function adds to a plan that has been begun; if it fails, the
 * caller drops the plan. None makes a system call.
 */
#pragma once

#include "partitioner/plan.h"

struct cy_placing {
	const char *id;
	const struct cy_ask *ask; /* it names `owner`, as who the placement will belong to */
	/* All that the owner answers to in `submitters`, ending in nullptr: alice, 1000, @ops. */
	const char *const *aliases;
	bool afresh; /* with no process yet, it need not keep its cores */
	bool listed; /* it comes from `config`, where a stopped queue only keeps it waiting */
	const struct cy_record *vacated; /* its record before this plan got it out of the way */
	bool standing; /* it comes from stored settings, so it waits rather than fails */
};

/* Creates or changes a placement, and makes it the plan's subject. */
int cy_decide_place(struct cy_plan *plan, const struct cy_placing *placing, struct cy_error *err);
int cy_decide_release(struct cy_plan *plan, struct cy_container *container, struct cy_error *err);
/* A member has left this parent, which ends if it only lasted for that. It may be nullptr. */
int cy_decide_parting(struct cy_plan *plan, struct cy_container *parent, struct cy_error *err);
/* Its last process has gone. */
int cy_decide_exit(struct cy_plan *plan, struct cy_container *container, struct cy_error *err);

int cy_decide_make_queue(struct cy_plan *plan, const char *path, struct cy_error *err);
int cy_decide_remove_queue(struct cy_plan *plan, struct cy_queue *queue, struct cy_error *err);
int cy_decide_set_queue(struct cy_plan *plan, struct cy_queue *queue, const char *key,
			const char *value, struct cy_error *err);
int cy_decide_set_node(struct cy_plan *plan, const char *key, const char *value,
		       struct cy_error *err);
/* CPUs or memory have come or gone. */
int cy_decide_machine(struct cy_plan *plan, struct cy_machine *machine, struct cy_error *err);

/*
 * Decides the next thing that is due: a notice that has run out or is no longer needed, or a
 * waiting request that can run or preempt. The plan stays empty if the node has settled.
 */
int cy_decide_next(struct cy_plan *plan, struct cy_error *err);
/* A line for each change of a finished plan, and of those that would follow. It changes nothing. */
int cy_plan_explain(const struct cy_plan *plan, struct cy_buf *buf, struct cy_error *err);
/* When something may be due without any other change; or CY_NEVER. */
cy_usec cy_model_deadline(const struct cy_model *model);
/* The kernel refused to let a waiting container run: others go first, until it is tried again. */
void cy_container_postpone(struct cy_model *model, struct cy_container *container, cy_usec until,
			   const char *obstacle);

/*
 * A plan is data: a list of {object, before, after}. Deciding tries its changes on the model as
 * it goes, so a finished plan is "applied". It can be reverted, to let reads see the last commit
 * while the kernel catches up, and ends by being committed or dropped.
 */
#pragma once

#include "partitioner/model.h"

struct cy_entrants;

/* `before` is nullptr for what is created, `after` for what ends. */
struct cy_change {
	enum { CY_CHANGE_CONTAINER, CY_CHANGE_QUEUE, CY_CHANGE_NODE } kind;
	union {
		struct {
			struct cy_container *object;
			struct cy_record *before, *after;
		} container;
		struct {
			struct cy_queue *object;
			struct cy_queue_settings *before, *after;
		} queue;
		struct {
			struct cy_node *before, *after;
		} node;
	};
	const char *why; /* static words for the event, or nullptr */
};

struct cy_plan {
	struct cy_model *model; /* not for the worker */
	cy_usec now;
	/* Once the plan is finished: each object at most once, and the layout that results. */
	struct cy_change *changes;
	size_t n_changes;
	struct cy_layout layout;
	/* The container that the plan is about, or nullptr; and processes that join it, or nullptr.
	 */
	struct cy_container *subject;
	struct cy_entrants *entrants;
	uint64_t asked_of; /* the serial of the leaf that a refusal counts against; or 0 */
	/* The partitioner's own. */
	size_t capacity;
	bool applied, finished;
};

/* One plan serves for all requests in turn. */
struct cy_plan *cy_plan_new(struct cy_model *model);
void cy_plan_free(struct cy_plan *plan);

void cy_plan_begin(struct cy_plan *plan, cy_usec now);
void cy_plan_finish(struct cy_plan *plan);
void cy_plan_revert(struct cy_plan *plan);
void cy_plan_apply(struct cy_plan *plan);
/* Either leaves the plan empty, and works whether or not it is applied. Neither can fail. */
void cy_plan_commit(struct cy_plan *plan);
void cy_plan_drop(struct cy_plan *plan);

/* Whether it changes anything that must survive a power loss. */
bool cy_change_is_setting(const struct cy_change *change);

/* Reasons that are told apart by their address. */
extern const char cy_why_killed[], cy_why_restored[];

/* Whether it only brings back what the journal holds. */
static inline bool cy_change_is_restored(const struct cy_change *change)
{
	return change->why == cy_why_restored;
}

/* One line, without its newline, for `events` and `explain`. */
void cy_change_describe(const struct cy_plan *plan, const struct cy_change *change,
			struct cy_buf *buf);

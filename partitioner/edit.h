/*
 * The steps that plans are made of. Each takes effect on the model at once and can be rewound.
 * Each takes over what it is given, even if it fails, and takes nullptr there for memory that ran
 * out.
 */
#pragma once

#include "partitioner/objects.h"
#include "partitioner/plan.h"

/* Gives a container its next record, or its first. Its members follow. */
int cy_plan_set_record(struct cy_plan *plan, struct cy_record *record, const char *why,
		       struct cy_error *err);
/* Makes a container, and gives it the record, whose `container` is not set yet. */
int cy_plan_add_container(struct cy_plan *plan, const char *id, uint64_t serial,
			  struct cy_record *record, struct cy_error *err);
/* It must have no members. */
int cy_plan_end_container(struct cy_plan *plan, struct cy_container *container, const char *why,
			  struct cy_error *err);

int cy_plan_add_queue(struct cy_plan *plan, struct cy_queue *parent, const char *name,
		      struct cy_queue_settings *settings, struct cy_error *err);
int cy_plan_set_queue(struct cy_plan *plan, struct cy_queue *queue,
		      struct cy_queue_settings *settings, struct cy_error *err);
/* It must be empty. */
int cy_plan_end_queue(struct cy_plan *plan, struct cy_queue *queue, struct cy_error *err);
int cy_plan_set_node(struct cy_plan *plan, struct cy_node *node, struct cy_error *err);

/* If the step that gave this result worked, notes that it came from the journal. Returns it. */
int cy_plan_mark_restored(struct cy_plan *plan, int result);

/* Takes back every step since the plan had this many changes. */
void cy_plan_rewind(struct cy_plan *plan, size_t mark);

/* Gives a member its parent's state and cores. */
bool cy_member_follow(struct cy_record *member, const struct cy_record *parent);

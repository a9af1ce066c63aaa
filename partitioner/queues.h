/* Changes to the queue tree, for single writes and for `config` alike. */
#pragma once

#include "partitioner/edit.h"

/* Makes the queue with these settings, which it takes. Its parent must exist. */
int cy_add_queue(struct cy_plan *plan, const char *path, struct cy_queue_settings *settings,
		 struct cy_error *err);
int cy_check_parent_is_empty(const struct cy_queue *queue, struct cy_error *err);

/*
 * Checks a queue's settings against its parent and the node. An amount that is no higher than in
 * `before`, which may be NULL, passes: it is what is above it that has shrunk.
 */
int cy_check_queue(struct cy_model *model, struct cy_queue *queue,
		   const struct cy_queue_settings *before, enum cy_resource r,
		   struct cy_error *err);

/* A capacity that was raised must fit, with the siblings' of the same unit, in the parent's. */
bool cy_capacity_is_raised(const struct cy_queue *queue, const struct cy_queue_settings *before,
			   enum cy_resource r);
int cy_check_family(struct cy_model *model, struct cy_queue *queue, enum cy_resource r,
		    struct cy_error *err);

/* Changes to the queue tree, for single writes and for `config` alike. */
#pragma once

#include "partitioner/edit.h"

/* Makes the queue with these settings, which it takes. Its parent must exist. */
int cy_add_queue(struct cy_plan *plan, const char *path, struct cy_queue_settings *settings,
		 struct cy_error *err);

/*
 * Checks a queue against its parent, its siblings and the node. `before` is nullptr if it is new.
 * An amount that is no higher than before passes: it is what is above it that has shrunk.
 */
int cy_check_queue(struct cy_model *model, struct cy_queue *queue,
		   const struct cy_queue_settings *before, struct cy_error *err);

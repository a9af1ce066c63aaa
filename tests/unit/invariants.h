/* What must be true of any model, worked out the slow way. */
#pragma once

#include "tests/unit/yard.h"

void check_invariants(struct yard *yard);
/* All that the model holds and shows, as text. */
void dump_model(struct yard *yard, struct cy_buf *buf);
/* Fails with the first lines in which the dumps differ. */
void check_same_dump(const struct cy_buf *a, const struct cy_buf *b);
/* A new model, from this one's journal entries, is the same. */
void check_restores(struct yard *yard);

#define for_each_container(container, model)                                                 \
	for (struct cy_container *container = cy_model_container_after(model, 0); container; \
	     (container) = cy_container_next(container))
#define for_each_queue(queue, model)                        \
	for (struct cy_queue *queue = (model)->root; queue; \
	     (queue) = cy_queue_walk(queue, (model)->root))

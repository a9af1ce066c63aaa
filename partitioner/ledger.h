/*
 * The ledger keeps every sum, set and order that is derived from records, queues and the node.
 * Nothing here allocates, so whatever was entered can be taken out again. Only plans call it.
 */
#pragma once

#include "partitioner/model.h"

#define CY_RECORD(link, member) cy_container_of(link, struct cy_record, member)
#define CY_CONTAINER(link, member) cy_container_of(link, struct cy_container, member)
#define CY_QUEUE(link, member) cy_container_of(link, struct cy_queue, member)

void cy_ledger_enter(struct cy_model *model, struct cy_record *record);
void cy_ledger_leave(struct cy_model *model, struct cy_record *record);
/* Moves a container, but not its record, between leaves. nullptr is outside the model. */
void cy_ledger_relist(struct cy_model *model, struct cy_container *container, struct cy_queue *from,
		      struct cy_queue *to);
/* nullptr settings take the queue out of the tree. */
void cy_ledger_set_queue(struct cy_model *model, struct cy_queue *queue,
			 struct cy_queue_settings *settings);
void cy_ledger_set_node(struct cy_model *model, struct cy_node *node);
/* Puts a leaf in its place among those that wait, after its records or its guarantee changed. */
void cy_ledger_line_up(struct cy_model *model, struct cy_queue *leaf);

/*
 * How much of its guarantee a leaf holds, by its fuller resource, counting one more record or
 * nullptr. A leaf with no guarantee is fuller than all that have one.
 */
int64_t cy_fullness(const struct cy_queue *leaf, const struct cy_record *also);
/* Negative if `a` is the cheaper victim: by mode, then low priority, then youth. */
int cy_compare_victims(const struct cy_record *a, const struct cy_record *b);
/* Negative if `a` is served first within a queue: by priority, then age. */
int cy_compare_waiters(const struct cy_record *a, const struct cy_record *b);
/* The order of a pool's movable charges: by size, then age. */
int cy_compare_movable(const struct cy_link *a, const struct cy_link *b);

/* Of those who wait in a leaf, the first of the shape after this record's; nullptr starts. */
struct cy_record *cy_next_shape(const struct cy_queue *leaf, const struct cy_record *record);
/* `least_wanted` does not rise by itself when the smallest request leaves. Someone must wait. */
void cy_ledger_recount_least_wanted(struct cy_queue *leaf);

static inline bool cy_record_waits(const struct cy_record *record)
{
	return !record->parent && !record->aside && !cy_record_is_placed(record);
}

/* What it would free if it were preempted: only a kill frees memory. */
static inline cy_amount cy_record_yield(const struct cy_record *record, enum cy_resource resource,
					bool kill)
{
	return resource == CY_VCORES || kill ? record->size[resource] : 0;
}

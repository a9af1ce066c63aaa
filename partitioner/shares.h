/*
 * Guarantees, ceilings and fair shares. Guarantees are worked out again after settings or the
 * node change. Fair shares are worked out along the path that is asked for, and kept until a
 * demand or floor that bears on them changes.
 */
#pragma once

#include "partitioner/model.h"

/* The workspace that dividing a share needs for each child. */
struct cy_claimant {
	struct cy_account *account;
	int64_t weight, floor, demand, offer;
};

/* Makes every queue's `ceiling`, `guaranteed` and `preemption` current. */
void cy_shares_refresh(struct cy_model *model);
/* To be called after the sums of a leaf have changed. */
void cy_shares_touch(struct cy_model *model, struct cy_queue *leaf);
cy_amount cy_fair_share(struct cy_model *model, struct cy_queue *queue, enum cy_resource resource);
/* Whether a leaf that got so much more would be within its guarantee or its fair share. */
bool cy_is_entitled(struct cy_model *model, struct cy_queue *leaf,
		    const cy_amount wanted[CY_RESOURCES]);

/* The queue whose `max_capacity` sets this one's ceiling: itself, or one above it. */
const struct cy_queue *cy_ceiling_source(const struct cy_queue *queue, enum cy_resource resource);

/* The nearest queue from here up that has a value for a setting which is inherited. */
#define CY_INHERITED(queue, field, unset)                                  \
	({                                                                 \
		const struct cy_queue *from_ = (queue);                    \
		while (from_->parent && from_->settings->field == (unset)) \
			from_ = from_->parent;                             \
		from_;                                                     \
	})

/* The order in which requests are served, and the room that the first in line holds. */
#pragma once

#include "partitioner/room.h"

/* Each initialises an amount for each resource. */
/* clang-format off */
#define CY_WANTED_BY(record) \
	{ cy_record_pending(record, CY_VCORES), cy_record_pending(record, CY_MB) }
#define CY_LEAST_WANTED_IN(leaf) \
	{ (leaf)->account[CY_VCORES].least_wanted, (leaf)->account[CY_MB].least_wanted }
/* clang-format on */

/* Whether it waits, and nothing but room keeps it from running. */
bool cy_is_in_line(const struct cy_record *record, cy_usec now);

/*
 * A thousand jobs of one shape need one look between them. This gives, for the next shape that
 * waits in a leaf, the first that is in line and has no promise. nullptr starts and ends.
 */
const struct cy_record *cy_next_in_line(const struct cy_queue *leaf, const struct cy_record *record,
					cy_usec now);

/* What the first in line holds, in the workspace; nullptr if nobody holds anything. */
const struct cy_hold *cy_line_hold(struct cy_plan *plan);

/* The hold, unless the request is itself within its queue's share and comes before the holder. */
const struct cy_hold *cy_hold_against(const struct cy_attempt *attempt, const struct cy_hold *hold);

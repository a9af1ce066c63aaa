/* The order in which requests are served, and the room that the first in line holds. */
#pragma once

#include "partitioner/room.h"

/* Initialises an amount for each resource. */
#define CY_WANTED_BY(record)                                                           \
	{                                                                              \
		cy_record_pending(record, CY_VCORES), cy_record_pending(record, CY_MB) \
	}

/* Negative if `a` is served first. Shares must be current. */
int cy_compare_in_line(const struct cy_record *a, const struct cy_record *b);

/* Whether it waits, and nothing but room keeps it from running. */
bool cy_is_in_line(const struct cy_record *record, cy_usec now);

/* What the first in line holds, in the workspace; NULL if nobody holds anything. */
const struct cy_hold *cy_line_hold(struct cy_plan *plan);

/* The hold, unless the request is itself within its queue's share and comes before the holder. */
const struct cy_hold *cy_hold_against(struct cy_model *model, const struct cy_hold *hold,
				      const struct cy_record *record);

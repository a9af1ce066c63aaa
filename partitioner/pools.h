/* Charges `share` containers to pools, and moves them to make way. */
#pragma once

#include "partitioner/room.h"

/* Whether the pools of an empty node could hold it. */
bool cy_pools_could_hold(struct cy_model *model, const struct cy_spec *spec);

/* Fills in the grant, perhaps after moving others. -ENOSPC or -ENOMEM leaves nothing moved. */
int cy_fit_share(struct cy_attempt *attempt, struct cy_grant *grant);

/*
 * The room's slack is negative where a grant overdraws a pool: moves containers until it no longer
 * is at this position. On failure some may have moved.
 */
int cy_make_way(struct cy_plan *plan, struct cy_room *room, unsigned int position);

/* Charges `share` containers to pools. */
#pragma once

#include "partitioner/room.h"

/* Whether the pools of an empty node could hold it. */
bool cy_pools_could_hold(struct cy_model *model, const struct cy_spec *spec);

/* Picks from what the room has free. */
bool cy_pick_pools(struct cy_model *model, const struct cy_room *room, const struct cy_spec *spec,
		   struct cy_pool_pick *pick);

/* Fills in a grant, for which others may have to make way. Or -ENOSPC, or -ENOMEM. */
int cy_fit_share(struct cy_attempt *attempt, struct cy_grant *grant);

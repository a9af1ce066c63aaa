/* Makes way for a grant that overdraws pools, by moving `share` containers to other pools. */
#pragma once

#include "partitioner/room.h"

/*
 * Whether way could be made for the pick. Changes nothing. If not, it lowers `space`, what each
 * pool could give if all who can move had gone, to the slack of one or more pools that are stuck.
 */
bool cy_could_make_way(const struct cy_attempt *attempt, const struct cy_pool_pick *pick,
		       cy_vcores *space);
/* Sets the workspace's `space` to that, before any pool is known to be stuck, and returns it. */
cy_vcores *cy_space_with_moves(struct cy_workspace *workspace);
/* Makes those same moves, for a grant that was made from such a pick. */
int cy_make_way(const struct cy_attempt *attempt, const struct cy_grant *grant,
		struct cy_error *err);

/* Makes way for a grant that overdraws pools, by moving `share` containers to other pools. */
#pragma once

#include "partitioner/room.h"

/* Whether way could be made for the pick. If not, names the pool that is stuck. Changes nothing. */
bool cy_could_make_way(const struct cy_attempt *attempt, const struct cy_pick *pick,
		       unsigned int *stuck);
/* Makes those same moves, for a grant that was made from such a pick. */
int cy_make_way(const struct cy_attempt *attempt, const struct cy_grant *grant,
		struct cy_error *err);

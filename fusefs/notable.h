/* Which containers to show where there is room for only a few. */
#pragma once

#include "partitioner/model.h"

/*
 * Fills `picked` with at most so many, and returns their number: first those that are not running,
 * then owners of cores if they are wanted, then the busiest, then the oldest.
 */
size_t cy_pick_notable(const struct cy_model *model, bool with_owners, struct cy_container **picked,
		       size_t most);

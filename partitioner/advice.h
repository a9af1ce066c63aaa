/* Finds what would have fitted, by trying variants of a refused request. */
#pragma once

#include "partitioner/room.h"

/*
 * Appends to a refusal the pair that would have made it fit, if there is one. For a container that
 * runs, `hold` is the line's from before the request.
 */
void cy_advise(const struct cy_attempt *attempt, const struct cy_record *was,
	       const struct cy_hold *hold, struct cy_error *err);

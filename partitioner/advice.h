/* Finds what would have fitted, by trying variants of a refused request. */
#pragma once

#include "partitioner/room.h"

/* Appends to a refusal the pair that would have made it fit, if there is one. */
void cy_advise(const struct cy_attempt *attempt, const struct cy_record *was, struct cy_error *err);

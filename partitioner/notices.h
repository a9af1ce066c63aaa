/* Notices that run out, and notices and promises that are no longer good. */
#pragma once

#include "partitioner/room.h"

/* Each leaves the plan empty if there is nothing to do. */
int cy_lift_notices(struct cy_plan *plan, struct cy_error *err);
int cy_expire_notices(struct cy_plan *plan, struct cy_error *err);
int cy_review_claims(struct cy_plan *plan, struct cy_error *err);
/* Spares a victim whose queue is no longer in surplus, or whose room is no longer needed. */
int cy_review_victims(struct cy_plan *plan, struct cy_error *err);

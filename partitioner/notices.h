/* Notices that run out, and notices and promises that are no longer good. */
#pragma once

#include "partitioner/room.h"

/* Each leaves the plan empty if there is nothing to do. */
int cy_review_claims(struct cy_plan *plan, struct cy_error *err);
int cy_expire_notices(struct cy_plan *plan, struct cy_error *err);

/* Takes back a waiting record's promise. The container has a new record afterwards. */
int cy_withdraw_promise(struct cy_plan *plan, const struct cy_record *record, struct cy_error *err);

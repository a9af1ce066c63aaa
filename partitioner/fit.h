/* Whether a request can run as things stand: under its queues' ceilings, and on the node. */
#pragma once

#include "partitioner/room.h"

/* What it would be charged on an empty node. ERANGE or EINVAL if it could never run there. */
int cy_measure(struct cy_model *model, const struct cy_spec *spec, cy_amount size[CY_RESOURCES],
	       struct cy_error *err);

/* An attempt for a record that is in the ledger as waiting. */
struct cy_attempt cy_attempt_for(struct cy_plan *plan, const struct cy_record *wish);

/* Whether the amount is more than the container had under this queue before. */
bool cy_attempt_grows(const struct cy_attempt *attempt, const struct cy_queue *queue,
		      enum cy_resource resource);

/* The quick part: EDQUOT or ENOSPC if the sums alone rule it out. */
int cy_check_ceilings(struct cy_attempt *attempt, struct cy_error *err);

/* Finds its room and changes nothing. The grant may be nullptr. On failure, `lack` says why. */
int cy_probe(struct cy_attempt *attempt, struct cy_grant *grant, struct cy_error *err);
/* The same, but it runs. On failure the plan is as it was. */
int cy_try(struct cy_attempt *attempt, const char *why, struct cy_error *err);

/* Promises it the room that an attempt on the future finds. */
int cy_promise(struct cy_attempt *attempt);
/* Takes back a waiting record's promise. The container has a new record afterwards. */
int cy_withdraw_promise(struct cy_plan *plan, const struct cy_record *record, struct cy_error *err);
/* Whether it will still have room once all notices have run out. Changes nothing. */
int cy_check_promise(struct cy_plan *plan, const struct cy_record *record);
/* The same for all. A promise does not reserve the room that others need to make way for it. */
int cy_check_promises(struct cy_plan *plan, struct cy_error *err);

static inline bool cy_is_lack_of_room(int result)
{
	return result == -ENOSPC || result == -EDQUOT;
}

/* Takes room back from queues that hold more than their fair share. */
#pragma once

#include "partitioner/room.h"

/* Whether its queue, with it, stays within its fair share, and the node preempts at all. */
bool cy_may_preempt(const struct cy_attempt *attempt);

/*
 * For an attempt that has just failed. Returns 0 if it now runs, or has a promise of room that
 * victims under notice will leave. -ENOSPC if no victims will do; the plan is then as it was.
 */
int cy_preempt(struct cy_attempt *attempt, bool may_wait, struct cy_error *err);

/* Has a running container go on in the pools at idle priority. */
int cy_demote(struct cy_plan *plan, const struct cy_record *record, const char *cause,
	      struct cy_error *err);

/*
 * Finds out whose a placement is before it takes its turn. The system may take seconds to tell of a
 * user, so that is asked on a thread of its own, and holds up only writes that must ask it too.
 */
#pragma once

#include <event2/event.h>

#include "daemon/engine.h"

struct cy_clerk;

/* Gets each request back, with its `submitter` filled in, or with a refusal as its outcome. */
typedef void cy_clerk_callback(struct cy_engine *engine, struct cy_request *request);

struct cy_clerk *cy_clerk_new(struct event_base *loop, struct cy_engine *engine,
			      cy_clerk_callback *ready);
/* It must be idle, which it also is once it has stopped waiting for the system. */
void cy_clerk_free(struct cy_clerk *clerk);
bool cy_clerk_is_idle(const struct cy_clerk *clerk);

/* A request that needs nothing from the system is ready before this returns. */
void cy_clerk_submit(struct cy_clerk *clerk, struct cy_request *request);
/* Returns whether the request was still with the clerk. */
bool cy_clerk_withdraw(struct cy_clerk *clerk, struct cy_request *request);
/* For an owner whom the system did not know, it asks again in the background. */
uid_t cy_clerk_owner_uid(struct cy_clerk *clerk, const char *owner, uid_t otherwise);

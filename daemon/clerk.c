#include "daemon/clerk.h"

#include <stdio.h>
#include <utlist.h>

#include "common/limits.h"
#include "daemon/worker.h"

/* The thread sees only this copy, so that a request can be withdrawn while it is in hand. */
struct inquiry {
	struct cy_caller caller;
	bool of_caller;
	char owner[CY_MAX_SUBMITTER + 1];
	struct cy_submitter submitter;
	int result;
	struct cy_error error;
};

struct cy_clerk {
	struct cy_engine *engine;
	cy_clerk_callback *ready;
	struct cy_worker *worker;
	struct cy_request *requests;
	struct cy_request *in_hand; /* the first of those, or NULL once it is withdrawn */
	bool busy;
	struct inquiry inquiry;
};

struct cy_clerk *cy_clerk_new(struct event_base *loop, struct cy_engine *engine,
			      cy_clerk_callback *ready)
{
	struct cy_clerk *clerk = malloc(sizeof(*clerk));

	if (!clerk)
		return NULL;
	*clerk = (struct cy_clerk){ engine, ready, cy_worker_new(loop, clerk) };
	if (!clerk->worker)
		free(CY_TAKE(clerk));
	return clerk;
}

void cy_clerk_free(struct cy_clerk *clerk)
{
	if (clerk)
		cy_worker_free(clerk->worker);
	free(clerk);
}

bool cy_clerk_is_idle(const struct cy_clerk *clerk)
{
	return !clerk->busy;
}

static void inquire(void *context)
{
	struct inquiry *inquiry = &((struct cy_clerk *)context)->inquiry;

	if (inquiry->of_caller)
		inquiry->result = cy_submitter_of_caller(&inquiry->submitter, &inquiry->caller,
							 &inquiry->error);
	else
		inquiry->result = cy_submitter_named(&inquiry->submitter,
						     *inquiry->owner ? inquiry->owner : NULL,
						     &inquiry->error);
}

static void answered(void *context);

static void take_next(struct cy_clerk *clerk)
{
	struct cy_request *request = clerk->requests;
	struct inquiry *inquiry = &clerk->inquiry;

	clerk->in_hand = request;
	clerk->busy = request;
	if (!request)
		return;
	*inquiry = (struct inquiry){ request->caller,
				     !cy_engine_is_admin(clerk->engine, request->caller.uid) };
	snprintf(inquiry->owner, sizeof(inquiry->owner), "%s", request->ask->values.owner ?: "");
	cy_worker_start(clerk->worker, inquire, answered);
}

static void answered(void *context)
{
	struct cy_clerk *clerk = context;
	struct cy_request *request = clerk->in_hand;

	if (request) {
		DL_DELETE(clerk->requests, request);
		request->submitter = clerk->inquiry.submitter;
		request->result = clerk->inquiry.result;
		request->error = clerk->inquiry.error;
	} else {
		cy_submitter_clear(&clerk->inquiry.submitter);
	}
	take_next(clerk);
	if (request)
		clerk->ready(clerk->engine, request);
}

void cy_clerk_submit(struct cy_clerk *clerk, struct cy_request *request)
{
	const char *owner = request->kind == CY_PLACE ? request->ask->values.owner : NULL;

	if (request->kind == CY_PLACE &&
	    (!cy_engine_is_admin(clerk->engine, request->caller.uid) || cy_owner_is_user(owner))) {
		DL_APPEND(clerk->requests, request);
		if (!clerk->busy)
			take_next(clerk);
		return;
	}
	request->result = cy_submitter_named(&request->submitter, owner, &request->error);
	clerk->ready(clerk->engine, request);
}

bool cy_clerk_withdraw(struct cy_clerk *clerk, struct cy_request *request)
{
	const struct cy_request *held = clerk->requests;

	while (held && held != request)
		held = held->next;
	if (!held)
		return false;
	DL_DELETE(clerk->requests, request);
	if (clerk->in_hand == request)
		clerk->in_hand = NULL;
	return true;
}

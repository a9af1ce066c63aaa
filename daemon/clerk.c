#include "daemon/clerk.h"

#include <stdio.h>
#include <utlist.h>

#include "common/limits.h"
#include "daemon/worker.h"

/* The kernel may hold a lock on placements/ for a call that waits here, and so hold up others. */
enum { PATIENCE_SECONDS = 3 };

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
	struct event *patience;
	struct cy_request *requests;
	struct cy_request
		*in_hand; /* the first of those, or nullptr if nobody waits for the inquiry */
	enum { IDLE, BUSY, OVERDUE } state;
	struct inquiry inquiry;
	struct cy_known_user *known_users;
};

static void turn_away(struct cy_clerk *clerk, struct cy_request *request)
{
	request->result = cy_fail(&request->error, EAGAIN,
				  "the system's directory of users has not answered for %d s",
				  PATIENCE_SECONDS);
	clerk->ready(clerk->engine, request);
}

static void on_overdue(evutil_socket_t fd, short what, void *context)
{
	struct cy_clerk *clerk = context;

	clerk->state = OVERDUE;
	for (struct cy_request *request; (request = clerk->requests);) {
		cy_clerk_withdraw(clerk, request);
		turn_away(clerk, request);
	}
}

struct cy_clerk *cy_clerk_new(struct event_base *loop, struct cy_engine *engine,
			      cy_clerk_callback *ready)
{
	struct cy_clerk *clerk = malloc(sizeof(*clerk));

	if (!clerk)
		return nullptr;
	*clerk = (struct cy_clerk){ engine, ready, cy_worker_new(loop, clerk),
				    evtimer_new(loop, on_overdue, clerk) };
	if (!clerk->worker || !clerk->patience)
		cy_clerk_free(CY_TAKE(clerk));
	return clerk;
}

void cy_clerk_free(struct cy_clerk *clerk)
{
	/* A thread that waits for the system cannot be stopped, and ends with the process. */
	if (!clerk || clerk->state != IDLE)
		return;
	if (clerk->patience)
		event_free(clerk->patience);
	cy_worker_free(clerk->worker);
	cy_known_users_free(clerk->known_users);
	free(clerk);
}

bool cy_clerk_is_idle(const struct cy_clerk *clerk)
{
	return clerk->state != BUSY;
}

static void inquire(void *context)
{
	struct inquiry *inquiry = &((struct cy_clerk *)context)->inquiry;

	if (inquiry->of_caller)
		inquiry->result = cy_submitter_of_caller(&inquiry->submitter, &inquiry->caller,
							 &inquiry->error);
	else
		inquiry->result = cy_submitter_named(&inquiry->submitter,
						     *inquiry->owner ? inquiry->owner : nullptr,
						     &inquiry->error);
}

static void answered(void *context);

/* Of a caller, or if that is nullptr, of an owner. */
static void start_inquiry(struct cy_clerk *clerk, const struct cy_caller *caller, const char *owner)
{
	struct inquiry *inquiry = &clerk->inquiry;

	*inquiry = caller ? (struct inquiry){ *caller, true } : (struct inquiry){};
	snprintf(inquiry->owner, sizeof(inquiry->owner), "%s", owner ?: "");
	clerk->state = BUSY;
	evtimer_add(clerk->patience, &(struct timeval){ PATIENCE_SECONDS });
	cy_worker_start(clerk->worker, inquire, answered);
}

static void take_next(struct cy_clerk *clerk)
{
	struct cy_request *request = clerk->in_hand = clerk->requests;

	if (request)
		start_inquiry(clerk,
			      cy_engine_is_admin(clerk->engine, request->caller.uid)
				      ? nullptr
				      : &request->caller,
			      request->ask->values.owner);
}

static void answered(void *context)
{
	struct cy_clerk *clerk = context;
	struct cy_request *request = clerk->in_hand;

	clerk->state = IDLE;
	evtimer_del(clerk->patience);
	cy_note_owner(&clerk->known_users, &clerk->inquiry.submitter);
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
	const char *owner = request->kind == CY_PLACE ? request->ask->values.owner : nullptr;

	if (request->kind != CY_PLACE ||
	    (cy_engine_is_admin(clerk->engine, request->caller.uid) && !cy_owner_is_user(owner))) {
		request->result = cy_submitter_named(&request->submitter, owner, &request->error);
		clerk->ready(clerk->engine, request);
	} else if (clerk->state == OVERDUE) {
		turn_away(clerk, request);
	} else {
		DL_APPEND(clerk->requests, request);
		if (clerk->state == IDLE)
			take_next(clerk);
	}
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
		clerk->in_hand = nullptr;
	return true;
}

uid_t cy_clerk_owner_uid(struct cy_clerk *clerk, const char *owner, uid_t otherwise)
{
	bool overdue = false;
	uid_t uid = cy_owner_uid(&clerk->known_users, owner, otherwise, &overdue);

	if (overdue && clerk->state == IDLE)
		start_inquiry(clerk, nullptr, owner);
	return uid;
}

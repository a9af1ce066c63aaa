/*
 * The engine runs each request from plan to commit: one queue of requests, one plan in flight.
 * Everything here is for the main thread, and reads of the model see the last commit.
 */
#pragma once

#include "daemon/submitter.h"

struct cy_engine;

enum cy_request_kind {
	CY_PLACE,	 /* name: the id; ask */
	CY_RELEASE,	 /* name: the id */
	CY_MAKE_QUEUE,	 /* name: the path */
	CY_REMOVE_QUEUE, /* name: the path */
	CY_SET_QUEUE,	 /* name: the path; setting; text */
	CY_SET_NODE,	 /* setting; text */
	CY_CONFIGURE,	 /* text: all settings, as INI */
};

/* The submitter owns a request and all that it points to, and keeps it until `done` is called. */
struct cy_request {
	enum cy_request_kind kind;
	struct cy_caller caller; /* the engine decides what this user may do */
	const char *file;	 /* put in front of a refusal: "placements/web" */
	const char *name;
	const struct cy_setting *setting;
	const char *text; /* as it was written */
	size_t length;
	const struct cy_ask *ask;
	uint64_t serial; /* ESTALE unless the container or queue is this one; 0: any or none */
	bool exclusive;	 /* CY_PLACE: EEXIST if there is one */
	bool afresh;	 /* CY_PLACE: with no process yet, it need not keep its cores */
	bool if_unused;	 /* CY_RELEASE: do nothing if a process has joined */
	/* Change nothing, and describe the plan or the refusal here. CY_PLACE then needs no name.
	 */
	struct cy_buf *explanation;
	/* May be called before cy_engine_submit() returns, and may submit further requests. */
	void (*done)(struct cy_request *request);

	/* The outcome. A refusal is already in `last_error` and `events`. CY_PLACE sets `serial`.
	 */
	int result; /* 0 or a negative errno */
	struct cy_error error;

	/* The engine's own. */
	struct cy_submitter submitter;
	struct cy_request *prev, *next;
};

void cy_engine_submit(struct cy_engine *engine, struct cy_request *request);
/* If it has not been started, the request is done at once with EINTR. */
void cy_engine_cancel(struct cy_engine *engine, struct cy_request *request);
/* Records a refusal that was made before the engine, and puts the file in front of its text. */
void cy_engine_refuse(struct cy_engine *engine, uid_t uid, const char *file, struct cy_error *err);

struct cy_model *cy_engine_model(const struct cy_engine *engine);
struct cy_enforcer *cy_engine_enforcer(const struct cy_engine *engine);
bool cy_engine_is_simulating(const struct cy_engine *engine);
/* Root, or the user who runs the daemon. */
bool cy_engine_is_admin(const struct cy_engine *engine, uid_t uid);
/* The user behind a spec's owner; the daemon's own for root and for ns:NAME. */
uid_t cy_engine_owner_uid(struct cy_engine *engine, const char *owner);

/* One line without its newline; empty if this user was never refused. */
const char *cy_engine_last_error(const struct cy_engine *engine, uid_t uid);

/*
 * Events are one endless text, of which about the last MiB is kept. Offsets count from its very
 * beginning, and `start` is always that of a line.
 */
struct cy_event_window {
	const char *text; /* valid until the next call into the engine */
	uint64_t start, end;
};

struct cy_event_window cy_engine_events(const struct cy_engine *engine);

/* There is one observer. It must not submit requests. */
struct cy_observer {
	/* Just before a commit, while what the plan removes can still be looked at. May be nullptr.
	 */
	void (*committing)(const struct cy_plan *plan, void *context);
	/* After each commit, and after each event that came without one. */
	void (*changed)(void *context);
	void *context;
};

void cy_engine_observe(struct cy_engine *engine, const struct cy_observer *observer);

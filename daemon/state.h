/* The engine's insides, for the files that make it up. */
#pragma once

#include "common/log.h"
#include "daemon/clerk.h"
#include "daemon/events.h"
#include "daemon/lifecycle.h"
#include "daemon/worker.h"

/* What the plan in hand is for, which decides what its failure means. */
enum cy_errand { CY_FOR_REQUEST, CY_FOR_EXIT, CY_FOR_MACHINE, CY_FOR_SETTLING };

struct cy_engine {
	struct cy_engine_options options;
	uid_t uid;
	struct cy_model *model;
	struct cy_enforcer *enforcer;
	struct cy_journal *journal; /* nullptr if no state is kept */
	struct cy_worker *worker;
	struct cy_clerk *clerk;
	struct cy_events events;
	struct cy_observer observer;
	int watch_fd;
	struct event *timer, *enforcer_event, *watch_event;

	/* The plan in hand. While `in_flight`, the worker has these. */
	struct cy_plan *plan;
	enum cy_errand errand;
	struct cy_batch batch;
	int result;
	struct cy_error error;
	bool in_flight;

	/* What is left to do. */
	struct cy_request *requests; /* in order; the head is `started` or not */
	struct cy_entrants *entrants;
	unsigned int tries, settling_steps, most_settling_steps;
	bool started, answered;
	bool unsettled, machine_changed, just_repaired, running, has_more;
	struct cy_buf failed_exits; /* the serials of containers whose end the kernel refused */
	cy_usec retry_at;	    /* for those, and for other work that nobody asked for */
	size_t exits_due;
	bool retry_machine;
	struct cy_error last_trouble;
	cy_usec timer_at;

	/* The config file, while it is being applied. */
	struct cy_request file_request;
	struct cy_buf file_text;
	uint64_t file_digest, config_digest;
	bool reloading, reload_again;
};

/* Does what can be done now, and sees to being woken for the rest. */
void cy_engine_run(struct cy_engine *engine);
/* Gives a turn to a request that the clerk is done with. */
void cy_engine_enqueue(struct cy_engine *engine, struct cy_request *request);
/* Returns whether what may be owned has changed. */
bool cy_engine_learn_unownable(struct cy_engine *engine, const char *adopting);
void cy_engine_tell_observer(const struct cy_engine *engine);
/* An event that is also worth the log. */
void cy_engine_report_line(struct cy_engine *engine, int priority, const char *line);

#define cy_engine_report(engine, priority, ...) \
	cy_engine_report_line(engine, priority, CY_LINE(__VA_ARGS__))

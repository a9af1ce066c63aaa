/* The one path from plan to commit, and the order in which work takes it. */
#include <stdio.h>
#include <utlist.h>

#include "common/clock.h"
#include "daemon/host.h"
#include "daemon/requests.h"
#include "daemon/store.h"
#include "partitioner/decide.h"

constexpr cy_usec RETRY_AFTER = CY_SECOND;
/* Reads get their turn after this much work. */
constexpr cy_usec TIME_SLICE = CY_SECOND / 500;

enum { MOST_STEPS_EACH = 64 };

void cy_engine_tell_observer(const struct cy_engine *engine)
{
	if (engine->observer.changed)
		engine->observer.changed(engine->observer.context);
}

void cy_engine_report_line(struct cy_engine *engine, int priority, const char *line)
{
	cy_log_line(priority, line);
	cy_events_add(&engine->events, line);
	cy_engine_tell_observer(engine);
}

/* Runs on the worker, or inline if the plan is quick. */
static void enforce(void *context)
{
	struct cy_engine *engine = context;
	const struct cy_plan *plan = engine->plan;

	engine->result = cy_enforcer_apply(engine->enforcer, plan, &engine->error);
	if (engine->result < 0)
		return;
	cy_enforcer_add_outcome(engine->enforcer, &engine->batch);
	/* A process that has exited, or a CPU that has gone, has done so whatever the disk says. */
	if (engine->journal && (engine->errand == CY_FOR_EXIT || engine->errand == CY_FOR_MACHINE))
		cy_journal_append_eventually(engine->journal, &engine->batch);
	else if (engine->journal)
		engine->result = cy_journal_append(engine->journal, &engine->batch, &engine->error);
	if (engine->result < 0)
		cy_enforcer_undo(engine->enforcer);
	else
		cy_enforcer_finish(engine->enforcer);
}

static uint64_t *failed_exits(const struct cy_engine *engine, size_t *n)
{
	*n = engine->failed_exits.length / sizeof(uint64_t);
	return (uint64_t *)engine->failed_exits.data;
}

static void commit(struct cy_engine *engine)
{
	CY_AUTO_BUF struct cy_buf line = {};
	struct cy_plan *plan = engine->plan;
	bool node_changed = false;
	size_t n;

	for (size_t i = 0; i < plan->n_changes; i++) {
		cy_buf_truncate(&line, 0);
		cy_change_describe(plan, &plan->changes[i], &line);
		cy_events_add(&engine->events, cy_buf_text(&line));
		if (plan->changes[i].kind == CY_CHANGE_NODE) {
			cy_log(LOG_INFO, "%s", cy_buf_text(&line));
			node_changed = true;
		}
	}
	/* A container that new processes have joined is no longer over. */
	for (uint64_t *serials = failed_exits(engine, &n); plan->entrants && n--;)
		if (serials[n] == plan->subject->serial)
			serials[n] = 0;
	cy_enforcer_settle(engine->enforcer, plan);
	if (engine->observer.committing)
		engine->observer.committing(plan, engine->observer.context);
	cy_plan_commit(plan);
	if (node_changed && !engine->options.simulate)
		cy_host_pin_daemon(engine->model->layout.housekeeping);
	engine->unsettled = true;
	cy_engine_tell_observer(engine);
}

static void answer(struct cy_engine *engine)
{
	struct cy_request *request = engine->requests;

	engine->answered = true;
	request->result = engine->result;
	if (engine->result == 0) {
		if (engine->plan->subject && !request->explanation)
			request->serial = engine->plan->subject->serial;
		return;
	}
	request->error = engine->error;
	if (request->explanation) {
		cy_buf_printf(request->explanation, "refused: %s\n", request->error.text);
		return;
	}
	if (engine->plan->asked_of)
		cy_queue_count_refusal(engine->model, engine->plan->asked_of);
	cy_engine_refuse(engine, request->caller.uid, request->file, &request->error);
}

/* Work that nobody asked for has nobody to refuse, so it is reported and tried again later. */
static void put_off(struct cy_engine *engine)
{
	struct cy_container *subject = engine->plan->subject;
	const char *why = engine->error.text;
	cy_usec later = cy_now() + RETRY_AFTER;

	if (engine->errand == CY_FOR_SETTLING && subject) {
		if (!cy_streq(subject->obstacle, why))
			cy_engine_report(engine, LOG_WARNING, "%s cannot run yet: %s", subject->id,
					 why);
		cy_container_postpone(engine->model, subject, later, why);
		return;
	}
	if (!cy_streq(engine->last_trouble.text, why))
		cy_engine_report(engine, LOG_ERR, "%s; trying again each second", why);
	engine->last_trouble = engine->error;
	engine->retry_at = MIN(engine->retry_at, later);
	if (engine->errand == CY_FOR_EXIT && subject)
		cy_buf_add(&engine->failed_exits, &subject->serial, sizeof(subject->serial));
	else if (engine->errand == CY_FOR_MACHINE)
		engine->retry_machine = true;
	else
		engine->unsettled = false;
}

bool cy_engine_learn_unownable(struct cy_engine *engine, const char *adopting)
{
	const cy_set *cpus = cy_enforcer_unownable(engine->enforcer, adopting);

	if (hwloc_bitmap_isequal(cpus, engine->model->unownable))
		return false;
	hwloc_bitmap_copy(engine->model->unownable, cpus);
	return true;
}

/* Each failure of the shield may tell of one more CPU that cannot be owned. */
static void conclude(struct cy_engine *engine, bool keep)
{
	bool again = engine->result < 0 && engine->errand != CY_FOR_EXIT &&
		     engine->errand != CY_FOR_MACHINE && engine->tries < CY_MAX_CPUS &&
		     cy_engine_learn_unownable(engine, nullptr);

	engine->tries = again ? engine->tries + 1 : 0;
	if (again)
		engine->started = engine->started && engine->errand != CY_FOR_REQUEST;
	else if (engine->errand == CY_FOR_REQUEST)
		answer(engine);
	else if (engine->result < 0)
		put_off(engine);
	if (engine->result == 0 && keep)
		commit(engine);
	else
		cy_plan_drop(engine->plan);
	cy_batch_free(&engine->batch);
}

static void landed(void *context)
{
	struct cy_engine *engine = context;

	engine->in_flight = false;
	conclude(engine, true);
	cy_engine_run(engine);
}

static void hand_over(struct cy_engine *engine, cy_job *work, cy_job *done)
{
	engine->in_flight = true;
	cy_worker_start(engine->worker, work, done);
}

static void begin(struct cy_engine *engine, enum cy_errand errand)
{
	engine->errand = errand;
	cy_plan_begin(engine->plan, cy_now());
}

/* Takes the plan, as deciding left it, to the kernel and the journal. */
static void carry_out(struct cy_engine *engine, int decided)
{
	struct cy_plan *plan = engine->plan;

	engine->result = decided;
	if (decided < 0 || (!plan->n_changes && !engine->batch.text.length)) {
		conclude(engine, false);
		return;
	}
	cy_plan_finish(plan);
	if (engine->journal)
		cy_store_plan(plan, &engine->batch);
	if (engine->batch.durable || cy_enforcer_is_slow(engine->enforcer, plan)) {
		cy_plan_revert(plan);
		hand_over(engine, enforce, landed);
	} else {
		enforce(engine);
		conclude(engine, true);
	}
}

static void check(void *context)
{
	struct cy_engine *engine = context;

	engine->result = cy_enforcer_check(engine->enforcer, engine->plan, &engine->error);
}

static void explain(struct cy_engine *engine)
{
	struct cy_buf *explanation = engine->requests->explanation;

	if (engine->result == 0)
		engine->result = cy_plan_explain(engine->plan, explanation, &engine->error);
	if (engine->result < 0)
		cy_buf_truncate(explanation, 0);
	conclude(engine, false);
}

static void checked(void *context)
{
	struct cy_engine *engine = context;

	engine->in_flight = false;
	cy_plan_apply(engine->plan);
	explain(engine);
	cy_engine_run(engine);
}

static void start_request(struct cy_engine *engine)
{
	struct cy_request *request = engine->requests;
	int r;

	engine->started = true;
	begin(engine, CY_FOR_REQUEST);
	r = cy_plan_request(engine, request, &engine->error);
	if (request == &engine->file_request && engine->journal)
		cy_store_config_digest(engine->file_digest, &engine->batch);
	if (r < 0 || !request->explanation) {
		carry_out(engine, r);
		return;
	}
	cy_plan_finish(engine->plan);
	if (engine->plan->entrants) {
		cy_plan_revert(engine->plan);
		hand_over(engine, check, checked);
	} else {
		check(engine);
		explain(engine);
	}
}

static void reply(struct cy_engine *engine)
{
	struct cy_request *request = engine->requests;

	DL_DELETE(engine->requests, request);
	engine->started = engine->answered = engine->just_repaired = false;
	if (engine->entrants)
		cy_entrants_free(CY_TAKE(engine->entrants));
	cy_submitter_clear(&request->submitter);
	request->done(request);
}

static struct cy_container *next_ended(struct cy_engine *engine)
{
	struct cy_container *container = nullptr;
	size_t n;

	/* Those that fail again go to the back, and wait for the next round. */
	for (uint64_t *serials = failed_exits(engine, &n); !container && engine->exits_due;
	     engine->exits_due--) {
		container = cy_model_container_by_serial(engine->model, serials[0]);
		memmove(serials, serials + 1, --n * sizeof(*serials));
		cy_buf_truncate(&engine->failed_exits, n * sizeof(*serials));
	}
	return container ?: cy_enforcer_next_ended(engine->enforcer);
}

static void end_container(struct cy_engine *engine, struct cy_container *container)
{
	begin(engine, CY_FOR_EXIT);
	engine->plan->subject = container;
	carry_out(engine, cy_decide_exit(engine->plan, container, &engine->error));
}

/* Even if it looks the same: a CPU that went and came back is missing from every v1 cpuset. */
static void follow_machine(struct cy_engine *engine)
{
	struct cy_machine *machine;
	int r = cy_host_machine(nullptr, engine->enforcer, &machine, &engine->error);

	engine->machine_changed = false;
	begin(engine, CY_FOR_MACHINE);
	if (r == 0) {
		r = cy_decide_machine(engine->plan, machine, &engine->error);
		cy_machine_unref(machine);
	}
	carry_out(engine, r);
}

static void settle(struct cy_engine *engine)
{
	int r;

	begin(engine, CY_FOR_SETTLING);
	if (!engine->settling_steps)
		engine->most_settling_steps = MOST_STEPS_EACH * (engine->model->n_containers + 1);
	/* Policy always settles. Should a fault in it ever not, writes must still get their turn.
	 */
	if (++engine->settling_steps > engine->most_settling_steps)
		r = cy_fail(&engine->error, ELOOP, "the node does not settle");
	else
		r = cy_decide_next(engine->plan, &engine->error);
	engine->unsettled = r < 0 || engine->plan->n_changes;
	if (!engine->plan->n_changes)
		engine->settling_steps = 0;
	carry_out(engine, r);
}

static void repair(void *context)
{
	const struct cy_engine *engine = context;

	cy_enforcer_repair(engine->enforcer);
}

static void compact(void *context)
{
	struct cy_engine *engine = context;

	if (cy_journal_compact(engine->journal, &engine->error) < 0)
		cy_log(LOG_WARNING, "%s", engine->error.text);
}

static void chore_done(void *context)
{
	struct cy_engine *engine = context;

	engine->in_flight = false;
	cy_engine_run(engine);
}

static void take_in_news(struct cy_engine *engine)
{
	cy_enforcer_poll(engine->enforcer);
	if (cy_engine_learn_unownable(engine, nullptr))
		engine->unsettled = true;
	if (engine->watch_fd >= 0 && cy_host_has_changed(engine->watch_fd))
		engine->machine_changed = true;
	if (engine->retry_at != CY_NEVER && engine->retry_at <= cy_now()) {
		engine->retry_at = CY_NEVER;
		engine->machine_changed = engine->machine_changed || engine->retry_machine;
		engine->retry_machine = false;
		engine->unsettled = true;
		failed_exits(engine, &engine->exits_due);
	}
}

/*
 * What has happened comes before what it lets run, and that before the reply to the write which
 * caused it, and before the next write. Returns false if there is nothing to do.
 */
static bool step(struct cy_engine *engine)
{
	struct cy_container *ended;

	if (!engine->answered)
		take_in_news(engine);
	if (engine->machine_changed) {
		follow_machine(engine);
	} else if ((ended = next_ended(engine))) {
		end_container(engine, ended);
	} else if (engine->unsettled) {
		settle(engine);
	} else if (engine->answered) {
		reply(engine);
	} else if (cy_enforcer_wants_repair(engine->enforcer) &&
		   !(engine->requests && engine->just_repaired)) {
		engine->just_repaired = true;
		hand_over(engine, repair, chore_done);
	} else if (engine->journal && cy_journal_wants_compaction(engine->journal)) {
		hand_over(engine, compact, chore_done);
	} else if (engine->requests) {
		start_request(engine);
	} else {
		return false;
	}
	return true;
}

static void wake_at(struct cy_engine *engine, cy_usec when)
{
	cy_usec delay = MAX(when - cy_now(), 0);

	if (when == engine->timer_at)
		return;
	engine->timer_at = when;
	if (when == CY_NEVER)
		evtimer_del(engine->timer);
	else
		evtimer_add(engine->timer,
			    (&(struct timeval){ delay / CY_SECOND, delay % CY_SECOND }));
}

void cy_engine_run(struct cy_engine *engine)
{
	cy_usec until = cy_now() + TIME_SLICE;
	cy_usec deadline;

	if (engine->running || engine->in_flight)
		return;
	engine->running = true;
	do
		engine->has_more = step(engine);
	while (engine->has_more && !engine->in_flight && cy_now() < until);
	engine->running = false;
	if (engine->in_flight)
		return;
	/* After a failure, a deadline that has passed waits for the retry like the rest. */
	deadline = cy_model_deadline(engine->model);
	if (engine->retry_at != CY_NEVER && deadline <= cy_now())
		deadline = CY_NEVER;
	wake_at(engine, engine->has_more ? 0 : MIN(deadline, engine->retry_at));
}

bool cy_engine_is_idle(const struct cy_engine *engine)
{
	return !engine->in_flight && !engine->has_more && cy_clerk_is_idle(engine->clerk);
}

void cy_engine_enqueue(struct cy_engine *engine, struct cy_request *request)
{
	DL_APPEND(engine->requests, request);
	cy_engine_run(engine);
}

void cy_engine_submit(struct cy_engine *engine, struct cy_request *request)
{
	cy_clerk_submit(engine->clerk, request);
}

void cy_engine_cancel(struct cy_engine *engine, struct cy_request *request)
{
	if (request == engine->requests && (engine->started || engine->entrants))
		return;
	if (!cy_clerk_withdraw(engine->clerk, request))
		DL_DELETE(engine->requests, request);
	cy_submitter_clear(&request->submitter);
	request->result = cy_fail(&request->error, EINTR, "the write was interrupted");
	request->done(request);
}

#include "common/clock.h"
#include "common/file.h"
#include "common/hash.h"
#include "daemon/host.h"
#include "daemon/state.h"
#include "daemon/store.h"
#include "partitioner/config.h"

static void on_report(const char *line, void *engine)
{
	cy_engine_report(engine, LOG_NOTICE, "%s", line);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
	struct cy_engine *engine = context;

	engine->timer_at = CY_NEVER;
	engine->unsettled = true;
	cy_engine_run(engine);
}

static void on_enforcer(evutil_socket_t fd, short what, void *engine)
{
	cy_engine_run(engine);
}

static void on_hardware(evutil_socket_t fd, short what, void *context)
{
	struct cy_engine *engine = context;

	if (cy_host_has_changed(fd)) {
		engine->machine_changed = true;
		cy_engine_run(engine);
	}
}

static int open_journal(struct cy_engine *engine, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf boot_id = {};
	int r = cy_host_boot_id(&boot_id, err)
			?: cy_journal_open(engine->options.state, cy_buf_text(&boot_id),
					   &engine->journal, err);

	if (r == 0 && cy_journal_damage(engine->journal))
		cy_engine_report(engine, LOG_ERR, "%s", cy_journal_damage(engine->journal));
	return r;
}

/* Before the machine is first looked at, so that no change falls between. */
static int watch_host(struct cy_engine *engine, struct event_base *loop, struct cy_error *err)
{
	engine->watch_fd = cy_host_watch(err);
	if (engine->watch_fd < 0)
		return engine->watch_fd;
	engine->watch_event =
		event_new(loop, engine->watch_fd, EV_READ | EV_PERSIST, on_hardware, engine);
	/* Edge-triggered, since its news waits while a plan is in flight. */
	engine->enforcer_event = event_new(loop, cy_enforcer_fd(engine->enforcer),
					   EV_READ | EV_PERSIST | EV_ET, on_enforcer, engine);
	return engine->watch_event && engine->enforcer_event &&
			       event_add(engine->watch_event, nullptr) == 0 &&
			       event_add(engine->enforcer_event, nullptr) == 0
		       ? 0
		       : cy_fail_oom(err);
}

static int init(struct cy_engine *engine, struct event_base *loop, struct cy_error *err)
{
	const char *simulate = engine->options.simulate;
	struct cy_enforcer_options options = { .cgroup =
						       simulate ? nullptr : engine->options.cgroup,
					       .report = on_report,
					       .context = engine };
	struct cy_machine *machine;
	int r = engine->options.state ? open_journal(engine, err) : 0;

	options.journal = engine->journal;
	r = r ?: cy_enforcer_new(&options, &engine->enforcer, err);
	if (r == 0 && !simulate)
		r = watch_host(engine, loop, err);
	r = r ?: cy_host_machine(simulate, engine->enforcer, &machine, err);
	if (r)
		return r;
	engine->model = cy_model_new(machine, cy_enforcer_idle_branch(engine->enforcer));
	cy_machine_unref(machine);
	engine->plan = engine->model ? cy_plan_new(engine->model) : nullptr;
	engine->worker = cy_worker_new(loop, engine);
	engine->clerk = cy_clerk_new(loop, engine, cy_engine_enqueue);
	engine->timer = evtimer_new(loop, on_timer, engine);
	return engine->plan && engine->worker && engine->clerk && engine->timer ? 0
										: cy_fail_oom(err);
}

int cy_engine_new(const struct cy_engine_options *options, struct event_base *loop,
		  struct cy_engine **engine, struct cy_error *err)
{
	struct cy_engine *made = malloc(sizeof(*made));
	int r;

	if (!made)
		return cy_fail_oom(err);
	*made = (struct cy_engine){ *options, geteuid(), .watch_fd = -1, .retry_at = CY_NEVER,
				    .timer_at = CY_NEVER };
	r = init(made, loop, err);
	if (r < 0)
		cy_engine_free(made);
	else
		*engine = made;
	return r;
}

void cy_engine_free(struct cy_engine *engine)
{
	if (!engine)
		return;
	struct event *events[] = { engine->timer, engine->enforcer_event, engine->watch_event };

	for (size_t i = 0; i < CY_COUNT(events); i++)
		if (events[i])
			event_free(events[i]);
	cy_clerk_free(engine->clerk);
	cy_worker_free(engine->worker);
	if (engine->enforcer)
		cy_enforcer_free(engine->enforcer);
	if (engine->journal)
		cy_journal_close(engine->journal);
	cy_plan_free(engine->plan);
	cy_model_free(engine->model);
	cy_closep(&engine->watch_fd);
	cy_events_clear(&engine->events);
	cy_batch_free(&engine->batch);
	cy_buf_free(&engine->failed_exits);
	cy_buf_free(&engine->file_text);
	free(engine);
}

static void config_applied(struct cy_request *request)
{
	struct cy_engine *engine = cy_container_of(request, struct cy_engine, file_request);

	if (request->result < 0) {
		cy_log(LOG_ERR, "%s; the last good settings stay in force", request->error.text);
	} else {
		engine->config_digest = engine->file_digest;
		cy_engine_report(engine, LOG_INFO, "applied %s", request->file);
	}
	cy_buf_free(&engine->file_text);
	engine->reloading = false;
	if (engine->reload_again)
		cy_engine_reload(engine);
}

/* At start, a file that has no settings yet is no mistake. */
static bool has_news(const struct cy_engine *engine)
{
	const struct cy_buf *text = &engine->file_text;

	return engine->file_digest != engine->config_digest &&
	       !cy_config_is_blank(cy_buf_text(text), text->length);
}

static int apply_config_file(struct cy_engine *engine, bool only_if_changed, struct cy_error *err)
{
	const char *path = engine->options.config;
	int r = cy_read_file(AT_FDCWD, path, CY_MAX_CONFIG_BYTES, &engine->file_text);

	engine->file_digest = cy_hash(engine->file_text.data, engine->file_text.length);
	/* One that is too long is refused like any other bad one. */
	if (r != -EFBIG && (r < 0 || (only_if_changed && !has_news(engine)))) {
		cy_buf_free(&engine->file_text);
		return r < 0 ? cy_fail(err, -r, "cannot read %s: %s", path, strerror(-r)) : 0;
	}
	engine->reloading = true;
	engine->file_request = (struct cy_request){
		.kind = CY_CONFIGURE,
		.caller = { engine->uid, getegid() },
		.file = path,
		.text = cy_buf_text(&engine->file_text),
		.length = engine->file_text.length,
		.done = config_applied,
	};
	cy_engine_submit(engine, &engine->file_request);
	return 0;
}

void cy_engine_reload(struct cy_engine *engine)
{
	struct cy_error err;

	engine->reload_again = engine->reloading;
	if (!engine->options.config)
		cy_log(LOG_NOTICE, "there is no config file to apply");
	else if (!engine->reloading && apply_config_file(engine, false, &err) < 0)
		cy_engine_report(engine, LOG_ERR, "%s; the last good settings stay in force",
				 err.text);
}

static void report_restored(struct cy_engine *engine)
{
	CY_AUTO_BUF struct cy_buf line = {};
	const struct cy_plan *plan = engine->plan;

	cy_engine_report(engine, LOG_INFO, "started on CPUs %s with %u placements",
			 CY_SET_STR(plan->layout.managed), engine->model->n_containers);
	for (size_t i = 0; i < plan->n_changes; i++) {
		if (plan->changes[i].kind != CY_CHANGE_CONTAINER ||
		    cy_change_is_restored(&plan->changes[i]))
			continue;
		cy_buf_truncate(&line, 0);
		cy_change_describe(plan, &plan->changes[i], &line);
		cy_events_add(&engine->events, cy_buf_text(&line));
	}
}

static int restore(struct cy_engine *engine, struct cy_error *err)
{
	struct cy_plan *plan = engine->plan;
	int r;

	cy_plan_begin(plan, cy_now());
	r = cy_store_restore(engine, err);
	cy_plan_finish(plan);
	/* What mending decided is recorded first, as it is what a crash now would come back to. */
	if (r == 0 && engine->journal) {
		cy_store_plan(plan, &engine->batch);
		cy_journal_append_eventually(engine->journal, &engine->batch);
	}
	cy_batch_free(&engine->batch);
	r = r ?: cy_enforcer_recover(engine->enforcer, plan, err);
	if (r < 0) {
		cy_plan_drop(plan);
		return r;
	}
	report_restored(engine);
	cy_plan_commit(plan);
	return 0;
}

int cy_engine_start(struct cy_engine *engine, struct cy_error *err)
{
	const struct cy_engine_options *options = &engine->options;
	bool has_config = options->config && access(options->config, R_OK) == 0;
	int r;

	if (options->config && !has_config && !(errno == ENOENT && options->config_may_be_missing))
		return cy_fail(err, errno, "cannot read %s: %m", options->config);
	r = restore(engine, err);
	if (r < 0)
		return r;
	if (engine->journal)
		cy_journal_forget(engine->journal);
	if (!options->simulate)
		cy_host_pin_daemon(engine->model->layout.housekeeping);
	engine->unsettled = true;
	r = has_config ? apply_config_file(engine, true, err) : 0;
	if (r == 0)
		cy_engine_run(engine);
	return r;
}

int cy_engine_reset(struct cy_engine *engine, struct cy_error *err)
{
	int r = 0;

	/* First, so that a reset which is cut short is finished by the next start. */
	if (engine->journal)
		r = cy_store_forget_placements(engine->journal, err);
	return r ?: cy_enforcer_reset(engine->enforcer, err);
}

#include "enforce/realtime.h"

#include <sched.h>

#include "enforce/control.h"
#include "enforce/process.h"
#include "enforce/site.h"
#include "enforce/steps.h"

/* The priority that a site's threads were last given, and a thread's own if it had another. */
#define PRIORITY(key) CY_SITE_NOTE(key, "realtime")
#define POLICY(key, thread) CY_SITE_NOTE(key, "policy %d", thread)

enum { MOST_ROUNDS = 8 };
#define WHOLE_CPU (INT64_C(1) << 20)

struct policy {
	int kind, priority;
};

static bool get_policy(pid_t thread, struct policy *policy)
{
	struct sched_param param;
	int kind = sched_getscheduler(thread);

	if (kind < 0 || sched_getparam(thread, &param) < 0)
		return false;
	*policy = (struct policy){ kind, param.sched_priority };
	return true;
}

static int set_policy(pid_t thread, struct policy policy)
{
	int r = sched_setscheduler(thread, policy.kind, &(struct sched_param){ policy.priority });

	return r < 0 && errno != ESRCH ? -errno : 0;
}

static void undo_policy(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	set_policy(step->pid, (struct policy){ step->policy, step->priority });
}

/* Returns whether it was changed. */
static int change(struct cy_enforcer *enforcer, pid_t thread, struct policy was, struct policy to,
		  struct cy_error *err)
{
	const struct cy_step step = { undo_policy, .pid = thread, .policy = was.kind,
				      .priority = was.priority };
	int r;

	if (was.kind == to.kind && was.priority == to.priority)
		return 0;
	r = cy_step(enforcer, &step, err);
	if (r == 0 && (r = set_policy(thread, to)) < 0)
		return cy_refused(err, r, "give thread %d rt_priority=%d", thread, to.priority);
	return r ?: 1;
}

static struct policy own_policy(const struct cy_enforcer *enforcer, const char *key, pid_t thread)
{
	const char *note = cy_note_get(&enforcer->notes, POLICY(key, thread));
	struct policy policy = { SCHED_OTHER };
	char *at;

	if (cy_process_matches(thread, note)) {
		policy.kind = (int)strtol(strchrnul(note, ' '), &at, 10);
		policy.priority = (int)strtol(at, NULL, 10);
	}
	return policy;
}

static int note_policy(struct cy_enforcer *enforcer, const char *key, pid_t thread,
		       struct policy policy, struct cy_error *err)
{
	struct cy_process process;

	if (policy.kind == SCHED_OTHER || cy_note_get(&enforcer->notes, POLICY(key, thread)) ||
	    cy_process_read(thread, &process) < 0)
		return 0;
	return cy_step_note(
		enforcer, POLICY(key, thread),
		CY_PATH("%jd %d %d", (intmax_t)process.start, policy.kind, policy.priority), err);
}

/* `given` is the priority that the site's threads had from us until now. */
static int match_thread(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t thread,
			int given, struct cy_error *err)
{
	int priority = cy_record_realtime(site->record);
	struct policy now;
	int r = 0;

	if (!get_policy(thread, &now))
		return 0;
	if (!site->record->spec->rt_priority)
		return change(enforcer, thread, now,
			      now.priority || !given ? own_policy(enforcer, site->key, thread)
						     : now,
			      err);
	if (!priority)
		return now.priority
			       ? change(enforcer, thread, now, (struct policy){ SCHED_OTHER }, err)
			       : 0;
	/* A program may rank its own real-time threads. */
	if (now.priority && given == priority && !site->joined)
		return 0;
	if (now.kind != SCHED_FIFO || !given || (site->joined && now.priority != given))
		r = note_policy(enforcer, site->key, thread, now, err);
	return r ?: change(enforcer, thread, now, (struct policy){ SCHED_FIFO, priority }, err);
}

static int match_threads(struct cy_enforcer *enforcer, const struct cy_site *site,
			 const struct cy_site *where, struct cy_error *err)
{
	int given = (int)strtol(cy_note_get(&enforcer->notes, PRIORITY(site->key)) ?: "", NULL, 10);
	bool wanted = site->record->spec->rt_priority;
	bool again = true;
	int r = 0;

	if (!cy_note_get(&enforcer->notes, PRIORITY(site->key)))
		r = cy_step_note(enforcer, PRIORITY(site->key), "0", err);
	for (int round = 0; again && r >= 0 && round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids threads = { 0 };

		again = false;
		r = cy_site_threads(enforcer, where, &threads);
		if (r < 0)
			return cy_refused(err, r, "list the threads of %s", where->path);
		cy_for_each_pid(thread, &threads)
			if (r >= 0 && (r = match_thread(enforcer, site, thread, given, err)) > 0)
				again = true;
		given = cy_record_realtime(site->record) ?: given;
	}
	if (r < 0)
		return r;
	return cy_step_note(enforcer, PRIORITY(site->key),
			    wanted ? CY_PATH("%d", cy_record_realtime(site->record)) : NULL, err);
}

int cy_realtime_lower(struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_site *old, struct cy_error *err)
{
	if (cy_record_realtime(site->record) || !cy_note_get(&enforcer->notes, PRIORITY(site->key)))
		return 0;
	return match_threads(enforcer, site, old, err);
}

int cy_realtime_raise(struct cy_enforcer *enforcer, const struct cy_site *site,
		      struct cy_error *err)
{
	return cy_record_realtime(site->record) ? match_threads(enforcer, site, site, err) : 0;
}

void cy_realtime_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid)
{
	CY_AUTO_PIDS struct cy_pids threads = { 0 };

	if (!cy_note_get(&enforcer->notes, PRIORITY(key)))
		return;
	cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads)
		set_policy(thread, own_policy(enforcer, key, thread));
}

/* A cgroup's budget as a part of WHOLE_CPU, rounded as the kernel does. */
static int64_t read_budget(const char *dir, int64_t *period)
{
	int64_t runtime;

	if (cy_cg_read_int(dir, CY_BUDGET_FILE, &runtime) < 0 ||
	    cy_cg_read_int(dir, "cpu.rt_period_us", period) < 0 || *period <= 0)
		return 0;
	return runtime == CY_UNLIMITED ? WHOLE_CPU : runtime * WHOLE_CPU / *period;
}

static int take_budget(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	const struct cy_path parent = cy_path_parent(dir);
	CY_AUTO_BUF struct cy_buf names = { 0 };
	int64_t period = 0;
	int64_t spare = read_budget(parent.text, &period);
	int64_t has;

	cy_cg_children(parent.text, &names);
	cy_for_each_name(name, &names)
		spare -= read_budget(CY_JOIN(parent.text, name), &period);
	has = read_budget(dir, &period);
	if (has + spare < WHOLE_CPU / 100)
		return cy_fail(
			err, EOPNOTSUPP,
			"rt_priority needs real-time budget in %s/" CY_BUDGET_FILE
			", and its other children have all that it has; rt_priority=0 would fit",
			parent.text);
	if (spare < WHOLE_CPU / 100)
		return 0;
	return cy_set_control(enforcer, dir, CY_BUDGET_FILE, CY_BORROWED,
			      CY_PATH("%jd", (intmax_t)((has + spare) * period / WHOLE_CPU)), err);
}

int cy_realtime_reserve(struct cy_enforcer *enforcer, const struct cy_site *site,
			struct cy_error *err)
{
	unsigned int h = enforcer->mounts.of[CY_CPU];
	const char *dir = site->dir[h];
	int r = 0;

	if (!enforcer->realtime_groups || !cy_record_realtime(site->record) || !cy_cg_exists(dir))
		return 0;
	cy_for_each_between(level, dir, strlen(enforcer->mounts.at[h].mount))
		if (cy_is_made(enforcer, level.text) ||
		    cy_path_within(cy_path_of(&enforcer->mounts, h, level.text), enforcer->root))
			r = r ?: take_budget(enforcer, level.text, err);
	return r ?: take_budget(enforcer, dir, err);
}

static bool is_needed(const struct cy_enforcer *enforcer, const char *dir)
{
	cy_tree_for_each(link, &enforcer->sites) {
		const struct cy_site *site = cy_container_of(link, struct cy_site, by_key);

		if (site->in_force && cy_record_realtime(site->record) &&
		    cy_path_within(site->dir[enforcer->mounts.of[CY_CPU]], dir))
			return true;
	}
	return false;
}

void cy_realtime_release(struct cy_enforcer *enforcer)
{
	const struct cy_path loans = cy_path("%s", CY_LOANS_OF(CY_BUDGET_FILE));

	cy_for_each_note_reverse(note, &enforcer->notes, loans.text) {
		const struct cy_path dir = cy_path("%s", note->key + strlen(loans.text));

		if (!is_needed(enforcer, dir.text))
			cy_return_control(enforcer, dir.text, CY_BUDGET_FILE, NULL);
	}
}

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
constexpr int64_t WHOLE_CPU = INT64_C(1) << 20;

struct policy {
	int kind, priority;
};

static int get_policy(pid_t thread, struct policy *policy)
{
	struct sched_param param;
	int kind = sched_getscheduler(thread);

	if (kind < 0 || sched_getparam(thread, &param) < 0)
		return -ESRCH;
	*policy = (struct policy){ kind, param.sched_priority };
	return 0;
}

static int set_policy(pid_t thread, struct policy policy)
{
	return sched_setscheduler(thread, policy.kind, &(struct sched_param){ policy.priority }) < 0
		       ? -errno
		       : 0;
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
	if (r == 0 && (r = set_policy(thread, to)) < 0 && r != -ESRCH)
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
		policy.priority = (int)strtol(at, nullptr, 10);
	}
	return policy;
}

static int note_policy(struct cy_enforcer *enforcer, const char *key, pid_t thread,
		       struct policy policy, struct cy_error *err)
{
	struct cy_process process;
	int r;

	if (policy.kind == SCHED_OTHER || cy_note_get(&enforcer->notes, POLICY(key, thread)))
		return 0;
	r = cy_process_read(thread, &process);
	if (r < 0)
		return r == -ESRCH ? 0 : cy_refused(err, r, "look at thread %d", thread);
	return cy_step_note(
		enforcer, POLICY(key, thread),
		CY_PATH("%jd %d %d", (intmax_t)process.start, policy.kind, policy.priority), err);
}

/* What the threads of a site are to have. */
struct goal {
	struct cy_enforcer *enforcer;
	const char *key;
	bool asked;   /* for a priority; otherwise each is to have its own policy */
	int priority; /* 0 while it is suspended */
	bool joined;
	struct cy_error *err;
	int given;	      /* the priority that they had from us until now */
	int64_t first_change; /* on the clock of start times; 0 if there has been none */
};

static bool has_inherited(const struct goal *goal, pid_t thread)
{
	struct cy_process process;

	return goal->first_change && cy_process_read(thread, &process) == 0 &&
	       process.start >= goal->first_change;
}

static int match_thread(pid_t thread, void *context)
{
	struct goal *goal = context;
	struct cy_enforcer *enforcer = goal->enforcer;
	struct policy now, to = { SCHED_FIFO, goal->priority };
	int r = get_policy(thread, &now);

	if (r != 0)
		return r;
	if (!goal->asked)
		to = now.priority || !goal->given ? own_policy(enforcer, goal->key, thread) : now;
	else if (!goal->priority)
		to = now.priority ? (struct policy){ SCHED_OTHER } : now;
	else if (now.priority && goal->given == goal->priority && !goal->joined)
		to = now; /* a program may rank its own real-time threads */
	else if (now.kind != SCHED_FIFO ||
		 (goal->given ? goal->joined && now.priority != goal->given
			      : !has_inherited(goal, thread)))
		r = note_policy(enforcer, goal->key, thread, now, goal->err);
	if (!goal->first_change && now.kind != to.kind)
		goal->first_change = cy_process_clock();
	return r ?: change(enforcer, thread, now, to, goal->err);
}

static int given_priority(const struct cy_enforcer *enforcer, const char *key)
{
	return (int)strtol(cy_note_get(&enforcer->notes, PRIORITY(key)) ?: "", nullptr, 10);
}

/* A process may fork before its turn, so they are gone over until none has changed. */
static int match_members(struct goal goal, const struct cy_site *where)
{
	struct cy_enforcer *enforcer = goal.enforcer;
	bool again = true;
	int r = 0;

	goal.given = given_priority(enforcer, goal.key);
	if (!cy_note_get(&enforcer->notes, PRIORITY(goal.key)))
		r = cy_step_note(enforcer, PRIORITY(goal.key), "0", goal.err);
	for (int round = 0; again && r >= 0 && round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids members = {};

		again = false;
		r = cy_site_members(enforcer, where, &members);
		if (r < 0)
			return cy_refused(goal.err, r, "list the processes of %s", where->path);
		cy_for_each_pid(pid, &members)
			if (r >= 0 && (r = cy_process_change_threads(pid, match_thread, &goal)) > 0)
				again = true;
		goal.given = goal.priority ?: goal.given;
	}
	if (r < 0)
		return r;
	return cy_step_note(enforcer, PRIORITY(goal.key),
			    goal.asked ? CY_PATH("%d", goal.priority) : nullptr, goal.err);
}

static struct goal goal_of(struct cy_enforcer *enforcer, const struct cy_site *site,
			   struct cy_error *err)
{
	return (struct goal){ enforcer,
			      site->key,
			      site->record->spec->rt_priority,
			      cy_record_realtime(site->record),
			      site->joined,
			      err };
}

int cy_realtime_lower(struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_site *old, struct cy_error *err)
{
	if (cy_record_realtime(site->record) || !cy_note_get(&enforcer->notes, PRIORITY(site->key)))
		return 0;
	return match_members(goal_of(enforcer, site, err), old);
}

int cy_realtime_raise(struct cy_enforcer *enforcer, const struct cy_site *site,
		      struct cy_error *err)
{
	return cy_record_realtime(site->record) ? match_members(goal_of(enforcer, site, err), site)
						: 0;
}

int cy_realtime_end(struct cy_enforcer *enforcer, const struct cy_site *old, struct cy_error *err)
{
	if (!cy_note_get(&enforcer->notes, PRIORITY(old->key)))
		return 0;
	return match_members((struct goal){ enforcer, old->key, .err = err }, old);
}

void cy_realtime_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid)
{
	struct goal goal = { enforcer, key, .given = given_priority(enforcer, key) };

	if (cy_note_get(&enforcer->notes, PRIORITY(key)))
		cy_process_change_threads(pid, match_thread, &goal);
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
	CY_AUTO_BUF struct cy_buf names = {};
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
			cy_return_control(enforcer, dir.text, CY_BUDGET_FILE, nullptr);
	}
}

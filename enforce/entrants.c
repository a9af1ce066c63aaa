#include "enforce/entrants.h"

#include "enforce/affinity.h"
#include "enforce/homes.h"
#include "enforce/pidns.h"
#include "enforce/site.h"

enum { MOST_ROUNDS = 8 };

struct cy_entrants {
	pid_t caller;
	uid_t only_of;
	struct cy_pids named; /* as the caller knows them */
	bool caller_enters;   /* by itself, if the kernel makes that quicker */
	pid_t caller_process;
	struct entrant {
		struct cy_process process;
		int pidfd;
	} *held; /* in the same order */
	size_t n_held;
};

struct admission {
	struct cy_enforcer *enforcer;
	struct cy_site *site;
	uid_t only_of;
	enum { ADMIT, CHECK, NOTE_AFFINITY } task;
	bool tolerant; /* leave out what is refused, since nobody is there to be told */
	bool moved;
	pid_t entering;
	struct cy_error *err;
};

int cy_entrants_new(struct cy_enforcer *enforcer, const pid_t *pids, size_t n_pids,
		    const struct cy_caller *caller, uid_t only_of, struct cy_entrants **entrants,
		    struct cy_error *err)
{
	struct cy_entrants *made;
	int r;

	if (!enforcer->backend)
		return cy_fail(err, EOPNOTSUPP,
			       "pid= is refused on a simulated machine, which has no processes");
	made = malloc(sizeof(*made));
	if (!made)
		return cy_fail_oom(err);
	*made = (struct cy_entrants){ caller->pid, only_of };
	for (r = 0; r == 0 && n_pids--; pids++) {
		made->caller_enters |= *pids == CY_ENTERING;
		r = *pids == CY_ENTERING ? 0 : cy_pids_add(&made->named, *pids);
	}
	if (r < 0) {
		cy_entrants_free(made);
		return cy_fail_oom(err);
	}
	*entrants = made;
	return 0;
}

static void let_go(struct cy_entrants *entrants)
{
	while (entrants->n_held)
		cy_closep(&entrants->held[--entrants->n_held].pidfd);
	free(CY_TAKE(entrants->held));
}

void cy_entrants_free(struct cy_entrants *entrants)
{
	let_go(entrants);
	cy_pids_free(&entrants->named);
	free(entrants);
}

static int take_hold(const struct cy_pidns *namespace, pid_t theirs, pid_t pid,
		     struct entrant *entrant, struct cy_error *err)
{
	int r = entrant->pidfd = pid > 0 ? cy_process_hold(pid) : -ESRCH;

	if (r >= 0)
		r = cy_process_read(pid, &entrant->process);
	/* The id may have passed to another between the look-up and the hold. */
	if (r == 0 && cy_pidns_inward(namespace, pid) != theirs)
		r = -ESRCH;
	if (r < 0)
		return r == -ESRCH ? cy_fail(err, ESRCH, "pid=%d: there is no such process", theirs)
				   : cy_refused(err, r, "take hold of process %d", theirs);
	if (entrant->process.of_kernel)
		return cy_fail(err, EINVAL, "pid=%d is a thread of the kernel", theirs);
	if (pid == getpid())
		return cy_fail(err, EINVAL, "pid=%d is cpuyardd itself", theirs);
	if (pid == 1)
		return cy_fail(
			err, EINVAL,
			"pid=1 would take every process with it; name a service's process, or its cgroup");
	return 0;
}

static int take_hold_of_all(struct cy_entrants *entrants, struct cy_error *err)
{
	struct cy_pids *named = &entrants->named;
	CY_AUTO_FREE pid_t *ours = nullptr;
	struct cy_pidns namespace;
	int r = 0;

	if (entrants->held)
		return 0;
	if (cy_pidns_of(entrants->caller, &namespace) < 0)
		return cy_fail(err, ESRCH,
			       "pid=: the writer is in a pid namespace that the daemon cannot see");
	entrants->caller_process = namespace.caller;
	if (entrants->caller_enters && cy_pids_add(named, namespace.caller_inside) < 0)
		return cy_fail_oom(err);
	cy_pids_tidy(named);
	ours = calloc(named->n, sizeof(*ours));
	entrants->held = ours ? calloc(named->n, sizeof(*entrants->held)) : nullptr;
	if (!entrants->held)
		return cy_fail_oom(err);
	cy_pidns_outward(&namespace, named, ours);
	for (size_t i = 0; r == 0 && i < named->n; entrants->n_held = ++i)
		r = take_hold(&namespace, named->at[i], ours[i], &entrants->held[i], err);
	if (r < 0)
		let_go(entrants);
	return r;
}

static int check_owner(const struct admission *admission, pid_t pid, const struct cy_site *from,
		       bool named)
{
	const char *what = named ? "process" : "the descendant process";
	int r = admission->only_of ? cy_process_is_of(pid, admission->only_of) : 1;

	if (r < 0)
		return r == -ESRCH ? r : cy_refused(admission->err, r, "look at process %d", pid);
	if (r == 0)
		return cy_fail(admission->err, EACCES, "pid=: %s %d is another user's", what, pid);
	if (admission->only_of && from &&
	    !cy_streq(from->record->spec->owner, admission->site->record->spec->owner))
		return cy_fail(admission->err, EACCES,
			       "pid=: %s %d is in placement %s, which is %s's", what, pid,
			       from->cell->container->id, from->record->spec->owner ?: "root");
	return 0;
}

/* Why a process is held, as its note has it. */
enum held_as { DESCENDANT, NAMED, EXPECTED };

static int hold(struct admission *admission, const struct cy_process *process, enum held_as why)
{
	return cy_home_hold(admission->enforcer, admission->site, process,
			    CY_PATH("%d %u", why, admission->only_of), admission->err);
}

/* A door lets in one thread. A real-time priority and page migration need the process inside. */
static bool may_expect(const struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid)
{
	CY_AUTO_PIDS struct cy_pids threads = {};

	return cy_site_has_doors(enforcer, site) && !site->cell->shown &&
	       !cy_record_realtime(site->record) && !site->record->grant.mems &&
	       cy_process_threads(pid, &threads) == 0 && threads.n == 1;
}

/* It is held like one that is pending, so the next pass moves it in if it has not come. */
static int expect(struct admission *admission, const struct cy_process *process,
		  const struct cy_location *location)
{
	admission->site->expects = true;
	return hold(admission, process, EXPECTED)
		       ?: cy_home_prepare_leaving(admission->enforcer, admission->site, process,
						  location, nullptr, admission->err);
}

/* Returns whether its descendants are to follow. */
static int admit_one(struct admission *admission, pid_t pid, const struct cy_process *known,
		     bool named)
{
	struct cy_enforcer *enforcer = admission->enforcer;
	struct cy_site *site = admission->site;
	struct cy_location location;
	struct cy_process process = known ? *known : (struct cy_process){};
	struct cy_site *from;
	int r = known ? 0 : cy_process_read(pid, &process);

	r = r ?: cy_mounts_locate(&enforcer->mounts, process.thread, &location);

	if (r < 0 || pid == getpid())
		return r == 0 || cy_is_gone(r)
			       ? 0
			       : cy_refused(admission->err, r, "look at process %d", pid);
	if (site->in_force && cy_site_contains(enforcer, site, &location))
		return 1;
	from = cy_site_left_for(enforcer, site, &location);
	r = check_owner(admission, pid, from, named);
	if (r < 0)
		return r == -ESRCH || (r == -EACCES && admission->tolerant) ? 0 : r;
	/* One that was placed by itself stays where it is. */
	if (from && from->cell != site->cell && !named)
		return 0;
	if (admission->task == NOTE_AFFINITY)
		cy_affinity_note(enforcer, pid, location.dir[0].text);
	if (admission->task != ADMIT)
		return 1;
	if (cy_site_is_pending(site))
		return hold(admission, &process, named ? NAMED : DESCENDANT) ?: 1;
	if (pid == admission->entering && !from && may_expect(enforcer, site, pid))
		return expect(admission, &process, &location) ?: 1;
	if (from)
		cy_roll_add(enforcer, CY_TOUCHED, from->cell);
	admission->moved = true;
	return cy_home_leave(enforcer, site, &process, &location, from, admission->err) ?: 1;
}

/*
 * A parent moves before its children are listed, so that later ones are born inside. The kernel's
 * list can miss a child while another exits, so a family that moved is gone over again.
 */
static int admit_family(struct admission *admission, const struct cy_process *head, bool named)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids family = {};
		int r = cy_pids_add(&family, head->pid) < 0 ? cy_fail_oom(admission->err) : 0;

		admission->moved = false;
		cy_for_each_pid(pid, &family) {
			if (r == 0)
				r = admit_one(admission, pid, pid == head->pid ? head : nullptr,
					      named && pid == head->pid);
			if (r > 0 && (r = cy_process_children(pid, &family)) < 0)
				r = cy_refused(admission->err, r, "list the children of process %d",
					       pid);
		}
		if (r < 0 || !admission->moved || family.n == 1)
			return r;
	}
	return 0;
}

static int admit_all(struct admission *admission, const struct cy_entrants *entrants)
{
	int r = 0;

	admission->only_of = entrants->only_of;
	admission->entering = entrants->caller_enters ? entrants->caller_process : 0;
	for (size_t i = 0; r == 0 && i < entrants->n_held; i++)
		r = cy_process_has_exited(entrants->held[i].pidfd)
			    ? cy_fail(admission->err, ESRCH, "pid=%d: the process has exited",
				      entrants->named.at[i])
			    : admit_family(admission, &entrants->held[i].process, true);
	return r;
}

int cy_entrants_check(struct cy_enforcer *enforcer, struct cy_site *site,
		      struct cy_entrants *entrants, struct cy_error *err)
{
	struct admission admission = { enforcer, site, .task = CHECK, .err = err };

	return take_hold_of_all(entrants, err)
		       ?: entrants->only_of ? admit_all(&admission, entrants)
					    : 0;
}

int cy_entrants_admit(struct cy_enforcer *enforcer, struct cy_site *site,
		      struct cy_entrants *entrants, struct cy_error *err)
{
	return take_hold_of_all(entrants, err)
		       ?: admit_all(&(struct admission){ enforcer, site, .err = err }, entrants);
}

/* If so, what it has started since may go wherever it likes. */
static bool has_entered(const struct cy_enforcer *enforcer, const struct cy_site *site,
			const struct cy_process *process)
{
	struct cy_location location;

	return cy_mounts_locate(&enforcer->mounts, process->thread, &location) == 0 &&
	       cy_site_contains(enforcer, site, &location);
}

/* ESRCH also if its id has passed to another. */
static int read_held(const struct cy_note *note, struct cy_process *process)
{
	int r = cy_process_read(cy_note_pid(note), process);

	return r == 0 && process->start != strtoll(note->value, nullptr, 10) ? -ESRCH : r;
}

static int admit_held(struct admission admission)
{
	const struct cy_enforcer *enforcer = admission.enforcer;
	const struct cy_site *site = admission.site;

	admission.tolerant = true;
	cy_for_each_note(note, &enforcer->notes, CY_HELD_NOTES(site->key)) {
		char *at = strchrnul(note->value, ' ');
		enum held_as why = strtol(at, &at, 10);
		struct cy_process process;
		int r = read_held(note, &process);

		if (r < 0 && r != -ESRCH)
			return cy_refused(admission.err, r, "look at process %d",
					  cy_note_pid(note));
		if (r < 0 || (why == EXPECTED && has_entered(enforcer, site, &process)))
			continue;
		admission.only_of = (uid_t)strtoul(at, nullptr, 10);
		r = admit_family(&admission, &process, why == NAMED);
		if (r < 0)
			return r;
	}
	return 0;
}

int cy_entrants_admit_held(struct cy_enforcer *enforcer, struct cy_site *site, struct cy_error *err)
{
	return admit_held((struct admission){ enforcer, site, .err = err });
}

void cy_entrants_note_affinity(struct cy_enforcer *enforcer, struct cy_site *site)
{
	const struct cy_plan *plan = enforcer->pass.plan;
	struct cy_error ignored;
	struct admission admission = { enforcer, site, .task = NOTE_AFFINITY, .err = &ignored };

	admit_held(admission);
	if (plan->entrants && site->cell->container == plan->subject)
		admit_all(&admission, plan->entrants);
}

int cy_entrants_list_held(const struct cy_enforcer *enforcer, const struct cy_site *site,
			  struct cy_pids *pids)
{
	int r = 0;

	cy_for_each_note(note, &enforcer->notes, CY_HELD_NOTES(site->key)) {
		struct cy_process process;

		r = r ?: read_held(note, &process);
		r = r ?: cy_pids_add(pids, process.pid);
		r = r == -ESRCH ? 0 : r;
	}
	return r;
}

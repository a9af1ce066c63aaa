#include "enforce/life.h"

#include <signal.h>

#include "enforce/adopt.h"
#include "enforce/entrants.h"
#include "enforce/homes.h"
#include "enforce/process.h"
#include "enforce/site.h"
#include "enforce/watcher.h"

#define POPULATED(site) CY_SITE_NOTE((site)->key, "populated")

enum { MOST_ROUNDS = 8 };

/* The id is checked once the pidfd has fixed whose it is. */
static void signal_member(const struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
			  int signal)
{
	CY_AUTO_CLOSE int pidfd = pid == getpid() ? -1 : cy_process_hold(pid);
	struct cy_location location;
	struct cy_process process;

	if (pidfd >= 0 && cy_process_read(pid, &process) == 0 &&
	    cy_mounts_locate(&enforcer->mounts, process.thread, &location) == 0 &&
	    cy_site_holding(enforcer, &location) == site)
		cy_process_signal(pidfd, signal);
}

void cy_site_signal(const struct cy_enforcer *enforcer, const struct cy_site *site, int signal)
{
	CY_AUTO_PIDS struct cy_pids members = {};

	cy_site_members(enforcer, site, &members);
	cy_for_each_pid(pid, &members)
		signal_member(enforcer, site, pid, signal);
}

static bool same_pids(const struct cy_pids *a, const struct cy_pids *b)
{
	return a->n == b->n && (!a->n || memcmp(a->at, b->at, a->n * sizeof(*a->at)) == 0);
}

static int hold_first(const struct cy_pids *pids)
{
	int r = -ESRCH;

	cy_for_each_pid(pid, pids)
		if (r == -ESRCH)
			r = cy_process_hold(pid);
	return r;
}

/* Mostly a process sits right in the site's first cgroup, and the others need no listing. */
static int hold_nearest(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	CY_AUTO_PIDS struct cy_pids pids = {};

	cy_entrants_list_held(enforcer, site, &pids);
	for (unsigned int h = 0; !pids.n && h < enforcer->mounts.n_joined; h++) {
		if (cy_site_owns(site, h)) {
			cy_pids_read(&pids, site->dir[h], "cgroup.procs");
			break;
		}
	}
	return hold_first(&pids);
}

/* Returns a pidfd, or ESRCH if there is no process. One may fork and exit between two looks. */
static int hold_any(const struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	CY_AUTO_PIDS struct cy_pids last = {};
	int nearest = enforcer->pass.thorough ? -ESRCH : hold_nearest(enforcer, cell->site);

	if (nearest >= 0)
		return nearest;

	for (int round = 0; round < MOST_ROUNDS; round++) {
		struct cy_pids pids = {};
		int r = cy_site_members(enforcer, cell->site, &pids)
				?: cy_entrants_list_held(enforcer, cell->site, &pids);
		bool settled = same_pids(&pids, &last) || !pids.n;

		cy_pids_free(&last);
		last = pids;
		cell->n_processes = pids.n;
		r = r ?: hold_first(&pids);
		if (r != -ESRCH || settled)
			return r;
	}
	return -EAGAIN;
}

/* An adopted cgroup may be waiting for its first process. */
static bool ends_when_empty(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	if (site->record->notice.kill)
		return true;
	if (site->record->spec->keep)
		return false;
	return !site->adopted || cy_note_get(&enforcer->notes, POPULATED(site)) ||
	       !cy_adopted_exists(enforcer, site);
}

void cy_cell_look(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	const struct cy_site *site = cell->site;
	bool had_process = cell->pidfd >= 0;
	int r;

	if (site->record->notice.killed)
		cy_site_signal(enforcer, site, SIGKILL);
	r = hold_any(enforcer, cell);
	if (site->adopted && (r >= 0 || cell->was_entered))
		cy_note_put(&enforcer->notes, POPULATED(site), "");
	cell->was_entered = false;
	if (r == -ESRCH && site->record->spec->keep)
		cy_homes_start_afresh(enforcer, site);
	r = cy_watch_exit(enforcer, cell, MAX(r, -1)) ?: r;
	if (r != -ESRCH) {
		cell->ended = false;
		cy_roll_remove(enforcer, CY_ENDED, cell);
		if (r < 0 || site->record->notice.killed)
			cy_roll_add(enforcer, CY_DUE, cell);
	} else if (!cell->ended && ends_when_empty(enforcer, site)) {
		cell->ended = true;
		cy_roll_add(enforcer, CY_ENDED, cell);
	} else if (had_process && site->adopted) {
		cy_roll_add(enforcer, CY_SUSPECT, cell);
	}
}

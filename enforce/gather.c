#include "enforce/gather.h"

#include "enforce/homes.h"
#include "enforce/pins.h"
#include "enforce/site.h"
#include "enforce/steps.h"

enum { MOST_ROUNDS = 16 };

struct gathering {
	struct cy_site *site;
	struct cy_path saved; /* the cpuset whose pinned threads were last listed */
	struct cy_pids pinned;
};

/* systemd, for one, moves a login's processes on in the hierarchies that it knows of. */
static bool has_left(const struct cy_enforcer *enforcer, const struct cy_site *site,
		     const struct cy_location *location)
{
	/* One that pid= put there may never have been anywhere but in the mirrors. */
	if (!site->adopted || cy_note_get(&enforcer->notes, CY_GUESTS_NOTE(site->key)))
		return false;
	for (unsigned int h = 0; h < enforcer->mounts.n; h++)
		if (cy_path_within(location->dir[h].text, site->dir[h]) &&
		    !cy_is_made(enforcer, site->dir[h]))
			return false;
	return true;
}

/* Returns whether it had to be moved. */
static int gather_one(struct cy_enforcer *enforcer, struct gathering *gathering, pid_t pid,
		      struct cy_error *err)
{
	struct cy_site *site = gathering->site;
	const struct cy_site *holder;
	struct cy_location location;
	struct cy_process process;
	int r = cy_mounts_locate(&enforcer->mounts, pid, &location);

	if (r == 0 && cy_site_contains(enforcer, site, &location) &&
	    !has_left(enforcer, site, &location))
		return 0;
	/* On v1 a thread that is exiting reads as being in no cgroup. */
	r = r ?: cy_process_read(pid, &process);
	if (r == 0 && process.thread != pid)
		r = cy_mounts_locate(&enforcer->mounts, process.thread, &location);
	if (r != 0)
		return cy_is_gone(r) ? 0 : cy_refused(err, r, "look at process %d", pid);
	holder = cy_site_holding(enforcer, &location);
	if (process.of_kernel || pid == getpid() || (holder && holder->cell != site->cell))
		return 0;
	if (has_left(enforcer, site, &location)) {
		cy_home_return(enforcer, site, pid);
		return 0;
	}
	if (cy_site_contains(enforcer, site, &location))
		return 0;
	if (!cy_streq(gathering->saved.text, location.dir[0].text)) {
		gathering->saved = location.dir[0];
		cy_pins_save(enforcer, location.dir[0].text, false, &gathering->pinned);
	}
	if (site->adopted)
		r = cy_home_note_mirrored(enforcer, site, &process, &location, err);
	else if (enforcer->pass.mending)
		cy_report(enforcer, "repaired %s: something else moved process %d out of it",
			  site->path, pid);
	return r ?: cy_home_move_in(enforcer, site, pid, &location, err) ?: 1;
}

int cy_gather(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *from,
	      struct cy_error *err)
{
	struct gathering gathering = { site };
	bool again = from != site || enforcer->mounts.n > 1;
	int r = 0;

	for (int round = 0; again && r >= 0 && round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids members = {};

		again = false;
		r = cy_site_members(enforcer, from, &members);
		if (r < 0)
			r = cy_refused(err, r, "list the processes of %s", from->path);
		cy_for_each_pid(pid, &members)
			if (r >= 0 && (r = gather_one(enforcer, &gathering, pid, err)) > 0)
				again = true;
	}
	cy_pins_restore(enforcer, &gathering.pinned);
	cy_pids_free(&gathering.pinned);
	return MIN(r, 0);
}

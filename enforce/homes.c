#include "enforce/homes.h"

#include "enforce/affinity.h"
#include "enforce/knobs.h"
#include "enforce/realtime.h"
#include "enforce/rest.h"
#include "enforce/site.h"
#include "enforce/steps.h"

/* A home is a start time and a folder for each hierarchy. That of process 0 is for orphans. */
#define HOME(key, pid) CY_SITE_NOTE(key, "home %d", pid)
#define JOINING(pid) CY_PATH(CY_JOINING_NOTES "%d", pid)

/* The lines of a note about an entry; folders follow. */
enum { JOINER_START, JOINED_AT, JOINED_KEY, JOINED_FROM };
enum { MOST_ROUNDS = 16, MOST_ANCESTORS = 1024, LITTLE_MEMORY = 4 << 20 };

static bool is_in(const struct cy_site *site, unsigned int h, const char *dir)
{
	return cy_site_owns(site, h) ? cy_path_within(dir, site->dir[h]) != nullptr
				     : cy_streq(dir, site->dir[h]);
}

/* An adopted cgroup keeps its own idea of who is charged for memory. */
static bool must_move(const struct cy_enforcer *enforcer, const struct cy_site *site,
		      unsigned int h, const struct cy_location *location)
{
	return !is_in(site, h, location->dir[h].text) &&
	       (!site->adopted || h <= enforcer->mounts.of[CY_CPUACCT]);
}

bool cy_site_contains(const struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_location *location)
{
	cy_for_each_joined(h, enforcer)
		if (must_move(enforcer, site, h, location))
			return false;
	return true;
}

struct cy_site *cy_site_left_for(const struct cy_enforcer *enforcer, const struct cy_site *site,
				 const struct cy_location *location)
{
	struct cy_site *old = site->cell->shown;

	if (old && old->path && !cy_streq(old->key, site->key) &&
	    cy_site_contains(enforcer, old, location))
		return old;
	return cy_site_holding(enforcer, location);
}

static void print_dirs(const struct cy_enforcer *enforcer, const struct cy_location *location,
		       struct cy_buf *text)
{
	cy_for_each_joined(h, enforcer)
		cy_buf_printf(text, "\n%s", location->dir[h].text);
}

/* Fills in those folders of `home` that are still empty. */
static void read_home(const struct cy_enforcer *enforcer, const char *note,
		      struct cy_location *home)
{
	CY_AUTO_BUF struct cy_buf copy = {};
	const char *lines[1 + CY_CONTROLLERS];

	cy_note_split(note, &copy, lines, CY_COUNT(lines));
	cy_for_each_joined(h, enforcer)
		if (!*home->dir[h].text)
			home->dir[h] = cy_path("%s", lines[1 + h]);
}

static void find_home(const struct cy_enforcer *enforcer, const char *key, pid_t pid,
		      struct cy_location *home)
{
	struct cy_process process = { .parent = pid };

	cy_for_each_joined(h, enforcer)
		*home->dir[h].text = '\0';
	for (int n = 0; n < MOST_ANCESTORS && cy_process_read(process.parent, &process) == 0; n++) {
		const char *note = cy_note_get(&enforcer->notes, HOME(key, process.pid));

		if (note && strtoll(note, nullptr, 10) == process.start) {
			read_home(enforcer, note, home);
			break;
		}
	}
	read_home(enforcer, cy_note_get(&enforcer->notes, HOME(key, 0)), home);
}

static int note_home(struct cy_enforcer *enforcer, const struct cy_site *site,
		     const struct cy_process *process, const struct cy_location *home,
		     bool for_orphans)
{
	struct cy_notes *notes = &enforcer->notes;
	CY_AUTO_BUF struct cy_buf text = {};

	cy_buf_int(&text, process->start);
	print_dirs(enforcer, home, &text);
	if (text.failed || cy_note_put(notes, HOME(site->key, process->pid), text.data) < 0)
		return -ENOMEM;
	return for_orphans && !cy_note_get(notes, HOME(site->key, 0))
		       ? cy_note_put(notes, HOME(site->key, 0), text.data)
		       : 0;
}

/* Such as a junction, from which the next walk sweeps it. */
static bool has_shielded_cpus(const struct cy_enforcer *enforcer, const char *cpuset)
{
	const struct cy_layout *layout = enforcer->pass.layout;
	CY_AUTO_SET cy_set *cpus = cy_set_new();

	return cy_layout_shields(layout) && cy_path_within(cpuset, CY_ROOT_DIR(enforcer, 0)) &&
	       (!cpus || cy_read_effective(enforcer->backend, cpuset, CY_CPUS, cpus) < 0 ||
		hwloc_bitmap_intersects(cpus, layout->held));
}

static int move_into(struct cy_enforcer *enforcer, unsigned int h, const char *dir, pid_t pid)
{
	int r = cy_cg_move(dir, "cgroup.procs", pid);

	/* A passing failure, such as a lack of memory, is no refusal. */
	if (r < 0 && !cy_is_gone(r))
		r = cy_cg_move(dir, "cgroup.procs", pid);
	if (r == 0 && h == 0 && has_shielded_cpus(enforcer, dir))
		enforcer->pass.breached = true;
	return r;
}

/* If the cgroup has gone or will not have it, its nearest ancestor that will must do. */
static void move_to(struct cy_enforcer *enforcer, unsigned int h, const char *home, pid_t pid)
{
	for (struct cy_path dir = cy_path("%s", home);
	     cy_path_within(dir.text, enforcer->mounts.at[h].mount);
	     dir = cy_path_parent(dir.text)) {
		const struct cy_path rest = cy_rest_of(enforcer, dir.text);
		int r = h ? -ENOENT : move_into(enforcer, h, rest.text, pid);

		if (r < 0)
			r = move_into(enforcer, h, dir.text, pid);
		/* Going further up would take it out from under this cgroup's limits. */
		if (r < 0 && cy_cg_exists(dir.text) &&
		    !enforcer->backend->takes_processes(dir.text) &&
		    cy_step_mkdir_noted(enforcer, rest.text, nullptr) > 0)
			r = move_into(enforcer, h, rest.text, pid);
		if (r == 0 || r == -ESRCH)
			return;
		if (!cy_is_gone(r))
			cy_report(enforcer,
				  "cannot move process %d back to %s, so it goes above that: %s",
				  pid, dir.text, strerror(-r));
	}
}

/* The children that it has had since it joined go with it. */
static void take_back(struct cy_enforcer *enforcer, pid_t pid, const char *const *lines)
{
	CY_AUTO_PIDS struct cy_pids family = {};
	struct cy_process process;

	cy_pids_add(&family, pid);
	cy_for_each_pid(member, &family) {
		if (member != pid && (cy_process_read(member, &process) < 0 ||
				      process.start < strtoll(lines[JOINED_AT], nullptr, 10) ||
				      cy_note_get(&enforcer->notes, JOINING(member))))
			continue;
		cy_for_each_joined(h, enforcer)
			move_to(enforcer, h, lines[JOINED_FROM + h], member);
		cy_affinity_revert(enforcer, member);
		cy_process_children(member, &family);
	}
}

static void revert_entry(struct cy_enforcer *enforcer, pid_t pid)
{
	struct cy_notes *notes = &enforcer->notes;
	const char *lines[JOINED_FROM + CY_CONTROLLERS];
	CY_AUTO_BUF struct cy_buf copy = {};

	if (cy_note_split(cy_note_get(notes, JOINING(pid)), &copy, lines, CY_COUNT(lines)) < 0)
		return;
	if (!*lines[JOINED_FROM]) {
		cy_note_put(notes, CY_HELD_NOTE(lines[JOINED_KEY], pid), nullptr);
	} else if (cy_process_matches(pid, lines[JOINER_START])) {
		cy_realtime_leave(enforcer, lines[JOINED_KEY], pid);
		take_back(enforcer, pid, lines);
	}
	cy_note_put(notes, JOINING(pid), nullptr);
}

static void undo_entry(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	revert_entry(enforcer, step->pid);
}

void cy_homes_revert_entries(struct cy_enforcer *enforcer)
{
	CY_AUTO_PIDS struct cy_pids pids = {};

	/* Reverting one drops the notes of its threads too, which have no entry of their own. */
	cy_for_each_note(note, &enforcer->notes, CY_JOINING_NOTES)
		cy_pids_add(&pids, cy_note_pid(note));
	cy_for_each_pid(pid, &pids)
		if (cy_note_get(&enforcer->notes, JOINING(pid)))
			revert_entry(enforcer, pid);
}

/* Without a location, the process is only held. */
static int begin_entry(struct cy_enforcer *enforcer, const struct cy_site *site,
		       const struct cy_process *process, const struct cy_location *location,
		       struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r;

	cy_buf_printf(&text, "%jd\n%jd\n%s", (intmax_t)process->start, (intmax_t)cy_process_clock(),
		      site->key);
	if (location)
		print_dirs(enforcer, location, &text);
	if (text.failed)
		return cy_fail_oom(err);
	r = cy_step_note(enforcer, JOINING(process->pid), text.data, err);
	return r ?: cy_step(enforcer, &(struct cy_step){ undo_entry, .pid = process->pid }, err);
}

int cy_home_hold(struct cy_enforcer *enforcer, const struct cy_site *site,
		 const struct cy_process *process, const char *text, struct cy_error *err)
{
	const struct cy_path key = cy_path("%s", CY_HELD_NOTE(site->key, process->pid));

	if (cy_process_matches(process->pid, cy_note_get(&enforcer->notes, key.text)))
		return 0;
	return cy_step_note(enforcer, key.text, CY_PATH("%jd %s", (intmax_t)process->start, text),
			    err)
		       ?: begin_entry(enforcer, site, process, nullptr, err);
}

int cy_home_move_in(struct cy_enforcer *enforcer, struct cy_site *site, pid_t pid,
		    const struct cy_location *location, struct cy_error *err)
{
	cy_for_each_joined(h, enforcer) {
		int r = must_move(enforcer, site, h, location)
				? cy_cg_move(site->dir[h], "cgroup.procs", pid)
				: 0;

		if (r == -EINVAL && enforcer->realtime_groups && h == enforcer->mounts.of[CY_CPU])
			return cy_fail(
				err, EOPNOTSUPP,
				"process %d has real-time threads, which this kernel admits only with rt_priority",
				pid);
		if (r < 0 && r != -ESRCH)
			return cy_refused(err, r, "move process %d to %s", pid, site->dir[h]);
	}
	return 0;
}

/* Where it is, except in hierarchies where we put it there. */
static void choose_home(const struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
			const struct cy_location *location, const struct cy_site *from,
			struct cy_location *home)
{
	cy_for_each_joined(h, enforcer) {
		const char *dir = location->dir[h].text;
		bool ours = cy_path_is_ours(enforcer, cy_path_of(&enforcer->mounts, h, dir));
		struct cy_location earlier;

		home->dir[h] = location->dir[h];
		cy_rest_strip(enforcer, home->dir[h].text);
		if (site->adopted && !must_move(enforcer, site, h, location)) {
			*home->dir[h].text = '\0';
		} else if (ours || (from && is_in(from, h, dir))) {
			find_home(enforcer, (from ?: site)->key, pid, &earlier);
			if (ours || *earlier.dir[h].text)
				home->dir[h] = earlier.dir[h];
		}
	}
}

int cy_home_prepare_leaving(struct cy_enforcer *enforcer, struct cy_site *site,
			    const struct cy_process *process, const struct cy_location *location,
			    const struct cy_site *from, struct cy_error *err)
{
	bool first = !cy_note_get(&enforcer->notes, HOME(site->key, 0));
	struct cy_location home;
	pid_t pid = process->pid;
	int r;

	choose_home(enforcer, site, pid, location, from, &home);
	if (note_home(enforcer, site, process, &home, !site->adopted) < 0)
		return cy_fail_oom(err);
	r = site->adopted ? cy_step_note(enforcer, CY_GUESTS_NOTE(site->key), "", err)
			  : cy_knobs_inherit(enforcer, site, &home, from, first, err);
	/* What it has already touched stays charged to the cgroup that it leaves. */
	if (r == 0 && !site->adopted && cy_process_private_bytes(process->thread) > LITTLE_MEMORY)
		r = cy_step_note(enforcer, CY_BROUGHT_NOTE(site->key), "", err);
	r = r ?: begin_entry(enforcer, site, process, location, err);
	if (r < 0)
		return r;
	if (from)
		cy_realtime_leave(enforcer, from->key, pid);
	cy_affinity_enter(enforcer, site, pid, location->dir[0].text, from);
	site->joined = true;
	return 0;
}

/* An adopted site moves it in only some hierarchies. In the others, `from` would claim it again. */
static void leave_remaining(struct cy_enforcer *enforcer, const struct cy_site *site,
			    const struct cy_site *from, pid_t pid,
			    const struct cy_location *location)
{
	struct cy_location home;

	find_home(enforcer, from->key, pid, &home);
	cy_for_each_joined(h, enforcer)
		if (!must_move(enforcer, site, h, location) &&
		    is_in(from, h, location->dir[h].text))
			move_to(enforcer, h,
				*home.dir[h].text ? home.dir[h].text : CY_ROOT_DIR(enforcer, h),
				pid);
}

int cy_home_leave(struct cy_enforcer *enforcer, struct cy_site *site,
		  const struct cy_process *process, const struct cy_location *location,
		  const struct cy_site *from, struct cy_error *err)
{
	int r = cy_home_prepare_leaving(enforcer, site, process, location, from, err)
			?: cy_home_move_in(enforcer, site, process->pid, location, err);

	if (r == 0 && site->adopted && from && !from->adopted)
		leave_remaining(enforcer, site, from, process->pid, location);
	return r;
}

int cy_home_note_mirrored(struct cy_enforcer *enforcer, const struct cy_site *site,
			  const struct cy_process *process, const struct cy_location *location,
			  struct cy_error *err)
{
	struct cy_location home;

	if (cy_process_matches(process->pid,
			       cy_note_get(&enforcer->notes, HOME(site->key, process->pid))))
		return 0;
	choose_home(enforcer, site, process->pid, location,
		    cy_site_left_for(enforcer, site, location), &home);
	cy_for_each_joined(h, enforcer)
		if (!cy_is_made(enforcer, site->dir[h]))
			*home.dir[h].text = '\0';
	if (note_home(enforcer, site, process, &home, true) < 0)
		return cy_fail_oom(err);
	return cy_steps_flush_notes(enforcer, err);
}

bool cy_home_return(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid)
{
	struct cy_location home, location;
	struct cy_process process;
	bool moved = false, keeps_affinity;
	int r = cy_process_read(pid, &process)
			?: cy_mounts_locate(&enforcer->mounts, process.thread, &location);

	if (r < 0)
		return !cy_is_gone(r);
	cy_realtime_leave(enforcer, site->key, pid);
	find_home(enforcer, site->key, pid, &home);
	cy_for_each_joined(h, enforcer) {
		const char *dir = location.dir[h].text;

		if (site->adopted && (!is_in(site, h, dir) ||
				      (!*home.dir[h].text && !cy_is_made(enforcer, site->dir[h]))))
			continue;
		move_to(enforcer, h,
			*home.dir[h].text ? home.dir[h].text : CY_ROOT_DIR(enforcer, h), pid);
		moved = true;
	}
	/* What a cgroup's own processes have set stays, as it would if they needed no mirrors. */
	keeps_affinity = site->adopted && !enforcer->resets_affinity &&
			 !cy_note_get(&enforcer->notes, CY_GUESTS_NOTE(site->key));
	cy_affinity_leave(enforcer, site->key, pid, !moved || keeps_affinity);
	return moved;
}

void cy_homes_return(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	bool again = true;

	for (int round = 0; again && round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids members = {};

		again = cy_site_members(enforcer, site, &members) < 0;
		cy_for_each_pid(pid, &members)
			again |= cy_home_return(enforcer, site, pid);
	}
}

void cy_homes_start_afresh(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	cy_note_put(&enforcer->notes, HOME(site->key, 0), nullptr);
}

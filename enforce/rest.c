#include "enforce/rest.h"

#include "enforce/masks.h"
#include "enforce/pins.h"
#include "enforce/process.h"
#include "enforce/steps.h"

/* Tasks may fork as they are moved, so the list is read until it has no more. */
enum { MOST_ROUNDS = 16 };

/*
 * On v1, runc's systemd driver makes containers below the cpuset of pid 1, unless that has the name
 * which systemd gives it in its own hierarchies.
 */
struct cy_path cy_rest_of(const struct cy_enforcer *enforcer, const char *dir)
{
	bool takes_init = !enforcer->mounts.unified && cy_streq(dir, enforcer->mounts.at[0].mount);

	return cy_path("%s/%s", dir, takes_init ? "init.scope" : CY_REST_NAME);
}

/* Returns how many tasks the cgroup has, and lists those that are not the kernel's. */
static int list_users(const struct cy_enforcer *enforcer, const char *dir, struct cy_pids *users)
{
	CY_AUTO_PIDS struct cy_pids all = {};
	int r = cy_pids_read(&all, dir, enforcer->backend->loose_file);
	struct cy_process process;

	users->n = 0;
	cy_for_each_pid(pid, &all) {
		r = r ?: cy_process_read(pid, &process);
		if (r == 0 && !process.of_kernel)
			r = cy_pids_add(users, pid);
		r = r == -ESRCH ? 0 : r;
	}
	return cy_is_gone(r) ? 0 : r ?: (int)all.n;
}

static int move_users(struct cy_enforcer *enforcer, const char *from, const char *to,
		      struct cy_error *err)
{
	CY_AUTO_PIDS struct cy_pids pinned = {};
	CY_AUTO_PIDS struct cy_pids users = {};
	pid_t last = 0;
	int r = 0;

	cy_pins_save(enforcer, from, false, &pinned);
	for (int round = 0; r >= 0 && round < MOST_ROUNDS; round++) {
		r = list_users(enforcer, from, &users);
		if (!users.n)
			break;
		cy_for_each_pid(pid, &users) {
			int moved = cy_cg_move(to, enforcer->backend->loose_file, pid);

			if (moved < 0 && moved != -ESRCH) {
				r = moved;
				last = pid;
			}
		}
	}
	cy_pins_restore(enforcer, &pinned);
	return r < 0 ? cy_refused(err, r, "move task %d from %s to %s", last, from, to) : 0;
}

static void undo_sweep(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	cy_rest_dissolve(enforcer, step->subject);
}

int cy_rest_sweep(struct cy_enforcer *enforcer, const char *dir, const cy_set *cpus,
		  struct cy_error *err)
{
	const struct cy_path rest = cy_rest_of(enforcer, dir);
	CY_AUTO_PIDS struct cy_pids users = {};
	int n_tasks = list_users(enforcer, dir, &users);
	bool mending = enforcer->pass.mending;
	int r;

	if (!users.n)
		return n_tasks < 0 ? cy_refused(err, n_tasks, "list the tasks of %s", dir)
				   : n_tasks;
	r = cy_step_mkdir_noted(enforcer, rest.text, err);
	enforcer->pass.mending = mending && r == 0;
	if (r > 0)
		r = cy_step(enforcer, &(struct cy_step){ undo_sweep, dir }, err);
	r = r ?: enforcer->backend->ready(enforcer, rest.text, err);
	if (r == 0 && cpus)
		r = cy_mask_match(enforcer, rest.text, CY_CPUS, cpus, CY_OURS, err);
	enforcer->pass.mending = mending;
	return r ?: move_users(enforcer, dir, rest.text, err) ?: n_tasks;
}

static void undo_dissolve(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	CY_AUTO_SET cy_set *cpus = cy_set_new();

	if (cpus && cy_cg_parse_set(step->value, cpus) == 0)
		cy_rest_sweep(enforcer, step->subject, cpus, nullptr);
}

bool cy_rest_dissolve(struct cy_enforcer *enforcer, const char *dir)
{
	const struct cy_path rest = cy_rest_of(enforcer, dir);
	CY_AUTO_BUF struct cy_buf cpus = {};

	if (cy_cg_exists(rest.text)) {
		cy_cg_read(rest.text, enforcer->backend->effective[CY_CPUS], &cpus);
		if (!enforcer->backend->takes_processes(dir))
			return false;
		if (cy_step(enforcer,
			    &(struct cy_step){ undo_dissolve, dir, .value = cy_buf_text(&cpus) },
			    &enforcer->last_trouble) < 0) {
			enforcer->shield_broken = true;
			return false;
		}
		move_users(enforcer, rest.text, dir, nullptr);
		if (rmdir(rest.text) < 0) {
			cy_refused(&enforcer->last_trouble, -errno, "remove the cgroup %s",
				   rest.text);
			enforcer->shield_broken = true;
			return false;
		}
	}
	cy_unmake(enforcer, rest.text);
	return true;
}

void cy_rest_strip(const struct cy_enforcer *enforcer, char *dir)
{
	const struct cy_path parent = cy_path_parent(dir);

	if (cy_streq(dir, cy_rest_of(enforcer, parent.text).text))
		dir[strlen(parent.text)] = '\0';
}

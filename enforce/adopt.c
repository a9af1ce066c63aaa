#include "enforce/adopt.h"

#include "enforce/affinity.h"
#include "enforce/homes.h"
#include "enforce/knobs.h"
#include "enforce/rest.h"
#include "enforce/site.h"
#include "enforce/steps.h"
#include "enforce/subtree.h"
#include "enforce/watcher.h"

/* On v1, the first hierarchy in which the caller is somewhere below the subtree's root. */
static int locate_caller(const struct cy_enforcer *enforcer, pid_t caller, struct cy_path *path,
			 struct cy_error *err)
{
	struct cy_location location;

	if (!caller || cy_mounts_locate(&enforcer->mounts, caller, &location) < 0)
		return cy_fail(err, ESRCH, "is the cgroup of a writer that the daemon cannot see");
	for (unsigned int h = enforcer->mounts.n; h--;) {
		const char *here = cy_path_of(&enforcer->mounts, h, location.dir[h].text);

		cy_rest_strip(enforcer, location.dir[h].text);
		if (h == enforcer->mounts.n - 1 || *(cy_path_within(here, enforcer->root) ?: ""))
			*path = cy_path("%s", here);
	}
	return 0;
}

static int check_path(const struct cy_enforcer *enforcer, const char *path, struct cy_error *err)
{
	const struct cy_path rest =
		cy_rest_of(enforcer, CY_DIR_OF(&enforcer->mounts, 0, cy_path_parent(path).text));
	const char *name = strrchr(path, '/');

	if (!cy_path_within(path, enforcer->root))
		return cy_fail(err, EACCES, "is outside %s, the subtree that the daemon governs",
			       enforcer->root);
	if (cy_streq(path, enforcer->root))
		return cy_fail(err, EBUSY,
			       "is all that the daemon governs; name a cgroup below it");
	if (cy_path_is_ours(enforcer, path) ||
	    cy_streq(CY_DIR_OF(&enforcer->mounts, 0, path), rest.text) ||
	    cy_streq(name + 1, CY_PIN_NAME))
		return cy_fail(err, EBUSY, "is one of cpuyard's own cgroups");
	return 0;
}

int cy_enforcer_resolve_cgroup(struct cy_enforcer *enforcer, const char *value,
			       const struct cy_caller *caller, char **path, struct cy_error *err)
{
	struct cy_path found = { "" };
	int r;

	if (!enforcer->backend)
		r = cy_fail(err, EOPNOTSUPP,
			    "is refused on a simulated machine, which has no cgroups");
	else if (strcasecmp(value, "self") == 0)
		r = locate_caller(enforcer, caller->pid, &found, err);
	else
		r = cy_path_resolve(&enforcer->mounts, value, &found, err);
	r = r ?: check_path(enforcer, found.text, err);
	if (r < 0) {
		cy_error_prefix(err, "cgroup=%.200s ", value);
		return r;
	}
	*path = strdup(found.text);
	return *path ? 0 : cy_fail_oom(err);
}

bool cy_adopted_exists(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	/* A standing placement may be left over from a start on another subtree. */
	if (check_path(enforcer, site->key, nullptr) < 0)
		return false;
	for (unsigned int h = 0; h < enforcer->mounts.n; h++)
		if (!cy_is_made(enforcer, site->dir[h]) && cy_cg_exists(site->dir[h]))
			return true;
	return false;
}

static bool holds_daemon(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	struct cy_location location;

	if (cy_mounts_locate(&enforcer->mounts, getpid(), &location) < 0)
		return false;
	for (unsigned int h = 0; h < enforcer->mounts.n; h++)
		if (cy_path_within(location.dir[h].text, site->dir[h]))
			return true;
	return false;
}

int cy_adopted_check(const struct cy_enforcer *enforcer, const struct cy_site *site,
		     struct cy_error *err)
{
	const struct cy_site *rival = cy_site_rival(enforcer, site);
	const struct cy_spec *spec = site->record->spec;
	int r = check_path(enforcer, site->key, err);

	if (r < 0)
		cy_error_prefix(err, "cgroup=%s ", site->key);
	else if (rival)
		r = cy_fail(err, EBUSY, "cgroup=%s: placement %s holds %s", site->key,
			    rival->cell->container->id, rival->key);
	else if (!spec->keep && !cy_adopted_exists(enforcer, site))
		r = cy_fail(err, ENOENT,
			    "cgroup=%s: there is no such cgroup; keep=yes would wait for it",
			    site->key);
	else if (holds_daemon(enforcer, site))
		r = cy_fail(err, EBUSY, "cgroup=%s holds cpuyardd itself", site->key);
	else if (cy_site_is_in_idle_branch(enforcer, site) &&
		 (spec->mode != CY_MODE_ANY || spec->within))
		r = cy_fail(err, EINVAL,
			    "cgroup=%s is in the idle branch, where only mode=any runs", site->key);
	return r;
}

enum need { NOTHING, CONTROLLERS, NO_QUOTA };

static enum need need_below(const struct cy_enforcer *enforcer, const char *path)
{
	enum need need = NOTHING;

	cy_for_each_site_below(site, enforcer, path) {
		if (site->in_force && site->record->grant.held)
			return NO_QUOTA;
		need = site->in_force ? CONTROLLERS : need;
	}
	return need;
}

/* The mirror of an empty cgroup can wait, and must: a runtime may be about to make it itself. */
static bool wants_mirrors(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	CY_AUTO_PIDS struct cy_pids members = {};
	bool missing = false;

	for (unsigned int h = 0; h <= enforcer->mounts.of[CY_CPUACCT]; h++)
		missing = missing || !cy_cg_exists(site->dir[h]);
	return missing && (cy_site_members(enforcer, site, &members) < 0 || members.n ||
			   (enforcer->pass.plan && enforcer->pass.plan->entrants));
}

static int prepare_level(struct cy_enforcer *enforcer, const char *path, bool mirrors,
			 struct cy_error *err)
{
	const struct cy_mounts *mounts = &enforcer->mounts;
	int r = 0;

	for (unsigned int h = 0; mirrors && r >= 0 && h <= mounts->of[CY_CPUACCT]; h++)
		r = cy_step_mkdir_noted(enforcer, CY_DIR_OF(mounts, h, path), err);
	if (r < 0 || !cy_cg_exists(CY_DIR_OF(mounts, 0, path)))
		return MIN(r, 0);
	return enforcer->backend->ready(enforcer, CY_DIR_OF(mounts, 0, path), err);
}

int cy_adopted_prepare(struct cy_enforcer *enforcer, const struct cy_site *site,
		       struct cy_error *err)
{
	bool mirrors = wants_mirrors(enforcer, site);
	int r = 0;

	cy_for_each_between(level, site->path, strlen(enforcer->root)) {
		if (cy_path_is_ours(enforcer, level.text))
			continue;
		r = r ?: prepare_level(enforcer, level.text, mirrors, err);
		r = r
			    ?: enforcer->backend->open(enforcer,
						       CY_DIR_OF(&enforcer->mounts, 0, level.text),
						       false, err);
		r = r
			    ?: cy_knobs_lift_quota(enforcer, level.text,
						   need_below(enforcer, level.text) == NO_QUOTA,
						   err);
	}
	return r ?: prepare_level(enforcer, site->path, mirrors, err);
}

void cy_adopted_unpin(struct cy_enforcer *enforcer, struct cy_site *site)
{
	CY_AUTO_PIDS struct cy_pids members = {};
	struct cy_location location;

	site->gathered = cy_site_members(enforcer, site, &members) == 0 && members.n;
	cy_for_each_pid(pid, &members) {
		bool found = cy_mounts_locate(&enforcer->mounts, pid, &location) == 0;
		const struct cy_site *holder =
			found ? cy_site_holding(enforcer, &location) : nullptr;

		site->gathered &= found && cy_site_contains(enforcer, site, &location);
		if (found && pid != getpid() && (!holder || holder == site))
			cy_affinity_enter(enforcer, site, pid, location.dir[0].text, nullptr);
	}
}

void cy_adopted_release(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	const struct cy_mounts *mounts = &enforcer->mounts;

	for (struct cy_path level = cy_path("%s", site->path);
	     strlen(level.text) > strlen(enforcer->root); level = cy_path_parent(level.text)) {
		const struct cy_site *holder = cy_site_find(enforcer, level.text);
		enum need need = need_below(enforcer, level.text);

		if (cy_path_is_ours(enforcer, level.text) || (holder && holder->in_force))
			break;
		if (need != NO_QUOTA)
			cy_knobs_lift_quota(enforcer, level.text, false, nullptr);
		if (need != NOTHING)
			continue;
		enforcer->backend->close(enforcer, CY_DIR_OF(mounts, 0, level.text));
		cy_for_each_joined(h, enforcer)
			cy_unmake(enforcer, CY_DIR_OF(mounts, h, level.text));
	}
}

struct watching {
	struct cy_enforcer *enforcer;
	struct cy_cell *cell;
};

static int watch_one(const char *dir, void *context)
{
	const struct watching *watching = context;

	cy_watch(watching->enforcer, watching->cell, dir, nullptr);
	return 0;
}

/* From the top down, so that a folder which appears meanwhile is seen by one watch or the next. */
static void watch_for(struct cy_enforcer *enforcer, const struct cy_site *site, unsigned int h)
{
	const char *dir = site->dir[h];

	for (size_t length = strlen(enforcer->mounts.at[h].mount); dir[length];) {
		size_t end = length + 1 + strcspn(dir + length + 1, "/");

		cy_watch(enforcer, site->cell, CY_PATH("%.*s", (int)length, dir),
			 CY_PATH("%.*s", (int)(end - length - 1), dir + length + 1));
		length = end;
	}
}

void cy_adopted_watch(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	for (unsigned int h = 0; h < enforcer->mounts.n; h++) {
		if (site->cell->pidfd < 0)
			watch_for(enforcer, site, h);
		cy_cg_walk(site->dir[h], watch_one, &(struct watching){ enforcer, site->cell });
	}
}

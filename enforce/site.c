#include "enforce/site.h"

#include <utlist.h>

void cy_roll_add(struct cy_enforcer *enforcer, enum cy_roll roll, struct cy_cell *cell)
{
	if (!cell->prev[roll])
		DL_APPEND2(enforcer->rolls[roll], cell, prev[roll], next[roll]);
}

void cy_roll_remove(struct cy_enforcer *enforcer, enum cy_roll roll, struct cy_cell *cell)
{
	if (!cell->prev[roll])
		return;
	DL_DELETE2(enforcer->rolls[roll], cell, prev[roll], next[roll]);
	cell->prev[roll] = nullptr;
}

void cy_site_free(struct cy_site *site)
{
	if (!site)
		return;
	for (size_t h = 0; h < CY_COUNT(site->dir); h++)
		free(site->dir[h]);
	cy_pids_free(&site->held);
	free(site->key);
	free(site->path);
	free(site);
}

static struct cy_site *make(const struct cy_enforcer *enforcer, const char *key,
			    enum cy_branch branch, bool has_cgroup)
{
	const struct cy_mounts *mounts = &enforcer->mounts;
	struct cy_site *site = calloc(1, sizeof(*site));
	bool whole = site && (site->key = strdup(key));

	if (whole) {
		site->adopted = *key == '/';
		site->branch = branch;
	}
	if (whole && (has_cgroup || site->adopted)) {
		site->path = strdup(site->adopted ? key : CY_JOIN(enforcer->branch[branch], key));
		whole = site->path;
		for (unsigned int h = 0;
		     whole && h < (site->adopted ? mounts->n : mounts->n_joined); h++)
			whole = (site->dir[h] = strdup(CY_DIR_OF(mounts, h, site->path)));
	}
	if (!whole)
		cy_site_free(CY_TAKE(site));
	return site;
}

struct cy_site *cy_site_of_key(const struct cy_enforcer *enforcer, const char *key,
			       enum cy_branch branch)
{
	return make(enforcer, key, branch, true);
}

static enum cy_branch branch_of(const struct cy_spec *spec)
{
	if (spec->within || cy_spec_owns_cores(spec))
		return CY_MAIN_BRANCH;
	return spec->mode == CY_MODE_ANY ? CY_IDLE_BRANCH : CY_SHARE_BRANCH;
}

struct cy_site *cy_site_new(const struct cy_enforcer *enforcer, struct cy_cell *cell,
			    const struct cy_record *record)
{
	const struct cy_path leaf = cy_path(CY_LEAF_PREFIX "%s", cell->container->id);
	struct cy_site *site = make(enforcer, record->spec->cgroup ?: leaf.text,
				    branch_of(record->spec), record->state != CY_PENDING);

	if (!site)
		return nullptr;
	site->cell = cell;
	site->record = record;
	if (site->path && !site->adopted && enforcer->backend->seat(enforcer, site) < 0)
		cy_site_free(CY_TAKE(site));
	return site;
}

int cy_site_set_dir(struct cy_site *site, unsigned int h, const char *dir)
{
	free(site->dir[h]);
	site->dir[h] = strdup(dir);
	return site->dir[h] ? 0 : -ENOMEM;
}

int cy_site_share(struct cy_site *site, unsigned int h, const char *dir)
{
	site->shared |= 1U << h;
	return cy_site_set_dir(site, h, dir);
}

bool cy_site_same_place(const struct cy_site *a, const struct cy_site *b)
{
	for (size_t h = 0; a && b && h < CY_COUNT(a->dir); h++)
		if (!cy_streq(a->dir[h], b->dir[h]))
			return false;
	return a && b;
}

static struct cy_site *by_key(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct cy_site, by_key) : nullptr;
}

static struct cy_site *by_cpuset(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct cy_site, by_cpuset) : nullptr;
}

/* A probe has no cell, and so comes before the sites with its text. */
static int compare_cells(const struct cy_site *a, const struct cy_site *b)
{
	return CY_COMPARE((uintptr_t)a->cell, (uintptr_t)b->cell);
}

static int compare_keys(const struct cy_link *a, const struct cy_link *b)
{
	return strcmp(by_key(a)->key, by_key(b)->key) ?: compare_cells(by_key(a), by_key(b));
}

static int compare_cpusets(const struct cy_link *a, const struct cy_link *b)
{
	return strcmp(by_cpuset(a)->dir[0], by_cpuset(b)->dir[0])
		       ?: compare_cells(by_cpuset(a), by_cpuset(b));
}

void cy_cell_bind(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_site *site)
{
	if (cell->site)
		cy_tree_remove(&enforcer->sites, &cell->site->by_key);
	if (cell->site && cell->site->follows)
		cy_tree_remove(&enforcer->followers, &cell->site->by_cpuset);
	cell->site = site;
	if (site)
		cy_tree_add(&enforcer->sites, &site->by_key, compare_keys);
	if (site && site->follows)
		cy_tree_add(&enforcer->followers, &site->by_cpuset, compare_cpusets);
}

struct cy_site *cy_subject_site(const struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (plan && cell->container == plan->subject)
			return cell->site;
	return nullptr;
}

static struct cy_site *first_from(const struct cy_enforcer *enforcer, const char *key)
{
	const struct cy_site probe = { .key = (char *)key };

	return by_key(cy_tree_after(&enforcer->sites, &probe.by_key, compare_keys));
}

struct cy_site *cy_site_find(const struct cy_enforcer *enforcer, const char *key)
{
	struct cy_site *site = first_from(enforcer, key);

	return site && cy_streq(site->key, key) ? site : nullptr;
}

static struct cy_site *if_below(struct cy_site *site, const char *path)
{
	return site && cy_path_within(site->key, path) ? site : nullptr;
}

struct cy_site *cy_site_first_below(const struct cy_enforcer *enforcer, const char *path)
{
	return if_below(first_from(enforcer, CY_PATH("%s/", path)), path);
}

struct cy_site *cy_site_next_below(const struct cy_site *site, const char *path)
{
	return if_below(by_key(cy_tree_next(&site->by_key)), path);
}

static struct cy_site *find_above(const struct cy_enforcer *enforcer, const char *path)
{
	struct cy_site *found = nullptr;

	cy_for_each_between(level, path, 0)
		found = found ?: cy_site_find(enforcer, level.text);
	return found;
}

struct cy_site *cy_site_rival(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	struct cy_site *same = cy_site_find(enforcer, site->key);

	if (same == site)
		same = by_key(cy_tree_next(&site->by_key));
	if (same && cy_streq(same->key, site->key))
		return same;
	return find_above(enforcer, site->key) ?: cy_site_first_below(enforcer, site->key);
}

/* The name below a branch that a path goes through, or "". */
static struct cy_path leaf_of(const struct cy_enforcer *enforcer, const char *path)
{
	const char *rest = nullptr;

	for (int branch = CY_BRANCHES - 1; branch >= 0 && !rest; branch--)
		rest = cy_path_within(path, enforcer->branch[branch]);
	rest = rest && *rest ? rest + 1 : "";
	return cy_path("%.*s", (int)strcspn(rest, "/"), rest);
}

struct cy_site *cy_site_holding(const struct cy_enforcer *enforcer,
				const struct cy_location *location)
{
	struct cy_site *adopted = nullptr;

	cy_for_each_joined(h, enforcer) {
		const char *path = cy_path_of(&enforcer->mounts, h, location->dir[h].text);
		struct cy_site *made = cy_site_find(enforcer, leaf_of(enforcer, path).text);

		if (made)
			return made;
		adopted = adopted ?: cy_site_find(enforcer, path) ?: find_above(enforcer, path);
	}
	return adopted;
}

static struct cy_site *follower_from(const struct cy_enforcer *enforcer, const char *dir)
{
	const struct cy_site probe = { .dir = { (char *)dir } };

	return by_cpuset(cy_tree_after(&enforcer->followers, &probe.by_cpuset, compare_cpusets));
}

struct cy_site *cy_follower_after(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	return follower_from(enforcer, CY_PATH("%s\1", site ? site->dir[0] : ""));
}

bool cy_path_is_for_containers(const struct cy_enforcer *enforcer, const char *path)
{
	const struct cy_path leaf = leaf_of(enforcer, path);

	if (cy_skip_prefix(leaf.text, CY_POOL_PREFIX))
		return cy_path_within(path, enforcer->branch[CY_MAIN_BRANCH]);
	return cy_skip_prefix(leaf.text, CY_LEAF_PREFIX) ||
	       cy_streq(path, enforcer->branch[CY_IDLE_BRANCH]) ||
	       (!enforcer->backend->strict_nesting &&
		cy_path_within(path, enforcer->branch[CY_SHARE_BRANCH]));
}

bool cy_path_is_ours(const struct cy_enforcer *enforcer, const char *path)
{
	return cy_path_within(path, enforcer->branch[CY_MAIN_BRANCH]) ||
	       cy_path_is_for_containers(enforcer, path);
}

bool cy_dir_is_in_use(const struct cy_enforcer *enforcer, unsigned int h, const char *dir)
{
	const char *name = strrchr(dir, '/') + 1;
	const struct cy_site *site;

	if (cy_skip_prefix(name, CY_LEAF_PREFIX))
		return (site = cy_site_find(enforcer, name)) && cy_streq(site->dir[h], dir);
	if (cy_skip_prefix(name, CY_POOL_PREFIX))
		return (site = follower_from(enforcer, dir)) && cy_streq(site->dir[h], dir);
	if (!cy_streq(name, CY_REALTIME_NAME))
		return true;
	cy_tree_for_each(link, &enforcer->sites)
		if (cy_streq(by_key(link)->dir[h], dir))
			return true;
	return false;
}

/* A process that was named elsewhere stays behind in the hierarchies that we do not join. */
static void drop_strangers(const struct cy_enforcer *enforcer, const struct cy_site *site,
			   struct cy_pids *pids)
{
	struct cy_location location;
	size_t kept = 0;

	cy_for_each_pid(pid, pids) {
		bool elsewhere = false;

		if (cy_mounts_locate(&enforcer->mounts, pid, &location) == 0)
			cy_for_each_joined(h, enforcer)
				elsewhere |=
					cy_path_is_ours(enforcer, cy_path_of(&enforcer->mounts, h,
									     location.dir[h].text));
		if (!elsewhere)
			pids->at[kept++] = pid;
	}
	pids->n = kept;
}

int cy_site_members(const struct cy_enforcer *enforcer, const struct cy_site *site,
		    struct cy_pids *pids)
{
	size_t n_in_first = 0;
	int r = 0;

	for (unsigned int h = 0; r == 0 && h < enforcer->mounts.n; h++) {
		if (cy_site_owns(site, h))
			r = cy_cg_members(site->dir[h], "cgroup.procs", pids);
		cy_pids_tidy(pids);
		n_in_first = h ? n_in_first : pids->n;
	}
	if (site->adopted && pids->n > n_in_first)
		drop_strangers(enforcer, site, pids);
	return r;
}

/* Cgroup v1: a hierarchy for each controller, and cpusets that inherit nothing. */
#include "enforce/control.h"
#include "enforce/site.h"
#include "enforce/steps.h"

#define ALLOWED_NOTE(dimension) CY_PATH("allowed %s", cy_mask_file(dimension))

static struct cy_path print(enum cy_knob knob, const int64_t *values)
{
	int64_t value = values[knob];

	if (value == CY_UNLIMITED && knob == CY_TASKS_MAX)
		return cy_path("max");
	if (value == CY_UNLIMITED)
		value = knob == CY_QUOTA ? -1 : CY_UNLIMITED / getpagesize() * getpagesize();
	return cy_path("%jd", (intmax_t)value);
}

/* Such as pool.0-1, pool.all or pool.lent.mem.1. */
static int name_pool(const struct cy_record *record, struct cy_buf *name)
{
	CY_AUTO_SET cy_set *nodes = cy_set_new();

	if (!nodes)
		return -ENOMEM;
	for (unsigned int i = 0; i < record->grant.n_charges; i++)
		hwloc_bitmap_set(nodes, record->grant.charges[i].node);
	cy_buf_puts(name, CY_POOL_PREFIX);
	if (record->state == CY_PREEMPTED)
		cy_buf_puts(name, "all");
	else if (record->spec->mode == CY_MODE_ANY)
		cy_buf_puts(name, record->borrows ? "lent" : "all");
	else
		cy_buf_set(name, nodes);
	if (record->grant.mems) {
		cy_buf_puts(name, ".mem.");
		cy_buf_set(name, record->grant.mems);
	}
	return name->failed ? -ENOMEM : 0;
}

/* Cpusets are flat, and containers with the same CPUs share one, so that a grant rewrites few. */
static int seat_in_cpuset(const struct cy_enforcer *enforcer, struct cy_site *site)
{
	CY_AUTO_BUF struct cy_buf name = {};
	int r;

	site->follows = !site->record->grant.cpus;
	if (site->branch == CY_MAIN_BRANCH)
		return 0;
	r = name_pool(site->record, &name);
	if (r < 0)
		return r;
	if (cy_streq(name.data, CY_POOL_PREFIX "lent"))
		return cy_site_share(site, 0, CY_BRANCH_DIR(enforcer, 0, CY_IDLE_BRANCH));
	if (name.length > NAME_MAX)
		return cy_site_set_dir(
			site, 0, CY_JOIN(CY_BRANCH_DIR(enforcer, 0, CY_MAIN_BRANCH), site->key));
	return cy_site_share(site, 0,
			     CY_JOIN(CY_BRANCH_DIR(enforcer, 0, CY_MAIN_BRANCH), name.data));
}

/* Memory stays charged where it was touched, so a change of mode must not leave that cgroup. */
static int keep_memory(const struct cy_enforcer *enforcer, struct cy_site *site)
{
	const struct cy_mounts *mounts = &enforcer->mounts;
	const struct cy_site *old = site->cell->shown;
	unsigned int h = mounts->of[CY_MEMORY];

	if (h == CY_NO_HIERARCHY || h <= mounts->of[CY_CPUACCT])
		return 0;
	if (old && old->path && !old->adopted)
		return cy_site_set_dir(site, h, old->dir[h]);
	for (enum cy_branch branch = 0; !enforcer->recovered && branch < CY_BRANCHES; branch++) {
		const struct cy_path dir =
			cy_path("%s/%s", CY_BRANCH_DIR(enforcer, h, branch), site->key);

		if (cy_cg_exists(dir.text))
			return cy_site_set_dir(site, h, dir.text);
	}
	return 0;
}

static int seat(const struct cy_enforcer *enforcer, struct cy_site *site)
{
	unsigned int h = enforcer->mounts.of[CY_CPU];
	int r = seat_in_cpuset(enforcer, site) ?: keep_memory(enforcer, site);

	/*
	 * A real-time budget holds on each CPU, yet the kernel admits those of siblings by their
	 * sum. Only in one cgroup can containers on different cores each have all of it.
	 */
	if (r < 0 || !enforcer->realtime_groups || !cy_record_realtime(site->record))
		return r;
	return cy_site_share(site, h,
			     CY_JOIN(CY_BRANCH_DIR(enforcer, h, CY_MAIN_BRANCH), CY_REALTIME_NAME));
}

static int check_root(const char *dir, struct cy_error *err)
{
	return 0;
}

static int ready(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf mask = {};

	for (enum cy_dimension dimension = CY_CPUS; dimension <= CY_MEMS; dimension++) {
		const char *file = cy_mask_file(dimension);
		int r = cy_cg_read(dir, file, &mask);

		if (r == 0 && !mask.length)
			r = cy_cg_read(cy_path_parent(dir).text, file, &mask)
				    ?: cy_cg_write(dir, file, mask.data);
		if (r < 0)
			return cy_refused(err, r, "give %s its parent's %s", dir, file);
	}
	return 0;
}

static int open_cgroup(struct cy_enforcer *enforcer, const char *dir, bool all,
		       struct cy_error *err)
{
	return 0;
}

static void close_cgroup(struct cy_enforcer *enforcer, const char *dir)
{
}

static bool takes_processes(const char *dir)
{
	return true;
}

/* The kernel itself refuses a limit that it cannot reclaim down to. */
static int check_memory(const char *dir, int64_t bytes, struct cy_error *err)
{
	return 0;
}

static int widen(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	CY_AUTO_SET cy_set *mask = cy_set_new();
	int r = mask ? 0 : cy_fail_oom(err);

	for (enum cy_dimension dimension = CY_CPUS; r == 0 && dimension <= CY_MEMS; dimension++) {
		const cy_set *all = cy_layout_all(enforcer->pass.layout, dimension);
		CY_AUTO_BUF struct cy_buf text = {};

		r = cy_cg_read_set(dir, cy_mask_file(dimension), mask);
		if (r < 0)
			return cy_is_gone(r) ? 0 : cy_refused(err, r, "read the cpuset %s", dir);
		if (hwloc_bitmap_isincluded(all, mask))
			continue;
		hwloc_bitmap_or(mask, mask, all);
		cy_buf_set(&text, mask);
		r = text.failed ? cy_fail_oom(err)
				: cy_step_write(enforcer, dir, cy_mask_file(dimension), nullptr,
						text.data, err);
	}
	return r;
}

/* A CPU that goes offline leaves every cpuset but the topmost for good. */
static int regrow(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_path main = cy_path("%s", CY_BRANCH_DIR(enforcer, 0, CY_MAIN_BRANCH));
	const struct cy_path root = cy_path_parent(main.text);
	int r = 0;

	cy_for_each_between(level, main.text, strlen(enforcer->mounts.at[0].mount))
		if (cy_is_made(enforcer, level.text) || cy_streq(level.text, root.text))
			r = r ?: widen(enforcer, level.text, err);
	return r ?: widen(enforcer, main.text, err);
}

/* A subtree that was given to us may have what it ever had, while its parent still has it. */
static int remember_allowed(struct cy_enforcer *enforcer, enum cy_dimension dimension,
			    const char *root, cy_set *set)
{
	const char *noted = cy_note_get(&enforcer->notes, ALLOWED_NOTE(dimension));
	CY_AUTO_SET cy_set *ever = cy_set_new();
	CY_AUTO_SET cy_set *now = cy_set_new();
	CY_AUTO_BUF struct cy_buf text = {};
	int r = ever && now ? cy_cg_read_set(root, cy_mask_file(dimension), now) : -ENOMEM;

	r = r ?: cy_cg_parse_set(noted ?: "", ever);
	if (r < 0)
		return r;
	hwloc_bitmap_or(ever, ever, now);
	hwloc_bitmap_and(set, set, ever);
	cy_buf_set(&text, ever);
	return text.failed
		       ? -ENOMEM
		       : cy_note_put(&enforcer->notes, ALLOWED_NOTE(dimension), cy_buf_text(&text));
}

static int allowed(struct cy_enforcer *enforcer, enum cy_dimension dimension, cy_set *set)
{
	const struct cy_path root = cy_path("%s", CY_ROOT_DIR(enforcer, 0));
	struct cy_path above = *enforcer->root ? cy_path_parent(root.text) : root;
	int r;

	while (cy_is_made(enforcer, above.text))
		above = cy_path_parent(above.text);
	r = cy_read_effective(enforcer->backend, above.text, dimension, set);
	if (r < 0 || !*enforcer->root || cy_is_made(enforcer, root.text))
		return r;
	return remember_allowed(enforcer, dimension, root.text, set);
}

const struct cy_backend cy_cgroup_v1 = {
	.effective = { "cpuset.effective_cpus", "cpuset.effective_mems" },
	.threads_file = "tasks",
	.loose_file = "tasks",
	.door_file = "tasks",
	.strict_nesting = true,
	.renames = true,
	.default_weight = 1024,
	.least_weight = 2,
	.most_weight = 262144,
	.knobs = {
		[CY_IDLE] = { CY_CPU, "cpu.idle" },
		[CY_WEIGHT_KNOB] = { CY_CPU, "cpu.shares" },
		[CY_PERIOD] = { CY_CPU, "cpu.cfs_period_us" },
		[CY_QUOTA] = { CY_CPU, "cpu.cfs_quota_us" },
		[CY_MEMORY_MAX] = { CY_MEMORY, "memory.limit_in_bytes" },
		[CY_SWAP_MAX] = { CY_MEMORY, "memory.memsw.limit_in_bytes" },
		[CY_TASKS_MAX] = { CY_PIDS, "pids.max" },
	},
	.cpu_time = { CY_CPUACCT, "cpuacct.usage", "", 1000000000 },
	.throttled_time = { CY_CPU, "cpu.stat", "throttled_time ", 1000000000 },
	.memory_used = { CY_MEMORY, "memory.usage_in_bytes", "" },
	.numa_lines = { "hierarchical_total=" },
	.print = print,
	.seat = seat,
	.check_root = check_root,
	.ready = ready,
	.open = open_cgroup,
	.close = close_cgroup,
	.takes_processes = takes_processes,
	.check_memory = check_memory,
	.regrow = regrow,
	.allowed = allowed,
};

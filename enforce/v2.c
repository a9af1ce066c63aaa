/* Cgroup v2: one hierarchy, in which a parent turns controllers on and masks are inherited. */
#include "enforce/rest.h"
#include "enforce/site.h"
#include "enforce/steps.h"

#define CONTROL "cgroup.subtree_control"
#define ENABLED_NOTE(controller, dir) CY_PATH("enabled %s\n%s", (controller)->name, dir)

/* Turning one off wipes the children's settings, so each comes with those that tell of its use. */
static const struct controller {
	const char *name;
	bool needed;
	struct {
		const char *file, *unset;
	} settings[6];
} controllers[] = {
	{ "cpuset", true, { { "cpuset.cpus", "" }, { "cpuset.mems", "" } } },
	{ "cpu", true, { { "cpu.max", "max 100000" }, { "cpu.weight", "100" } } },
	{ "memory",
	  false,
	  { { "memory.max", "max" },
	    { "memory.high", "max" },
	    { "memory.swap.max", "max" },
	    { "memory.low", "0" },
	    { "memory.min", "0" } } },
	{ "pids", false, { { "pids.max", "max" } } },
};

#define for_each_controller(c)                                                                    \
	for (const struct controller *c = controllers; (c) < controllers + CY_COUNT(controllers); \
	     (c)++)

static struct cy_path print(enum cy_knob knob, const int64_t *values)
{
	struct cy_path value = values[knob] == CY_UNLIMITED
				       ? cy_path("max")
				       : cy_path("%jd", (intmax_t)values[knob]);

	if (knob != CY_QUOTA)
		return value;
	return cy_path("%s %jd", value.text,
		       (intmax_t)(values[knob] == CY_UNLIMITED ? 100000 : values[CY_PERIOD]));
}

/* The kernel narrows a leaf to its branch, so only one that wants less than that must follow. */
static int seat(const struct cy_enforcer *enforcer, struct cy_site *site)
{
	const struct cy_record *record = site->record;

	if (site->branch == CY_MAIN_BRANCH)
		site->follows = !record->grant.cpus;
	else if (site->branch == CY_IDLE_BRANCH)
		site->follows = !record->borrows || record->state == CY_PREEMPTED;
	return 0;
}

static int ready(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	return 0;
}

static bool lists(const struct cy_buf *list, const char *name)
{
	return strstr(CY_PATH(" %s ", cy_buf_text(list)), CY_PATH(" %s ", name));
}

static int check_offered(const char *dir, struct cy_buf *offered, struct cy_error *err)
{
	int r = cy_cg_read(dir, "cgroup.controllers", offered);

	if (r < 0)
		return cy_refused(err, r, "read the controllers of %s", dir);
	for_each_controller(c)
		if (c->needed && !lists(offered, c->name))
			return cy_fail(
				err, EOPNOTSUPP,
				"the cgroup %s lacks the %s controller; write \"+cpuset +cpu +memory +pids\" to " CONTROL
				" above it",
				dir, c->name);
	return 0;
}

static int check_root(const char *dir, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf offered = {};

	return check_offered(dir, &offered, err);
}

static bool is_topmost(const char *dir)
{
	return access(CY_JOIN(dir, "cgroup.type"), F_OK) < 0;
}

static bool takes_processes(const char *dir)
{
	CY_AUTO_BUF struct cy_buf enabled = {};

	return is_topmost(dir) || (cy_cg_read(dir, CONTROL, &enabled) == 0 && !enabled.length);
}

/* systemd turns off what none of its units needs, unless a child has passed it on. */
static int pin(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	const struct cy_path child = cy_path("%s/" CY_PIN_NAME, dir);
	CY_AUTO_BUF struct cy_buf enabled = {};
	int r;

	if (cy_cg_read(child.text, CONTROL, &enabled) == 0 && enabled.length)
		return 0;
	r = cy_step_mkdir(enforcer, child.text, err);
	return r < 0 ? r
		     : cy_step_write(enforcer, child.text, CONTROL, nullptr, "+cpuset +cpu", err);
}

static int enable(struct cy_enforcer *enforcer, const char *dir, const struct controller *c,
		  struct cy_error *err)
{
	bool ours = cy_path_is_ours(enforcer, cy_path_of(&enforcer->mounts, 0, dir));
	int r = is_topmost(dir) ? 0 : cy_rest_sweep(enforcer, dir, nullptr, err);

	if (r >= 0 && !ours)
		r = cy_step_note(enforcer, ENABLED_NOTE(c, dir), "", err);
	if (r < 0)
		return r;
	return cy_step_write(enforcer, dir, CONTROL, CY_PATH("-%s", c->name),
			     CY_PATH("+%s", c->name), err);
}

static int open_cgroup(struct cy_enforcer *enforcer, const char *dir, bool all,
		       struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf offered = {};
	CY_AUTO_BUF struct cy_buf enabled = {};
	int r = check_offered(dir, &offered, err);

	if (r == 0 && (r = cy_cg_read(dir, CONTROL, &enabled)) < 0)
		return cy_refused(err, r, "read %s/" CONTROL, dir);
	for_each_controller(c)
		if ((c->needed || all) && lists(&offered, c->name) && !lists(&enabled, c->name))
			r = r ?: enable(enforcer, dir, c, err);
	return r < 0 || all ? r : pin(enforcer, dir, err);
}

static bool is_unset(const char *dir, const char *file, const char *unset)
{
	CY_AUTO_BUF struct cy_buf value = {};
	CY_AUTO_BUF struct cy_buf all = {};

	if (cy_cg_read(dir, file, &value) < 0 || cy_streq(value.data, unset))
		return true;
	return !*unset && cy_read_possible(file, &all) == 0 && cy_streq(value.data, all.data);
}

static bool is_in_use(const char *dir, const struct controller *c)
{
	CY_AUTO_BUF struct cy_buf names = {};
	bool used = cy_cg_children(dir, &names) < 0;

	cy_for_each_name(name, &names)
		for (size_t i = 0; c->settings[i].file && !cy_streq(name, CY_REST_NAME); i++)
			used = used || !is_unset(CY_JOIN(dir, name), c->settings[i].file,
						 c->settings[i].unset);
	return used;
}

static void close_cgroup(struct cy_enforcer *enforcer, const char *dir)
{
	rmdir(CY_JOIN(dir, CY_PIN_NAME));
	for_each_controller(c) {
		if (!cy_note_get(&enforcer->notes, ENABLED_NOTE(c, dir)))
			continue;
		if (!is_in_use(dir, c))
			cy_step_write(enforcer, dir, CONTROL, nullptr, CY_PATH("-%s", c->name),
				      nullptr);
		cy_note_put(&enforcer->notes, ENABLED_NOTE(c, dir), nullptr);
	}
	cy_rest_dissolve(enforcer, dir);
}

/* The kernel would take the limit, and kill until the cgroup fits. */
static int check_memory(const char *dir, int64_t bytes, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf stat = {};
	int64_t held;

	if (cy_cg_read(dir, "memory.stat", &stat) < 0)
		return 0;
	held = cy_cg_field(stat.data, "anon ") + cy_cg_field(stat.data, "shmem ");
	if (held < bytes)
		return 0;
	return cy_fail(err, EBUSY,
		       "its processes hold %s of memory, which a limit of %s would kill",
		       CY_SIZE_STR(held >> 20), CY_SIZE_STR(bytes >> 20));
}

/* Masks outlast hotplug here. */
static int regrow(struct cy_enforcer *enforcer, struct cy_error *err)
{
	return 0;
}

static int allowed(struct cy_enforcer *enforcer, enum cy_dimension dimension, cy_set *set)
{
	return cy_read_effective(enforcer->backend, CY_ROOT_DIR(enforcer, 0), dimension, set);
}

const struct cy_backend cy_cgroup_v2 = {
	.effective = { "cpuset.cpus.effective", "cpuset.mems.effective" },
	.threads_file = "cgroup.threads",
	.loose_file = "cgroup.procs",
	.migrates_pages = true,
	.default_weight = 100,
	.least_weight = 1,
	.most_weight = 10000,
	.knobs = {
		[CY_IDLE] = { CY_CPU, "cpu.idle" },
		[CY_WEIGHT_KNOB] = { CY_CPU, "cpu.weight" },
		[CY_QUOTA] = { CY_CPU, "cpu.max" },
		[CY_MEMORY_MAX] = { CY_MEMORY, "memory.max" },
		[CY_MEMORY_HIGH] = { CY_MEMORY, "memory.high" },
		[CY_SWAP_MAX] = { CY_MEMORY, "memory.swap.max" },
		[CY_TASKS_MAX] = { CY_PIDS, "pids.max" },
	},
	.cpu_time = { CY_CPUACCT, "cpu.stat", "usage_usec ", 1000000 },
	.wait_time = { CY_CPU, "cpu.pressure", "total=", 1000000 },
	.throttled_time = { CY_CPU, "cpu.stat", "throttled_usec ", 1000000 },
	.memory_used = { CY_MEMORY, "memory.current", "" },
	.numa_lines = { "anon ", "file " },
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

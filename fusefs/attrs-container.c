/* The files of containers/ID/, and placements/ID. */
#include "fusefs/attr.h"

static struct cy_enforcer *enforcer_of(const struct cy_view *view)
{
	return cy_engine_enforcer(view->fs->engine);
}

static void show_state(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, cy_state_names[view->container->record->state]);
}

static void show_reason(const struct cy_view *view, struct cy_buf *buf)
{
	cy_container_show_reason(view->fs->model, view->container, buf);
}

static void show_queue(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, view->container->record->queue->path);
}

static void show_mode(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, cy_mode_names[view->container->record->spec->mode]);
}

static void show_cgroup(const struct cy_view *view, struct cy_buf *buf)
{
	cy_enforcer_show_cgroup(enforcer_of(view), view->container, buf);
}

static void show_owner(const struct cy_view *view, struct cy_buf *buf)
{
	const char *owner = view->container->record->spec->owner;

	cy_buf_puts(buf, owner ? owner : "root");
}

static void show_preemptible(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, view->container->record->preemptible ? "yes" : "no");
}

void cy_container_show_cpus(const struct cy_view *view, struct cy_buf *buf)
{
	cy_layout_cpus(&view->fs->model->layout, view->container->record, view->fs->cpus);
	cy_buf_set(buf, view->fs->cpus);
}

static void show_mems(const struct cy_view *view, struct cy_buf *buf)
{
	cy_layout_mems(&view->fs->model->layout, view->container->record, view->fs->nodes);
	cy_buf_set(buf, view->fs->nodes);
}

static void show_numa(const struct cy_view *view, struct cy_buf *buf)
{
	struct cy_fs *fs = view->fs;

	cy_layout_cpus(&fs->model->layout, view->container->record, fs->cpus);
	cy_layout_nodes(&fs->model->layout, fs->cpus, fs->nodes);
	cy_buf_set(buf, fs->nodes);
}

static void show_isolation(const struct cy_view *view, struct cy_buf *buf)
{
	cy_enforcer_show_isolation(enforcer_of(view), view->container, buf);
}

static void show_procs(const struct cy_view *view, struct cy_buf *buf)
{
	cy_enforcer_show_procs(enforcer_of(view), view->container, &view->caller, buf);
}

static void show_doors(const struct cy_view *view, struct cy_buf *buf)
{
	cy_enforcer_show_doors(enforcer_of(view), view->container, buf);
}

static int64_t allocated(const struct cy_view *view)
{
	return cy_record_allocated(view->container->record, view->attr->resource);
}

static int64_t utilization(const struct cy_view *view)
{
	return view->container->usage.now[view->attr->resource];
}

static int64_t cpu_time(const struct cy_view *view)
{
	return view->container->usage.cpu;
}

static int64_t cpu_wait(const struct cy_view *view)
{
	return view->container->usage.cpu_wait;
}

static int64_t throttled(const struct cy_view *view)
{
	return view->container->usage.throttled;
}

static int64_t local_memory(const struct cy_view *view)
{
	return cy_enforcer_local_memory(enforcer_of(view), view->container);
}

const struct cy_attr cy_container_attrs[] = {
	{ "queue", .show = show_queue, .flags = CY_LABEL | CY_IN_OVERVIEW },
	{ "mode", .show = show_mode, .flags = CY_LABEL | CY_IN_OVERVIEW },
	{ "state", .show = show_state, .flags = CY_LABEL | CY_IN_OVERVIEW,
	  .watch = CY_WATCH_RECORD },
	{ "reason", .show = show_reason },
	{ "isolation", .show = show_isolation, .flags = CY_LABEL },
	{ "cgroup", .show = show_cgroup },
	{ "owner", .show = show_owner },
	{ "preemptible", .show = show_preemptible },
	{ "cpus", .show = cy_container_show_cpus, .flags = CY_IN_OVERVIEW,
	  .watch = CY_WATCH_POOLS },
	{ "mems", .show = show_mems },
	{ "numa", .show = show_numa },
	{ "procs", CY_FORM_LINES, .show = show_procs, .flags = CY_NO_SNAPSHOT,
	  .input = CY_INPUT_PROCS },
	{ "doors", CY_FORM_LINES, .show = show_doors, .flags = CY_NO_SNAPSHOT },
	CY_AMOUNT_ROWS("allocated", allocated, "What the container is charged",
		       .flags = CY_IN_OVERVIEW),
	CY_AMOUNT_ROWS("utilization", utilization, "What the container uses",
		       .flags = CY_IN_OVERVIEW),
	{ "cpu.seconds", CY_FORM_SECONDS, cpu_time, "CPU time used", .flags = CY_METRIC_ONLY },
	{ "cpu_wait.seconds", CY_FORM_SECONDS, cpu_wait, "Time spent waiting for a CPU" },
	{ "throttled.seconds", CY_FORM_SECONDS, throttled, "Time held back by its limit",
	  .flags = CY_METRIC_ONLY },
	{ "local_memory", CY_FORM_RATIO, local_memory,
	  "The share of its memory that is on its CPUs' NUMA nodes" },
	{},
};

/* A file that is still being created has no container yet. */
static void show_placement(const struct cy_view *view, struct cy_buf *buf)
{
	if (view->container)
		cy_spec_show(view->container->record->spec, ~UINT32_C(0), '\n', buf);
}

const struct cy_attr cy_placement_attr = {
	.form = CY_FORM_LINES,
	.show = show_placement,
	.input = CY_INPUT_PLACEMENT,
};

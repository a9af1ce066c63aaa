#include "enforce/enforcer.h"

struct cy_enforcer {
	cy_set *unownable;
	bool shield;
};

int cy_enforcer_new(const struct cy_enforcer_options *options, struct cy_enforcer **enforcer,
		    struct cy_error *err)
{
	CY_AUTO_FREE struct cy_enforcer *made = calloc(1, sizeof(*made));

	if (options->cgroup)
		return cy_fail(err, EOPNOTSUPP, "this build can only simulate");
	if (!made || !(made->unownable = cy_set_new()))
		return cy_fail_oom(err);
	made->shield = true;
	*enforcer = CY_TAKE(made);
	return 0;
}

void cy_enforcer_free(struct cy_enforcer *enforcer)
{
	if (enforcer)
		hwloc_bitmap_free(enforcer->unownable);
	free(enforcer);
}

int cy_enforcer_reset(struct cy_enforcer *enforcer, struct cy_error *err)
{
	return 0;
}

int cy_enforcer_allowed(struct cy_enforcer *enforcer, cy_set *cpus, cy_set *mems,
			struct cy_error *err)
{
	hwloc_bitmap_set_range(cpus, 0, CY_MAX_CPUS - 1);
	hwloc_bitmap_set_range(mems, 0, CY_MAX_NODES - 1);
	return 0;
}

const char *cy_enforcer_idle_branch(const struct cy_enforcer *enforcer)
{
	return NULL;
}

const cy_set *cy_enforcer_unownable(struct cy_enforcer *enforcer)
{
	return enforcer->unownable;
}

int cy_enforcer_resolve_cgroup(struct cy_enforcer *enforcer, const char *value,
			       const struct cy_caller *caller, char **path, struct cy_error *err)
{
	return cy_fail(err, EOPNOTSUPP, "cgroup=%s: a simulated machine has no cgroups", value);
}

int cy_entrants_new(struct cy_enforcer *enforcer, const pid_t *pids, size_t n_pids,
		    const struct cy_caller *caller, uid_t only_of, struct cy_entrants **entrants,
		    struct cy_error *err)
{
	return cy_fail(err, EOPNOTSUPP, "pid=%d: a simulated machine has no processes",
		       n_pids ? pids[0] : 0);
}

void cy_entrants_free(struct cy_entrants *entrants)
{
}

int cy_enforcer_check(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err)
{
	return 0;
}

bool cy_enforcer_is_slow(const struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	return false;
}

int cy_enforcer_apply(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err)
{
	return 0;
}

void cy_enforcer_undo(struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
}

void cy_enforcer_finish(struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
}

void cy_enforcer_settle(struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	enforcer->shield = plan->layout.shield;
}

int cy_enforcer_recover(struct cy_enforcer *enforcer, const struct cy_plan *plan,
			struct cy_error *err)
{
	cy_enforcer_settle(enforcer, plan);
	return 0;
}

int cy_enforcer_fd(const struct cy_enforcer *enforcer)
{
	return -1;
}

void cy_enforcer_poll(struct cy_enforcer *enforcer)
{
}

struct cy_container *cy_enforcer_next_ended(struct cy_enforcer *enforcer)
{
	return NULL;
}

bool cy_enforcer_wants_repair(const struct cy_enforcer *enforcer)
{
	return false;
}

void cy_enforcer_repair(struct cy_enforcer *enforcer)
{
}

void cy_enforcer_show_cgroup(struct cy_enforcer *enforcer, const struct cy_container *container,
			     struct cy_buf *buf)
{
}

void cy_enforcer_show_isolation(struct cy_enforcer *enforcer, const struct cy_container *container,
				struct cy_buf *buf)
{
	if (!container->record->grant.held)
		cy_buf_puts(buf, "shared");
	else
		cy_buf_puts(buf, enforcer->shield ? "shielded" : "pinned");
}

void cy_enforcer_show_procs(struct cy_enforcer *enforcer, const struct cy_container *container,
			    const struct cy_caller *reader, struct cy_buf *buf)
{
}

int64_t cy_enforcer_cpu_load(struct cy_enforcer *enforcer, int cpu)
{
	return 0;
}

int64_t cy_enforcer_local_memory(struct cy_enforcer *enforcer, const struct cy_container *container)
{
	return 0;
}

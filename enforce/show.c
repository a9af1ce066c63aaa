/* What the enforcer tells readers. A plan may be in flight, so this sees only the last commit. */
#include "enforce/pidns.h"
#include "enforce/process.h"
#include "enforce/sampler.h"
#include "enforce/site.h"

void cy_enforcer_show_cgroup(struct cy_enforcer *enforcer, const struct cy_container *container,
			     struct cy_buf *buf)
{
	if (container->cell && container->cell->shown->path)
		cy_buf_puts(buf, container->cell->shown->path);
}

void cy_enforcer_show_isolation(struct cy_enforcer *enforcer, const struct cy_container *container,
				struct cy_buf *buf)
{
	if (!container->record->grant.held)
		cy_buf_puts(buf, "shared");
	else
		cy_buf_puts(buf, enforcer->shown_shielded ? "shielded" : "pinned");
}

void cy_enforcer_show_procs(struct cy_enforcer *enforcer, const struct cy_container *container,
			    const struct cy_caller *reader, struct cy_buf *buf)
{
	const struct cy_site *site = container->cell ? container->cell->shown : nullptr;
	CY_AUTO_PIDS struct cy_pids pids = {};
	struct cy_pidns namespace;
	struct cy_process process;

	if (!site || cy_pidns_of(reader->pid, &namespace) < 0)
		return;
	cy_for_each_pid(pid, &site->held) {
		int r = cy_process_read(pid, &process) ?: cy_pids_add(&pids, pid);

		buf->failed |= r < 0 && r != -ESRCH;
	}
	buf->failed |= cy_site_members(enforcer, site, &pids) < 0;
	cy_for_each_pid(pid, &pids) {
		pid_t theirs = cy_pidns_inward(&namespace, pid);

		if (theirs)
			cy_buf_printf(buf, "%d\n", theirs);
	}
}

void cy_enforcer_show_doors(struct cy_enforcer *enforcer, const struct cy_container *container,
			    struct cy_buf *buf)
{
	const struct cy_site *site = container->cell ? container->cell->shown : nullptr;

	if (site && cy_site_has_doors(enforcer, site))
		cy_for_each_joined(h, enforcer)
			cy_buf_printf(buf, "%s/%s\n", site->dir[h], enforcer->backend->door_file);
}

pid_t cy_enforcer_fork(struct cy_enforcer *enforcer)
{
	return enforcer->backend ? cy_sampler_fork(enforcer->sampler) : fork();
}

int64_t cy_enforcer_cpu_load(struct cy_enforcer *enforcer, int cpu)
{
	return enforcer->backend ? cy_sampler_cpu_load(enforcer->sampler, cpu) : 0;
}

int64_t cy_enforcer_local_memory(struct cy_enforcer *enforcer, const struct cy_container *container)
{
	return container->cell ? cy_sampler_local_memory(enforcer->sampler, container->cell) : -1;
}

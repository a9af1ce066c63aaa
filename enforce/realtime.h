/* SCHED_FIFO for the threads of a container, for as long as they are on owned cores. */
#pragma once

#include "enforce/state.h"

/* Before they leave their cores. The threads are still in the cgroups of `old`. */
int cy_realtime_lower(struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_site *old, struct cy_error *err);
/* Before threads enter: under RT_GROUP_SCHED, gives its cpu cgroup all the time there is. */
int cy_realtime_reserve(struct cy_enforcer *enforcer, const struct cy_site *site,
			struct cy_error *err);
/* Once they are on their cores. */
int cy_realtime_raise(struct cy_enforcer *enforcer, const struct cy_site *site,
		      struct cy_error *err);
/* Before an adopted cgroup that is given back has other CPUs, the daemon's among them. */
int cy_realtime_end(struct cy_enforcer *enforcer, const struct cy_site *old, struct cy_error *err);
/* A process that leaves the site with this key gets back the policy that it had. */
void cy_realtime_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid);
/* Returns the budgets that no site needs. One that the kernel will not let go of is kept. */
void cy_realtime_release(struct cy_enforcer *enforcer);

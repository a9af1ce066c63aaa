/* Cgroups of others that have no CPUs but some that were about to be owned. */
#pragma once

#include "enforce/control.h"

/*
 * The shield would leave this cpuset, whose tasks have the CPUs `own`, with none. If a request
 * can be refused for it, it is, and one of them becomes unownable. Otherwise the cgroup gives way.
 */
int cy_blocker_found(struct cy_enforcer *enforcer, const struct cy_control *cpuset,
		     const cy_set *own, struct cy_error *err);
/* Forgets those that have gone or have another mask now, and any at or below a path. */
void cy_blockers_review(struct cy_enforcer *enforcer, const char *forget_within);

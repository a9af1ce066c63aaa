/*
 * Cgroups that others made, governed where they are. On v1, one that is missing from the cpuset,
 * cpu or cpuacct hierarchy is mirrored there: made at the same path, and given its processes.
 */
#pragma once

#include "enforce/state.h"

/* In some hierarchy, and not only as a mirror. */
bool cy_adopted_exists(const struct cy_enforcer *enforcer, const struct cy_site *site);
/* The refusals of a site that is new, or has another cgroup or mode than it had. */
int cy_adopted_check(const struct cy_enforcer *enforcer, const struct cy_site *site,
		     struct cy_error *err);
/* Readies the cgroups above it, and its mirrors. */
int cy_adopted_prepare(struct cy_enforcer *enforcer, const struct cy_site *site,
		       struct cy_error *err);
/* Clears the affinity that its threads came with. */
void cy_adopted_unpin(struct cy_enforcer *enforcer, struct cy_site *site);
/* The reverse of preparing, as far as no other site needs the same. */
void cy_adopted_release(struct cy_enforcer *enforcer, const struct cy_site *site);
/* Watches the cgroups that it has, and where it has none or they are empty, for them to appear. */
void cy_adopted_watch(struct cy_enforcer *enforcer, const struct cy_site *site);

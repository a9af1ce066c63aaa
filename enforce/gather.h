/* On v1 a process can be in some of a site's cgroups and not in others. This puts that right. */
#pragma once

#include "enforce/state.h"

/*
 * Brings what is in any cgroup of `from`, which may be the site itself, into all of the site's.
 * What has left an adopted cgroup, and is only in its mirrors, goes home instead.
 */
int cy_gather(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *from,
	      struct cy_error *err);

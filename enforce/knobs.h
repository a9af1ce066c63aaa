/* The weights, quotas and limits of cgroups. */
#pragma once

#include "enforce/control.h"

/* Sets a site's knobs. `fresh` has a bit for each hierarchy in which its cgroup is new. */
int cy_knobs_match(struct cy_enforcer *enforcer, const struct cy_site *site, unsigned int fresh,
		   struct cy_error *err);
int cy_knobs_match_branch(struct cy_enforcer *enforcer, enum cy_branch branch,
			  struct cy_error *err);
/*
 * Tightens the site's limits to those that a process would leave behind in these cgroups. For the
 * `first` in an empty site, those of earlier processes no longer count.
 */
int cy_knobs_inherit(struct cy_enforcer *enforcer, const struct cy_site *site,
		     const struct cy_location *home, const struct cy_site *from, bool first,
		     struct cy_error *err);
/* Lifts the quota of a cgroup above an adopted one, or puts it back. */
int cy_knobs_lift_quota(struct cy_enforcer *enforcer, const char *path, bool lift,
			struct cy_error *err);
/* As cy_give_back_control(), and it clears what would keep the kernel from taking the value. */
void cy_knob_give_back(struct cy_enforcer *enforcer, const char *dir, const char *file);
void cy_knobs_give_back(struct cy_enforcer *enforcer, const struct cy_site *site);

/*
 * Moves processes into sites, and back to where they came from with the affinity that they had.
 * One that was born inside goes where its nearest ancestor came from.
 */
#pragma once

#include "enforce/process.h"
#include "enforce/state.h"

/* Entries whose plan has no outcome yet. */
#define CY_JOINING_NOTES "joining "

/* Whether a process at this location is in all of the site's cgroups. */
bool cy_site_contains(const struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_location *location);
/* `from` is the site that it is in, or NULL. */
int cy_home_leave(struct cy_enforcer *enforcer, struct cy_site *site,
		  const struct cy_process *process, const struct cy_location *location,
		  const struct cy_site *from, struct cy_error *err);
/* All of that but the move itself. */
int cy_home_prepare_leaving(struct cy_enforcer *enforcer, struct cy_site *site,
			    const struct cy_process *process, const struct cy_location *location,
			    const struct cy_site *from, struct cy_error *err);
/* For a pending site, which moves nothing yet. The text follows the start time in the note. */
int cy_home_hold(struct cy_enforcer *enforcer, const struct cy_site *site,
		 const struct cy_process *process, const char *text, struct cy_error *err);
/* Takes back the entries that a crash cut short. */
void cy_homes_revert_entries(struct cy_enforcer *enforcer);

/* Notes and clears the affinity that these threads, which are in this cpuset, set for themselves.
 */
void cy_homes_unpin(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
		    const char *cpuset, const struct cy_site *from);
/* Brings what is in any cgroup of `from`, which may be the site itself, into all of the site's. */
int cy_homes_gather(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *from,
		    struct cy_error *err);
/* Returns whether any process moved. */
bool cy_homes_return(struct cy_enforcer *enforcer, const struct cy_site *site);

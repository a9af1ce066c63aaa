/*
 * Moves processes into sites, and back to where they came from. One that was born inside goes where
 * its nearest ancestor came from.
 */
#pragma once

#include "enforce/process.h"
#include "enforce/state.h"

/* Whether a process at this location is in all of the site's cgroups. */
bool cy_site_contains(const struct cy_enforcer *enforcer, const struct cy_site *site,
		      const struct cy_location *location);
/* The site that it would leave to enter this one, which may be the one that this replaces. */
struct cy_site *cy_site_left_for(const struct cy_enforcer *enforcer, const struct cy_site *site,
				 const struct cy_location *location);
/* `from` is the site that it is in, or nullptr. */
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

/* For one that an adopted cgroup's mirrors are about to take, and will have to give back. */
int cy_home_note_mirrored(struct cy_enforcer *enforcer, const struct cy_site *site,
			  const struct cy_process *process, const struct cy_location *location,
			  struct cy_error *err);
/* Only the move, in the hierarchies where it is not yet inside. */
int cy_home_move_in(struct cy_enforcer *enforcer, struct cy_site *site, pid_t pid,
		    const struct cy_location *location, struct cy_error *err);

/* Returns whether it had anywhere to go, or may have. */
bool cy_home_return(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid);
void cy_homes_return(struct cy_enforcer *enforcer, const struct cy_site *site);
/* For a site that is empty: its next process is its first. */
void cy_homes_start_afresh(struct cy_enforcer *enforcer, const struct cy_site *site);

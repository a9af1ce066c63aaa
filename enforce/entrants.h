/* Finds the processes that a placement names, with their descendants, and lets them in. */
#pragma once

#include "enforce/state.h"

/* Takes hold of them, and makes those refusals of cy_entrants_admit() that depend on who asks. */
int cy_entrants_check(struct cy_enforcer *enforcer, struct cy_site *site,
		      struct cy_entrants *entrants, struct cy_error *err);
/* A pending site only holds them. */
int cy_entrants_admit(struct cy_enforcer *enforcer, struct cy_site *site,
		      struct cy_entrants *entrants, struct cy_error *err);
/* Lets in those that a site held while it was pending. */
int cy_entrants_admit_held(struct cy_enforcer *enforcer, struct cy_site *site,
			   struct cy_error *err);
/* Notes the affinity of all that the plan in hand will let in, while their cpusets are whole. */
void cy_entrants_note_affinity(struct cy_enforcer *enforcer, struct cy_site *site);
/* Adds those that a site holds, if they are alive. */
int cy_entrants_list_held(const struct cy_enforcer *enforcer, const struct cy_site *site,
			  struct cy_pids *pids);

/* The subtree that the daemon governs, and the branches that it makes there. */
#pragma once

#include "enforce/state.h"

/* The one spelling of a path in the hierarchy or under a mount point; "" for the top. */
int cy_path_resolve(const struct cy_mounts *mounts, const char *text, struct cy_path *path,
		    struct cy_error *err);

/* Locks it, and makes it if need be. */
int cy_subtree_open(struct cy_enforcer *enforcer, const char *path, struct cy_error *err);
/* Removes the branches and all else that was made, once no site is left. */
void cy_subtree_vacate(struct cy_enforcer *enforcer);
void cy_subtree_close(struct cy_enforcer *enforcer);

/* Makes the branches if need be, and gives them the CPUs and weights of the pass's layout. */
int cy_branches_match(struct cy_enforcer *enforcer, struct cy_error *err);

/* A process enters a site with no affinity of its own, and leaves with the one that it came with.
 */
#pragma once

#include "enforce/state.h"

/* For a process that is to enter later in this pass, whose cpuset may be narrower by then. */
void cy_affinity_note(struct cy_enforcer *enforcer, pid_t pid, const char *cpuset);
/*
 * Notes and clears what the threads of a process, which is in this cpuset, have set for themselves.
 * `from` is the site that it is in, or nullptr.
 */
void cy_affinity_enter(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
		       const char *cpuset, const struct cy_site *from);
/* For an entry that is taken back: what they had just before it. */
void cy_affinity_revert(struct cy_enforcer *enforcer, pid_t pid);
/* What they had before they entered any site. With `only_noted`, other threads keep theirs. */
void cy_affinity_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid, bool only_noted);

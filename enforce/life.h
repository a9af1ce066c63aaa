/* Whether a container's processes are alive, and the signals that end them. */
#pragma once

#include "enforce/state.h"

/*
 * Watches one of the cell's processes, or finds that it has ended. A cgroup's own word that it is
 * empty comes late on v2 and never on v1, whereas a pidfd fires before a parent's wait() returns.
 */
void cy_cell_look(struct cy_enforcer *enforcer, struct cy_cell *cell);
void cy_site_signal(const struct cy_enforcer *enforcer, const struct cy_site *site, int signal);

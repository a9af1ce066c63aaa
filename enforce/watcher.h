/* What wakes the enforcer: exits, writes to cgroups, new samples and a slow tick. */
#pragma once

#include "enforce/state.h"

int cy_watcher_new(struct cy_watcher **watcher, struct cy_error *err);
void cy_watcher_free(struct cy_watcher *watcher);
int cy_watcher_fd(const struct cy_watcher *watcher);
/* From any thread. */
void cy_watcher_wake(const struct cy_watcher *watcher);
/* Asks for one tick, at this time or before. */
void cy_watcher_tick_by(struct cy_watcher *watcher, cy_usec when);

/* Takes over a pidfd in place of the cell's last. With -1 it only closes that. */
int cy_watch_exit(struct cy_enforcer *enforcer, struct cy_cell *cell, int pidfd);

/*
 * A change in this folder, or only to this name in it, makes the cell suspect; or with no cell,
 * the shield. A watch that the kernel refuses is made up for by the tick.
 */
void cy_watch(struct cy_enforcer *enforcer, struct cy_cell *cell, const char *dir,
	      const char *name);
/* Before a walk that asks again for all of the shield's watches, and sees all that they told of. */
void cy_watch_start_over(struct cy_enforcer *enforcer);
/* Ends the watches that have not been asked for again since the last call. */
void cy_watch_sweep(struct cy_enforcer *enforcer, struct cy_cell *cell);

/* Takes in all that has happened. Returns whether it was woken. */
bool cy_watcher_poll(struct cy_enforcer *enforcer,
		     void (*exited)(struct cy_enforcer *enforcer, struct cy_cell *cell));
/* Right after a plan, writes are most likely its own, so looking into them waits for a tick. */
void cy_watcher_defer(struct cy_enforcer *enforcer);

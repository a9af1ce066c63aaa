/*
 * Work on the mount that must not outlast a deadline. A call that a hung daemon has already taken
 * cannot be interrupted, not even by SIGKILL, so a child makes the calls and can be left behind.
 */
#pragma once

#include "common/quantity.h"

/* Each NUL that it writes to `heartbeat_fd` starts the deadline afresh. */
typedef int cy_guarded_work(void *context, int heartbeat_fd, struct cy_error *err);

/* Returns the work's error, or ETIMEDOUT. */
int cy_guard(cy_guarded_work *work, void *context, cy_usec patience, struct cy_error *err);

/* poll(2) on an open file. Its row says what it waits for. */
#pragma once

#include "fusefs/handle.h"

/* Takes over `poll`, which may be nullptr, and returns the events that are ready. */
unsigned int cy_watch_poll(struct cy_handle *handle, struct fuse_pollhandle *poll);
void cy_watch_end(struct cy_handle *handle);

/* For each change that is about to be committed. */
void cy_watch_note(struct cy_fs *fs, const struct cy_change *change);
/* After a commit, or an event without one. */
void cy_watch_wake(struct cy_fs *fs);

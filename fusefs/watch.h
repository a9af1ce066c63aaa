/* poll(2) on an open file. Its row says what it waits for. */
#pragma once

#include "fusefs/handle.h"

/* Takes over `poll`, which may be NULL, and returns the events that are ready. */
unsigned int cy_watch_poll(struct cy_handle *handle, struct fuse_pollhandle *poll);
void cy_watch_end(struct cy_handle *handle);

/* Those that wait for this container's record, which is about to change. */
void cy_watch_wake_container(struct cy_fs *fs, const struct cy_container *container);
/* Those of the others whose text has changed. */
void cy_watch_wake_changed(struct cy_fs *fs);

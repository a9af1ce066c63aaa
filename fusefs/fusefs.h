/* The mount. It reads the model, and turns writes into requests for the engine. */
#pragma once

#include "daemon/engine.h"

struct cy_fs;

/*
 * Creates the folder if need be and clears a mount that a killed daemon left; EBUSY if a live one
 * serves it. Callers wait until cy_fs_serve() is first called.
 */
int cy_fs_mount(const char *path, struct cy_engine *engine, struct cy_fs **fs,
		struct cy_error *err);
/* Only once the engine has no request of the mount's left. */
void cy_fs_unmount(struct cy_fs *fs);

int cy_fs_fd(const struct cy_fs *fs);
/* Answers a bounded number of calls and never blocks. -ENODEV once the mount is lost. */
int cy_fs_serve(struct cy_fs *fs);
/* To be called on SIGCHLD: a large node's long files are rendered by child processes. */
void cy_fs_child_ended(struct cy_fs *fs);

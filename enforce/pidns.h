/* Translates process ids between the daemon's namespace and a caller's. */
#pragma once

#include "enforce/cgroupfs.h"

struct cy_pidns {
	pid_t caller;
	pid_t caller_inside; /* its process, by the id that it has there */
	ino_t inode;
	int depth; /* below the daemon's own */
};

int cy_pidns_of(pid_t caller, struct cy_pidns *namespace);
/* Each returns 0 for a process that does not exist there. */
pid_t cy_pidns_inward(const struct cy_pidns *namespace, pid_t ours);
pid_t cy_pidns_outward(const struct cy_pidns *namespace, pid_t theirs);

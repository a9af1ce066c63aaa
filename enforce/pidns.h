/* Translates process ids between the daemon's namespace and a caller's. */
#pragma once

#include "enforce/cgroupfs.h"

struct cy_pidns {
	pid_t caller, caller_inside; /* its process, by our id and by its own */
	ino_t inode;
	int depth; /* below the daemon's own */
};

int cy_pidns_of(pid_t caller, struct cy_pidns *namespace);
/* Each gives 0 for a process that does not exist there. */
pid_t cy_pidns_inward(const struct cy_pidns *namespace, pid_t ours);
/* Of a sorted list, into an array of its length. */
void cy_pidns_outward(const struct cy_pidns *namespace, const struct cy_pids *theirs, pid_t *ours);

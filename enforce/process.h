/* Processes and threads, by ids in the daemon's namespace. ESRCH means that one has gone. */
#pragma once

#include "enforce/cgroupfs.h"

/* An id and a start time together never name another process within one boot. */
struct cy_process {
	pid_t pid, parent;
	pid_t thread; /* one that has not exited, which the first may have */
	int64_t start;
	bool of_kernel;
	bool bound; /* the kernel lets nobody change its CPUs */
};

int cy_process_read(pid_t pid, struct cy_process *process);
/* Whether this is the process whose start time the text begins with. */
bool cy_process_matches(pid_t pid, const char *text);
/* The time now, as start times count it. */
int64_t cy_process_clock(void);
int cy_process_threads(pid_t pid, struct cy_pids *threads);
/*
 * Changes every thread, though they come and go and inherit what they are to lose. `change`
 * returns whether it did anything. So does this, or it stops at an error other than ESRCH.
 */
int cy_process_change_threads(pid_t pid, int (*change)(pid_t thread, void *context), void *context);
int cy_process_children(pid_t pid, struct cy_pids *children);
/* Replaces the text with what follows "NAME:\t" in its status; nothing if there is no such line. */
int cy_process_status(pid_t pid, const char *name, struct cy_buf *text);
/* Returns whether its real, effective and saved ids are all this user's. */
int cy_process_is_of(pid_t pid, uid_t uid);
int64_t cy_process_private_bytes(pid_t pid);

/* Returns a pidfd for a process that has not exited. */
int cy_process_hold(pid_t pid);
bool cy_process_has_exited(int pidfd);
void cy_process_signal(int pidfd, int signal);

int cy_thread_get_cpus(pid_t thread, cy_set *cpus);
/* With nullptr, all that its cpuset allows. */
int cy_thread_set_cpus(pid_t thread, const cy_set *cpus);

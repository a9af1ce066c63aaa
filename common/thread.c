#include "common/thread.h"

#include <signal.h>
#include <sys/syscall.h>

#include "common/macro.h"

/* Above the kernel's usual time slice, which is at most 3 ms. */
enum { LONG_SLICE_NSEC = 4000000 };

/* The first version of the kernel's struct sched_attr, whose header clashes with glibc's. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/*
 * Since Linux 6.12 a task that wakes preempts one with a longer slice. Unlike a higher nice
 * value, that leaves a thread its share of a busy CPU.
 */
int cy_background_thread(pthread_t *thread, void *(*run)(void *context), void *context)
{
	struct scheduling usual = { 0 }, patient;
	bool fair = syscall(SYS_sched_getattr, 0, &usual, sizeof(usual), 0) == 0 &&
		    usual.policy == SCHED_OTHER;
	sigset_t all, before;
	int r;

	patient = usual;
	patient.runtime = LONG_SLICE_NSEC;
	sigfillset(&all);
	/* A new thread inherits both. */
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (fair)
		syscall(SYS_sched_setattr, 0, &patient, 0);
	r = -pthread_create(thread, NULL, run, context);
	if (fair)
		syscall(SYS_sched_setattr, 0, &usual, 0);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return r;
}

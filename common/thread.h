#pragma once

#include <pthread.h>
#include <signal.h>

/* Starts a thread that leaves all signals to the event loop's. Returns a negative errno. */
static inline int cy_start_thread(pthread_t *thread, void *(*run)(void *context), void *context)
{
	sigset_t all, before;
	int r;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	r = -pthread_create(thread, nullptr, run, context);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	return r;
}

/* For giving back something large, which nobody need wait for. */
#pragma once

#include <pthread.h>

/* On a thread of its own, or here and now if none can be had. */
static inline void cy_in_background(void *(*work)(void *context), void *context)
{
	pthread_t thread;

	if (pthread_create(&thread, nullptr, work, context) == 0)
		pthread_detach(thread);
	else
		work(context);
}

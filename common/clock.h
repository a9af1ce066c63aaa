#pragma once

#include <time.h>

#include "common/quantity.h"

/* Monotonic, so a deadline keeps its meaning across a restart within one boot. */
static inline cy_usec cy_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * CY_SECOND + now.tv_nsec / 1000;
}

/* Keeps movable interrupts, unbound workqueues and kernel threads off exclusive cores. */
#pragma once

#include "enforce/state.h"

static inline bool cy_layout_steers(const struct cy_layout *layout)
{
	return layout->steer_irqs && !hwloc_bitmap_iszero(layout->exclusive);
}

/* Also puts back what no longer needs to be kept off. */
int cy_irqs_match(struct cy_enforcer *enforcer, struct cy_error *err);

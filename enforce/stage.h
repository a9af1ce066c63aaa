/* Turns a plan's records into sites, which stand beside the old ones until it is settled. */
#pragma once

#include "enforce/state.h"

/* Starts a pass over the cells that the plan touches. On failure it must still be dropped. */
int cy_stage(struct cy_enforcer *enforcer, const struct cy_plan *plan, struct cy_error *err);
/* The refusals that need no change to be tried. */
int cy_stage_check(struct cy_enforcer *enforcer, struct cy_error *err);
void cy_stage_drop(struct cy_enforcer *enforcer);
/* Main. */
void cy_stage_settle(struct cy_enforcer *enforcer);

bool cy_plan_is_slow(const struct cy_enforcer *enforcer, const struct cy_plan *plan);
void cy_cell_free(struct cy_enforcer *enforcer, struct cy_cell *cell);

/* Turns a request into a plan: who may ask it, and what its words mean on this machine. */
#pragma once

#include "daemon/state.h"

/* Into the engine's plan, which has been begun. Processes that it names go to `entrants`. */
int cy_plan_request(struct cy_engine *engine, const struct cy_request *request,
		    struct cy_error *err);

/* Looks up the device of near=, and sets `near_nodes`, which the caller frees. */
int cy_find_device(const struct cy_engine *engine, struct cy_spec *values, struct cy_error *err);

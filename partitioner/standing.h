/* Places all the standing placements together: those of a config, or those that a reboot left. */
#pragma once

#include "partitioner/config.h"

struct cy_listed;

/* The config's placements, for the next two. The caller frees it. nullptr if memory ran out. */
struct cy_listed *cy_standing_list(const struct cy_model *model, const struct cy_config *config);
int cy_standing_release_others(struct cy_plan *plan, const struct cy_config *config,
			       struct cy_listed *list, struct cy_error *err);
int cy_standing_place(struct cy_plan *plan, struct cy_listed *list, struct cy_error *err);

/* Once after a reboot, and only if there is room for all. Otherwise the line decides who runs. */
int cy_standing_seat_all(struct cy_plan *plan, struct cy_error *err);

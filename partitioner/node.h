/* Changes to the node, and mending the containers that they leave without their CPUs. */
#pragma once

#include "partitioner/edit.h"

/* Takes the settings, and checks those that have changed. The caller then mends. */
int cy_change_node(struct cy_plan *plan, struct cy_node_settings *settings, struct cy_error *err);
/* Owners that lost CPUs get others if there are any, and what no longer fits is demoted. */
int cy_mend_containers(struct cy_plan *plan, struct cy_error *err);

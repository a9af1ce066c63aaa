/* The node's settings on a machine, changes to either, and mending what they leave without CPUs. */
#pragma once

#include "partitioner/edit.h"

/* Takes the settings, even if it fails, and a reference to the machine. */
struct cy_node *cy_node_new(struct cy_machine *machine, struct cy_node_settings *settings);
void cy_node_free(struct cy_node *node);

/* Takes the settings, and checks those that have changed. The caller then mends. */
int cy_change_node(struct cy_plan *plan, struct cy_node_settings *settings, struct cy_error *err);
/* Owners that lost CPUs get others if there are any, and what no longer fits is demoted. */
int cy_mend_containers(struct cy_plan *plan, struct cy_error *err);

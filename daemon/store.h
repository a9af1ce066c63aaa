/* What the model keeps in the journal, and how it comes back. docs/state.md lists the keys. */
#pragma once

#include "daemon/state.h"

/* Adds a finished plan's outcome to the batch. */
void cy_store_plan(const struct cy_plan *plan, struct cy_batch *batch);
void cy_store_config_digest(uint64_t digest, struct cy_batch *batch);

/* Fills the engine's plan with all that the journal remembers, mended to suit the machine. */
int cy_store_restore(struct cy_engine *engine, struct cy_error *err);
/* Standing placements are settings, and stay. */
int cy_store_forget_placements(struct cy_journal *journal, struct cy_error *err);

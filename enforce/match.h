/*
 * Makes the kernel match a layout and the sites of the cells that are touched. A plan, a restart,
 * hotplug and a repair are all this one pass, and differ in what they touch and in its flags.
 */
#pragma once

#include "enforce/state.h"

/* What can be undone. If the pass is not undoable, it reports its failures and goes on. */
int cy_match(struct cy_enforcer *enforcer, struct cy_error *err);
/* What cannot: giving back, signals and page migration. Then it looks for cells that have ended. */
void cy_match_finish(struct cy_enforcer *enforcer);

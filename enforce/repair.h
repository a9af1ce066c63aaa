/* What happens between plans: exits, samples, and changes that were made from outside. */
#pragma once

#include "enforce/state.h"

/* After a pass: keeps the tick going while there is anything to compare or to remove. */
void cy_repair_schedule(struct cy_enforcer *enforcer, bool soon);

/* The service manager's notification protocol. Without a manager, these do nothing. */
#pragma once

#include "common/quantity.h"

void cy_notify(const char *state);
/* How often the manager wants to hear WATCHDOG=1; 0 if it does not. */
cy_usec cy_watchdog_interval(void);

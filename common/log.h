/* Lines on stderr, from any thread. Under systemd they carry their priority. */
#pragma once

#include <syslog.h>

#include "common/macro.h"

/* The priority is one of syslog's, such as LOG_WARNING. The format may use %m. */
void cy_log(int priority, const char *format, ...) CY_PRINTF(2, 3);

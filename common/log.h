/* Lines on stderr, from any thread. Under systemd they carry their priority. */
#pragma once

#include <syslog.h>

#include "common/line.h"

/* The priority is one of syslog's, such as LOG_WARNING. */
void cy_log_line(int priority, const char *line);

#define cy_log(priority, ...) cy_log_line(priority, CY_LINE(__VA_ARGS__))

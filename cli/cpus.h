/* Lists of CPUs as the kernel and the daemon print them. The client does not load hwloc. */
#pragma once

#include "common/buf.h"
#include "common/limits.h"

/* Zeroed is empty. */
struct cy_cpus {
	bool has[CY_MAX_CPUS];
};

/* Adds "0-3,8", as far as the text is such a list. */
void cy_cpus_add(struct cy_cpus *cpus, const char *list);
void cy_buf_cpus(struct cy_buf *buf, const struct cy_cpus *cpus);

/*
 * The checks of `cpuyard doctor`. They only read, by paths relative to the machine's root, which
 * is the current folder.
 */
#pragma once

#include <glob.h>

#include "common/buf.h"
#include "common/line.h"

enum cy_verdict {
	CY_FINE,
	CY_NOTE,    /* matters to some uses only */
	CY_WARNING, /* will hurt latency or isolation */
	CY_FATAL,   /* cpuyardd cannot work */
};

struct cy_finding {
	struct cy_buf text;
	struct cy_buf remedy; /* commands, a line each */
};

typedef enum cy_verdict cy_check(struct cy_finding *finding);

/* What cpuyardd needs, and who else is at work. */
cy_check cy_check_kernel, cy_check_fuse, cy_check_cgroups, cy_check_cpu_idle, cy_check_irqbalance,
	cy_check_other_managers;
/* How the machine is tuned. */
cy_check cy_check_governor, cy_check_idle_states, cy_check_numa_balancing, cy_check_rt_throttling,
	cy_check_isolcpus, cy_check_nohz_full;

/* Adds to the finding's text, and yields the verdict. */
#define cy_find(finding, verdict, ...) \
	(cy_buf_puts(&(finding)->text, CY_LINE(__VA_ARGS__)), verdict)

/* Adds a remedy that takes a change to the kernel's command line. */
void cy_remedy_at_boot(struct cy_finding *finding, const char *sed_script);

/* A file's first line; empty if it cannot be read. Lives until the end of the statement. */
struct cy_first_line {
	char text[4096];
};

struct cy_first_line cy_first_line(const char *path);

#define CY_FIRST_LINE(path) (cy_first_line(path).text)

#define CY_AUTO_GLOB CY_AUTO(globfree)

/* No match is an empty list. */
glob_t cy_glob(const char *pattern);

/* The daemon's dealings with the machine that it runs on, other than enforcement. */
#pragma once

#include "enforce/enforcer.h"

/* The machine as far as the enforcer may use it; or the one that `simulate` describes. */
int cy_host_machine(const char *simulate, struct cy_enforcer *enforcer, struct cy_machine **machine,
		    struct cy_error *err);

/* A socket that is readable when the kernel announces hardware, or a negative errno. */
int cy_host_watch(struct cy_error *err);
/* Empties that socket, and returns whether CPUs or memory may have come or gone. */
bool cy_host_has_changed(int watch_fd);

/* Keeps all the daemon's threads on these CPUs. */
void cy_host_pin_daemon(const cy_set *cpus);

int cy_host_boot_id(struct cy_buf *id, struct cy_error *err);

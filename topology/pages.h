/* Moves memory between NUMA nodes. */
#pragma once

#include <sys/types.h>

#include "common/set.h"

/*
 * Moves a process's pages from all other nodes to these. It blocks until they are copied, which
 * can take seconds. Returns how many pages had to stay, or a negative errno.
 */
int cy_migrate_pages(pid_t pid, const cy_set *to_nodes);

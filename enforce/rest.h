/*
 * Tasks that sit directly in a cgroup which must keep a wide mask, or on v2 must have no tasks,
 * are moved to a child of it. Kernel threads stay.
 */
#pragma once

#include "enforce/state.h"

/* The folder of the child. */
struct cy_path cy_rest_of(const struct cy_enforcer *enforcer, const char *dir);
/* The child gets these CPUs, if any are given. Returns how many tasks it looked at. */
int cy_rest_sweep(struct cy_enforcer *enforcer, const char *dir, const cy_set *cpus,
		  struct cy_error *err);
/* Moves them back if the cgroup takes them. Returns whether the child has gone. */
bool cy_rest_dissolve(struct cy_enforcer *enforcer, const char *dir);
/* Cuts the child's name off a folder, which then says where its tasks belong. */
void cy_rest_strip(const struct cy_enforcer *enforcer, char *dir);

/*
 * Before Linux 6.2, a change to a cpuset or a move between two wipes the affinity that threads
 * set for themselves. These go around such a change and keep it, as later kernels do.
 * The affinity that isolcpus= gives every thread is wiped by those too.
 */
#pragma once

#include "enforce/state.h"

int cy_pins_open(struct cy_enforcer *enforcer, struct cy_error *err);
/* Adds the pinned threads of a cpuset, or of all below it as well. */
void cy_pins_save(struct cy_enforcer *enforcer, const char *dir, bool below,
		  struct cy_pids *pinned);
void cy_pins_restore(struct cy_enforcer *enforcer, const struct cy_pids *pinned);
/* After a crash that may have fallen between the two. */
void cy_pins_recover(struct cy_enforcer *enforcer);
void cy_pins_prune(struct cy_enforcer *enforcer);

/* What a thread has asked for, given what its cpuset allows. Returns false if nothing. */
bool cy_pin_of(struct cy_enforcer *enforcer, pid_t thread, const cy_set *allowed, cy_set *wanted);
/* Sets a thread's affinity in place of its own; nullptr for none. */
int cy_pin_set(struct cy_enforcer *enforcer, pid_t thread, const cy_set *wanted);
/* No kernel takes one that lies outside the thread's cpuset. This sets those that now fit. */
void cy_pins_retry(struct cy_enforcer *enforcer);

/* Notes of an affinity, which are the thread's start time and a list of CPUs. */
int cy_pin_print(pid_t thread, const cy_set *cpus, struct cy_buf *text);
bool cy_pin_parse(pid_t thread, const char *text, cy_set *cpus);

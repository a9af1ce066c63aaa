/* Reads what one container has used. It needs no site, and is for one thread at a time. */
#pragma once

#include "enforce/state.h"

/* The times count from the cgroup's birth, or are added up from those of its threads. */
struct cy_reading {
	cy_usec cpu, wait, throttled;
	int64_t memory; /* bytes */
	int64_t local;	/* thousandths of it */
};

struct cy_meter;

struct cy_meter *cy_meter_new(const struct cy_enforcer *enforcer, const struct cy_site *site);
void cy_meter_free(struct cy_meter *meter);
/* Whether a new one would measure the same cgroups in another way. */
bool cy_meter_is_stale(const struct cy_meter *meter, const struct cy_enforcer *enforcer,
		       const struct cy_site *site);

/*
 * Updates a reading. Unless it is to be `full`, one that shows no more CPU time stops at that.
 * `local_nodes` is nullptr on a machine with one node.
 */
void cy_meter_read(struct cy_meter *meter, const cy_set *local_nodes, bool full,
		   struct cy_reading *reading);
/* Reads only the counters of a cgroup that is older than the meter, to count from there. */
void cy_meter_zero(struct cy_meter *meter, struct cy_reading *reading);
/* From any thread. Negative if the cgroup does not tell. */
cy_usec cy_meter_peek_cpu(const struct cy_meter *meter);

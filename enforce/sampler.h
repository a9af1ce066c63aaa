/* A thread that reads what containers and CPUs use, once a second while there is any container. */
#pragma once

#include "enforce/state.h"

int cy_sampler_new(const struct cy_enforcer *enforcer, struct cy_sampler **sampler,
		   struct cy_error *err);
void cy_sampler_free(struct cy_sampler *sampler);

/* Main. Starts, moves or stops the sampling of a cell, to suit its site. */
void cy_sampler_follow(struct cy_enforcer *enforcer, struct cy_cell *cell, bool moved);
/* Counts the time that a cell has used since its last sample, before its cgroup goes. */
void cy_sampler_read_last(struct cy_sampler *sampler, const struct cy_cell *cell);
/* Main. Passes on to the model what is new of one cell, or with nullptr of all. */
void cy_sampler_publish(struct cy_sampler *sampler, const struct cy_cell *cell);

/* Main. A fork(2) that leaves the child the lock free, and the figures whole. */
pid_t cy_sampler_fork(struct cy_sampler *sampler);
/* Main. In thousandths. */
int64_t cy_sampler_cpu_load(struct cy_sampler *sampler, int cpu);
int64_t cy_sampler_local_memory(struct cy_sampler *sampler, const struct cy_cell *cell);

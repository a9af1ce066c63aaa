/* Who may be preempted for a request, and in what order. */
#pragma once

#include "partitioner/room.h"

struct cy_hunt {
	struct cy_attempt *attempt;
	bool may_wait; /* so victims may be under kill or have a grace */
	int node;      /* victims lie on the NUMA node of this number; -1: anywhere */
	bool largest;  /* only each queue's largest, rather than all from the cheapest */
	struct cy_tree sources;
};

/* Notes the leaves that are in surplus, before any victim is taken. Every hunt draws on those. */
void cy_list_sources(const struct cy_plan *plan);
/* Starts over with the queues that are in surplus of what the attempt lacks now. */
void cy_hunt_start(struct cy_hunt *hunt);
/* The next victim, which the caller evicts before it asks for another; or nullptr. */
const struct cy_record *cy_hunt_next(struct cy_hunt *hunt);

bool cy_hunt_may_take(const struct cy_hunt *hunt, const struct cy_record *victim);

/* What it would free. */
cy_amount cy_victim_yield(const struct cy_record *victim, enum cy_resource resource);
/* Whether its containers are preempted inside the write. */
bool cy_yields_at_once(const struct cy_queue *leaf);
cy_usec cy_grace(const struct cy_queue *leaf);

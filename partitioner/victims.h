/* Who may be preempted for a request, and in what order. */
#pragma once

#include "partitioner/room.h"

struct cy_hunt {
	struct cy_attempt *attempt;
	bool may_wait; /* so victims may be under kill or have a grace */
	int node;      /* victims lie on the NUMA node of this number; -1: anywhere */
	enum {
		CY_CHEAPEST,
		CY_SPARING, /* the same, but leave each queue in surplus, and with its largest */
		CY_LARGEST, /* each queue's largest */
	} order;
	struct cy_tree sources;
};

/* Starts over with the queues that are in surplus of what the attempt lacks now. */
void cy_hunt_start(struct cy_hunt *hunt);
/* The next victim, which the caller evicts before it asks for another; or NULL. */
const struct cy_record *cy_hunt_next(struct cy_hunt *hunt);

/* What a leaf holds above its fair share, once those under notice have gone. */
cy_amount cy_lasting_surplus(struct cy_model *model, struct cy_queue *leaf,
			     enum cy_resource resource);
/* Whether its containers are preempted inside the write. */
bool cy_yields_at_once(const struct cy_queue *leaf);
cy_usec cy_grace(const struct cy_queue *leaf);

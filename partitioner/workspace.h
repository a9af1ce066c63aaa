/* Scratch space for deciding, sized for the limits. Pages that are never touched cost nothing. */
#pragma once

#include "partitioner/room.h"
#include "partitioner/shares.h"

/* A leaf that victims may come from. */
struct cy_source {
	struct cy_link link;
	struct cy_queue *leaf;
	struct cy_record *next; /* its cheapest that has not been looked at */
};

struct cy_workspace {
	cy_set *eligible, *keep, *held, *other, *spare;
	struct cy_room room, trial;
	uint64_t ways;		  /* attempts to make way, so far */
	uint64_t sources_version; /* of the model that `sources` were listed for; or 0 */
	size_t n_sources;
	struct cy_hold hold;
	struct cy_pool_pick pick, move;
	cy_vcores space[CY_NODE_SLOTS];
	cy_mib empty_memory[CY_NODE_SLOTS];
	unsigned int node_cpus[CY_NODE_SLOTS];
	struct cy_claimant claimants[CY_MAX_QUEUES + 1];
	struct cy_source sources[CY_MAX_QUEUES + 1];
	const struct cy_record *line[CY_MAX_PLACEMENTS];
};

struct cy_workspace *cy_workspace_new(void);
void cy_workspace_free(struct cy_workspace *workspace);

/* Every setting at once, as INI: [node], [queue a/b] and [placement ID]. */
#pragma once

#include <uthash.h>

#include "partitioner/decide.h"

struct cy_config_queue {
	struct cy_queue_settings *settings;
	unsigned int line; /* of its header; 0 if it is only the parent of one */
	UT_hash_handle hh;
	char path[];
};

struct cy_config_placement {
	struct cy_ask ask;	    /* it names every key, so that it replaces what is there */
	const char *const *aliases; /* of its owner: the caller's to set before deciding */
	unsigned int line;
	UT_hash_handle hh;
	char id[];
};

/* The tables list parents before their children, and otherwise keep the text's order. */
struct cy_config {
	struct cy_node_settings *node;
	unsigned int node_line;
	struct cy_config_queue *queues;
	struct cy_config_placement *placements;
};

#define CY_AUTO_CONFIG CY_AUTO(cy_config_clear)

/* Into a zeroed config, which must be cleared either way. An error names the line. */
int cy_config_parse(struct cy_config *config, const char *text, size_t length,
		    struct cy_error *err);
/* Nothing but blanks and comments, which cy_config_parse() refuses. */
bool cy_config_is_blank(const char *text, size_t length);
void cy_config_clear(struct cy_config *config);

/* Replaces all settings. */
int cy_decide_config(struct cy_plan *plan, const struct cy_config *config, struct cy_error *err);

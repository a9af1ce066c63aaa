/* The parts of `cpuyard map`. Each draws from overview.json, and appends whole lines. */
#pragma once

#include <jansson.h>

#include "cli/screen.h"
#include "common/quantity.h"

struct cy_map {
	const struct cy_screen *screen;
	json_t *node, *cpus, *pools, *queues, *containers;
	int n_containers; /* with those that are left out */
	json_t *owners;	  /* a number for each container that owns CPUs, which picks its badge */
};

void cy_map_draw_machine(const struct cy_map *map, struct cy_buf *out);
void cy_map_draw_queues(const struct cy_map *map, struct cy_buf *out);
void cy_map_draw_containers(const struct cy_map *map, struct cy_buf *out);

/* How an owner is told from its neighbours. Both repeat when there are many. */
struct cy_badge {
	char letter;
	int colour; /* of a terminal's 256 */
};

struct cy_badge cy_map_badge(const struct cy_map *map, const char *owner);

/* "" if there is none. */
const char *cy_json_text(const json_t *object, const char *key);
double cy_json_number(const json_t *object, const char *key);
/* To a tenth, without trailing zeros. */
struct cy_short_text cy_figure_text(double figure);

#define CY_FIGURE_STR(object, key) (cy_figure_text(cy_json_number(object, key)).text)

/* The lower half of the map: a bar for each queue, and a line for each container. */
#include "cli/map.h"

enum { LONGEST_NAME = 28, LONGEST_BAR = 48, SHORTEST_BAR = 8, FIGURES_WIDTH = 36 };

static void draw_figure(const json_t *object, const char *key, int width, const char *colour,
			struct cy_buf *out)
{
	struct cy_short_text figure = cy_figure_text(cy_json_number(object, key));

	cy_buf_printf(out, " %s%*s" CY_PLAIN, cy_streq(figure.text, "0") ? CY_FAINT : colour,
		      width - 1, figure.text);
}

/* Whatever is not nothing gets a cell. */
static int cells(double vcores, double per_vcore)
{
	return vcores < 0.05 ? 0 : MAX((int)(vcores * per_vcore + 0.5), 1);
}

/* The bar's full length is the node, and it ends at the queue's ceiling. */
static void draw_bar(const struct cy_map *map, const json_t *queue, int width, struct cy_buf *out)
{
	double scale = width / MAX(cy_json_number(map->node, "capacity.vcores"), 1);
	double allocated = cy_json_number(queue, "allocated.vcores");
	const struct {
		int end;
		const char *glyph;
	} layers[] = {
		{ cells(cy_json_number(queue, "utilization.vcores"), scale), CY_GREEN "■" },
		{ cells(allocated, scale), CY_BLUE "□" },
		{ cells(allocated + cy_json_number(queue, "deficit.vcores"), scale), CY_RED "×" },
		{ cells(cy_json_number(queue, "max_capacity.vcores"), scale), CY_FAINT "·" },
		{ width, " " },
	};
	int guarantee = MIN(cells(cy_json_number(queue, "guaranteed.vcores"), scale), width);

	for (int cell = 0, layer = 0; cell <= width; cell++) {
		if (cell == guarantee)
			cy_buf_puts(out, CY_PLAIN "┃");
		if (cell == width)
			break;
		while (cell >= layers[layer].end)
			layer++;
		cy_buf_puts(out, layers[layer].glyph);
	}
	cy_buf_puts(out, CY_PLAIN);
}

/* A queue's own name, indented by its depth. */
static void name_queue(const char *path, struct cy_buf *name)
{
	cy_buf_truncate(name, 0);
	cy_buf_puts(name, cy_streq(path, "root") ? "" : "  ");
	for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
		cy_buf_puts(name, "  ");
	cy_buf_puts(name, path);
}

void cy_map_draw_queues(const struct cy_map *map, struct cy_buf *out)
{
	CY_AUTO_BUF struct cy_buf name = {};
	int room = map->screen->columns - FIGURES_WIDTH - 3;
	int name_width = (int)strlen("QUEUE"), bar_width;
	const char *path;
	json_t *queue;

	json_object_foreach(map->queues, path, queue) {
		name_queue(path, &name);
		name_width = MAX(name_width, MIN((int)name.length, MIN(room / 2, LONGEST_NAME)));
	}
	bar_width = MIN(room - name_width, LONGEST_BAR);
	if (bar_width < SHORTEST_BAR)
		bar_width = -3;
	cy_buf_printf(out, "\n" CY_BOLD "%-*s GUARANTEE ALLOCATED   USED  DEFICIT" CY_PLAIN "\n",
		      name_width + bar_width + 3, "QUEUE");
	json_object_foreach(map->queues, path, queue) {
		name_queue(path, &name);
		cy_buf_fit(out, cy_buf_text(&name), name_width);
		if (bar_width > 0) {
			cy_buf_puts(out, "  ");
			draw_bar(map, queue, bar_width, out);
		}
		draw_figure(queue, "guaranteed.vcores", 10, "", out);
		draw_figure(queue, "allocated.vcores", 10, "", out);
		draw_figure(queue, "utilization.vcores", 7, "", out);
		draw_figure(queue, "deficit.vcores", 9, CY_BOLD CY_RED, out);
		cy_buf_putc(out, '\n');
	}
	if (bar_width > 0)
		cy_buf_puts(out, "  " CY_GREEN "■" CY_FAINT " used  " CY_BLUE "□" CY_FAINT
				 " allocated  " CY_RED "×" CY_FAINT " owed  " CY_PLAIN "┃" CY_FAINT
				 " guarantee  · room to its ceiling" CY_PLAIN "\n");
}

static void draw_container(const struct cy_map *map, const char *id, int id_width, int queue_width,
			   struct cy_buf *out)
{
	const json_t *container = json_object_get(map->containers, id);
	const char *state = cy_json_text(container, "state");
	struct cy_badge badge = cy_map_badge(map, id);

	if (json_object_get(map->owners, id))
		cy_buf_printf(out, CY_ON_COLOUR " %c " CY_PLAIN " ", badge.colour, badge.letter);
	else
		cy_buf_puts(out, "    ");
	cy_buf_fit(out, id, id_width);
	cy_buf_puts(out, "  ");
	cy_buf_fit(out, cy_json_text(container, "queue"), queue_width);
	cy_buf_printf(out, "  %-9s", cy_json_text(container, "mode"));
	draw_figure(container, "allocated.vcores", 7, "", out);
	draw_figure(container, "utilization.vcores", 7, "", out);
	cy_buf_puts(out, "  ");
	if (!cy_streq(state, "running"))
		cy_buf_printf(out, CY_AMBER "%s" CY_PLAIN " ", state);
	cy_buf_line(out, cy_json_text(container, "cpus"));
}

void cy_map_draw_containers(const struct cy_map *map, struct cy_buf *out)
{
	int left_out = map->n_containers - (int)json_object_size(map->containers);
	int longest = MIN(map->screen->columns / 4, LONGEST_NAME);
	int id_width = (int)strlen("CONTAINER"), queue_width = (int)strlen("QUEUE");
	json_t *container;
	const char *id;

	if (!map->n_containers)
		return;
	json_object_foreach(map->containers, id, container) {
		const char *queue = cy_json_text(container, "queue");

		id_width = MAX(id_width, MIN((int)strlen(id), longest));
		queue_width = MAX(queue_width, MIN((int)strlen(queue), longest));
	}
	cy_buf_printf(out,
		      "\n" CY_BOLD "    %-*s  %-*s  MODE      VCORES   USED  CPUS" CY_PLAIN "\n",
		      id_width, "CONTAINER", queue_width, "QUEUE");
	json_object_foreach(map->containers, id, container)
		draw_container(map, id, id_width, queue_width, out);
	if (left_out > 0)
		cy_buf_printf(out, CY_FAINT "    and %d more" CY_PLAIN "\n", left_out);
}

/* `status`, for people: a summary and three tables, which fit 24 lines however much there is. */
#include "fusefs/attr.h"
#include "fusefs/notable.h"

enum table { POOLS, QUEUES, CONTAINERS, TABLES };

enum {
	SCREEN_LINES = 24,
	SUMMARY_LINES = 2,
	TABLE_LINES = SCREEN_LINES - SUMMARY_LINES - 2 * TABLES, /* less a gap and a heading each */
	NAME_WIDTH = 20,
};

/* Fits what was appended from `start` on into a column. Names and lists are ASCII. */
static void end_cell(struct cy_buf *buf, size_t start, size_t width)
{
	if (buf->length - start > width) {
		cy_buf_truncate(buf, start + width - 2);
		cy_buf_puts(buf, "..");
	}
	cy_buf_printf(buf, "%*s", (int)(start + width + 1 - buf->length), "");
}

/* Long names mostly differ at one end or the other. */
static void add_name(struct cy_buf *buf, const char *name, int width)
{
	int length = (int)strlen(name), tail = width / 3;

	if (length > width)
		cy_buf_printf(buf, "%.*s..%s ", width - tail - 2, name, name + length - tail);
	else
		cy_buf_printf(buf, "%-*s ", width, name);
}

/* Deals out the lines in turn to the tables that have rows left. */
static void share_lines(const unsigned int rows[TABLES], unsigned int lines[TABLES])
{
	unsigned int left = TABLE_LINES;

	for (unsigned int round = 0; round < TABLE_LINES; round++)
		for (enum table table = 0; table < TABLES; table++)
			if (left && lines[table] < rows[table]) {
				lines[table]++;
				left--;
			}
}

static void add_summary(const struct cy_view *top, struct cy_buf *buf)
{
	struct cy_model *model = top->fs->model;
	const struct cy_node *node = model->node;

	cy_buf_printf(buf, "vcores  %s of %s allocated, %s in use, on CPUs %.24s%s\n",
		      CY_VCORES_STR(cy_queue_figure(model, model->root, CY_ALLOCATED, CY_VCORES)),
		      CY_VCORES_STR(node->capacity[CY_VCORES]),
		      CY_VCORES_STR(cy_queue_figure(model, model->root, CY_UTILIZATION, CY_VCORES)),
		      CY_SET_STR(node->managed),
		      cy_engine_is_simulating(top->fs->engine) ? " (simulated)" : "");
	cy_buf_printf(buf, "memory  %s of %s allocated, %s in use\n",
		      CY_SIZE_STR(cy_queue_figure(model, model->root, CY_ALLOCATED, CY_MB)),
		      CY_SIZE_STR(node->capacity[CY_MB]),
		      CY_SIZE_STR(cy_queue_figure(model, model->root, CY_UTILIZATION, CY_MB)));
}

static void add_pools(struct cy_view *view, unsigned int rows, struct cy_buf *buf)
{
	cy_buf_printf(buf, "\n%-*s %-38s %9s %9s\n", NAME_WIDTH, "POOL", "CPUS", "ALLOCATED",
		      "USED");
	for (view->pool = -1; rows--;) {
		size_t start;

		view->pool = cy_pool_after(view->fs->model, view->pool);
		add_name(buf, cy_pool_name(view->pool).text, NAME_WIDTH);
		start = buf->length;
		cy_pool_show_cpus(view, buf);
		end_cell(buf, start, 38);
		cy_buf_printf(buf, "%9s %9s\n", CY_VCORES_STR(cy_pool_allocated(view)),
			      CY_VCORES_STR(cy_pool_utilization(view)));
	}
}

static void add_queues(struct cy_view *view, unsigned int rows, struct cy_buf *buf)
{
	static const enum cy_figure figures[] = { CY_GUARANTEED, CY_MAX_CAPACITY, CY_PENDING_AMOUNT,
						  CY_DEFICIT,	 CY_ALLOCATED,	  CY_UTILIZATION };
	struct cy_model *model = view->fs->model;
	struct cy_queue *queue = model->root;

	cy_buf_printf(buf, "\n%-*s%9s %9s %9s %9s %9s %9s\n", NAME_WIDTH, "QUEUE", "GUARANTEE",
		      "CEILING", "PENDING", "DEFICIT", "ALLOCATED", "USED");
	for (; rows--; queue = cy_queue_walk(queue, model->root)) {
		add_name(buf, queue->path, NAME_WIDTH - 1);
		for (size_t i = 0; i < CY_COUNT(figures); i++)
			cy_buf_printf(
				buf, "%9s%c",
				CY_VCORES_STR(cy_queue_figure(model, queue, figures[i], CY_VCORES)),
				i + 1 < CY_COUNT(figures) ? ' ' : '\n');
	}
}

static void add_container(const struct cy_view *view, struct cy_buf *buf)
{
	const struct cy_container *container = view->container;
	const struct cy_record *record = container->record;
	size_t start;

	add_name(buf, container->id, NAME_WIDTH);
	add_name(buf, record->queue->path, 10);
	cy_buf_printf(buf, "%-9s %-10s ", cy_mode_names[record->spec->mode],
		      cy_state_names[record->state]);
	start = buf->length;
	cy_container_show_cpus(view, buf);
	end_cell(buf, start, 11);
	cy_buf_printf(buf, "%6s %7s\n", CY_VCORES_STR(cy_record_allocated(record, CY_VCORES)),
		      CY_VCORES_STR(container->usage.now[CY_VCORES]));
}

static void add_containers(struct cy_view *view, unsigned int rows, struct cy_buf *buf)
{
	struct cy_container *picked[TABLE_LINES];
	size_t count = cy_pick_notable(view->fs->model, true, picked, rows);

	cy_buf_printf(buf, "\n%-*s %-10s %-9s %-10s %-11s %6s %7s\n", NAME_WIDTH, "CONTAINER",
		      "QUEUE", "MODE", "STATE", "CPUS", "VCORES", "USED");
	for (size_t i = 0; i < count; i++) {
		view->container = picked[i];
		add_container(view, buf);
	}
}

void cy_show_status(const struct cy_view *top, struct cy_buf *buf)
{
	static const struct {
		const char *folder;
		void (*add)(struct cy_view *view, unsigned int rows, struct cy_buf *buf);
	} tables[TABLES] = {
		{ "pools", add_pools },
		{ "queues", add_queues },
		{ "containers", add_containers },
	};
	const struct cy_model *model = top->fs->model;
	unsigned int rows[TABLES] = { [QUEUES] = model->n_queues,
				      [CONTAINERS] = model->n_containers };
	unsigned int lines[TABLES] = {};
	struct cy_view view = *top;

	for (int pool = -1; (pool = cy_pool_after(model, pool)) >= 0;)
		rows[POOLS]++;
	share_lines(rows, lines);
	add_summary(top, buf);
	for (enum table table = 0; table < TABLES; table++) {
		unsigned int shown = lines[table] - (lines[table] < rows[table]);

		tables[table].add(&view, shown, buf);
		if (shown < rows[table])
			cy_buf_printf(buf, "... and %u more in %s/\n", rows[table] - shown,
				      tables[table].folder);
	}
}

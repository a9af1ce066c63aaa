/*
 * snapshot.json and overview.json. They are written out directly: a tree of JSON objects for 10,000
 * containers would take many times longer to build than the text.
 */
#include "fusefs/attr.h"
#include "fusefs/notable.h"

enum detail { WHOLE, BRIEF };
enum { MOST_SHARERS = 12 }; /* in the overview */

static void add_key(struct cy_buf *buf, const char *key)
{
	cy_buf_putc(buf, '"');
	cy_buf_puts(buf, key);
	cy_buf_puts(buf, "\":");
}

/* Each member is followed by a comma, and the last one's is taken back here. */
static void end_members(struct cy_buf *buf, const char *closer)
{
	if (buf->length && buf->data[buf->length - 1] == ',')
		cy_buf_truncate(buf, buf->length - 1);
	cy_buf_puts(buf, closer);
}

static void add_word(const struct cy_view *view, struct cy_buf *buf)
{
	size_t start = buf->length + 1;

	cy_buf_putc(buf, '"');
	if (buf->failed)
		return;
	cy_attr_show(view, buf);
	cy_escape_from(buf, start);
	cy_buf_putc(buf, '"');
}

static void add_number(const struct cy_view *view, struct cy_buf *buf)
{
	int64_t number = view->attr->measure(view);

	if (number < 0)
		cy_buf_puts(buf, "null");
	else
		cy_attr_show_number(view->attr, number, buf);
}

/* A limit is a number unless it reads "none" or the like. A CPU list such as 3 never is. */
static void add_setting(const struct cy_view *view, struct cy_buf *buf)
{
	const char *name = view->setting->name;
	size_t start = buf->length;

	if (cy_skip_prefix(name, "max_") || strchr(name, '.')) {
		cy_attr_show(view, buf);
		if (buf->length > start &&
		    !buf->data[start + strspn(buf->data + start, "0123456789.")])
			return;
		cy_buf_truncate(buf, start);
	}
	add_word(view, buf);
}

static bool is_wanted(const struct cy_attr *attr, enum detail detail)
{
	if (detail == BRIEF)
		return attr->flags & CY_IN_OVERVIEW && attr->resource != CY_MB;
	return !(attr->flags & CY_NO_SNAPSHOT);
}

static void add_object(struct cy_view *view, const char *name, const struct cy_setting *settings,
		       const struct cy_attr *attrs, enum detail detail, struct cy_buf *buf)
{
	cy_buf_putc(buf, '\n');
	add_key(buf, name);
	cy_buf_putc(buf, '{');
	view->attr = &cy_setting_attr;
	for (view->setting = settings; settings && detail == WHOLE && view->setting->name;
	     view->setting++) {
		add_key(buf, view->setting->name);
		add_setting(view, buf);
		cy_buf_putc(buf, ',');
	}
	cy_for_each_row(view, attrs) {
		if (!is_wanted(view->attr, detail))
			continue;
		add_key(buf, view->attr->name);
		(cy_attr_is_number(view->attr) ? add_number : add_word)(view, buf);
		cy_buf_putc(buf, ',');
	}
	end_members(buf, "},");
}

static void add_cpu(struct cy_fs *fs, int n, struct cy_buf *buf)
{
	const struct cy_machine *machine = fs->model->node->machine;
	const struct cy_container *owner = fs->model->owner[n];
	const struct cy_cpu *cpu = &machine->cpu[n];
	int node = machine->nodes[cpu->node].number;

	cy_buf_printf(buf, "\n{\"cpu\":%d,\"core\":%u,\"llc\":%u,\"numa\":%s,\"package\":%u,", n,
		      cpu->core, cpu->llc,
		      node == CY_NO_NODE ? "null" : cy_decimal_text(node, 0, "").text,
		      cpu->package);
	cy_buf_printf(buf, "\"kind\":\"%s\",\"owner\":", cy_machine_kind_name(machine, cpu->kind));
	if (owner)
		cy_buf_printf(buf, "\"%s\"", owner->id);
	else
		cy_buf_puts(buf, "null");
	cy_buf_puts(buf, ",\"load\":");
	cy_buf_decimal(buf, cy_enforcer_cpu_load(cy_engine_enforcer(fs->engine), n), 3);
	cy_buf_puts(buf, "},");
}

/* Everything up to the first container. */
static void add_node(struct cy_view *view, enum detail of_queues, struct cy_buf *buf)
{
	struct cy_model *model = view->fs->model;

	cy_buf_printf(buf, "{\"simulated\":%s,\"n_containers\":%u,",
		      cy_engine_is_simulating(view->fs->engine) ? "true" : "false",
		      model->n_containers);
	view->place = CY_AT_NODE;
	add_object(view, "node", cy_node_setting_table, cy_node_attrs, WHOLE, buf);

	cy_buf_puts(buf, "\n\"cpus\":[");
	cy_set_for_each(n, model->node->managed)
		add_cpu(view->fs, n, buf);

	end_members(buf, "],\n\"pools\":{");
	view->place = CY_AT_POOL;
	for (view->pool = -1; (view->pool = cy_pool_after(model, view->pool)) >= 0;)
		add_object(view, cy_pool_name(view->pool).text, nullptr, cy_pool_attrs, WHOLE, buf);

	end_members(buf, "},\n\"queues\":{");
	view->place = CY_AT_QUEUE;
	for (view->queue = model->root; view->queue;
	     view->queue = cy_queue_walk(view->queue, model->root))
		add_object(view, view->queue->path, cy_queue_setting_table, cy_queue_attrs,
			   of_queues, buf);

	end_members(buf, "},\n\"containers\":{");
	view->place = CY_AT_CONTAINER;
}

static void add_container(struct cy_view *view, struct cy_container *container, enum detail detail,
			  struct cy_buf *buf)
{
	view->container = container;
	add_object(view, container->id, nullptr, cy_container_attrs, detail, buf);
}

void cy_show_snapshot(const struct cy_view *top, struct cy_buf *buf)
{
	struct cy_view view = { .fs = top->fs, .caller = top->caller };

	add_node(&view, WHOLE, buf);
	for (struct cy_container *c = cy_model_container_after(top->fs->model, 0); c;
	     c = cy_container_next(c))
		add_container(&view, c, WHOLE, buf);
	end_members(buf, "}}\n");
}

void cy_show_overview(const struct cy_view *top, struct cy_buf *buf)
{
	const struct cy_model *model = top->fs->model;
	struct cy_view view = { .fs = top->fs, .caller = top->caller };
	struct cy_container *sharers[MOST_SHARERS];
	size_t n_sharers = cy_pick_notable(model, false, sharers, MOST_SHARERS);

	add_node(&view, BRIEF, buf);
	cy_set_for_each(n, model->layout.held)
		if (n == hwloc_bitmap_first(model->owner[n]->record->grant.held))
			add_container(&view, model->owner[n], BRIEF, buf);
	for (size_t i = 0; i < n_sharers; i++)
		add_container(&view, sharers[i], BRIEF, buf);
	end_members(buf, "}}\n");
}

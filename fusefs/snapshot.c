/*
 * snapshot.json. It is written out directly: a tree of JSON objects for 10,000 containers would
 * take many times longer to build than the text.
 */
#include "fusefs/attr.h"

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

static void add_object(struct cy_view *view, const char *name, const struct cy_setting *settings,
		       const struct cy_attr *attrs, struct cy_buf *buf)
{
	cy_buf_putc(buf, '\n');
	add_key(buf, name);
	cy_buf_putc(buf, '{');
	view->attr = &cy_setting_attr;
	for (view->setting = settings; view->setting && view->setting->name; view->setting++) {
		add_key(buf, view->setting->name);
		add_setting(view, buf);
		cy_buf_putc(buf, ',');
	}
	cy_for_each_row(view, attrs) {
		if (view->attr->flags & CY_NO_SNAPSHOT)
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

void cy_show_snapshot(const struct cy_view *top, struct cy_buf *buf)
{
	struct cy_model *model = top->fs->model;
	struct cy_view view = { top->fs, top->caller, .place = CY_AT_NODE };

	cy_buf_printf(buf, "{\"simulated\":%s,",
		      cy_engine_is_simulating(top->fs->engine) ? "true" : "false");
	add_object(&view, "node", cy_node_setting_table, cy_node_attrs, buf);

	cy_buf_puts(buf, "\n\"cpus\":[");
	cy_set_for_each(n, model->node->managed)
		add_cpu(top->fs, n, buf);

	end_members(buf, "],\n\"pools\":{");
	view.place = CY_AT_POOL;
	for (view.pool = -1; (view.pool = cy_pool_after(model, view.pool)) >= 0;)
		add_object(&view, cy_pool_name(view.pool).text, NULL, cy_pool_attrs, buf);

	end_members(buf, "},\n\"queues\":{");
	view.place = CY_AT_QUEUE;
	for (view.queue = model->root; view.queue;
	     view.queue = cy_queue_walk(view.queue, model->root))
		add_object(&view, view.queue->path, cy_queue_setting_table, cy_queue_attrs, buf);

	end_members(buf, "},\n\"containers\":{");
	view.place = CY_AT_CONTAINER;
	for (view.container = cy_model_container_after(model, 0); view.container;
	     view.container = cy_container_next(view.container))
		add_object(&view, view.container->id, NULL, cy_container_attrs, buf);
	end_members(buf, "}}\n");
}

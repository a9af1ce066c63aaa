/*
 * metrics.prom. Prometheus wants all the samples of a metric together, while the model is quickest
 * to read an object at a time, so each kind of object is first copied into a sheet.
 */
#include "fusefs/attr.h"

struct sheet {
	const char *kind; /* "queue" */
	const struct cy_attr *attrs;
	struct cy_buf labels;  /* a line for each object: {queue="a/b"} */
	struct cy_buf numbers; /* an int64_t for each object and each row that is a number */
	size_t n_objects;
};

static void add_object(struct sheet *sheet, struct cy_view *view, const char *name)
{
	if (name) {
		cy_buf_putc(&sheet->labels, '{');
		cy_buf_puts(&sheet->labels, sheet->kind);
		cy_buf_puts(&sheet->labels, "=\"");
		cy_buf_puts(&sheet->labels, name);
		cy_buf_puts(&sheet->labels, "\"}");
	}
	cy_buf_puts(&sheet->labels, " \n");
	cy_for_each_row(view, sheet->attrs) {
		int64_t number;

		if (!cy_attr_is_number(view->attr))
			continue;
		number = view->attr->measure(view);
		cy_buf_add(&sheet->numbers, &number, sizeof(number));
	}
	sheet->n_objects++;
}

static const char *unit_of(const struct cy_attr *attr)
{
	switch (attr->form) {
	case CY_FORM_COUNT:
		return "total";
	case CY_FORM_SECONDS:
		return "seconds_total";
	case CY_FORM_RATIO:
		return "ratio";
	default:
		return attr->resource == CY_MB ? "bytes" : "vcores";
	}
}

static void add_heading(const char *name, const char *help, bool counter, struct cy_buf *buf)
{
	cy_buf_printf(buf, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name,
		      counter ? "counter" : "gauge");
}

static void add_column(const struct sheet *sheet, const struct cy_attr *attr, size_t column,
		       struct cy_buf *buf)
{
	const int64_t *numbers = (const int64_t *)sheet->numbers.data;
	size_t width = sheet->numbers.length / sizeof(*numbers) / sheet->n_objects;
	const char *label = sheet->labels.data;
	CY_AUTO_BUF struct cy_buf name = {};

	cy_buf_printf(&name, "cpuyard_%s_%.*s_%s", sheet->kind, (int)strcspn(attr->name, "."),
		      attr->name, unit_of(attr));
	buf->failed |= name.failed;
	add_heading(cy_buf_text(&name), attr->help,
		    attr->form == CY_FORM_COUNT || attr->form == CY_FORM_SECONDS, buf);
	for (size_t i = 0; i < sheet->n_objects; i++) {
		const char *end = strchr(label, '\n');
		int64_t number = numbers[i * width + column];

		if (number >= 0) {
			cy_buf_add(buf, cy_buf_text(&name), name.length);
			cy_buf_add(buf, label, end - label);
			cy_attr_show_number(attr, attr->resource == CY_MB ? number << 20 : number,
					    buf);
			cy_buf_putc(buf, '\n');
		}
		label = end + 1;
	}
}

static void finish_sheet(struct sheet *sheet, struct cy_buf *buf)
{
	size_t column = 0;

	buf->failed |= sheet->labels.failed || sheet->numbers.failed;
	for (const struct cy_attr *attr = sheet->attrs; attr->name; attr++)
		if (cy_attr_is_number(attr) && sheet->n_objects && !buf->failed)
			add_column(sheet, attr, column++, buf);
	cy_buf_free(&sheet->labels);
	cy_buf_free(&sheet->numbers);
}

/* Words are labels of one metric, which rules select on and join with the figures. */
static void add_info(struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, "cpuyard_container_info{container=\"");
	cy_buf_puts(buf, view->container->id);
	cy_for_each_row(view, cy_container_attrs) {
		size_t start;

		if (!(view->attr->flags & CY_LABEL))
			continue;
		cy_buf_puts(buf, "\",");
		cy_buf_puts(buf, view->attr->name);
		cy_buf_puts(buf, "=\"");
		start = buf->length;
		cy_attr_show(view, buf);
		cy_escape_from(buf, start);
	}
	cy_buf_puts(buf, "\"} 1\n");
}

void cy_show_metrics(const struct cy_view *top, struct cy_buf *buf)
{
	struct cy_model *model = top->fs->model;
	struct cy_view view = { top->fs, top->caller };
	struct sheet sheet = { "node", cy_node_attrs };

	add_object(&sheet, &view, nullptr);
	finish_sheet(&sheet, buf);

	sheet = (struct sheet){ "pool", cy_pool_attrs };
	for (view.pool = -1; (view.pool = cy_pool_after(model, view.pool)) >= 0;)
		add_object(&sheet, &view, cy_pool_name(view.pool).text);
	finish_sheet(&sheet, buf);

	sheet = (struct sheet){ "queue", cy_queue_attrs };
	for (view.queue = model->root; view.queue;
	     view.queue = cy_queue_walk(view.queue, model->root))
		add_object(&sheet, &view, view.queue->path);
	finish_sheet(&sheet, buf);

	sheet = (struct sheet){ "container", cy_container_attrs };
	if (model->n_containers)
		add_heading("cpuyard_container_info",
			    "Always 1, with the container's queue, mode, state and isolation",
			    false, buf);
	for (view.container = cy_model_container_after(model, 0); view.container;
	     view.container = cy_container_next(view.container)) {
		add_info(&view, buf);
		add_object(&sheet, &view, view.container->id);
	}
	finish_sheet(&sheet, buf);
}

#include "fusefs/attr.h"

static void show_setting(const struct cy_view *view, struct cy_buf *buf)
{
	if (view->place == CY_AT_QUEUE)
		cy_queue_show_setting(view->fs->model, view->queue, view->setting, buf);
	else
		cy_node_show_setting(view->fs->model, view->setting, buf);
}

const struct cy_attr cy_setting_attr = { .show = show_setting, .input = CY_INPUT_SETTING };

void cy_attr_show_number(const struct cy_attr *attr, int64_t number, struct cy_buf *buf)
{
	if (attr->form == CY_FORM_AMOUNT)
		cy_buf_amount(buf, attr->resource, number);
	else if (attr->form == CY_FORM_COUNT)
		cy_buf_int(buf, number);
	else if (attr->form == CY_FORM_SECONDS)
		cy_buf_decimal(buf, number, 6);
	else if (number >= 0)
		cy_buf_decimal(buf, number, 3);
	else
		cy_buf_puts(buf, "unknown");
}

void cy_attr_show(const struct cy_view *view, struct cy_buf *buf)
{
	if (cy_attr_is_number(view->attr))
		cy_attr_show_number(view->attr, view->attr->measure(view), buf);
	else
		view->attr->show(view, buf);
}

void cy_attr_show_file(const struct cy_view *view, struct cy_buf *buf)
{
	cy_attr_show(view, buf);
	if (view->attr->form != CY_FORM_LINES && buf->length)
		cy_buf_putc(buf, '\n');
}

static unsigned int count_containers(const struct cy_view *view)
{
	const struct cy_model *model = view->fs->model;

	if (view->place == CY_AT_POOL && view->pool != CY_POOL_ANY)
		return model->pools[view->pool].n_charges;
	return view->queue ? view->queue->n_containers : model->n_containers;
}

cy_usec cy_attr_cost(const struct cy_view *view)
{
	const struct cy_model *model = view->fs->model;
	const struct cy_cost *each = &view->attr->cost;
	int64_t n_cpus = model->node->capacity[CY_VCORES] / CY_VCORE;

	return ((int64_t)count_containers(view) * each->container +
		(int64_t)model->n_queues * each->queue + n_cpus * each->cpu) /
	       1000;
}

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

void cy_escape_from(struct cy_buf *buf, size_t start)
{
	CY_AUTO_FREE char *rest = nullptr;

	while (start < buf->length && is_plain(buf->data[start]))
		start++;
	if (start == buf->length)
		return;
	rest = strdup(buf->data + start);
	if (!rest) {
		buf->failed = true;
		return;
	}
	cy_make_printable(rest);
	cy_buf_truncate(buf, start);
	for (const char *c = rest; *c; c++) {
		if (*c == '"' || *c == '\\')
			cy_buf_putc(buf, '\\');
		cy_buf_putc(buf, *c);
	}
}

/* The files at the top of the mount. */
#include "fusefs/text.h"
#include "fusefs/user.h"

static void show_events(const struct cy_view *view, struct cy_buf *buf)
{
	struct cy_event_window events = cy_engine_events(view->fs->engine);

	if (events.end > events.start)
		cy_buf_add(buf, events.text, events.end - events.start);
}

static void show_last_error(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_puts(buf, cy_engine_last_error(view->fs->engine, view->caller.uid));
}

static void show_answer(const struct cy_view *view, struct cy_buf *buf)
{
	struct cy_user *user = cy_user_find(view->fs, view->caller.uid);
	const struct cy_text *answer = user ? *cy_user_answer(user, view->attr->input) : nullptr;

	if (answer)
		cy_buf_add(buf, cy_buf_text(&answer->buf), answer->buf.length);
}

static void show_config(const struct cy_view *view, struct cy_buf *buf)
{
	cy_model_show_config(view->fs->model, buf);
}

const struct cy_attr cy_top_attrs[] = {
	{ "status", CY_FORM_LINES, .show = cy_show_status, .flags = CY_COSTLY,
	  .cost = { .container = 200 } },
	{ "snapshot.json", CY_FORM_LINES, .show = cy_show_snapshot, .flags = CY_COSTLY,
	  .cost = { .container = 2000, .queue = 4000, .cpu = 500 } },
	{ "overview.json", CY_FORM_LINES, .show = cy_show_overview, .flags = CY_COSTLY,
	  .cost = { .container = 300, .queue = 1000, .cpu = 700 } },
	{ "metrics.prom", CY_FORM_LINES, .show = cy_show_metrics, .flags = CY_COSTLY,
	  .cost = { .container = 2000, .queue = 4000 } },
	{ "events", CY_FORM_LINES, .show = show_events, .flags = CY_COSTLY,
	  .watch = CY_WATCH_EVENTS },
	{ "last_error", CY_FORM_WORD, .show = show_last_error },
	{ "explain", CY_FORM_LINES, .show = show_answer, .input = CY_INPUT_EXPLAIN },
	{ "config", CY_FORM_LINES, .show = show_config, .flags = CY_COSTLY,
	  .input = CY_INPUT_CONFIG, .cost = { .container = 200, .queue = 2000 } },
	{ "config.check", CY_FORM_LINES, .show = show_answer, .input = CY_INPUT_CHECK },
	{},
};

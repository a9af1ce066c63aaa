/* Brings back the settings that the journal holds. */
#include "common/reader.h"
#include "partitioner/names.h"
#include "partitioner/node.h"
#include "partitioner/outcome.h"
#include "partitioner/queues.h"

static int parse_settings(const struct cy_setting *table, void *settings, const char *text,
			  struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_pair entry;
	int r = cy_reader_open(&reader, text, strlen(text), err);

	if (!settings)
		return cy_fail_oom(err);
	while (r == 0 && (r = cy_read_entry(&reader, &entry, err)) > 0)
		r = cy_settings_set(table, settings, entry.key ?: "", entry.value, err);
	return r;
}

int cy_node_restore(struct cy_plan *plan, const char *text, struct cy_error *err)
{
	struct cy_node_settings *settings = cy_node_settings_new(nullptr);
	int r = parse_settings(cy_node_setting_table, settings, text, err);

	if (r == 0)
		return cy_plan_mark_restored(
			plan,
			cy_plan_set_node(plan, cy_node_new(plan->model->node->machine, settings),
					 err));
	cy_node_settings_free(settings);
	return r;
}

int cy_queue_ensure(struct cy_plan *plan, const char *path, struct cy_queue **queue,
		    struct cy_error *err)
{
	CY_AUTO_FREE char *above = nullptr;
	const char *slash = strrchr(path, '/');
	int r = 0;

	*queue = cy_model_queue(plan->model, path);
	if (*queue)
		return 0;
	if (slash)
		r = (above = strndup(path, slash - path)) ? cy_queue_ensure(plan, above, queue, err)
							  : cy_fail_oom(err);
	r = r ?: cy_add_queue(plan, path, cy_queue_settings_new(nullptr), err);
	*queue = cy_model_queue(plan->model, path);
	return r;
}

int cy_queue_restore(struct cy_plan *plan, const char *path, const char *text, struct cy_error *err)
{
	struct cy_queue_settings *settings = cy_queue_settings_new(nullptr);
	char checked[CY_MAX_QUEUE_PATH];
	size_t mark = plan->n_changes;
	struct cy_queue *queue;
	int r = parse_settings(cy_queue_setting_table, settings, text, err);

	r = r ?: cy_parse_queue_path(path, checked, err);
	r = r ?: cy_queue_ensure(plan, checked, &queue, err);
	if (r == 0 && !queue->parent && !cy_root_settings_complete(settings))
		r = cy_fail_oom(err);
	if (r) {
		cy_queue_settings_free(settings);
		return r;
	}
	if (plan->n_changes == mark)
		return cy_plan_mark_restored(plan, cy_plan_set_queue(plan, queue, settings, err));
	/* It has only just been made, with the defaults. */
	cy_plan_rewind(plan, plan->n_changes - 1);
	return cy_plan_mark_restored(plan, cy_add_queue(plan, checked, settings, err));
}

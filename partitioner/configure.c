/* Replaces all settings in one plan. */
#include "partitioner/config.h"
#include "partitioner/node.h"
#include "partitioner/queues.h"
#include "partitioner/standing.h"

static int at_line(unsigned int line, int result, struct cy_error *err)
{
	if (result < 0 && line)
		cy_error_prefix(err, "line %u: ", line);
	return result;
}

static struct cy_config_queue *listed_queue(const struct cy_config *config, const char *path)
{
	struct cy_config_queue *queue;

	HASH_FIND_STR(config->queues, path, queue);
	return queue;
}

/*
 * Removes the unlisted queues below this one. Unless `all`, those with containers are only marked
 * as ending, which gives their guarantees to the others, since the containers may yet move out.
 */
static int remove_unlisted(struct cy_plan *plan, const struct cy_config *config,
			   struct cy_queue *parent, bool all, struct cy_error *err)
{
	struct cy_queue *queue;
	int r = 0;

	for (uint64_t serial = 0; r == 0 && (queue = cy_queue_child_after(parent, serial));
	     serial = queue->serial) {
		r = remove_unlisted(plan, config, queue, all, err);
		if (r < 0 || listed_queue(config, queue->path))
			continue;
		if (!all && queue->n_containers)
			queue->ending = plan->model->limits_stale = true;
		else if ((r = cy_decide_remove_queue(plan, queue, err)) < 0)
			cy_error_prefix(err, "[queue %s] is left out, but ", queue->path);
	}
	return r;
}

static void unmark_ending(struct cy_model *model)
{
	for (struct cy_queue *queue = model->root; queue;
	     queue = cy_queue_walk(queue, model->root)) {
		model->limits_stale |= queue->ending;
		queue->ending = false;
	}
}

static int set_queue(struct cy_plan *plan, const struct cy_config_queue *listed,
		     struct cy_error *err)
{
	struct cy_queue *queue = cy_model_queue(plan->model, listed->path);

	if (!queue)
		return cy_add_queue(plan, listed->path, cy_queue_settings_new(listed->settings),
				    err);
	if (!cy_settings_show_changes(cy_queue_setting_table, queue->settings, listed->settings,
				      nullptr))
		return 0;
	return cy_plan_set_queue(plan, queue, cy_queue_settings_new(listed->settings), err);
}

/* From the end, so that the line named is the last that has a part in a sum that is too large. */
static int check_queues(struct cy_plan *plan, const struct cy_config *config, struct cy_error *err)
{
	for (size_t i = plan->n_changes; i--;) {
		const struct cy_change *change = &plan->changes[i];
		int r;

		if (change->kind != CY_CHANGE_QUEUE || !change->queue.after)
			continue;
		r = cy_check_queue(plan->model, change->queue.object, change->queue.before, err);
		if (r < 0)
			return at_line(listed_queue(config, change->queue.object->path)->line, r,
				       err);
	}
	return 0;
}

static int set_node(struct cy_plan *plan, const struct cy_config *config, struct cy_error *err)
{
	int r = cy_change_node(plan, cy_node_settings_new(config->node), err);

	return at_line(config->node_line, r, err) ?: cy_mend_containers(plan, err);
}

static int set_queues(struct cy_plan *plan, const struct cy_config *config, struct cy_error *err)
{
	int r = remove_unlisted(plan, config, plan->model->root, false, err);

	for (const struct cy_config_queue *listed = config->queues; r == 0 && listed;
	     listed = listed->hh.next)
		r = at_line(listed->line, set_queue(plan, listed, err), err);
	return r;
}

int cy_decide_config(struct cy_plan *plan, const struct cy_config *config, struct cy_error *err)
{
	CY_AUTO_FREE struct cy_listed *list = cy_standing_list(plan->model, config);
	int r = list ? cy_standing_release_others(plan, config, list, err) : cy_fail_oom(err);

	r = r ?: set_node(plan, config, err);
	r = r ?: set_queues(plan, config, err);
	r = r ?: cy_standing_place(plan, list, err);
	unmark_ending(plan->model);
	r = r ?: remove_unlisted(plan, config, plan->model->root, true, err);
	r = r ?: check_queues(plan, config, err);
	plan->subject = nullptr;
	plan->asked_of = 0;
	return r;
}

#include "partitioner/queues.h"

#include "partitioner/decide.h"
#include "partitioner/names.h"
#include "partitioner/shares.h"

static int refuse_one_more(const struct cy_model *model, struct cy_error *err)
{
	const struct cy_queue *queue = model->root;

	while (queue && !queue->ending)
		queue = cy_queue_walk(queue, model->root);
	if (queue)
		return cy_fail(
			err, EFBIG,
			"there can be at most %d queues, and queue %s, which is left out, counts while it holds containers",
			CY_MAX_QUEUES, queue->path);
	return cy_fail(err, EFBIG, "there are %d queues already, the most that there can be",
		       CY_MAX_QUEUES);
}

static int find_parent(const struct cy_model *model, const char *path, struct cy_queue **parent,
		       const char **name, struct cy_error *err)
{
	const char *slash = strrchr(path, '/');
	CY_AUTO_FREE char *above = slash ? strndup(path, slash - path) : strdup(CY_ROOT_QUEUE);
	int r;

	if (!above)
		return cy_fail_oom(err);
	*name = slash ? slash + 1 : path;
	r = cy_parse_queue_name(*name, err);
	if (r < 0) {
		cy_error_prefix(err, "'%.80s' ", *name);
		return r;
	}
	*parent = cy_model_queue(model, above);
	if (!*parent)
		return cy_fail(err, ENOENT, "queue %s does not exist", above);
	if (cy_model_queue(model, path))
		return cy_fail(err, EEXIST, "queue %s exists already", path);
	if ((*parent)->depth == CY_MAX_QUEUE_DEPTH)
		return cy_fail(err, EFBIG, "queues nest at most %d deep", CY_MAX_QUEUE_DEPTH);
	if (model->n_queues > CY_MAX_QUEUES)
		return refuse_one_more(model, err);
	return 0;
}

int cy_add_queue(struct cy_plan *plan, const char *path, struct cy_queue_settings *settings,
		 struct cy_error *err)
{
	struct cy_queue *parent = nullptr;
	const char *name = nullptr;
	int r = find_parent(plan->model, path, &parent, &name, err);

	if (r == 0)
		return cy_plan_add_queue(plan, parent, name, settings, err);
	cy_queue_settings_free(settings);
	return r;
}

static int check_parent_is_empty(const struct cy_queue *queue, struct cy_error *err)
{
	const struct cy_container *container = cy_leaf_first(queue->parent);

	if (container)
		return cy_fail(err, EBUSY, "queue %s holds %s, and only leaves hold containers",
			       queue->parent->path, container->id);
	return 0;
}

int cy_decide_make_queue(struct cy_plan *plan, const char *path, struct cy_error *err)
{
	return cy_add_queue(plan, path, cy_queue_settings_new(nullptr), err)
		       ?: check_parent_is_empty(cy_model_queue(plan->model, path), err);
}

int cy_decide_remove_queue(struct cy_plan *plan, struct cy_queue *queue, struct cy_error *err)
{
	if (!queue->parent)
		return cy_fail(err, EBUSY, "the root queue cannot be removed");
	if (queue->children.root)
		return cy_fail(err, ENOTEMPTY, "queue %s still has the queue %s below it",
			       queue->path, cy_queue_child_after(queue, 0)->path);
	if (queue->n_containers)
		return cy_fail(err, EBUSY, "queue %s still holds %s", queue->path,
			       cy_leaf_first(queue)->id);
	return cy_plan_end_queue(plan, queue, err);
}

static bool is_raised(const struct cy_portion *now, const struct cy_portion *before)
{
	return !before || now->unit != before->unit || now->value > before->value;
}

/* A capacity that was raised must fit, with the siblings' of the same unit, in the parent's. */
static int check_capacity(struct cy_model *model, struct cy_queue *queue,
			  const struct cy_queue_settings *before, enum cy_resource r,
			  struct cy_error *err)
{
	const struct cy_portion *own = &queue->settings->capacity[r];
	struct cy_queue *parent = queue->parent;
	int64_t all, others;

	if (!parent || own->unit == CY_WEIGHT || !own->value ||
	    !is_raised(own, before ? &before->capacity[r] : nullptr))
		return 0;
	cy_shares_refresh(model);
	all = own->unit == CY_PERCENT ? CY_ALL_PERCENT : parent->account[r].guaranteed;
	others = parent->account[r].children_capacity[own->unit] - own->value;
	if (own->value + others <= all)
		return 0;
	if (own->unit == CY_PERCENT)
		return cy_fail(
			err, ERANGE,
			"capacity %s of queue %s takes the queues under %s above 100%%; %s would fit",
			cy_decimal_text(own->value, 6, "%").text, queue->path, parent->path,
			cy_decimal_text(all - others, 6, "%").text);
	return cy_fail(
		err, ERANGE,
		"capacity of %s for queue %s takes the queues under %s above its guaranteed.%s (%s); %s=%s would fit",
		CY_AMOUNT_STR(r, own->value), queue->path, parent->path, cy_resource_names[r],
		CY_BARE_STR(r, all), r == CY_MB ? "memory" : "vcores",
		r == CY_MB ? CY_SIZE_STR(MAX(all - others, 0)) : CY_VCORES_STR(all - others));
}

static int check_ceilings(struct cy_model *model, struct cy_queue *queue,
			  const struct cy_queue_settings *before, enum cy_resource r,
			  struct cy_error *err)
{
	static const struct cy_portion all = { CY_PERCENT, CY_ALL_PERCENT };
	const struct cy_queue_settings *now = queue->settings;
	const struct cy_portion *ceiling = &now->max_capacity[r];
	cy_amount limit = model->node->capacity[r];

	if (now->max_allocation[r] > limit &&
	    (!before || now->max_allocation[r] > before->max_allocation[r]))
		return cy_fail(err, ERANGE,
			       "max_allocation.%s of %s is above the node's capacity.%s (%s)",
			       cy_resource_names[r], CY_BARE_STR(r, now->max_allocation[r]),
			       cy_resource_names[r], CY_BARE_STR(r, limit));
	if (!queue->parent &&
	    (!cy_portion_equal(&now->capacity[r], &all) || !cy_portion_equal(ceiling, &all)))
		return cy_fail(
			err, EINVAL,
			"the root's capacity and max_capacity are always 100%% of the node; set node/cpus or node/capacity.mb");
	if (ceiling->unit != CY_ABSOLUTE ||
	    !is_raised(ceiling, before ? &before->max_capacity[r] : nullptr))
		return 0;
	limit = cy_queue_figure(model, queue->parent, CY_MAX_CAPACITY, r);
	if (ceiling->value > limit)
		return cy_fail(err, ERANGE,
			       "max_capacity of %s is above max_capacity.%s of queue %s (%s)",
			       CY_AMOUNT_STR(r, ceiling->value), cy_resource_names[r],
			       queue->parent->path, CY_BARE_STR(r, limit));
	return 0;
}

int cy_check_queue(struct cy_model *model, struct cy_queue *queue,
		   const struct cy_queue_settings *before, struct cy_error *err)
{
	int result = before ? 0 : check_parent_is_empty(queue, err);

	cy_for_each_resource(r) {
		result = result ?: check_ceilings(model, queue, before, r, err);
		result = result ?: check_capacity(model, queue, before, r, err);
	}
	return result;
}

int cy_decide_set_queue(struct cy_plan *plan, struct cy_queue *queue, const char *key,
			const char *value, struct cy_error *err)
{
	const struct cy_queue_settings *before = queue->settings;
	struct cy_queue_settings *settings = cy_queue_settings_new(before);
	int result = settings ? cy_settings_set(cy_queue_setting_table, settings, key, value, err)
			      : cy_fail_oom(err);

	if (result == 0 && !queue->parent && !cy_root_settings_complete(settings))
		result = cy_fail_oom(err);
	if (result < 0 ||
	    !cy_settings_show_changes(cy_queue_setting_table, before, settings, nullptr)) {
		cy_queue_settings_free(settings);
		return result;
	}
	return cy_plan_set_queue(plan, queue, settings, err)
		       ?: cy_check_queue(plan->model, queue, before, err);
}

void cy_queue_show_setting(struct cy_model *model, struct cy_queue *queue,
			   const struct cy_setting *setting, struct cy_buf *buf)
{
	if (cy_skip_prefix(setting->name, "max_allocation."))
		cy_buf_amount(buf, setting->resource,
			      cy_queue_figure(model, queue, CY_MAX_ALLOCATION, setting->resource));
	else
		setting->show(queue->settings, setting->resource, buf);
}

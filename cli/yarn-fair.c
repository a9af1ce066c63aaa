/* fair-scheduler.xml: queues nest as elements, and the root may be left out. */
#include "cli/yarn.h"

static void set_weight(struct cy_yarn_queue *queue, double weight)
{
	cy_for_each_resource(r)
		queue->capacity[r] = (struct cy_yarn_amount){ CY_YARN_WEIGHT, weight };
}

static int read_weight(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	double weight;
	int r = cy_yarn_read_number(entry->value, &weight, err);

	if (r == 0)
		set_weight(entry->queue, weight);
	return r;
}

/* Here a percentage is of the cluster, not of the parent. */
static int read_ceiling(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	struct cy_yarn_amount *ceiling = entry->queue->max_capacity;
	double bare;
	int r;

	if (cy_yarn_read_number(entry->value, &bare, nullptr) == 0)
		return cy_fail(err, EINVAL, "has no unit; write 50%% or 4096 mb, 2 vcores");
	r = cy_yarn_read_ceiling(entry, ceiling, err);
	cy_for_each_resource(resource)
		if (ceiling[resource].unit == CY_YARN_PERCENT)
			ceiling[resource] =
				(struct cy_yarn_amount){ CY_YARN_OF_CLUSTER,
							 ceiling[resource].value / 100 };
	return r;
}

static int read_max_resources(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	if (!entry->queue->parent)
		return cy_yarn_drop(entry, nullptr, "the root queue is the whole node");
	return read_ceiling(entry, err);
}

/* A queue cannot undo what an ancestor has forbidden, so `true` says nothing. */
static int read_allow_preemption(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	bool allowed = true;
	int r = cy_parse_bool(entry->value, &allowed, err);

	if (!allowed)
		entry->queue->preemption = CY_YARN_PROTECTED;
	return r;
}

static const struct cy_yarn_rule queue_rules[] = {
	{ "weight", read_weight },
	{ "maxResources", read_max_resources },
	{ "maxContainerAllocation", cy_yarn_read_max_allocation },
	{ "allowPreemptionFrom", read_allow_preemption },
	{ "aclSubmitApps", cy_yarn_read_submitters },
	{ "minResources", .why_dropped = "the guarantee follows from the weight" },
	{ "maxRunningApps", .why_dropped = "max_containers would refuse what YARN lets wait" },
	{},
};

/* The root has no ceiling of its own, so its place holds the default. */
static const struct cy_yarn_rule scheduler_rules[] = {
	{ "queueMaxResourcesDefault", read_ceiling },
	{},
};

static int read_setting(struct cy_yarn *yarn, struct cy_yarn_queue *queue,
			const struct cy_xml *element, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf label = {};
	struct cy_yarn_entry entry = { yarn, queue ?: yarn->root, element->line,
				       .key = element->name };
	const char *name = cy_xml_attribute(element, "name");

	cy_buf_puts(&label, element->name);
	if (name)
		cy_buf_printf(&label, " %s", name);
	if (queue)
		cy_buf_printf(&label, " of queue %s", queue->path);
	entry.label = cy_buf_text(&label);
	cy_yarn_set_value(&entry, element->text.data);
	return cy_yarn_apply(queue ? queue_rules : scheduler_rules, &entry, err);
}

/* With no parent, the element is at the top of the file. */
static int open_queue(struct cy_yarn *yarn, struct cy_yarn_queue *parent,
		      const struct cy_xml *element, struct cy_yarn_queue **queue,
		      struct cy_error *err)
{
	char *name = cy_xml_attribute(element, "name");
	int r;

	if (!name)
		return cy_fail(err, EINVAL, "line %lu: a <%s> has no name", element->line,
			       element->name);
	name = cy_yarn_trim(name);
	if (!parent && strcasecmp(name, "root") == 0) {
		*queue = yarn->root;
		return 0;
	}
	r = cy_yarn_add_queue(yarn, parent ?: yarn->root, name, queue, err);
	if (r < 0)
		cy_error_prefix(err, "line %lu: ", element->line);
	else if ((*queue)->capacity[CY_VCORES].unit == CY_YARN_UNSET)
		set_weight(*queue, 1);
	return r;
}

static int read_children(struct cy_yarn *yarn, struct cy_yarn_queue *queue,
			 const struct cy_xml *element, struct cy_error *err)
{
	int r = 0;

	for (const struct cy_xml *child = element->children; child && r == 0; child = child->next) {
		struct cy_yarn_queue *inner;

		if (!cy_xml_is(child, "queue") && !cy_xml_is(child, "pool")) {
			r = read_setting(yarn, queue, child, err);
			continue;
		}
		r = open_queue(yarn, queue, child, &inner, err);
		if (r == 0)
			r = read_children(yarn, inner, child, err);
	}
	return r;
}

static void spread_default_ceiling(const struct cy_yarn *yarn, struct cy_yarn_queue *queue)
{
	if (!queue->max_capacity[CY_VCORES].unit && !queue->max_capacity[CY_MB].unit)
		cy_for_each_resource(r)
			queue->max_capacity[r] = yarn->root->max_capacity[r];
	for (struct cy_yarn_queue *child = queue->children; child; child = child->hh.next)
		spread_default_ceiling(yarn, child);
}

int cy_yarn_read_fair_scheduler(struct cy_yarn *yarn, const struct cy_xml *allocations,
				struct cy_error *err)
{
	int r = read_children(yarn, nullptr, allocations, err);

	spread_default_ceiling(yarn, yarn->root);
	return r;
}

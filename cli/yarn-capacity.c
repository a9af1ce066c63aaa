/* capacity-scheduler.xml: a flat list of properties, with the queue's path in each one's name. */
#include <utlist.h>

#include "cli/yarn.h"

#define PREFIX "yarn.scheduler.capacity."

struct property {
	struct cy_yarn_entry entry; /* its label is the name */
	bool final, done;
	UT_hash_handle hh;
};

static int read_queues(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	CY_AUTO_FREE char *copy = strdup(entry->value);
	struct cy_yarn_queue *child;
	int r = copy ? 0 : cy_fail_oom(err);

	for (char *rest = copy, *name; r == 0 && (name = strsep(&rest, ","));) {
		name = cy_yarn_trim(name);
		if (*name)
			r = cy_yarn_add_queue(entry->yarn, entry->queue, name, &child, err);
	}
	if (r < 0)
		cy_error_prefix(err, "is refused: ");
	return r;
}

static int drop_unless_whole(const struct cy_yarn_entry *entry)
{
	double percent;

	if (cy_yarn_read_number(entry->value, &percent, nullptr) == 0 && percent == 100)
		return 0;
	return cy_yarn_drop(entry, nullptr, "the root queue is the whole node");
}

static int read_capacity(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	struct cy_yarn_amount *capacity = entry->queue->capacity;
	int r;

	if (!entry->queue->parent)
		return drop_unless_whole(entry);
	r = cy_yarn_read_amounts(entry, capacity, err);
	if (r == 0)
		r = cy_yarn_relate(entry->yarn, capacity, err);
	if (capacity[CY_VCORES].unit == CY_YARN_UNSET && !entry->yarn->counts_vcores)
		capacity[CY_VCORES] = capacity[CY_MB];
	return r;
}

/* -1 is YARN's word for no limit. */
static bool is_unlimited(const struct cy_yarn_entry *entry)
{
	return strtod(entry->value, nullptr) == -1;
}

static int read_maximum_capacity(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	if (is_unlimited(entry))
		return 0;
	if (!entry->queue->parent)
		return drop_unless_whole(entry);
	return cy_yarn_read_ceiling(entry, entry->queue->max_capacity, err);
}

/* maximum-allocation, which names both resources, overrides these. */
static int read_largest(const struct cy_yarn_entry *entry, enum cy_resource resource,
			struct cy_error *err)
{
	struct cy_yarn_amount *largest = &entry->queue->max_allocation[resource];

	if (is_unlimited(entry) || largest->unit != CY_YARN_UNSET)
		return 0;
	largest->unit = CY_YARN_ABSOLUTE;
	return cy_yarn_read_number(entry->value, &largest->value, err);
}

static int read_largest_vcores(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	return read_largest(entry, CY_VCORES, err);
}

static int read_largest_mb(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	return read_largest(entry, CY_MB, err);
}

static int read_maximum_applications(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	struct cy_yarn_queue *queue = entry->queue;
	int r = cy_parse_int(entry->value, -1, INT32_MAX, &queue->max_containers, err);

	queue->has_max_containers = queue->max_containers >= 0;
	queue->max_containers = MIN(queue->max_containers, CY_MAX_PLACEMENTS);
	return r;
}

static int read_state(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	static const char *const states[] = { "RUNNING", "STOPPED", nullptr };
	int state = cy_parse_keyword(entry->value, states, err);

	entry->queue->stopped = state == 1;
	return MIN(state, 0);
}

static int read_disable_preemption(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	bool disabled = false;
	int r = cy_parse_bool(entry->value, &disabled, err);

	entry->queue->preemption = disabled ? CY_YARN_PROTECTED : CY_YARN_PREEMPTIBLE;
	return r;
}

static const struct cy_yarn_rule queue_rules[] = {
	{ "queues", read_queues },
	{ "capacity", read_capacity },
	{ "maximum-capacity", read_maximum_capacity },
	{ "maximum-allocation", cy_yarn_read_max_allocation },
	{ "maximum-allocation-vcores", read_largest_vcores },
	{ "maximum-allocation-mb", read_largest_mb },
	{ "maximum-applications", read_maximum_applications },
	{ "state", read_state },
	{ "disable_preemption", read_disable_preemption },
	{ "acl_submit_applications", cy_yarn_read_submitters },
	{ "user-limit-factor", .why_dropped = "see max_per_user.vcores and max_per_user.mb" },
	{},
};

static const struct cy_yarn_rule scheduler_rules[] = {
	{ "maximum-applications", read_maximum_applications },
	{},
};

/* Splits the name into a queue that is known so far and a key, and returns the rules for that. */
static const struct cy_yarn_rule *resolve(struct cy_yarn_entry *entry)
{
	static const struct cy_yarn_rule no_rules[] = { {} };
	struct cy_yarn_queue *child;
	const char *dot;

	entry->queue = entry->yarn->root;
	entry->key = entry->label;
	if (strncasecmp(entry->key, PREFIX, strlen(PREFIX)) != 0)
		return no_rules;
	entry->key += strlen(PREFIX);
	if (strncasecmp(entry->key, "root.", strlen("root.")) != 0)
		return scheduler_rules;
	entry->key += strlen("root.");
	while ((dot = strchr(entry->key, '.')) &&
	       (child = cy_yarn_find_child(entry->queue, entry->key, dot - entry->key))) {
		entry->queue = child;
		entry->key = dot + 1;
	}
	return queue_rules;
}

/* The name, value or finality of a property, which may be an element or an attribute. */
static char *field(const struct cy_xml *property, const char *name)
{
	char *text = cy_xml_attribute(property, name);
	const struct cy_xml *child;

	DL_FOREACH(property->children, child)
		if (cy_xml_is(child, name))
			text = child->text.data;
	return text;
}

/* Of two with one name the later wins, unless the earlier is final. */
static int add_property(struct cy_yarn *yarn, const struct cy_xml *element,
			struct property **properties, struct cy_error *err)
{
	char *name = field(element, "name"), *value = field(element, "value");
	char *final = field(element, "final");
	struct property *property;

	if (!name)
		return cy_fail(err, EINVAL, "line %lu: a <property> has no <name>", element->line);
	name = cy_yarn_trim(name);
	HASH_FIND_STR(*properties, name, property);
	if (!value || (property && (property->final || !*value)))
		return 0;
	if (!property) {
		property = calloc(1, sizeof(*property));
		if (property)
			HASH_ADD_KEYPTR(hh, *properties, name, strlen(name), property);
		if (!property || !property->hh.tbl) {
			free(property);
			return cy_fail_oom(err);
		}
	}
	property->entry = (struct cy_yarn_entry){ yarn, .line = element->line, .label = name };
	property->final = final && strcasecmp(cy_yarn_trim(final), "true") == 0;
	cy_yarn_set_value(&property->entry, value);
	if (strcasecmp(name, PREFIX "resource-calculator") == 0)
		yarn->counts_vcores = strcasestr(value, "Dominant");
	return 0;
}

static int collect(struct cy_yarn *yarn, const struct cy_xml *configuration,
		   struct property **properties, struct cy_error *err)
{
	int r = 0;

	for (const struct cy_xml *child = configuration->children; child && r == 0;
	     child = child->next) {
		if (cy_xml_is(child, "property"))
			r = add_property(yarn, child, properties, err);
		else if (cy_xml_is(child, "configuration"))
			r = collect(yarn, child, properties, err);
		else if (strcasestr(child->name, "include"))
			r = cy_fail(
				err, EINVAL,
				"line %lu: another file is included; expand it with xmllint --xinclude",
				child->line);
	}
	return r;
}

/* Properties come in any order, so each round may bring to light the queues of the next. */
static int grow_tree(struct cy_yarn *yarn, struct property *properties, struct cy_error *err)
{
	for (int known = -1; known < yarn->n_queues;) {
		known = yarn->n_queues;
		for (struct property *p = properties; p; p = p->hh.next) {
			const char *last = strrchr(p->entry.label, '.');
			int r;

			if (p->done || !last || strcasecmp(last, ".queues") != 0 ||
			    resolve(&p->entry) != queue_rules || p->entry.key != last + 1)
				continue;
			p->done = true;
			r = cy_yarn_apply(queue_rules, &p->entry, err);
			if (r < 0)
				return r;
		}
	}
	if (!yarn->n_queues)
		return cy_fail(err, EINVAL,
			       "there is no " PREFIX "root.queues, so there are no queues");
	return 0;
}

static void free_properties(struct property **properties)
{
	struct property *property = *properties;

	HASH_CLEAR(hh, *properties);
	for (struct property *next; property; property = next) {
		next = property->hh.next;
		free(property);
	}
}

int cy_yarn_read_capacity_scheduler(struct cy_yarn *yarn, const struct cy_xml *configuration,
				    struct cy_error *err)
{
	CY_AUTO(free_properties) struct property *properties = nullptr;
	int r = collect(yarn, configuration, &properties, err);

	if (r == 0)
		r = grow_tree(yarn, properties, err);
	for (struct property *p = properties; p && r == 0; p = p->hh.next)
		if (!p->done)
			r = cy_yarn_apply(resolve(&p->entry), &p->entry, err);
	return r;
}

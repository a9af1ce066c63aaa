#include "partitioner/edit.h"
#include "partitioner/ledger.h"
#include "partitioner/node.h"
#include "partitioner/shares.h"

/* A plan that was larger than this gives its storage back. */
enum { CHANGES_KEPT = 1024 };

enum side { BEFORE, AFTER };

static struct cy_record *record_on(const struct cy_change *change, enum side side)
{
	return side == AFTER ? change->container.after : change->container.before;
}

static struct cy_queue *queue_on(const struct cy_change *change, enum side side)
{
	return record_on(change, side) ? record_on(change, side)->queue : nullptr;
}

static void leave(struct cy_model *model, const struct cy_change *change, enum side to)
{
	if (change->kind == CY_CHANGE_CONTAINER && record_on(change, !to))
		cy_ledger_leave(model, record_on(change, !to));
}

static void switch_object(struct cy_model *model, const struct cy_change *change, enum side to)
{
	if (change->kind == CY_CHANGE_NODE)
		cy_ledger_set_node(model, to == AFTER ? change->node.after : change->node.before);
	else if (change->kind == CY_CHANGE_QUEUE)
		cy_ledger_set_queue(model, change->queue.object,
				    to == AFTER ? change->queue.after : change->queue.before);
	else
		cy_ledger_relist(model, change->container.object, queue_on(change, !to),
				 queue_on(change, to));
}

static void enter(struct cy_model *model, const struct cy_change *change, enum side to)
{
	const struct cy_record *left;
	struct cy_record *record;

	if (change->kind != CY_CHANGE_CONTAINER)
		return;
	left = record_on(change, !to);
	record = record_on(change, to);
	if (record) {
		cy_ledger_enter(model, record);
		cy_shares_touch(model, record->queue);
	}
	if (left && (!record || left->queue != record->queue))
		cy_shares_touch(model, left->queue);
}

/* All leave before any enters, so that a CPU which changes hands never has two owners. */
static void switch_to(struct cy_model *model, const struct cy_change *changes, size_t n,
		      enum side to)
{
	for (size_t i = 0; i < n; i++)
		leave(model, &changes[i], to);
	for (size_t i = 0; i < n; i++)
		switch_object(model, &changes[to == AFTER ? i : n - 1 - i], to);
	for (size_t i = 0; i < n; i++)
		enter(model, &changes[i], to);
}

/* Frees one side of a change, and the object if it lives only on that side. */
static void free_side(struct cy_model *model, const struct cy_change *change, enum side side)
{
	switch (change->kind) {
	case CY_CHANGE_CONTAINER:
		cy_record_free(model, record_on(change, side));
		if (!record_on(change, !side))
			cy_container_free(model, change->container.object);
		break;
	case CY_CHANGE_QUEUE:
		cy_queue_settings_free(side == AFTER ? change->queue.after : change->queue.before);
		if (!(side == AFTER ? change->queue.before : change->queue.after))
			free(change->queue.object);
		break;
	case CY_CHANGE_NODE:
		cy_node_free(side == AFTER ? change->node.after : change->node.before);
		break;
	}
}

static int push(struct cy_plan *plan, struct cy_change change, struct cy_error *err)
{
	if (plan->n_changes == plan->capacity) {
		size_t capacity = MAX(2 * plan->capacity, 16);
		struct cy_change *changes = reallocarray(plan->changes, capacity, sizeof(*changes));

		if (!changes) {
			free_side(plan->model, &change, AFTER);
			return cy_fail_oom(err);
		}
		plan->changes = changes;
		plan->capacity = capacity;
	}
	plan->changes[plan->n_changes++] = change;
	switch_to(plan->model, &change, 1, AFTER);
	return 0;
}

static int push_record(struct cy_plan *plan, struct cy_container *container,
		       struct cy_record *record, const char *why, struct cy_error *err)
{
	return push(plan,
		    (struct cy_change){ CY_CHANGE_CONTAINER,
					.container = { container, container->record, record },
					.why = why },
		    err);
}

bool cy_member_follow(struct cy_record *member, const struct cy_record *parent)
{
	const struct cy_grant cores = { .cpus = parent->grant.cpus, .mems = parent->grant.mems };

	member->parent = parent->container;
	member->state = parent->state;
	member->exited = member->exited && parent->state != CY_PENDING;
	member->preemptible = parent->preemptible;
	member->on_exclusive = parent->on_exclusive;
	cy_grant_clear(&member->grant);
	return cy_grant_copy(&member->grant, &cores) &&
	       cy_record_set_notice(member, &parent->notice);
}

int cy_plan_set_record(struct cy_plan *plan, struct cy_record *record, const char *why,
		       struct cy_error *err)
{
	struct cy_container *member;
	int r;

	if (!record)
		return cy_fail_oom(err);
	r = push_record(plan, record->container, record, why, err);
	for (uint64_t serial = 0; r == 0 && (member = cy_member_after(record->container, serial));
	     serial = member->serial) {
		struct cy_record *next = cy_record_next(member->record, nullptr);

		if (next && !cy_member_follow(next, record))
			cy_record_free(plan->model, CY_TAKE(next));
		r = cy_plan_set_record(plan, next, why, err);
	}
	return r;
}

int cy_plan_add_container(struct cy_plan *plan, const char *id, uint64_t serial,
			  struct cy_record *record, struct cy_error *err)
{
	if (record && !(record->container = cy_container_new(plan->model, id, serial)))
		cy_record_free(plan->model, CY_TAKE(record));
	return cy_plan_set_record(plan, record, nullptr, err);
}

int cy_plan_end_container(struct cy_plan *plan, struct cy_container *container, const char *why,
			  struct cy_error *err)
{
	return push_record(plan, container, nullptr, why, err);
}

static int push_queue(struct cy_plan *plan, struct cy_queue *queue,
		      struct cy_queue_settings *settings, struct cy_error *err)
{
	return push(plan,
		    (struct cy_change){ CY_CHANGE_QUEUE,
					.queue = { queue, queue->settings, settings } },
		    err);
}

int cy_plan_add_queue(struct cy_plan *plan, struct cy_queue *parent, const char *name,
		      struct cy_queue_settings *settings, struct cy_error *err)
{
	struct cy_queue *queue = settings ? cy_queue_new(plan->model, parent, name) : nullptr;

	if (queue)
		return push_queue(plan, queue, settings, err);
	cy_queue_settings_free(settings);
	return cy_fail_oom(err);
}

int cy_plan_set_queue(struct cy_plan *plan, struct cy_queue *queue,
		      struct cy_queue_settings *settings, struct cy_error *err)
{
	return settings ? push_queue(plan, queue, settings, err) : cy_fail_oom(err);
}

int cy_plan_end_queue(struct cy_plan *plan, struct cy_queue *queue, struct cy_error *err)
{
	return push_queue(plan, queue, nullptr, err);
}

int cy_plan_set_node(struct cy_plan *plan, struct cy_node *node, struct cy_error *err)
{
	if (!node)
		return cy_fail_oom(err);
	return push(plan, (struct cy_change){ CY_CHANGE_NODE, .node = { plan->model->node, node } },
		    err);
}

int cy_plan_mark_restored(struct cy_plan *plan, int result)
{
	if (result == 0)
		plan->changes[plan->n_changes - 1].why = cy_why_restored;
	return result;
}

void cy_plan_rewind(struct cy_plan *plan, size_t mark)
{
	while (plan->n_changes > mark) {
		const struct cy_change *change = &plan->changes[--plan->n_changes];

		switch_to(plan->model, change, 1, BEFORE);
		free_side(plan->model, change, AFTER);
	}
}

struct cy_plan *cy_plan_new(struct cy_model *model)
{
	struct cy_plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return nullptr;
	plan->model = model;
	if (cy_layout_init(&plan->layout) < 0)
		cy_plan_free(CY_TAKE(plan));
	return plan;
}

void cy_plan_free(struct cy_plan *plan)
{
	if (!plan)
		return;
	cy_layout_clear(&plan->layout);
	free(plan->changes);
	free(plan);
}

void cy_plan_begin(struct cy_plan *plan, cy_usec now)
{
	plan->now = now;
	plan->subject = nullptr;
	plan->entrants = nullptr;
	plan->asked_of = 0;
	plan->applied = true;
	plan->finished = false;
}

void cy_plan_finish(struct cy_plan *plan)
{
	size_t n = 0;

	for (size_t i = 0; i < plan->n_changes; i++) {
		struct cy_change *change = &plan->changes[i];
		struct cy_container *container = change->container.object;
		bool may_repeat = change->kind == CY_CHANGE_CONTAINER;

		if (may_repeat && container->slot) {
			struct cy_change *first = &plan->changes[container->slot - 1];

			cy_record_free(plan->model, first->container.after);
			first->container.after = change->container.after;
			first->why = change->why;
			continue;
		}
		plan->changes[n++] = *change;
		if (may_repeat)
			container->slot = n;
	}
	plan->n_changes = n;
	plan->finished = true;
	for (size_t i = 0; i < n; i++)
		if (plan->changes[i].kind == CY_CHANGE_CONTAINER)
			plan->changes[i].container.object->slot = 0;
	cy_layout_copy(&plan->layout, &plan->model->layout);
}

static void turn(struct cy_plan *plan, enum side to)
{
	if (plan->applied != (to == AFTER))
		switch_to(plan->model, plan->changes, plan->n_changes, to);
	plan->applied = to == AFTER;
}

void cy_plan_revert(struct cy_plan *plan)
{
	turn(plan, BEFORE);
}

void cy_plan_apply(struct cy_plan *plan)
{
	turn(plan, AFTER);
}

static void count(struct cy_queue *leaf, enum cy_counter counter)
{
	cy_for_each_upward(queue, leaf)
		queue->counters[counter]++;
}

void cy_queue_count_refusal(const struct cy_model *model, uint64_t serial)
{
	count(cy_model_queue_by_serial(model, serial), CY_REFUSED);
}

static void take_note(struct cy_model *model, const struct cy_change *change)
{
	const struct cy_record *before = change->container.before;
	const struct cy_record *after = change->container.after;

	if (change->kind != CY_CHANGE_CONTAINER) {
		model->notices_stale = true;
		return;
	}
	if ((before && before->promise) || cy_change_is_restored(change))
		model->notices_stale = true;
	if (after && cy_record_is_placed(after) &&
	    (before ? before->state == CY_PENDING : !cy_change_is_restored(change)))
		count(after->queue, CY_ADMITTED);
	if (before && !before->parent && cy_record_is_placed(before) && !before->notice.killed &&
	    (change->why == cy_why_killed || (after && after->state == CY_PREEMPTED)))
		count(before->queue, CY_PREEMPTIONS);
	if (after && cy_record_is_placed(after))
		free(CY_TAKE(after->container->obstacle));
}

static void empty(struct cy_plan *plan, enum side unwanted)
{
	for (size_t i = plan->n_changes; i--;)
		free_side(plan->model, &plan->changes[i], unwanted);
	plan->n_changes = 0;
	plan->subject = nullptr;
	if (plan->capacity > CHANGES_KEPT) {
		free(CY_TAKE(plan->changes));
		plan->capacity = 0;
	}
}

void cy_plan_commit(struct cy_plan *plan)
{
	cy_plan_apply(plan);
	for (size_t i = 0; i < plan->n_changes; i++)
		take_note(plan->model, &plan->changes[i]);
	plan->model->generation++;
	empty(plan, BEFORE);
}

void cy_plan_drop(struct cy_plan *plan)
{
	/* Steps can be taken back one by one, but a finished plan's changes only all at once. */
	if (plan->finished)
		cy_plan_revert(plan);
	else
		cy_plan_rewind(plan, 0);
	empty(plan, AFTER);
}

bool cy_change_is_setting(const struct cy_change *change)
{
	const struct cy_record *before = change->container.before;
	const struct cy_record *after = change->container.after;

	if (change->kind == CY_CHANGE_NODE)
		return cy_settings_show_changes(cy_node_setting_table,
						change->node.before->settings,
						change->node.after->settings, nullptr);
	if (change->kind == CY_CHANGE_QUEUE)
		return true;
	if (before && after && !cy_spec_difference(before->spec, after->spec))
		return false;
	return (before && before->spec->keep) || (after && after->spec->keep);
}

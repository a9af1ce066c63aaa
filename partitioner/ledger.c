#include "partitioner/ledger.h"

#include "common/hash.h"
#include "partitioner/objects.h"

enum direction { LEAVE = -1, ENTER = 1 };

int cy_compare_waiters(const struct cy_record *a, const struct cy_record *b)
{
	return CY_COMPARE(b->spec->priority, a->spec->priority)
		       ?: CY_COMPARE(a->container->serial, b->container->serial);
}

int cy_compare_victims(const struct cy_record *a, const struct cy_record *b)
{
	static const int cost[CY_MODES] = { [CY_MODE_SHARE] = 1,
					    [CY_MODE_RESERVED] = 2,
					    [CY_MODE_EXCLUSIVE] = 3 };

	return CY_COMPARE(cost[a->spec->mode], cost[b->spec->mode]) ?: cy_compare_waiters(b, a);
}

int64_t cy_fullness(const struct cy_queue *leaf, const struct cy_record *also)
{
	const int64_t whole = 1 << 20, last = INT64_MAX / 2;
	cy_amount held[CY_RESOURCES];
	int64_t most = 0;

	cy_for_each_resource(r) {
		cy_amount guaranteed = leaf->account[r].guaranteed;

		held[r] = leaf->account[r].allocated + (also ? cy_record_allocated(also, r) : 0);
		if (guaranteed)
			most = MAX(most, held[r] * whole / guaranteed);
		else if (r == CY_VCORES || held[r])
			return last + held[CY_VCORES];
	}
	return most;
}

static int compare_waiting_leaves(const struct cy_queue *a, const struct cy_queue *b)
{
	return CY_COMPARE(a->fullness, b->fullness) ?: CY_COMPARE(a->first_waiter, b->first_waiter);
}

static int compare_charge_ages(const struct cy_charge *a, const struct cy_charge *b)
{
	return CY_COMPARE(a->serial, b->serial);
}

int cy_compare_movable(const struct cy_link *a, const struct cy_link *b)
{
	const struct cy_charge *x = cy_container_of(a, struct cy_charge, in_movable);
	const struct cy_charge *y = cy_container_of(b, struct cy_charge, in_movable);

	return CY_COMPARE(x->vcores, y->vcores) ?: compare_charge_ages(x, y);
}

/* Defines the order of a tree by comparing the objects `x` and `y` that hold the links. */
#define ORDER(name, type, member, comparison)                                   \
	static int name(const struct cy_link *a, const struct cy_link *b)       \
	{                                                                       \
		const struct type *x = cy_container_of(a, struct type, member); \
		const struct type *y = cy_container_of(b, struct type, member); \
		return comparison;                                              \
	}

#define BY_SERIAL CY_COMPARE(x->serial, y->serial)
#define BY_CONTAINER CY_COMPARE(x->container->serial, y->container->serial)

ORDER(containers_order, cy_container, by_age, BY_SERIAL)
ORDER(standing_order, cy_container, in_standing, BY_SERIAL)
ORDER(leaf_order, cy_container, in_leaf, BY_SERIAL)
ORDER(members_order, cy_container, in_parent, BY_SERIAL)
ORDER(queues_order, cy_queue, by_age, BY_SERIAL)
ORDER(paths_order, cy_queue, by_path, strcmp(x->path, y->path))
ORDER(children_order, cy_queue, in_parent, BY_SERIAL)
ORDER(waiting_leaves_order, cy_queue, in_waiting, compare_waiting_leaves(x, y))
ORDER(waiting_order, cy_record, in_queue, cy_compare_waiters(x, y))
ORDER(shapes_order, cy_record, by_shape, CY_COMPARE(x->shape, y->shape) ?: cy_compare_waiters(x, y))
ORDER(takeable_order, cy_record, in_queue, cy_compare_victims(x, y))
ORDER(claims_order, cy_record, in_model, BY_CONTAINER)
ORDER(notices_order, cy_record, in_model,
      CY_COMPARE(x->notice.deadline, y->notice.deadline) ?: BY_CONTAINER)
ORDER(pool_order, cy_charge, in_pool, compare_charge_ages(x, y))

static void file(struct cy_tree *tree, struct cy_link *link, cy_link_compare *order,
		 enum direction direction)
{
	if (direction == ENTER)
		cy_tree_add(tree, link, order);
	else
		cy_tree_remove(tree, link);
}

static void mark(cy_set *set, const cy_set *cpus, enum direction direction)
{
	if (cpus && direction == ENTER)
		hwloc_bitmap_or(set, set, cpus);
	else if (cpus)
		hwloc_bitmap_andnot(set, set, cpus);
}

static void update_pooled(struct cy_layout *layout)
{
	hwloc_bitmap_andnot(layout->pooled, layout->managed, layout->held);
	hwloc_bitmap_andnot(layout->pooled, layout->pooled, layout->machine->isolated);
}

static struct cy_pool *pool_of(struct cy_model *model, int cpu)
{
	const struct cy_machine *machine = model->layout.machine;

	return &model->pools[machine->nodes[machine->cpu[cpu].node].number];
}

static void book_cores(struct cy_model *model, struct cy_record *record, enum direction direction)
{
	const struct cy_grant *grant = &record->grant;
	struct cy_layout *layout = &model->layout;

	cy_set_for_each(cpu, grant->held) {
		model->owner[cpu] = direction == ENTER ? record->container : nullptr;
		if (hwloc_bitmap_isset(layout->managed, cpu) &&
		    !hwloc_bitmap_isset(layout->machine->isolated, cpu))
			pool_of(model, cpu)->size -= direction * CY_VCORE;
	}
	mark(layout->held, grant->held, direction);
	if (record->on_exclusive)
		mark(layout->exclusive, grant->held, direction);
	else if (!record->spec->isolated)
		mark(layout->lent, grant->cpus, direction);
	if (record->state == CY_PREEMPTING)
		mark(model->leaving_cpus, grant->held, direction);
	update_pooled(layout);
}

static bool is_divisible(const struct cy_record *record)
{
	return record->spec->any_numa || record->spec->nodes || record->grant.n_charges > 1;
}

static void book_charge(struct cy_model *model, struct cy_record *record, struct cy_charge *charge,
			enum direction direction)
{
	struct cy_pool *pool = &model->pools[charge->node];

	charge->record = record;
	charge->serial = record->container->serial;
	pool->bound += direction * charge->memory;
	if (record->state == CY_PREEMPTING) {
		pool->leaving[CY_VCORES] += direction * charge->vcores;
		pool->leaving[CY_MB] += record->notice.kill ? direction * charge->memory : 0;
	}
	if (record->spec->mode != CY_MODE_SHARE || !charge->vcores)
		return;
	pool->charged += direction * charge->vcores;
	pool->n_charges += direction;
	model->layout.shared += direction * charge->vcores;
	file(&pool->charges, &charge->in_pool, pool_order, direction);
	if (record->grant.mems || record->state != CY_RUNNING)
		pool->fixed += direction * charge->vcores;
	else
		file(is_divisible(record) ? &pool->divisible : &pool->movable, &charge->in_movable,
		     cy_compare_movable, direction);
}

static void book_promise(struct cy_model *model, struct cy_record *record, enum direction direction)
{
	const struct cy_grant *promise = record->promise;

	file(&model->claims, &record->in_model, claims_order, direction);
	mark(model->promised_cpus, promise->held, direction);
	for (unsigned int i = 0; i < promise->n_charges; i++) {
		struct cy_pool *pool = &model->pools[promise->charges[i].node];

		pool->promised[CY_VCORES] += direction * promise->charges[i].vcores;
		pool->promised[CY_MB] +=
			record->state == CY_PENDING ? direction * promise->charges[i].memory : 0;
	}
}

/* One that names a place, has memory somewhere or has a promise is taken to be like no other. */
static uint64_t shape_of(const struct cy_record *record)
{
	uint64_t asked = record->grant.mems || record->promise ? 0 : record->spec->shape;
	const uint64_t traits[] = { asked ?: record->container->serial, record->state,
				    record->size[CY_VCORES] };

	return cy_hash((const char *)traits, sizeof(traits));
}

struct cy_record *cy_next_shape(const struct cy_queue *leaf, const struct cy_record *record)
{
	struct cy_record *found = nullptr;

	for (struct cy_link *link = leaf->shapes.root; link;) {
		bool after = !record || CY_RECORD(link, by_shape)->shape > record->shape;

		found = after ? CY_RECORD(link, by_shape) : found;
		link = link->child[!after];
	}
	return found;
}

void cy_ledger_recount_least_wanted(struct cy_queue *leaf)
{
	cy_for_each_resource(r) {
		cy_amount *least = &leaf->account[r].least_wanted;

		*least = INT64_MAX;
		for (const struct cy_record *record = nullptr;
		     (record = cy_next_shape(leaf, record));)
			*least = MIN(*least, cy_record_pending(record, r));
	}
}

static void book_waiter(struct cy_model *model, struct cy_record *record, enum direction direction)
{
	struct cy_queue *leaf = record->queue;
	bool was_empty = !leaf->waiting.root;

	model->n_waiting += direction;
	if (direction == ENTER)
		record->shape = shape_of(record);
	file(&leaf->shapes, &record->by_shape, shapes_order, direction);
	file(&leaf->waiting, &record->in_queue, waiting_order, direction);
	if (direction == LEAVE)
		return;
	cy_for_each_resource(r) {
		cy_amount *least = &leaf->account[r].least_wanted;

		*least = was_empty ? cy_record_pending(record, r)
				   : MIN(*least, cy_record_pending(record, r));
	}
}

void cy_ledger_line_up(struct cy_model *model, struct cy_queue *leaf)
{
	const struct cy_link *first = cy_tree_first(&leaf->waiting);

	if (leaf->first_waiter)
		cy_tree_remove(&model->waiting_leaves, &leaf->in_waiting);
	leaf->first_waiter = first ? CY_RECORD(first, in_queue)->container->serial : 0;
	if (!first)
		return;
	leaf->fullness = cy_fullness(leaf, nullptr);
	cy_tree_add(&model->waiting_leaves, &leaf->in_waiting, waiting_leaves_order);
}

static void book_amounts(struct cy_record *record, enum cy_resource r, enum direction direction)
{
	cy_amount allocated = direction * cy_record_allocated(record, r);
	cy_amount pending = direction * cy_record_pending(record, r);
	cy_amount leaving = record->state == CY_PREEMPTING
				    ? direction * cy_record_yield(record, r, record->notice.kill)
				    : 0;

	cy_for_each_upward(queue, record->queue) {
		struct cy_account *account = &queue->account[r];

		account->allocated += allocated;
		account->pending += pending;
		account->protected += record->preemptible ? 0 : allocated;
		account->leaving += leaving;
		account->promised += record->promise ? pending : 0;
		queue->usage.now[r] += direction * record->container->usage.now[r];
	}
	for (struct cy_holding *holding = record->holding; holding; holding = holding->parent)
		holding->size[r] += allocated + pending;
}

static void book(struct cy_model *model, struct cy_record *record, enum direction direction)
{
	struct cy_container *container = record->container;

	container->record = direction == ENTER ? record : nullptr;
	for (struct cy_holding *holding = record->holding; holding; holding = holding->parent)
		holding->n_containers += direction;
	cy_for_each_resource(r)
		book_amounts(record, r, direction);
	if (record->spec->keep)
		file(&model->standing, &container->in_standing, standing_order, direction);
	if (record->parent) {
		file(&record->parent->members, &container->in_parent, members_order, direction);
		return;
	}
	if (record->grant.held)
		book_cores(model, record, direction);
	for (unsigned int i = 0; i < record->grant.n_charges; i++)
		book_charge(model, record, &record->grant.charges[i], direction);
	if (record->promise)
		book_promise(model, record, direction);
	if (cy_record_waits(record))
		book_waiter(model, record, direction);
	else if (record->state == CY_PREEMPTING)
		file(&model->notices, &record->in_model, notices_order, direction);
	else if (record->preemptible && (record->size[CY_VCORES] || record->size[CY_MB]))
		file(&record->queue->takeable, &record->in_queue, takeable_order, direction);
}

void cy_ledger_enter(struct cy_model *model, struct cy_record *record)
{
	book(model, record, ENTER);
}

void cy_ledger_leave(struct cy_model *model, struct cy_record *record)
{
	book(model, record, LEAVE);
}

static void list(struct cy_model *model, struct cy_container *container, struct cy_queue *leaf,
		 bool in_model_too, enum direction direction)
{
	file(&leaf->containers, &container->in_leaf, leaf_order, direction);
	cy_for_each_upward(queue, leaf)
		queue->n_containers += direction;
	if (!in_model_too)
		return;
	file(&model->containers, &container->by_age, containers_order, direction);
	model->n_containers += direction;
}

void cy_ledger_relist(struct cy_model *model, struct cy_container *container, struct cy_queue *from,
		      struct cy_queue *to)
{
	if (from && from != to)
		list(model, container, from, !to, LEAVE);
	if (to && from != to)
		list(model, container, to, !from, ENTER);
}

void cy_ledger_set_queue(struct cy_model *model, struct cy_queue *queue,
			 struct cy_queue_settings *settings)
{
	enum direction direction = settings ? ENTER : LEAVE;

	if (!queue->settings != !settings) {
		file(&model->queues, &queue->by_age, queues_order, direction);
		file(&model->queue_paths, &queue->by_path, paths_order, direction);
		if (queue->parent)
			file(&queue->parent->children, &queue->in_parent, children_order,
			     direction);
		model->n_queues += direction;
	}
	queue->settings = settings;
	model->limits_stale = true;
}

void cy_ledger_set_node(struct cy_model *model, struct cy_node *node)
{
	struct cy_layout *layout = &model->layout;

	cy_set_for_each(cpu, layout->pooled)
		pool_of(model, cpu)->size = 0;
	model->node = node;
	model->limits_stale = true;
	layout->machine = node->machine;
	layout->shield = node->settings->shield;
	layout->steer_irqs = node->settings->steer_irqs;
	hwloc_bitmap_copy(layout->managed, node->managed);
	hwloc_bitmap_copy(layout->housekeeping, node->housekeeping);
	update_pooled(layout);
	cy_set_for_each(cpu, layout->pooled)
		pool_of(model, cpu)->size += CY_VCORE;
}

void cy_container_set_usage(struct cy_container *container, const struct cy_usage *usage)
{
	const struct cy_usage *was = &container->usage;

	cy_for_each_upward(queue, container->record->queue) {
		cy_for_each_resource(r)
			queue->usage.now[r] += usage->now[r] - was->now[r];
		queue->usage.cpu += MAX(usage->cpu - was->cpu, 0);
		queue->usage.cpu_wait += MAX(usage->cpu_wait - was->cpu_wait, 0);
		queue->usage.throttled += MAX(usage->throttled - was->throttled, 0);
	}
	container->usage = *usage;
}

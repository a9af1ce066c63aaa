/* The model's life, and ways to find things in it. */
#include "partitioner/model.h"

#include <stdio.h>

#include "partitioner/ledger.h"
#include "partitioner/names.h"
#include "partitioner/node.h"
#include "partitioner/objects.h"
#include "partitioner/workspace.h"

static bool init(struct cy_model *model, struct cy_machine *machine, const char *idle_branch)
{
	struct cy_queue_settings *settings;

	model->retry_at = CY_NEVER;
	model->unownable = cy_set_new();
	model->leaving_cpus = cy_set_new();
	model->promised_cpus = cy_set_new();
	model->workspace = cy_workspace_new();
	model->node = cy_node_new(machine, cy_node_settings_new(nullptr));
	model->root = cy_queue_new(model, nullptr, CY_ROOT_QUEUE);
	if (!model->unownable || !model->leaving_cpus || !model->promised_cpus ||
	    !model->workspace || !model->node || !model->root)
		return false;
	if (cy_layout_init(&model->layout) < 0 ||
	    (idle_branch && !(model->idle_branch = strdup(idle_branch))))
		return false;
	settings = cy_root_settings_new();
	if (!settings)
		return false;
	cy_ledger_set_node(model, model->node);
	cy_ledger_set_queue(model, model->root, settings);
	return true;
}

struct cy_model *cy_model_new(struct cy_machine *machine, const char *idle_branch)
{
	struct cy_model *model = calloc(1, sizeof(*model));

	if (model && !init(model, machine, idle_branch))
		cy_model_free(CY_TAKE(model));
	return model;
}

static void free_queues(struct cy_queue *queue)
{
	for (struct cy_link *link; (link = queue->children.root);) {
		cy_tree_remove(&queue->children, link);
		free_queues(CY_QUEUE(link, in_parent));
	}
	cy_queue_settings_free(queue->settings);
	free(queue);
}

void cy_model_free(struct cy_model *model)
{
	struct cy_container *container, *next;

	if (!model)
		return;
	HASH_ITER(hh, model->by_id, container, next) {
		cy_record_free(model, container->record);
		cy_container_free(model, container);
	}
	if (model->root)
		free_queues(model->root);
	cy_node_free(model->node);
	cy_layout_clear(&model->layout);
	cy_workspace_free(model->workspace);
	hwloc_bitmap_free(model->unownable);
	hwloc_bitmap_free(model->leaving_cpus);
	hwloc_bitmap_free(model->promised_cpus);
	free(model->idle_branch);
	free(model);
}

/* The first member with a higher serial, in a tree ordered by the serial that leads each member. */
static void *after_serial(const struct cy_tree *tree, size_t link_offset, uint64_t serial)
{
	void *found = nullptr;

	for (struct cy_link *link = tree->root; link;) {
		uint64_t *member = (uint64_t *)((char *)link - link_offset);

		if (*member > serial)
			found = member;
		link = link->child[*member <= serial];
	}
	return found;
}

struct cy_container *cy_model_container(const struct cy_model *model, const char *id)
{
	struct cy_container *container;

	HASH_FIND_STR(model->by_id, id, container);
	return container && container->record ? container : nullptr;
}

struct cy_container *cy_model_container_after(const struct cy_model *model, uint64_t serial)
{
	return after_serial(&model->containers, offsetof(struct cy_container, by_age), serial);
}

struct cy_container *cy_model_standing_after(const struct cy_model *model, uint64_t serial)
{
	return after_serial(&model->standing, offsetof(struct cy_container, in_standing), serial);
}

struct cy_container *cy_model_container_by_serial(const struct cy_model *model, uint64_t serial)
{
	struct cy_container *container = cy_model_container_after(model, serial - 1);

	return container && container->serial == serial ? container : nullptr;
}

struct cy_queue *cy_model_queue(const struct cy_model *model, const char *path)
{
	for (struct cy_link *link = model->queue_paths.root; link;) {
		int order = strcmp(path, CY_QUEUE(link, by_path)->path);

		if (order == 0)
			return CY_QUEUE(link, by_path);
		link = link->child[order > 0];
	}
	return nullptr;
}

struct cy_queue *cy_model_queue_by_serial(const struct cy_model *model, uint64_t serial)
{
	struct cy_queue *queue =
		after_serial(&model->queues, offsetof(struct cy_queue, by_age), serial - 1);

	return queue && queue->serial == serial ? queue : nullptr;
}

struct cy_queue *cy_queue_child(const struct cy_model *model, const struct cy_queue *parent,
				const char *name)
{
	char path[2 * CY_MAX_QUEUE_PATH];
	struct cy_queue *child;

	snprintf(path, sizeof(path), "%s/%s", parent->path, name);
	child = cy_model_queue(model, parent->parent ? path : name);
	return child && child->parent == parent ? child : nullptr;
}

struct cy_queue *cy_queue_child_after(const struct cy_queue *parent, uint64_t serial)
{
	return after_serial(&parent->children, offsetof(struct cy_queue, in_parent), serial);
}

static void *holder_of(struct cy_link *link, size_t offset)
{
	return link ? (char *)link - offset : nullptr;
}

#define HOLDER(link, type, member) ((struct type *)holder_of(link, offsetof(struct type, member)))

struct cy_container *cy_container_next(const struct cy_container *container)
{
	return HOLDER(cy_tree_next(&container->by_age), cy_container, by_age);
}

struct cy_queue *cy_queue_next_sibling(const struct cy_queue *queue)
{
	return HOLDER(cy_tree_next(&queue->in_parent), cy_queue, in_parent);
}

struct cy_container *cy_leaf_first(const struct cy_queue *leaf)
{
	return HOLDER(cy_tree_first(&leaf->containers), cy_container, in_leaf);
}

struct cy_container *cy_leaf_next(const struct cy_container *container)
{
	return HOLDER(cy_tree_next(&container->in_leaf), cy_container, in_leaf);
}

struct cy_container *cy_member_after(const struct cy_container *parent, uint64_t serial)
{
	return after_serial(&parent->members, offsetof(struct cy_container, in_parent), serial);
}

struct cy_charge *cy_pool_first(const struct cy_pool *pool)
{
	return HOLDER(cy_tree_first(&pool->charges), cy_charge, in_pool);
}

struct cy_charge *cy_pool_next(const struct cy_charge *charge)
{
	return HOLDER(cy_tree_next(&charge->in_pool), cy_charge, in_pool);
}

struct cy_queue *cy_queue_walk(const struct cy_queue *queue, const struct cy_queue *top)
{
	struct cy_queue *next = cy_queue_child_after(queue, 0);

	for (; !next && queue != top; queue = queue->parent)
		next = cy_queue_next_sibling(queue);
	return next;
}

bool cy_queue_is_leaf(const struct cy_queue *queue)
{
	cy_for_each_child(child, queue)
		if (!child->ending)
			return false;
	return queue->parent;
}

bool cy_queue_is_within(const struct cy_queue *queue, const struct cy_queue *top)
{
	while (queue->depth > top->depth)
		queue = queue->parent;
	return queue == top;
}

void cy_model_free_cpus(const struct cy_model *model, cy_set *cpus)
{
	hwloc_bitmap_andnot(cpus, model->layout.managed, model->layout.held);
	hwloc_bitmap_andnot(cpus, cpus, model->layout.housekeeping);
	hwloc_bitmap_andnot(cpus, cpus, model->unownable);
}

void cy_model_skip_serials(struct cy_model *model, uint64_t serial)
{
	model->last_serial = MAX(model->last_serial, serial);
}

/*
 * What should be: the node, its queues and its containers. One thread owns the model, and it
 * changes only through a plan. Other modules read the fields above each "model's own" mark.
 *
 * A queue or container is freed when the plan that removes it is committed, so keep its serial
 * rather than a pointer. Serials rise with age and are never used twice.
 */
#pragma once

#include <uthash.h>

#include "partitioner/record.h"
#include "partitioner/settings.h"

struct cy_cell;

/* What the kernel measured. The counters only ever rise. */
struct cy_usage {
	cy_amount now[CY_RESOURCES];
	cy_usec cpu, cpu_wait, throttled;
};

struct cy_container {
	uint64_t serial;
	struct cy_record *record;
	struct cy_usage usage;
	struct cy_cell *cell; /* the enforcer's to set and use */
	/* The model's own. */
	size_t slot; /* while a plan is being finished, 1 + the position of its change */
	struct cy_tree members;
	cy_usec retry_at; /* after the kernel refused to let it run */
	char *obstacle;	  /* what the kernel said then */
	struct cy_link by_age, in_leaf, in_parent, in_standing;
	UT_hash_handle hh;
	char id[];
};

enum cy_counter { CY_ADMITTED, CY_REFUSED, CY_PREEMPTIONS, CY_COUNTERS };

/* One resource of one queue. Sums cover the queue and all below it. */
struct cy_account {
	cy_amount allocated, pending;
	cy_amount protected;	  /* allocated and not preemptible */
	cy_amount leaving;	  /* allocated, and under a notice that will free it */
	cy_amount promised;	  /* pending, with room being cleared for it */
	cy_amount least_wanted;	  /* no waiting request of this leaf wants less */
	cy_amount largest_victim; /* of this leaf, while victims are being chosen */
	cy_amount ceiling, guaranteed, demand, floor;
	/* In fractions of the unit, so that rounding does not add up from level to level. */
	int64_t exact_ceiling, exact_guaranteed, exact_share;
	int64_t divided; /* the share that the children's were worked out from, or CY_UNSET */
	cy_amount children_demand, children_floor;
	int64_t children_capacity[CY_WEIGHT]; /* sums by unit: of amounts, of percentages */
	bool short_of_guarantees; /* that share did not cover what the children were owed */
};

struct cy_queue {
	uint64_t serial;
	struct cy_queue *parent;
	const char *name; /* the last part of the path */
	struct cy_queue_settings *settings;
	unsigned int depth;
	unsigned int n_containers; /* here and below, waiting ones too */
	uint64_t counters[CY_COUNTERS];
	struct cy_usage usage; /* here and below; the counters include containers that have ended */
	/* The model's own. */
	struct cy_account account[CY_RESOURCES];
	enum cy_preemption preemption; /* in force */
	bool ending; /* the config being decided removes it, once its containers have moved out */
	/* Its place among the leaves that wait: by cy_fullness(), then by the first one's age. */
	int64_t fullness;
	uint64_t first_waiter; /* 0 while nobody waits */
	struct cy_tree children, containers, waiting, shapes, takeable;
	struct cy_link by_age, by_path, in_parent, in_waiting;
	char path[]; /* a/b, or "root" */
};

/* A NUMA node's pool, and the other sums that are kept per node. */
struct cy_pool {
	cy_vcores size;	   /* its CPUs that nobody owns */
	cy_vcores charged; /* by `share` containers */
	unsigned int n_charges;
	/* The model's own. */
	cy_vcores fixed; /* the part of that which cannot move to another pool */
	cy_mib bound;
	cy_amount leaving[CY_RESOURCES], promised[CY_RESOURCES];
	struct cy_tree charges;
	struct cy_tree movable, divisible; /* charges that can move: only whole, or in parts too */
};

/* The node's settings, as they work out on a machine. Immutable. */
struct cy_node {
	struct cy_machine *machine;
	struct cy_node_settings *settings;
	cy_set *managed, *housekeeping;
	cy_amount capacity[CY_RESOURCES];
	bool cores_differ; /* in their number of threads */
	struct cy_chooser *chooser;
	cy_vcores pool_sizes[]; /* with no owners, by position in the machine's nodes */
};

struct cy_model {
	struct cy_node *node;
	struct cy_layout layout;
	struct cy_queue *root;
	unsigned int n_queues, n_containers;
	uint64_t generation;		      /* rises with each commit, be it only supposed */
	struct cy_pool pools[CY_NO_NODE + 1]; /* by node number */
	struct cy_container *owner[CY_MAX_CPUS];
	cy_set *unownable; /* the engine's to set: CPUs that something else cannot do without */
	/* The model's own. */
	char *idle_branch;
	uint64_t settlings; /* how often the node has settled */
	uint64_t last_serial;
	unsigned int n_waiting;
	cy_usec retry_at;
	struct cy_container *by_id;
	struct cy_holding *holdings;
	struct cy_tree containers, standing, queues, queue_paths, waiting_leaves, notices, claims;
	cy_set *leaving_cpus, *promised_cpus;
	bool limits_stale, notices_stale;
	bool rebooted; /* standing placements have come back with no place, and not been served yet
			*/
	struct cy_workspace *workspace;
};

enum cy_figure {
	CY_GUARANTEED,
	CY_MAX_CAPACITY,
	CY_MAX_ALLOCATION,
	CY_ALLOCATED,
	CY_PENDING_AMOUNT,
	CY_UTILIZATION,
	CY_FAIR_SHARE,
	CY_DEFICIT,
	CY_SURPLUS,
};

/*
 * A model with only the root queue. It takes a reference to the machine. An adopted `any`
 * container borrows reserved cores if its cgroup is below `idle_branch`, which may be nullptr.
 */
struct cy_model *cy_model_new(struct cy_machine *machine, const char *idle_branch);
void cy_model_free(struct cy_model *model);

struct cy_container *cy_model_container(const struct cy_model *model, const char *id);
struct cy_container *cy_model_container_by_serial(const struct cy_model *model, uint64_t serial);
struct cy_queue *cy_model_queue(const struct cy_model *model, const char *path);
struct cy_queue *cy_model_queue_by_serial(const struct cy_model *model, uint64_t serial);
struct cy_queue *cy_queue_child(const struct cy_model *model, const struct cy_queue *parent,
				const char *name);

/* Oldest first. An "after" function takes 0 for the first, and lets a listing be resumed. */
struct cy_container *cy_model_container_after(const struct cy_model *model, uint64_t serial);
struct cy_container *cy_container_next(const struct cy_container *container);
/* Only those with keep=yes. */
struct cy_container *cy_model_standing_after(const struct cy_model *model, uint64_t serial);
struct cy_queue *cy_queue_child_after(const struct cy_queue *parent, uint64_t serial);
struct cy_queue *cy_queue_next_sibling(const struct cy_queue *queue);
struct cy_container *cy_member_after(const struct cy_container *parent, uint64_t serial);
/* The containers of a leaf. */
struct cy_container *cy_leaf_first(const struct cy_queue *leaf);
struct cy_container *cy_leaf_next(const struct cy_container *container);
/* Depth first, parents before their children, from `top` to the end of its subtree. */
struct cy_queue *cy_queue_walk(const struct cy_queue *queue, const struct cy_queue *top);

bool cy_queue_is_leaf(const struct cy_queue *queue);
bool cy_queue_is_within(const struct cy_queue *queue, const struct cy_queue *top);

#define cy_for_each_child(child, queue)                                      \
	for (struct cy_queue *child = cy_queue_child_after(queue, 0); child; \
	     (child) = cy_queue_next_sibling(child))
#define cy_for_each_upward(level, queue) \
	for (struct cy_queue *level = (queue); level; (level) = (level)->parent)

/* Guarantees and fair shares are worked out when they are first needed, hence no const. */
cy_amount cy_queue_figure(struct cy_model *model, struct cy_queue *queue, enum cy_figure figure,
			  enum cy_resource resource);

/* A setting as its file shows it: the value in force, where that differs from the one set. */
void cy_queue_show_setting(struct cy_model *model, struct cy_queue *queue,
			   const struct cy_setting *setting, struct cy_buf *buf);
void cy_node_show_setting(const struct cy_model *model, const struct cy_setting *setting,
			  struct cy_buf *buf);
/* Every setting and standing placement, as INI. */
void cy_model_show_config(const struct cy_model *model, struct cy_buf *buf);

/* Why it is not running, on one line; nothing if it is. */
void cy_container_show_reason(struct cy_model *model, const struct cy_container *container,
			      struct cy_buf *buf);

/* Sets `cpus` (from cy_set_new) to those that could still be owned. */
void cy_model_free_cpus(const struct cy_model *model, cy_set *cpus);

/* Visits the charges of the `share` containers in a pool, oldest first. */
struct cy_charge *cy_pool_first(const struct cy_pool *pool);
struct cy_charge *cy_pool_next(const struct cy_charge *charge);

/* Takes a new sample, and keeps the queues' sums. */
void cy_container_set_usage(struct cy_container *container, const struct cy_usage *usage);
/* Against the queue of this serial, if there still is one. */
void cy_queue_count_refusal(const struct cy_model *model, uint64_t serial);
/* Keeps serials up to this one for containers that are being restored. */
void cy_model_skip_serials(struct cy_model *model, uint64_t serial);

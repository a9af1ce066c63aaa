/*
 * A record is one version of a container: what it asks for and what it was given. A change makes
 * a new record, so a worker thread may read the ones in a plan while the model serves reads. A
 * layout is the same for the node as a whole: which CPUs are whose.
 */
#pragma once

#include "common/tree.h"
#include "partitioner/spec.h"

struct cy_container;
struct cy_holding;
struct cy_queue;

enum cy_state { CY_PENDING, CY_RUNNING, CY_PREEMPTING, CY_PREEMPTED };

extern const char *const cy_state_names[];

/* The part of a grant that lies on one NUMA node. */
struct cy_charge {
	int node;	  /* its number, or CY_NO_NODE */
	cy_vcores vcores; /* in the node's pool for `share`, of its CPUs for an owner */
	cy_mib memory;	  /* bound there */
	/* The model's own. */
	struct cy_record *record;
	uint64_t serial; /* its container's, at hand for ordering */
	struct cy_link in_pool, in_movable;
};

struct cy_grant {
	cy_set *cpus; /* where an owner or its member runs; nullptr for all others */
	cy_set *held; /* an owner's CPUs with their idle siblings; nullptr for all others */
	cy_set *mems; /* the nodes that memory is bound to; nullptr if it is not bound */
	struct cy_charge *charges;
	unsigned int n_charges;
};

/* Why a container is or was preempted. */
struct cy_notice {
	char *cause;	   /* for whom and why, in words */
	uint64_t claimant; /* the serial of the container that waits for its room */
	cy_usec deadline;
	bool kill;   /* SIGTERM when the notice starts */
	bool killed; /* the deadline has passed: SIGKILL */
};

struct cy_record {
	struct cy_container *container; /* its id and serial never change */
	struct cy_spec *spec;
	enum cy_state state;
	struct cy_grant grant;	  /* empty while pending; only memory while preempted */
	struct cy_grant *promise; /* the room being cleared for it while it waits; or nullptr */
	struct cy_notice notice;
	cy_amount size[CY_RESOURCES]; /* what it is charged, or would be if it ran */
	bool preemptible;
	bool has_processes; /* it has named processes or a cgroup, so it is no mere reservation */
	bool exited;	    /* its processes are gone, and it stays only for its members */
	bool borrows;	    /* an `any` container that the kernel will make yield reserved cores */
	bool on_exclusive;  /* its cores, or those that it is within, are never lent */
	/* The model's own. */
	bool aside; /* pending only until its turn in the plan in hand, so it is not in line */
	struct cy_queue *queue;
	struct cy_holding *holding;
	struct cy_container *parent;
	uint64_t noticed; /* the model's `settlings` when it was given notice, plus 1 */
	uint64_t moved;	  /* the last attempt to make way that has counted on moving it */
	uint64_t shape;	  /* while it waits: the same for all that need the same room */
	struct cy_link in_queue, in_model, by_shape;
};

struct cy_layout {
	const struct cy_machine *machine;
	cy_set *managed, *housekeeping;
	cy_set *held;	   /* by owners, idle siblings included */
	cy_set *exclusive; /* the part of that which `exclusive` containers hold */
	cy_set *lent;	   /* the part of that on which `any` containers may run */
	cy_set *pooled;	   /* managed, and neither held nor isolated */
	cy_vcores shared;  /* the sum over running `share` containers */
	bool shield, steer_irqs;
};

/* Whether it has its room: running, or still running under notice. */
static inline bool cy_record_is_placed(const struct cy_record *record)
{
	return record->state == CY_RUNNING || record->state == CY_PREEMPTING;
}

/* What it is charged now, and what it waits for. */
cy_amount cy_record_allocated(const struct cy_record *record, enum cy_resource resource);
cy_amount cy_record_pending(const struct cy_record *record, enum cy_resource resource);

/* These store into a set from cy_set_new(). All are empty while the container is pending. */
void cy_layout_cpus(const struct cy_layout *layout, const struct cy_record *record, cy_set *cpus);
void cy_layout_mems(const struct cy_layout *layout, const struct cy_record *record, cy_set *mems);
/* The numbers of the visible NUMA nodes that these CPUs are on. */
void cy_layout_nodes(const struct cy_layout *layout, const cy_set *cpus, cy_set *nodes);

/* A zeroed layout gets sets of its own; cy_layout_copy() then never fails. */
int cy_layout_init(struct cy_layout *layout);
void cy_layout_copy(struct cy_layout *to, const struct cy_layout *from);
void cy_layout_clear(struct cy_layout *layout);

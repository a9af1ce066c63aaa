/* What the files of the enforcer share. */
#pragma once

#include "enforce/backend.h"
#include "enforce/enforcer.h"
#include "enforce/notes.h"

/* Names of the cgroups that cpuyard makes. No name of a kernel's file starts like these. */
#define CY_MAIN_NAME "cpuyard"
#define CY_IDLE_NAME "cpuyard-idle"
#define CY_REST_NAME "cpuyard-rest" /* for the tasks of its parent, while they may not be there */
#define CY_PIN_NAME "cpuyard-pin"   /* keeps its parent's controllers on */
#define CY_LEAF_PREFIX "c."
#define CY_POOL_PREFIX "pool."
#define CY_REALTIME_NAME "realtime"

enum cy_branch { CY_MAIN_BRANCH, CY_SHARE_BRANCH, CY_IDLE_BRANCH, CY_BRANCHES };

/* Lists of cells. */
enum cy_roll {
	CY_ALL,	    /* in the order in which they are next compared with the kernel */
	CY_TOUCHED, /* those that the pass in hand is about */
	CY_SUSPECT, /* to be compared at once */
	CY_DUE,	    /* to be compared at the next tick */
	CY_ENDED,
	CY_ROLLS
};

/* Where one record puts a container's processes. The main thread reads only what never changes. */
struct cy_site {
	struct cy_cell *cell;
	const struct cy_record *record;
	char *key;  /* c.ID, or the path of an adopted cgroup; its notes go by this */
	char *path; /* in the hierarchy; nullptr while it has no cgroup */
	char *dir[CY_CONTROLLERS]; /* by hierarchy */
	unsigned int shared;	   /* a bit for each hierarchy where others have the same cgroup */
	enum cy_branch branch;
	bool adopted;
	bool follows;	     /* its cpuset is one of ours, and changes with the pools */
	struct cy_pids held; /* while it is pending: the processes that will move in */

	bool in_force; /* it is not pending, and its cgroup is there */
	bool fresh;    /* its cgroups were made for it, so their counters start at 0 */
	bool joined;   /* processes have entered it since pages were last migrated */
	bool gathered; /* this pass has seen each of its processes in all of its cgroups */
	bool expects;  /* this pass has left a process to enter by itself */
	struct cy_link by_key, by_cpuset;
};

/* The kernel's side of a container that has processes or a cgroup. */
struct cy_cell {
	struct cy_container *container;
	struct cy_site *site;  /* as of the pass in hand; nullptr if the cell is to go */
	struct cy_site *shown; /* as of the last commit; nullptr if the cell is new */
	struct cy_probe *probe;
	struct cy_watch *watches;
	int pidfd; /* of one of its processes, or -1 */
	unsigned int n_processes;
	bool was_entered; /* something has written to its list of processes since the last look */
	bool ended;
	bool troubled; /* a failure has been reported, and it is being tried again */
	struct cy_cell *prev[CY_ROLLS], *next[CY_ROLLS];
};

/* One run of making the kernel match. */
struct cy_pass {
	const struct cy_plan *plan; /* nullptr for a repair */
	const struct cy_layout *layout;
	struct cy_step *steps; /* the latest first */
	bool undoable;	       /* the first failure ends it; otherwise each is reported */
	bool thorough;	       /* compare all that it touches, not only what the plan changes */
	bool hotplug;	       /* CPUs may have come or gone */
	bool mending;	       /* whatever differs was changed from outside */
	bool layout_moved;     /* some CPUs have changed hands */
	bool whole;	       /* compare the branches too */
	bool wants_irqs;
	bool wants_walk; /* over the whole subtree */
	bool breached;	 /* a process has come home to owned cores, or a cpuset was renamed */
};

struct cy_enforcer {
	struct cy_enforcer_options options;
	const struct cy_backend *backend; /* nullptr when simulating */
	struct cy_mounts mounts;
	char *root; /* the subtree's path; "" for the whole machine */
	char *branch[CY_BRANCHES];
	struct cy_buf locks;  /* descriptors */
	bool resets_affinity; /* this kernel forgets a thread's own when its cpuset changes */
	cy_set *unisolated;   /* what threads may use from boot, if isolcpus= narrows that */
	bool realtime_groups; /* a cpu cgroup needs a budget for real-time threads */
	bool misplaced;	      /* the notes are of another subtree than the one that was asked for */
	bool governs, recovered, has_branches;

	struct cy_notes notes;
	struct cy_layout settled;
	struct cy_pass pass;
	struct cy_cell *rolls[CY_ROLLS];
	unsigned int n_cells;
	struct cy_tree sites, followers;

	struct cy_blocker *blockers;
	cy_set *unownable;
	bool shield_suspect, shield_due,
		shield_broken;	/* as CY_SUSPECT and CY_DUE; a walk failed */
	struct cy_buf suspects; /* the folders of single cpusets that it is to look at, with NULs */
	unsigned int shield_cost; /* the cgroups and tasks that its last walk looked at */
	unsigned int irq_cost;
	struct cy_watch *shield_watches;

	struct cy_watcher *watcher;
	struct cy_sampler *sampler;
	bool tick_due;
	bool hurry;	  /* the next tick is to come soon */
	cy_usec turns_at; /* of the next tick that also compares what nothing has told of; or 0 */
	int cell_credit, shield_credit;
	struct cy_buf reports; /* lines that wait for the main thread */
	struct cy_error last_trouble;

	bool shown_shielded; /* the main thread's */
};

/* The folder of a branch, of the subtree's root, and of any path. */
#define CY_BRANCH_DIR(enforcer, h, which) \
	CY_DIR_OF(&(enforcer)->mounts, h, (enforcer)->branch[which])
#define CY_ROOT_DIR(enforcer, h) CY_DIR_OF(&(enforcer)->mounts, h, (enforcer)->root)

#define cy_for_each_joined(h, enforcer) \
	for (unsigned int h = 0; (h) < (enforcer)->mounts.n_joined; (h)++)
#define cy_for_each_cell(cell, enforcer, roll) \
	for (struct cy_cell *cell = (enforcer)->rolls[roll]; cell; (cell) = (cell)->next[roll])

/* Keys of notes, and prefixes of keys, that several files use. */
#define CY_ROOT_NOTE "root"
#define CY_MADE_NOTES "made "
#define CY_DISCARDED_NOTES "discarded "
#define CY_JOINING_NOTES "joining " /* entries whose plan has no outcome yet */
#define CY_LOAN_NOTES "loan "
#define CY_OWED_NOTES "owed "
#define CY_SITE_NOTES "site "
#define CY_SITE_NOTE(key, what, ...) \
	CY_PATH(CY_SITE_NOTES "%s\n" what, key __VA_OPT__(, ) __VA_ARGS__)
#define CY_BROUGHT_NOTE(key) CY_SITE_NOTE(key, "brought") /* memory that is charged elsewhere */
#define CY_GUESTS_NOTE(key) CY_SITE_NOTE(key, "guests")	  /* pid= has added to an adopted cgroup */
#define CY_HELD_NOTES(key) CY_SITE_NOTE(key, "held ")
#define CY_HELD_NOTE(key, pid) CY_SITE_NOTE(key, "held %d", pid)

#define CY_BUDGET_FILE "cpu.rt_runtime_us"

static inline bool cy_layout_shields(const struct cy_layout *layout)
{
	return layout->shield && !hwloc_bitmap_iszero(layout->held);
}

static inline const cy_set *cy_layout_all(const struct cy_layout *layout,
					  enum cy_dimension dimension)
{
	return dimension == CY_CPUS ? layout->machine->cpus : layout->machine->mems;
}

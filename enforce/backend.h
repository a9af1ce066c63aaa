/* All that differs between cgroup v1 and v2. */
#pragma once

#include "enforce/mounts.h"

struct cy_enforcer;
struct cy_site;

enum cy_dimension { CY_CPUS, CY_MEMS };

/* In the order in which they are set. */
enum cy_knob {
	CY_IDLE,
	CY_WEIGHT_KNOB,
	CY_PERIOD,
	CY_QUOTA,
	CY_MEMORY_MAX, /* from here on, limits that follow a process from where it was */
	CY_MEMORY_HIGH,
	CY_SWAP_MAX,
	CY_TASKS_MAX,
	CY_KNOBS
};

/* A number in a cgroup's file. Without a name, this version has none. */
struct cy_cgroup_file {
	enum cy_controller controller;
	const char *name;
	const char *key;    /* in front of the number, if the file has several */
	int64_t per_second; /* of a time */
};

struct cy_backend {
	const char *effective[2]; /* by dimension */
	const char *threads_file;
	const char *loose_file; /* lists and takes the smallest thing that can be moved */
	/* A thread that writes 0 here moves at once. Any other move waits milliseconds for RCU. */
	const char *door_file;
	bool strict_nesting; /* a mask must lie within its parent's, and is not inherited */
	bool renames;	     /* a cgroup can be given another name */
	bool migrates_pages; /* by itself, when a process gets other memory nodes */
	int64_t default_weight, least_weight, most_weight;
	struct cy_cgroup_file knobs[CY_KNOBS];
	struct cy_cgroup_file cpu_time, wait_time, throttled_time, memory_used;
	const char *numa_lines[3]; /* of memory.numa_stat, which together count all memory */

	/* A knob as its file shows it. */
	struct cy_path (*print)(enum cy_knob knob, const int64_t *values);
	/* Departs from "its own cgroup everywhere, whose CPUs never follow the pools". */
	int (*seat)(const struct cy_enforcer *enforcer, struct cy_site *site);
	/* Refuses a subtree that has not been given the controllers. */
	int (*check_root)(const char *dir, struct cy_error *err);
	/* Lets a new cpuset take processes. */
	int (*ready)(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err);
	/* Lets the children of a cgroup have the controllers; with `all`, those for limits too. */
	int (*open)(struct cy_enforcer *enforcer, const char *dir, bool all, struct cy_error *err);
	void (*close)(struct cy_enforcer *enforcer, const char *dir);
	bool (*takes_processes)(const char *dir);
	/* Refuses a memory limit that would kill what is in the cgroup. */
	int (*check_memory)(const char *dir, int64_t bytes, struct cy_error *err);
	/* Gives the subtree and the main branch the CPUs that have come online. */
	int (*regrow)(struct cy_enforcer *enforcer, struct cy_error *err);
	int (*allowed)(struct cy_enforcer *enforcer, enum cy_dimension dimension, cy_set *set);
};

extern const struct cy_backend cy_cgroup_v1, cy_cgroup_v2;

static inline const char *cy_mask_file(enum cy_dimension dimension)
{
	return dimension == CY_CPUS ? "cpuset.cpus" : "cpuset.mems";
}

/* What a cgroup's processes may use, which is its nearest ancestor's if it has no cpuset. */
static inline int cy_read_effective(const struct cy_backend *backend, const char *dir,
				    enum cy_dimension dimension, cy_set *set)
{
	struct cy_path level = cy_path("%s", dir);
	int r;

	while (cy_is_gone(r = cy_cg_read_set(level.text, backend->effective[dimension], set)) &&
	       *level.text)
		level = cy_path_parent(level.text);
	return r;
}

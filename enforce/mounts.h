/* The cgroup hierarchies that are mounted: one on v2, and several on v1. */
#pragma once

#include "enforce/cgroupfs.h"

enum cy_controller {
	CY_CPUSET,
	CY_CPU,
	CY_CPUACCT,
	CY_MEMORY,
	CY_SYSTEMD,
	CY_PIDS,
	CY_CONTROLLERS
};

/* Of a controller that is not mounted. The cpuset controller's hierarchy is always the first. */
enum { CY_NO_HIERARCHY = CY_CONTROLLERS };

struct cy_hierarchy {
	char *mount;
	char *base;	  /* the cgroup that is mounted there; "" for the topmost */
	const char *name; /* one of its names in /proc/PID/cgroup; "" on v2 */
};

struct cy_mounts {
	bool unified;
	struct cy_hierarchy at[CY_CONTROLLERS];
	unsigned int n;
	unsigned int n_joined; /* the first so many are those in which processes are moved */
	unsigned int of[CY_CONTROLLERS];
};

/* The folders of a process's cgroups, by hierarchy. */
struct cy_location {
	struct cy_path dir[CY_CONTROLLERS];
};

int cy_mounts_find(struct cy_mounts *mounts, struct cy_error *err);
void cy_mounts_clear(struct cy_mounts *mounts);
int cy_mounts_locate(const struct cy_mounts *mounts, pid_t pid, struct cy_location *location);

/* The path in the hierarchy, which is "" for its top, and the other way round. */
static inline const char *cy_path_of(const struct cy_mounts *mounts, unsigned int h,
				     const char *dir)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): no caller passes nullptr */
	return dir + strlen(mounts->at[h].mount);
}

#define CY_DIR_OF(mounts, h, path) CY_PATH("%s%s", (mounts)->at[h].mount, path)

/*
 * Folders and files of the cgroup file system. A cgroup goes by its folder, `dir`. Functions
 * return 0 or a negative errno.
 */
#pragma once

#include <sys/types.h>

#include "common/set.h"

enum {
	CY_PATH_MAX = 1024,
	CY_DIR_MAX = 800, /* leaves room for a file's name, and for a note's key around both */
};

constexpr int64_t CY_UNLIMITED = INT64_MAX;

/* Lives until the end of the statement. One that would be too long names nothing that exists. */
struct cy_path {
	char text[CY_PATH_MAX];
};

CY_PRINTF(1, 2) struct cy_path cy_path(const char *format, ...);
struct cy_path cy_path_parent(const char *path);
/* What follows `top` in a path that is at or below it, or nullptr. */
const char *cy_path_within(const char *path, const char *top);

#define CY_PATH(...) (cy_path(__VA_ARGS__).text)
#define CY_JOIN(dir, name) CY_PATH("%s/%s", dir, name)

/* The paths that lie strictly between the first `skip` bytes of a path and the whole of it. */
struct cy_path cy_path_down(const char *path, size_t skip);

#define cy_for_each_between(level, path, skip)                             \
	for (struct cy_path level = cy_path_down(path, skip); *level.text; \
	     (level) = cy_path_down(path, strlen(level.text)))

/* Ids of processes or threads. Zeroed is empty. */
struct cy_pids {
	pid_t *at;
	size_t n, capacity;
};

#define CY_AUTO_PIDS CY_AUTO(cy_pids_free)
#define cy_for_each_pid(pid, pids) \
	for (pid_t i_ = 0, pid; (size_t)i_ < (pids)->n && ((pid) = (pids)->at[i_], true); i_++)

int cy_pids_add(struct cy_pids *pids, pid_t pid);
/* Adds those in a file. The kernel lists what another namespace hides as 0, which is left out. */
int cy_pids_read(struct cy_pids *pids, const char *dir, const char *file);
/* Sorts them, and drops repeats. */
void cy_pids_tidy(struct cy_pids *pids);
/* Once they are sorted. */
const pid_t *cy_pids_find(const struct cy_pids *pids, pid_t pid);
void cy_pids_free(struct cy_pids *pids);

bool cy_cg_exists(const char *dir);
/* Whether the error says no more than that a cgroup or a process is not there. */
bool cy_is_gone(int r);

/* Replaces the buffer's text with the file's, less its last newline. */
int cy_cg_read(const char *dir, const char *file, struct cy_buf *text);
/* "max", and what v1 has for it, read as CY_UNLIMITED. */
int64_t cy_cg_parse_int(const char *text);
int cy_cg_read_int(const char *dir, const char *file, int64_t *number);
int cy_cg_read_set(const char *dir, const char *file, cy_set *set);
int cy_cg_write(const char *dir, const char *file, const char *text);
int cy_cg_move(const char *dir, const char *file, pid_t pid);
/* The number after `key`, which starts a line or a word; or 0. */
int64_t cy_cg_field(const char *text, const char *key);
/* Stores into a set from cy_set_new(). */
int cy_cg_parse_set(const char *text, cy_set *set);

/* Every CPU or node that the machine could have, for cpuset.cpus or cpuset.mems. */
int cy_read_possible(const char *file, struct cy_buf *text);

/* The names of the folders in a folder. One that has gone has none. */
int cy_cg_children(const char *dir, struct cy_buf *names);

#define cy_for_each_name(name, names)                                                              \
	for (const char *name = (names)->data; (name) && (name) < (names)->data + (names)->length; \
	     (name) += strlen(name) + 1)

/* Visits a cgroup's descendants and then the cgroup, and stops at a negative result. */
int cy_cg_walk(const char *dir, int (*visit)(const char *dir, void *context), void *context);
/* Adds what a file lists in a cgroup and in all below it. */
int cy_cg_members(const char *dir, const char *file, struct cy_pids *pids);
/* With all below it. */
int cy_cg_remove(const char *dir);

/* Says what the kernel refused and why, with the errno that the writer should see. */
CY_PRINTF(3, 4) int cy_refused(struct cy_error *err, int r, const char *format, ...);

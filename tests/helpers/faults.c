/*
 * A library for LD_PRELOAD that counts a program's calls of one kind, and makes the chosen one fail
 * or kills the program just before it. tests/mount/rig.py steers it while the program runs, through
 * the shared file that $CPUYARD_FAULTS names. While that file is locked, looking up a user hangs.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum kind { NOTHING, STEPS, ALLOCATIONS };

struct panel {
	atomic_int kind; /* what is counted */
	atomic_int seen;
	atomic_int chosen; /* counting from 1 */
	atomic_int error;  /* 0 is a crash */
	char call[496];	   /* the one that was chosen */
};

static struct panel *panel;

[[gnu::constructor]] static void map_panel(void)
{
	const char *path = getenv("CPUYARD_FAULTS");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *mapped = mmap(nullptr, sizeof(*panel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		abort();
	panel = mapped;
	close(fd);
}

static bool counts(enum kind kind)
{
	return panel && panel->kind == (int)kind;
}

/* The call is about a path, or else about a descriptor. */
static bool fails(enum kind kind, const char *name, const char *path, int fd)
{
	char link[32], target[400] = "";

	if (!counts(kind) || ++panel->seen != panel->chosen)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (!path && readlink(link, target, sizeof(target) - 1) < 0)
		path = "";
	snprintf(panel->call, sizeof(panel->call), "%s %s", name, path ?: target);
	if (!panel->error)
		raise(SIGKILL);
	errno = panel->error;
	return true;
}

/* Leaves out the log, and what only wakes a thread or answers a caller. */
static bool is_cgroup_or_state(int fd)
{
	struct statfs system;
	struct stat file;

	return counts(STEPS) && fd > STDERR_FILENO && fstat(fd, &file) == 0 &&
	       S_ISREG(file.st_mode) && fstatfs(fd, &system) == 0 &&
	       system.f_type != ANON_INODE_FS_MAGIC;
}

static bool wait_for_the_lock(void)
{
	int fd = open(getenv("CPUYARD_FAULTS") ?: "", O_RDONLY | O_CLOEXEC);

	return flock(fd, LOCK_SH) < 0 || close(fd) < 0;
}

#define INTERPOSE(type, name, parameters, arguments, fault, failure)    \
	type name parameters                                            \
	{                                                               \
		static _Atomic(typeof(name) *) next;                    \
		if (!next)                                              \
			next = (typeof(name) *)dlsym(RTLD_NEXT, #name); \
		return (fault) ? (failure) : (*next)arguments;          \
	}
#define STEP(name, parameters, arguments, path, fd) \
	INTERPOSE(int, name, parameters, arguments, fails(STEPS, #name, path, fd), -1)
#define ALLOCATION(name, parameters, arguments) \
	INTERPOSE(void *, name, parameters, arguments, fails(ALLOCATIONS, #name, "", -1), nullptr)

/* clang-format off */
INTERPOSE(ssize_t, write, (int fd, const void *buf, size_t n), (fd, buf, n),
	  is_cgroup_or_state(fd) && fails(STEPS, "write", nullptr, fd), -1)
INTERPOSE(struct passwd *, getpwuid, (uid_t uid), (uid), wait_for_the_lock(), nullptr)
INTERPOSE(struct passwd *, getpwnam, (const char *name), (name), wait_for_the_lock(), nullptr)
STEP(mkdir, (const char *path, mode_t mode), (path, mode), path, -1)
STEP(rmdir, (const char *path), (path), path, -1)
STEP(unlinkat, (int fd, const char *name, int flag), (fd, name, flag), name, -1)
STEP(renameat, (int oldfd, const char *old, int newfd, const char *new), (oldfd, old, newfd, new), new, -1)
STEP(ftruncate, (int fd, off_t length), (fd, length), nullptr, fd)
STEP(fsync, (int fd), (fd), nullptr, fd)
STEP(fdatasync, (int fildes), (fildes), nullptr, fildes)
STEP(sched_setaffinity, (pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset), (pid, cpusetsize, cpuset), "", -1)
STEP(sched_setscheduler, (pid_t pid, int policy, const struct sched_param *param), (pid, policy, param), "", -1)
ALLOCATION(malloc, (size_t size), (size))
ALLOCATION(calloc, (size_t nmemb, size_t size), (nmemb, size))
ALLOCATION(realloc, (void *ptr, size_t size), (ptr, size))
/* clang-format on */

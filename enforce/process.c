#include "enforce/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/limits.h"

/* Columns of /proc/PID/stat, and the flags in one of them. */
enum { STAT_STATE = 3, STAT_PARENT = 4, STAT_FLAGS = 9, STAT_START = 22 };
enum { STAT_BYTES = 1024 }; /* more than those columns can take */
enum { PF_EXITING = 0x00000004, PF_KTHREAD = 0x00200000, PF_NO_SETAFFINITY = 0x04000000 };

enum { MOST_ROUNDS = 64 };

static int read_proc(pid_t pid, const char *file, struct cy_buf *text)
{
	int r = cy_cg_read(CY_PATH("/proc/%d", pid), file, text);

	return cy_is_gone(r) ? -ESRCH : r;
}

/*
 * Returns whether the thread has begun to exit. It allocates nothing, so that a shortage of memory
 * cannot make a process look gone.
 */
static int read_stat(pid_t thread, struct cy_process *process)
{
	CY_AUTO_CLOSE int fd = open(CY_PATH("/proc/%d/stat", thread), O_RDONLY | O_CLOEXEC);
	char text[STAT_BYTES], *at;
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	int64_t columns[STAT_START + 1] = {};

	if (length < 0)
		return cy_is_gone(-errno) ? -ESRCH : -errno;
	text[length] = '\0';
	at = strrchr(text, ')');
	if (!at)
		return -ESRCH;
	at += strlen(") S");
	for (int column = STAT_STATE + 1; column <= STAT_START; column++)
		columns[column] = strtoll(at, &at, 10);
	*process = (struct cy_process){
		.pid = thread,
		.parent = (pid_t)columns[STAT_PARENT],
		.thread = thread,
		.start = columns[STAT_START],
		.of_kernel = columns[STAT_FLAGS] & PF_KTHREAD,
		.bound = columns[STAT_FLAGS] & PF_NO_SETAFFINITY,
	};
	return (columns[STAT_FLAGS] & PF_EXITING) != 0;
}

int cy_process_read(pid_t pid, struct cy_process *process)
{
	CY_AUTO_PIDS struct cy_pids threads = {};
	struct cy_process other;
	int r = read_stat(pid, process);

	if (r <= 0)
		return r;
	r = cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads) {
		if (read_stat(thread, &other) == 0) {
			process->thread = thread;
			return 0;
		}
	}
	return r ?: -ESRCH;
}

bool cy_process_matches(pid_t pid, const char *text)
{
	struct cy_process process = {};

	return text && cy_process_read(pid, &process) == 0 &&
	       process.start == strtoll(text, nullptr, 10);
}

int64_t cy_process_clock(void)
{
	int64_t hertz = sysconf(_SC_CLK_TCK);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * hertz + now.tv_nsec * hertz / 1'000'000'000;
}

int cy_process_threads(pid_t pid, struct cy_pids *threads)
{
	const struct cy_path dir = cy_path("/proc/%d/task", pid);
	CY_AUTO_BUF struct cy_buf names = {};
	struct stat status;
	int r;

	/* The folder has a link for each thread, and listing it takes far longer. */
	if (stat(dir.text, &status) == 0 && status.st_nlink == 3)
		return cy_pids_add(threads, pid);
	r = cy_cg_children(dir.text, &names);

	cy_for_each_name(name, &names)
		r = r ?: cy_pids_add(threads, (pid_t)strtol(name, nullptr, 10));
	return r;
}

int cy_process_change_threads(pid_t pid, int (*change)(pid_t thread, void *context), void *context)
{
	CY_AUTO_PIDS struct cy_pids seen = {};
	bool again = true, changed = false;

	for (int round = 0; again && round < MOST_ROUNDS; round++) {
		CY_AUTO_PIDS struct cy_pids threads = {};
		int r = cy_process_threads(pid, &threads);

		again = false;
		/* The newest is the likeliest to start another and exit before its turn. */
		for (size_t i = threads.n; r == 0 && i--;) {
			r = cy_pids_find(&seen, threads.at[i]) ? 0 : change(threads.at[i], context);
			changed |= r > 0;
			again |= r > 0 || r == -ESRCH;
			r = r == -ESRCH ? 0 : MIN(r, 0);
		}
		if (r < 0)
			return r;
		cy_pids_free(&seen);
		cy_pids_tidy(&threads);
		seen = threads;
		threads = (struct cy_pids){};
	}
	return changed;
}

int cy_process_children(pid_t pid, struct cy_pids *children)
{
	CY_AUTO_PIDS struct cy_pids threads = {};
	int r = cy_process_threads(pid, &threads);

	cy_for_each_pid(thread, &threads) {
		const struct cy_path dir = cy_path("/proc/%d/task/%d", pid, thread);

		r = r ?: cy_pids_read(children, dir.text, "children");
		if (cy_is_gone(r))
			r = access("/proc/thread-self/children", F_OK) == 0 ? 0 : -ENOSYS;
	}
	return r;
}

int cy_process_status(pid_t pid, const char *name, struct cy_buf *text)
{
	const struct cy_path start = cy_path("\n%s:\t", name);
	CY_AUTO_BUF struct cy_buf status = {};
	int r = read_proc(pid, "status", &status);
	const char *at = r == 0 ? strstr(status.data, start.text) : nullptr;

	at = at ? at + strlen(start.text) : "";
	cy_buf_truncate(text, 0);
	cy_buf_add(text, at, strcspn(at, "\n"));
	return text->failed ? -ENOMEM : r;
}

int cy_process_is_of(pid_t pid, uid_t uid)
{
	CY_AUTO_BUF struct cy_buf ids = {};

	return cy_process_status(pid, "Uid", &ids)
		       ?: cy_skip_prefix(ids.data, CY_PATH("%u\t%u\t%u\t", uid, uid, uid)) !=
				  nullptr;
}

int64_t cy_process_private_bytes(pid_t pid)
{
	CY_AUTO_BUF struct cy_buf text = {};
	char *at = read_proc(pid, "statm", &text) == 0 ? strchr(text.data, ' ') : nullptr;
	int64_t resident = at ? strtoll(at, &at, 10) : 0;

	return at ? (resident - strtoll(at, nullptr, 10)) * getpagesize() : 0;
}

int cy_process_hold(pid_t pid)
{
	CY_AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	/* The id of a thread gives one of these, depending on the kernel. */
	if (fd < 0)
		return errno == EINVAL || errno == ENOENT ? -ESRCH : -errno;
	return cy_process_has_exited(fd) ? -ESRCH : cy_take_fd(&fd);
}

bool cy_process_has_exited(int pidfd)
{
	return poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0) > 0;
}

void cy_process_signal(int pidfd, int signal)
{
	syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0);
}

int cy_thread_get_cpus(pid_t thread, cy_set *cpus)
{
	unsigned long mask[CY_MAX_CPUS / LONG_WIDTH];
	long bytes = syscall(SYS_sched_getaffinity, thread, sizeof(mask), mask);

	if (bytes < 0)
		return -errno;
	hwloc_bitmap_from_ulongs(cpus, bytes / sizeof(*mask), mask);
	return 0;
}

int cy_thread_set_cpus(pid_t thread, const cy_set *cpus)
{
	unsigned long mask[CY_MAX_CPUS / LONG_WIDTH];

	if (cpus)
		hwloc_bitmap_to_ulongs(cpus, CY_COUNT(mask), mask);
	else
		memset(mask, 0xff, sizeof(mask));
	return sched_setaffinity(thread, sizeof(mask), (cpu_set_t *)mask) < 0 ? -errno : 0;
}

#include "enforce/pidns.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "enforce/process.h"

enum { DEEPEST = 32 };

/* A process's ids, from the daemon's namespace down to its own. Returns how deep that is. */
static int read_ids(pid_t pid, pid_t ids[DEEPEST + 1])
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r = cy_process_status(pid, "NStgid", &text);
	int depth = 0;

	ids[0] = pid;
	for (char *at = text.data; r == 0 && *at && depth <= DEEPEST;)
		ids[depth++] = (pid_t)strtol(at, &at, 10);
	return r < 0 ? r : MAX(depth - 1, 0);
}

static ino_t namespace_above(pid_t pid, int levels)
{
	CY_AUTO_CLOSE int fd = open(CY_PATH("/proc/%d/ns/pid", pid), O_RDONLY | O_CLOEXEC);
	struct stat status;

	while (fd >= 0 && levels--) {
		CY_AUTO_CLOSE int below = fd;

		fd = ioctl(below, NS_GET_PARENT);
	}
	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
}

int cy_pidns_of(pid_t caller, struct cy_pidns *namespace)
{
	pid_t ids[DEEPEST + 1];
	int depth = caller ? read_ids(caller, ids) : -ESRCH;

	if (depth < 0)
		return depth;
	*namespace = (struct cy_pidns){ ids[0], ids[depth], depth ? namespace_above(caller, 0) : 0,
					depth };
	return !depth || namespace->inode ? 0 : -ESRCH;
}

/* With `wanted`, it spares the look at namespaces for a process that has another id. */
static pid_t id_inside(const struct cy_pidns *namespace, pid_t ours, const struct cy_pids *wanted)
{
	pid_t ids[DEEPEST + 1] = {};
	int below = read_ids(ours, ids) - namespace->depth;

	if (below < 0 || (wanted && !cy_pids_find(wanted, ids[namespace->depth])) ||
	    namespace_above(ours, below) != namespace->inode)
		return 0;
	return ids[namespace->depth];
}

pid_t cy_pidns_inward(const struct cy_pidns *namespace, pid_t ours)
{
	return namespace->depth ? id_inside(namespace, ours, nullptr) : ours;
}

void cy_pidns_outward(const struct cy_pidns *namespace, const struct cy_pids *theirs, pid_t *ours)
{
	CY_AUTO_BUF struct cy_buf names = {};

	for (size_t i = 0; i < theirs->n; i++)
		ours[i] = namespace->depth ? 0 : theirs->at[i];
	if (!namespace->depth)
		return;
	/* Mostly a caller names itself. */
	if (theirs->n == 1 && *theirs->at == namespace->caller_inside) {
		*ours = namespace->caller;
		return;
	}
	cy_cg_children("/proc", &names);
	cy_for_each_name(name, &names) {
		pid_t pid = (pid_t)strtol(name, nullptr, 10);
		pid_t inside = pid > 0 ? id_inside(namespace, pid, theirs) : 0;

		if (inside)
			ours[cy_pids_find(theirs, inside) - theirs->at] = pid;
	}
}

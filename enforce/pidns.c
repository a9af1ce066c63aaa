#include "enforce/pidns.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

enum { DEEPEST = 32 };

/* A process's ids, from the daemon's namespace down to its own. Returns how deep that is. */
static int read_ids(pid_t pid, pid_t ids[DEEPEST + 1])
{
	CY_AUTO_BUF struct cy_buf text = { 0 };
	int r = cy_cg_read(CY_PATH("/proc/%d", pid), "status", &text);
	int depth = 0;
	char *at;

	if (r < 0)
		return cy_is_gone(r) ? -ESRCH : r;
	at = strstr(text.data, "\nNStgid:");
	ids[0] = pid;
	if (!at)
		return 0;
	for (at += strlen("\nNStgid:"); *at == '\t' && depth <= DEEPEST;)
		ids[depth++] = (pid_t)strtol(at, &at, 10);
	return depth - 1;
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
	*namespace = (struct cy_pidns){ caller, ids[depth], depth ? namespace_above(caller, 0) : 0,
					depth };
	return !depth || namespace->inode ? 0 : -ESRCH;
}

/* With `wanted`, it spares the look at namespaces for a process that has another id. */
static pid_t id_inside(const struct cy_pidns *namespace, pid_t ours, pid_t wanted)
{
	pid_t ids[DEEPEST + 1] = { 0 };
	int below = read_ids(ours, ids) - namespace->depth;

	if (below < 0 || (wanted && ids[namespace->depth] != wanted) ||
	    namespace_above(ours, below) != namespace->inode)
		return 0;
	return ids[namespace->depth];
}

pid_t cy_pidns_inward(const struct cy_pidns *namespace, pid_t ours)
{
	return namespace->depth ? id_inside(namespace, ours, 0) : ours;
}

pid_t cy_pidns_outward(const struct cy_pidns *namespace, pid_t theirs)
{
	CY_AUTO_BUF struct cy_buf names = { 0 };
	pid_t ids[DEEPEST + 1];

	if (!namespace->depth)
		return theirs;
	/* Mostly a caller names itself. */
	if (id_inside(namespace, namespace->caller, theirs) &&
	    read_ids(namespace->caller, ids) >= 0)
		return ids[0];
	cy_cg_children("/proc", &names);
	cy_for_each_name(name, &names) {
		pid_t ours = (pid_t)strtol(name, NULL, 10);

		if (ours > 0 && id_inside(namespace, ours, theirs))
			return ours;
	}
	return 0;
}

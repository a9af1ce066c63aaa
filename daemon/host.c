#include "daemon/host.h"

#include <dirent.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/socket.h>

#include "common/file.h"

int cy_host_machine(const char *simulate, struct cy_enforcer *enforcer, struct cy_machine **machine,
		    struct cy_error *err)
{
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	CY_AUTO_SET cy_set *mems = cy_set_new();
	struct cy_machine *whole;
	int r;

	if (simulate)
		return cy_machine_load(simulate, machine, err);
	if (!cpus || !mems)
		return cy_fail_oom(err);
	r = cy_enforcer_allowed(enforcer, cpus, mems, err) ?: cy_machine_discover(&whole, err);
	if (r)
		return r;
	r = cy_machine_restrict(whole, cpus, mems, machine, err);
	cy_machine_unref(whole);
	return r;
}

int cy_host_watch(struct cy_error *err)
{
	const struct sockaddr_nl kernel_events = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	CY_AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				      NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&kernel_events, sizeof(kernel_events)) < 0)
		return cy_fail(err, errno, "cannot listen for hotplug events: %m");
	return cy_take_fd(&fd);
}

bool cy_host_has_changed(int watch_fd)
{
	bool changed = false;

	for (;;) {
		char header[64] = "";

		if (recv(watch_fd, header, sizeof(header) - 1, 0) >= 0)
			changed = changed || cy_skip_prefix(header, "online@/devices/system/") ||
				  cy_skip_prefix(header, "offline@/devices/system/");
		else if (errno == ENOBUFS)
			changed = true; /* events were lost, and one may have mattered */
		else
			return changed;
	}
}

void cy_host_pin_daemon(const cy_set *cpus)
{
	cpu_set_t mask[CY_MAX_CPUS / CPU_SETSIZE] = {};
	DIR *threads = opendir("/proc/self/task");

	if (!threads)
		return;
	cy_set_for_each(cpu, cpus)
		CPU_SET_S(cpu, sizeof(mask), mask);
	for (const struct dirent *thread; (thread = readdir(threads));)
		if (*thread->d_name != '.')
			sched_setaffinity((pid_t)strtol(thread->d_name, nullptr, 10), sizeof(mask),
					  mask);
	closedir(threads);
}

int cy_host_boot_id(struct cy_buf *id, struct cy_error *err)
{
	int r = cy_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64, id);

	if (r < 0)
		return cy_fail(err, -r, "cannot read the kernel's boot id: %s", strerror(-r));
	cy_buf_truncate(id, strcspn(cy_buf_text(id), "\n"));
	return 0;
}

/* What cpuyardd needs of the machine, and who else is at work on it. */
#include <ctype.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>

#include "cli/doctor.h"
#include "cli/mount.h"

#define OLDEST_KERNEL "5.15"
#define UPGRADE_KERNEL "sudo apt-get update && sudo apt-get dist-upgrade   # then reboot\n"

struct hierarchy {
	int version; /* 0: the controller is nowhere to be had */
	struct cy_path root;
};

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool kernel_is_new_enough(void)
{
	return strverscmp(CY_FIRST_LINE("proc/sys/kernel/osrelease"), OLDEST_KERNEL) >= 0;
}

enum cy_verdict cy_check_kernel(struct cy_finding *finding)
{
	struct cy_first_line release = cy_first_line("proc/sys/kernel/osrelease");

	if (kernel_is_new_enough())
		return cy_find(finding, CY_FINE, "Linux %s", release.text);
	cy_buf_puts(&finding->remedy, UPGRADE_KERNEL);
	return cy_find(finding, CY_FATAL, "Linux %s is older than " OLDEST_KERNEL, release.text);
}

enum cy_verdict cy_check_fuse(struct cy_finding *finding)
{
	if (exists("dev/fuse"))
		return cy_find(finding, CY_FINE, "/dev/fuse is there");
	cy_buf_puts(&finding->remedy, "sudo modprobe fuse\n");
	return cy_find(finding, CY_FATAL, "there is no /dev/fuse, so cpuyardd cannot mount");
}

static bool offers(const char *root, const char *controller)
{
	return strstr(CY_PATH(" %s ", CY_FIRST_LINE(CY_PATH("./%s/cgroup.controllers", root))),
		      CY_PATH(" %s ", controller));
}

static struct hierarchy find_hierarchy(const char *controller)
{
	FILE *mounts = setmntent("proc/self/mounts", "re");
	struct hierarchy found = {};

	for (struct mntent *entry; mounts && !found.version && (entry = getmntent(mounts));) {
		if (cy_streq(entry->mnt_type, "cgroup") && hasmntopt(entry, controller))
			found.version = 1;
		else if (cy_streq(entry->mnt_type, "cgroup2") && offers(entry->mnt_dir, controller))
			found.version = 2;
		found.root = cy_path(".%s", entry->mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return found;
}

enum cy_verdict cy_check_cgroups(struct cy_finding *finding)
{
	static const char *const needed[] = { "cpuset", "cpu", "memory", "cpuacct" };
	int version = find_hierarchy("cpuset").version ?: find_hierarchy("cpu").version;
	CY_AUTO_BUF struct cy_buf missing = {};

	/* On v2, cpu does the accounting too. */
	for (size_t i = 0; i < CY_COUNT(needed) - (version != 1); i++)
		if (!version || find_hierarchy(needed[i]).version != version)
			cy_buf_printf(&missing, "%s%s", missing.length ? ", " : "", needed[i]);
	if (!missing.length)
		return cy_find(finding, CY_FINE, "v%d, with cpuset, cpu and memory", version);
	cy_remedy_at_boot(
		finding,
		"s/cgroup_disable=[^ \"]*//g; s/^GRUB_CMDLINE_LINUX=\"/&systemd.unified_cgroup_hierarchy=1 /");
	return cy_find(finding, CY_FATAL, "controllers are missing: %s", missing.data);
}

/* The root cgroup lacks the file, and making a child to see would be a change. */
enum cy_verdict cy_check_cpu_idle(struct cy_finding *finding)
{
	struct hierarchy cpu = find_hierarchy("cpu");
	CY_AUTO_GLOB glob_t with = cy_glob(CY_PATH("%s/*/cpu.idle", cpu.root.text));
	CY_AUTO_GLOB glob_t children = cy_glob(
		CY_PATH("%s/*/%s", cpu.root.text, cpu.version == 1 ? "cpu.shares" : "cpu.weight"));

	if (!cpu.version)
		return cy_find(finding, CY_NOTE, "cannot be had without the cpu controller");
	if (with.gl_pathc)
		return cy_find(finding, CY_FINE, "is there, so idle cores can be lent");
	if (!children.gl_pathc && kernel_is_new_enough())
		return cy_find(finding, CY_FINE,
			       "comes with this kernel, though no cgroup shows it yet");
	cy_buf_puts(&finding->remedy, UPGRADE_KERNEL);
	return cy_find(finding, CY_FATAL, "is missing, and mode=any and demotion need it");
}

/* The pattern is for the first 15 characters of its name, which is all that the kernel keeps. */
static bool is_running(const glob_t *processes, const char *pattern)
{
	for (size_t i = 0; i < processes->gl_pathc; i++)
		if (fnmatch(pattern, CY_FIRST_LINE(processes->gl_pathv[i]), 0) == 0)
			return true;
	return false;
}

enum cy_verdict cy_check_irqbalance(struct cy_finding *finding)
{
	CY_AUTO_GLOB glob_t processes = cy_glob("proc/[0-9]*/comm");

	if (!is_running(&processes, "irqbalance"))
		return cy_find(finding, CY_FINE, "is not running");
	cy_buf_puts(&finding->remedy, "sudo systemctl disable --now irqbalance\n"
				      "echo steer | sudo tee /run/cpuyard/node/irqs\n");
	return cy_find(finding, CY_WARNING, "is running, and will move interrupts to owned cores");
}

static void add_manager(struct cy_finding *finding, const char *name, const char *remedy)
{
	cy_buf_printf(&finding->text, "%s%s", finding->text.length ? ", " : "", name);
	cy_buf_puts(&finding->remedy, remedy);
}

static void find_managing_daemons(struct cy_finding *finding)
{
	static const struct {
		const char *process, *name, *remedy;
	} daemons[] = {
		{ "numad", "numad", "sudo systemctl disable --now numad\n" },
		{ "cri-resmgr", "cri-resmgr",
		  "sudo systemctl disable --now cri-resource-manager\n" },
		{ "nri-resource-po*", "an NRI resource policy",
		  "kubectl get daemonsets -A | grep nri-resource-policy   # and delete it\n" },
	};
	CY_AUTO_GLOB glob_t processes = cy_glob("proc/[0-9]*/comm");

	for (size_t i = 0; i < CY_COUNT(daemons); i++)
		if (is_running(&processes, daemons[i].process))
			add_manager(finding, daemons[i].name, daemons[i].remedy);
	if (is_running(&processes, "tuned") &&
	    fnmatch("*@(cpu-partitioning|realtime)*", CY_FIRST_LINE("etc/tuned/active_profile"),
		    FNM_EXTMATCH) == 0)
		add_manager(finding, "tuned", "sudo tuned-adm profile latency-performance\n");
}

static void find_managed_cpusets(struct cy_finding *finding)
{
	struct hierarchy cpuset = find_hierarchy("cpuset");
	const char *root = cpuset.root.text;
	CY_AUTO_GLOB glob_t partitions = cy_glob(CY_PATH("%s/*/cpuset.cpus.partition", root));

	if (cpuset.version == 1 &&
	    cy_streq(CY_FIRST_LINE(CY_PATH("%s/user/cpuset.cpu_exclusive", root)), "1") &&
	    exists(CY_PATH("%s/system", root)))
		add_manager(finding, "a cset shield", "sudo cset shield --reset\n");
	for (size_t i = 0; cpuset.version == 2 && i < partitions.gl_pathc; i++) {
		char *file = partitions.gl_pathv[i];

		if (cy_streq(CY_FIRST_LINE(file), "member"))
			continue;
		/* The remedy is pasted into a shell, where ? stands for any character. */
		for (char *c = file; *c; c++)
			if (!isalnum((unsigned char)*c) && !strchr("/._-@:", *c))
				*c = '?';
		add_manager(finding, "a cpuset partition",
			    CY_PATH("echo member | sudo tee %s\n", file + 1));
	}
}

enum cy_verdict cy_check_other_managers(struct cy_finding *finding)
{
	const char *kubelet_state = "var/lib/kubelet/cpu_manager_state";
	bool hidden = access(kubelet_state, R_OK) < 0 && errno == EACCES;

	if (strstr(CY_FIRST_LINE(kubelet_state), "\"static\""))
		add_manager(
			finding, "kubelet's static policy",
			"sudo sed -i 's/^cpuManagerPolicy:.*/cpuManagerPolicy: none/' /var/lib/kubelet/config.yaml\n"
			"sudo rm /var/lib/kubelet/cpu_manager_state && sudo systemctl restart kubelet\n");
	find_managing_daemons(finding);
	find_managed_cpusets(finding);
	if (finding->text.length)
		return cy_find(finding, CY_WARNING, " will fight cpuyardd over the same CPUs");
	if (!hidden)
		return cy_find(finding, CY_FINE, "no other is at work");
	cy_buf_puts(&finding->remedy, "sudo cpuyard doctor\n");
	return cy_find(finding, CY_NOTE, "only root can see kubelet's policy");
}

/* Settings of the kernel that cost a service time, even on cores of its own. */
#include "cli/cpus.h"
#include "cli/doctor.h"
#include "cli/mount.h"

#define CPUS "sys/devices/system/cpu"

enum { LONGEST_WAKEUP_USEC = 20, MOST_IDLE_STATES = 32 };

static long number_in(const char *path)
{
	return strtol(CY_FIRST_LINE(path), nullptr, 10);
}

/* Adds the CPU that a path under CPUS is of. */
static void add_cpu_of(struct cy_cpus *cpus, const char *path)
{
	cy_cpus_add(cpus, path + strlen(CPUS "/cpu"));
}

enum cy_verdict cy_check_governor(struct cy_finding *finding)
{
	CY_AUTO_GLOB glob_t files = cy_glob(CPUS "/cpu[0-9]*/cpufreq/scaling_governor");
	CY_AUTO_BUF struct cy_buf list = {};
	struct cy_first_line example = {};
	struct cy_cpus slow = {};

	if (!files.gl_pathc)
		return cy_find(finding, CY_FINE, "the kernel does not scale the frequency here");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct cy_first_line governor = cy_first_line(files.gl_pathv[i]);

		/* That of an offline CPU cannot be read. */
		if (*governor.text && !cy_streq(governor.text, "performance")) {
			add_cpu_of(&slow, files.gl_pathv[i]);
			example = governor;
		}
	}
	if (!*example.text)
		return cy_find(finding, CY_FINE, "performance on every CPU");
	cy_buf_cpus(&list, &slow);
	cy_buf_puts(&finding->remedy,
		    "echo performance | sudo tee /" CPUS "/cpu*/cpufreq/scaling_governor\n");
	return cy_find(finding, CY_WARNING, "%s slows CPUs %s down between requests", example.text,
		       cy_buf_text(&list));
}

enum cy_verdict cy_check_idle_states(struct cy_finding *finding)
{
	CY_AUTO_GLOB glob_t states = cy_glob(CPUS "/cpu[0-9]*/cpuidle/state[0-9]*");
	CY_AUTO_BUF struct cy_buf list = {};
	bool deep[MOST_IDLE_STATES] = {};
	struct cy_cpus sleepers = {};
	long longest = 0;

	for (size_t i = 0; i < states.gl_pathc; i++) {
		const char *state = states.gl_pathv[i];
		long latency = number_in(CY_PATH("%s/latency", state));

		if (latency <= LONGEST_WAKEUP_USEC || number_in(CY_PATH("%s/disable", state)))
			continue;
		deep[strtoul(basename(state) + strlen("state"), nullptr, 10) % MOST_IDLE_STATES] =
			true;
		add_cpu_of(&sleepers, state);
		longest = MAX(longest, latency);
	}
	if (!longest)
		return cy_find(finding, CY_FINE, "none in use takes over %d µs to wake from",
			       LONGEST_WAKEUP_USEC);
	for (int state = 0; state < MOST_IDLE_STATES; state++)
		if (deep[state])
			cy_buf_printf(&finding->remedy,
				      "echo 1 | sudo tee /" CPUS "/cpu*/cpuidle/state%d/disable\n",
				      state);
	cy_buf_cpus(&list, &sleepers);
	return cy_find(finding, CY_WARNING, "CPUs %s take up to %ld µs to wake", cy_buf_text(&list),
		       longest);
}

enum cy_verdict cy_check_numa_balancing(struct cy_finding *finding)
{
	if (!number_in("proc/sys/kernel/numa_balancing"))
		return cy_find(finding, CY_FINE, "is off");
	cy_buf_puts(&finding->remedy, "sudo sysctl -w kernel.numa_balancing=0\n");
	return cy_find(finding, CY_WARNING,
		       "is on, and makes services take page faults to see where their memory is");
}

enum cy_verdict cy_check_rt_throttling(struct cy_finding *finding)
{
	long runtime = number_in("proc/sys/kernel/sched_rt_runtime_us");
	long period = number_in("proc/sys/kernel/sched_rt_period_us");

	if (runtime < 0 || runtime >= period)
		return cy_find(finding, CY_FINE, "is off");
	cy_buf_puts(&finding->remedy, "sudo sysctl -w kernel.sched_rt_runtime_us=-1\n");
	return cy_find(
		finding, CY_NOTE,
		"a container that spins with rt_priority may be stopped for %ld ms in every %ld",
		(period - runtime) / 1000, period / 1000);
}

enum cy_verdict cy_check_isolcpus(struct cy_finding *finding)
{
	struct cy_first_line isolated = cy_first_line(CPUS "/isolated");

	if (!*isolated.text)
		return cy_find(finding, CY_FINE, "is not set, so every CPU can be in a pool");
	cy_remedy_at_boot(finding, "s/isolcpus=[^ \"]*//");
	return cy_find(finding, CY_NOTE,
		       "CPUs %s join no pool, and stay idle unless asked for with isolated=yes",
		       isolated.text);
}

/* Those of the first core are the housekeeping CPUs, unless the settings say otherwise. */
static void list_ownable(struct cy_buf *list)
{
	struct cy_cpus cpus = {}, first_core = {};
	struct cy_first_line online = cy_first_line(CPUS "/online");
	long first = strtol(online.text, nullptr, 10);

	cy_cpus_add(&cpus, online.text);
	cy_cpus_add(&first_core, CY_PATH("%ld", first));
	cy_cpus_add(&first_core,
		    CY_FIRST_LINE(CY_PATH(CPUS "/cpu%ld/topology/thread_siblings_list", first)));
	for (int cpu = 0; cpu < CY_MAX_CPUS; cpu++)
		cpus.has[cpu] &= !first_core.has[cpu];
	cy_buf_cpus(list, &cpus);
}

enum cy_verdict cy_check_nohz_full(struct cy_finding *finding)
{
	struct cy_first_line tickless = cy_first_line(CPUS "/nohz_full");
	CY_AUTO_BUF struct cy_buf ownable = {};

	/* With none, some kernels print "(null)". */
	if (strpbrk(tickless.text, "0123456789"))
		return cy_find(finding, CY_FINE, "CPUs %s have no timer tick under a lone thread",
			       tickless.text);
	if (access(CPUS "/nohz_full", F_OK) < 0)
		return cy_find(finding, CY_FINE, "is not built into this kernel");
	list_ownable(&ownable);
	if (!ownable.length)
		return cy_find(finding, CY_FINE, "is of no use with one core");
	cy_remedy_at_boot(finding,
			  CY_PATH("s/^GRUB_CMDLINE_LINUX=\"/&nohz_full=%s /", ownable.data));
	return cy_find(finding, CY_NOTE,
		       "is not set, so timer ticks interrupt a service that busy-polls");
}

#include "cli/doctor.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/screen.h"

static const struct {
	const char *topic;
	cy_check *check;
} checks[] = {
	{ "kernel", cy_check_kernel },
	{ "FUSE", cy_check_fuse },
	{ "cgroups", cy_check_cgroups },
	{ "cpu.idle", cy_check_cpu_idle },
	{ "CPU managers", cy_check_other_managers },
	{ "governor", cy_check_governor },
	{ "idle states", cy_check_idle_states },
	{ "irqbalance", cy_check_irqbalance },
	{ "NUMA balancing", cy_check_numa_balancing },
	{ "RT throttling", cy_check_rt_throttling },
	{ "isolcpus", cy_check_isolcpus },
	{ "nohz_full", cy_check_nohz_full },
};

void cy_remedy_at_boot(struct cy_finding *finding, const char *sed_script)
{
	cy_buf_printf(&finding->remedy,
		      "sudo sed -Ei '%s' /etc/default/grub\nsudo update-grub   # then reboot\n",
		      sed_script);
}

struct cy_first_line cy_first_line(const char *path)
{
	FILE *file = fopen(path, "re");
	struct cy_first_line line;

	if (!file || !fgets(line.text, sizeof(line.text), file))
		line.text[0] = '\0';
	*strchrnul(line.text, '\n') = '\0';
	if (file)
		fclose(file);
	return line;
}

glob_t cy_glob(const char *pattern)
{
	glob_t matches = {};

	(void)glob(pattern, GLOB_NOSORT, nullptr, &matches);
	return matches;
}

static void print_finding(const char *topic, enum cy_verdict verdict,
			  const struct cy_finding *finding, bool colour)
{
	static const char *const words[] = { "ok", "note", "warn", "FAIL" };
	static const char *const colours[] = { CY_GREEN, CY_BLUE, CY_AMBER, CY_RED };

	printf("%s%-5s%s %-15s %s\n", colour ? colours[verdict] : "", words[verdict],
	       colour ? CY_PLAIN : "", topic, cy_buf_text(&finding->text));
	for (const char *line = cy_buf_text(&finding->remedy); *line; line = cy_next_line(line))
		printf("%22s$ %.*s\n", "", (int)strcspn(line, "\n"), line);
}

static int doctor(const struct cy_call *call, struct cy_error *err)
{
	const char *root = call->option ?: "/";
	bool colour = cy_screen_detect().colour;
	enum cy_verdict worst = CY_FINE;

	if (chdir(root) < 0)
		return cy_fail(err, errno, "%s: %m", root);
	if (access("proc/self/mounts", R_OK) < 0)
		return cy_fail(err, errno, "%s has no proc/self/mounts, so it is no machine's root",
			       root);
	for (size_t i = 0; i < CY_COUNT(checks); i++) {
		struct cy_finding finding = {};
		enum cy_verdict verdict = checks[i].check(&finding);

		print_finding(checks[i].topic, verdict, &finding, colour);
		worst = MAX(worst, verdict);
		cy_buf_free(&finding.text);
		cy_buf_free(&finding.remedy);
	}
	return worst == CY_FATAL ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct cy_command cy_doctor_command = {
	.name = "doctor",
	.usage = "[--root DIR]",
	.summary = "Say what on this machine will hurt latency or isolation",
	.help = "Each finding comes with the command that mends it. Needs no daemon, and changes\n"
		"nothing. Exits 1 if cpuyardd could not work here.\n"
		"\n"
		"  --root DIR     look at the machine whose /proc and /sys are under DIR\n",
	.option = "root",
	.option_has_value = true,
	.main = doctor,
};

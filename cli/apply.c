#include <stdio.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/mount.h"
#include "common/limits.h"

static int check(const char *mount, const struct cy_buf *settings, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf changes = { 0 };
	int r = cy_mount_consult(mount, "config.check", settings, &changes, err);

	if (r == 0 && changes.length)
		puts(changes.data);
	return r;
}

static int replace(const char *mount, const struct cy_buf *settings, struct cy_error *err)
{
	int r = cy_mount_check(mount, err);

	if (r < 0)
		return r;
	r = cy_replace_file(CY_PATH("%s/config", mount), settings, NULL);
	return r < 0 ? cy_mount_fail(mount, "config", -r, err) : 0;
}

static int apply(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf settings = { 0 };
	const char *path = call->operands[0];
	int r = cy_read_input(path, CY_MAX_CONFIG_BYTES, &settings, err);

	if (r < 0)
		return r;
	/* `cpuyard import bad.xml | cpuyard apply -` must not wipe every queue. */
	if (!settings.length)
		return cy_fail(err, EINVAL,
			       "%s is empty; for the defaults, apply a file that holds just [node]",
			       cy_input_name(path));
	return (call->option ? check : replace)(call->mount, &settings, err);
}

const struct cy_command cy_apply_command = {
	.name = "apply",
	.usage = "[--check] FILE",
	.summary = "Replace all settings, or none",
	.help = "FILE is INI, like the mount's `config`; - is the standard input. What it does not\n"
		"name goes back to its default.\n"
		"\n"
		"  --check        only show what would change\n",
	.option = "check",
	.min_operands = 1,
	.max_operands = 1,
	.main = apply,
};

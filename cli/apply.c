#include <stdio.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/mount.h"
#include "common/limits.h"

static int check(const char *mount, const struct cy_buf *settings, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf changes = {};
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
	r = cy_replace_file(CY_PATH("%s/config", mount), settings, nullptr);
	return r < 0 ? cy_mount_fail(mount, "config", -r, err) : 0;
}

/* The daemon knows the text as `config`, or by no name. */
static void name_the_file(const char *name, struct cy_error *err)
{
	const struct cy_error refusal = *err;
	const char *reason = cy_skip_prefix(refusal.text, "config: ") ?: refusal.text;

	if (cy_skip_prefix(reason, "line ") || cy_skip_prefix(reason, "there are no settings")) {
		cy_error_set(err, refusal.code, "%s", reason);
		cy_error_prefix(err, "%s: ", name);
	}
}

static int apply(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf settings = {};
	const char *name = cy_input_name(call->operands[0]);
	int r = cy_read_input(call->operands[0], CY_MAX_CONFIG_BYTES, &settings, err);

	if (r < 0)
		return r;
	r = (call->option ? check : replace)(call->mount, &settings, err);
	if (r < 0)
		name_the_file(name, err);
	return r;
}

const struct cy_command cy_apply_command = {
	.name = "apply",
	.usage = "[--check] FILE",
	.summary = "Replace all settings, or none",
	.help = "FILE is INI, like the mount's `config`; - is the standard input. Settings that it\n"
		"leaves out go back to their defaults, and queues and standing placements are removed.\n"
		"\n"
		"  --check        only show what would change\n",
	.option = "check",
	.min_operands = 1,
	.max_operands = 1,
	.main = apply,
};

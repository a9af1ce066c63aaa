#include "cli/command.h"
#include "cli/mount.h"
#include "cli/oci.h"

/* What follows the runtime's subcommand, if that makes a container; otherwise nullptr. */
static char **creation_arguments(char **args)
{
	static const char *const with_value[] = { "--root",	      "--log",	"--log-format",
						  "--log-level",      "--criu", "--rootless",
						  "--cgroup-manager", nullptr };
	static const char *const creating[] = { "create", "run", "restore", nullptr };

	for (; *args && **args == '-'; args++)
		if (cy_parse_keyword(*args, with_value, nullptr) >= 0 && args[1])
			args++;
	return *args && cy_parse_keyword(*args, creating, nullptr) >= 0 ? args + 1 : nullptr;
}

static bool names_a_runtime(const char *word)
{
	return word && *word != '-' &&
	       (strchr(word, '/') || cy_streq(word, "runc") || cy_streq(word, "crun"));
}

static bool is_pair(const char *word)
{
	return word && *word != '-' && *word != '/' && strchr(word, '=');
}

/* runc takes any option with one dash or two. crun takes -bDIR, -db DIR, and --bundle cut short. */
static const char *find_bundle(char **args)
{
	const char *bundle = nullptr;

	for (; *args; args++) {
		size_t dashes = strspn(*args, "-");
		const char *name = *args + dashes, *end = strchrnul(name, '=');
		const char *letter = name + strspn(name, "d");

		if (dashes && end > name && strncmp(name, "bundle", end - name) == 0)
			bundle = *end ? end + 1 : args[1];
		else if (dashes == 1 && *letter == 'b')
			bundle = letter[1] ? letter + 1 : args[1];
	}
	return bundle ?: ".";
}

static int prepare_bundle(const struct cy_call *call, size_t n_defaults, char **creation,
			  struct cy_error *err)
{
	CY_AUTO_FREE char **defaults = calloc(n_defaults + 1, sizeof(*defaults));

	if (!defaults)
		return cy_fail_oom(err);
	memcpy(defaults, call->operands, n_defaults * sizeof(*defaults));
	return cy_oci_add_hook(call->mount, CY_PATH("%s/config.json", find_bundle(creation)),
			       defaults, err);
}

static int become_runtime(char **args, struct cy_error *err)
{
	char runc[] = "runc", crun[] = "crun";

	if (names_a_runtime(*args)) {
		execvp(*args, args);
		return cy_fail(err, errno, "%s: %m", *args);
	}
	/* The word before the runtime's arguments is ours, and makes room for its name. */
	*--args = runc;
	execvp(*args, args);
	*args = crun;
	execvp(*args, args);
	return cy_fail(err, errno, "cannot run runc or crun: %m");
}

static int stand_in(const struct cy_call *call, struct cy_error *err)
{
	char **args = call->operands, **creation;
	int r = 0;

	while (is_pair(*args))
		args++;
	creation = creation_arguments(args + names_a_runtime(*args));
	if (creation)
		r = prepare_bundle(call, args - call->operands, creation, err);
	return r < 0 ? r : become_runtime(args, err);
}

const struct cy_command cy_runtime_command = {
	.name = "runtime",
	.usage = "[KEY=VALUE...] [runc|crun|PATH] ARGUMENT...",
	.summary = "Stand in front of runc or crun, and add the hook",
	.help = "For engines that have no hook folder, such as Docker and containerd. It adds\n"
		"`cpuyard hook` to the config.json of a container with cpuyard.* annotations, then\n"
		"becomes the runtime: the one that is named, or runc, or else crun. Pairs are defaults\n"
		"for every container. Called as cpuyard-runc or cpuyard-crun, it needs no arguments of\n"
		"its own.\n",
	.syntax = CY_FOREIGN_OPERANDS,
	.min_operands = 1,
	.max_operands = -1,
	.main = stand_in,
};

#include "daemon/options.h"

#include <getopt.h>
#include <stdio.h>

#include "common/log.h"

#define DEFAULT_MOUNT "/run/cpuyard"
#define DEFAULT_CONFIG "/etc/cpuyard.conf"
#define DEFAULT_STATE "/var/lib/cpuyard"

enum { EXIT_USAGE = 2 };

static const char usage[] =
	"Usage: cpuyardd [OPTION...] [MOUNT]\n"
	"Gives containers cores of their own, and divides the machine among queues.\n"
	"Stays in the foreground, and serves its files on MOUNT (default " DEFAULT_MOUNT ").\n"
	"\n"
	"  --config FILE        settings to start from (default " DEFAULT_CONFIG ", if it exists)\n"
	"  --state DIR          where it remembers (default " DEFAULT_STATE ")\n"
	"  --cgroup PATH        the subtree that it governs (default /, the whole machine)\n"
	"  --simulate TOPOLOGY  decide for an hwloc XML file or synthetic description,\n"
	"                       and enforce nothing\n"
	"  --reset              give everything back and exit; settings are kept\n"
	"  --help               show this text\n"
	"  --version            show the version\n"
	"\n"
	"SIGHUP applies the config file. SIGTERM unmounts, and containers keep their cores.\n";

[[noreturn]] static void bad_usage(const char *problem)
{
	if (problem)
		cy_log(LOG_ERR, "%s", problem);
	fputs("Try 'cpuyardd --help'.\n", stderr);
	exit(EXIT_USAGE);
}

static void take_option(struct cy_options *options, int letter)
{
	if (optarg && !*optarg)
		bad_usage("an option's value is empty");
	switch (letter) {
	case 'c':
		options->engine.config = optarg;
		break;
	case 's':
		options->engine.state = optarg;
		break;
	case 'g':
		options->engine.cgroup = optarg;
		break;
	case 't':
		options->engine.simulate = optarg;
		break;
	case 'r':
		options->reset = true;
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("cpuyardd " PACKAGE_VERSION);
		exit(EXIT_SUCCESS);
	default:
		bad_usage(nullptr);
	}
}

struct cy_options cy_options_parse(int argc, char **argv)
{
	static const struct option known[] = {
		{ "config", required_argument, nullptr, 'c' },
		{ "state", required_argument, nullptr, 's' },
		{ "cgroup", required_argument, nullptr, 'g' },
		{ "simulate", required_argument, nullptr, 't' },
		{ "reset", no_argument, nullptr, 'r' },
		{ "help", no_argument, nullptr, 'h' },
		{ "version", no_argument, nullptr, 'V' },
		{},
	};
	struct cy_options options = {};
	struct cy_engine_options *engine = &options.engine;

	for (int letter; (letter = getopt_long(argc, argv, "hV", known, nullptr)) != -1;)
		take_option(&options, letter);
	if (argc - optind > 1)
		bad_usage("there can be only one mount");
	if (engine->simulate && engine->cgroup)
		bad_usage("--simulate governs no cgroup, so --cgroup does not go with it");
	options.mount = optind < argc ? argv[optind] : DEFAULT_MOUNT;
	if (engine->simulate)
		return options;
	engine->config_may_be_missing = !engine->config;
	engine->config = engine->config ?: DEFAULT_CONFIG;
	engine->state = engine->state ?: DEFAULT_STATE;
	engine->cgroup = engine->cgroup ?: "/";
	return options;
}

/* Resolves as much of the path as exists, and keeps the rest as it is. */
static char *absolute(const char *path)
{
	CY_AUTO_FREE char *head = strdup(path);
	CY_AUTO_FREE char *above = nullptr;
	char *whole = realpath(path, nullptr);
	char *slash = head ? strrchr(head, '/') : nullptr;

	if (whole || !head || cy_streq(path, ".") || cy_streq(path, "/"))
		return whole;
	if (slash)
		*slash = '\0';
	above = absolute(!slash ? "." : *head ? head : "/");
	if (above && slash && !slash[1])
		return CY_TAKE(above);
	if (!above || asprintf(&whole, "%s/%s", cy_streq(above, "/") ? "" : above,
			       slash ? slash + 1 : head) < 0)
		return nullptr;
	return whole;
}

int cy_options_check_paths(const struct cy_options *options, struct cy_error *err)
{
	const char *paths[] = { options->engine.state, options->engine.config,
				options->engine.simulate };
	CY_AUTO_FREE char *mount = absolute(options->mount);

	for (size_t i = 0; mount && i < CY_COUNT(paths); i++) {
		CY_AUTO_FREE char *path = paths[i] && (i < 2 || access(paths[i], F_OK) == 0)
						  ? absolute(paths[i])
						  : nullptr;
		const char *rest = path ? cy_skip_prefix(path, mount) : nullptr;

		if (rest && (*rest == '/' || !*rest))
			return cy_fail(
				err, EINVAL,
				"%s lies within the mount %s, where the daemon cannot reach it",
				paths[i], options->mount);
	}
	return 0;
}

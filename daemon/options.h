/* cpuyardd's command line. */
#pragma once

#include "daemon/lifecycle.h"

struct cy_options {
	struct cy_engine_options engine;
	const char *mount;
	bool reset;
};

/* Exits for --help, --version and bad usage. */
struct cy_options cy_options_parse(int argc, char **argv);
/* The daemon would deadlock on a file of its own mount. */
int cy_options_check_paths(const struct cy_options *options, struct cy_error *err);

/*
 * The subcommands of cpuyard. Each is a file that defines one cy_command, and a row in the table
 * of main.c, which reads the command line, prints the help and reports the error.
 */
#pragma once

#include "common/error.h"

#define CY_DEFAULT_MOUNT "/run/cpuyard"

struct cy_call {
	const char *mount;
	const char *option; /* the value of the command's own option, "" for a flag; or nullptr */
	char **operands;    /* ends with nullptr */
	char **tail;	    /* CY_OPERANDS_THEN_TAIL: what follows "--"; nullptr without one */
};

enum cy_syntax {
	CY_OPERANDS,
	CY_OPERANDS_THEN_TAIL,
	CY_FOREIGN_OPERANDS, /* the first option that is not ours starts the operands */
};

struct cy_command {
	const char *name, *usage, *summary, *help;
	const char *option;
	bool option_has_value;
	enum cy_syntax syntax;
	int min_operands, max_operands; /* a maximum of -1: any number */
	int failure_status;		/* 0: 1 for an error and 2 for wrong usage */
	/* Returns the exit status, or a negative errno. A filled-in error is printed either way. */
	int (*main)(const struct cy_call *call, struct cy_error *err);
};

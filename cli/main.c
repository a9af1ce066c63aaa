#include <getopt.h>
#include <stdio.h>

#include "cli/command.h"

enum { EXIT_USAGE = 2, CARRY_ON = -1 };

extern const struct cy_command cy_apply_command, cy_doctor_command, cy_explain_command,
	cy_hook_command, cy_import_command, cy_map_command, cy_run_command, cy_runtime_command,
	cy_wait_command;

/* In the order of the help. */
static const struct cy_command *const commands[] = {
	&cy_run_command,    &cy_wait_command,  &cy_explain_command,
	&cy_map_command,    &cy_apply_command, &cy_import_command,
	&cy_doctor_command, &cy_hook_command,  &cy_runtime_command,
};

static void print_help(const struct cy_command *command)
{
	if (command) {
		printf("Usage: cpuyard %s %s\n\n%s.\n\n%s", command->name, command->usage,
		       command->summary, command->help);
	} else {
		puts("Usage: cpuyard COMMAND [ARGUMENT...]\n\n"
		     "Asks cpuyardd for CPUs, and shows who has them.\n");
		for (size_t i = 0; i < CY_COUNT(commands); i++)
			printf("  %-9s%s\n", commands[i]->name, commands[i]->summary);
	}
	puts("\nEvery command takes:\n"
	     "  --mount DIR    where cpuyardd is mounted (default $CPUYARD_MOUNT, or " CY_DEFAULT_MOUNT
	     ")\n"
	     "  --help         how to use it\n"
	     "  --version      which release this is");
}

static int misused(const struct cy_command *command, const char *problem, const char *word)
{
	struct cy_line complaint = cy_line("%s%s", problem, word);

	if (!command) {
		fprintf(stderr, "cpuyard: %s\nTry cpuyard --help.\n", complaint.text);
		return EXIT_USAGE;
	}
	fprintf(stderr, "cpuyard: %s\nUsage: cpuyard %s %s\n", complaint.text, command->name,
		command->usage);
	return command->failure_status ?: EXIT_USAGE;
}

/* Returns an exit status or CARRY_ON. Without a command, these are the options before it. */
static int read_options(const struct cy_command *command, int argc, char **argv,
			struct cy_call *call)
{
	const struct option options[] = {
		{ "mount", required_argument, nullptr, 'm' },
		{ "help", no_argument, nullptr, 'h' },
		{ "version", no_argument, nullptr, 'V' },
		{ command ? command->option : nullptr, command && command->option_has_value,
		  nullptr, 'o' },
		{},
	};
	bool foreign = command && command->syntax == CY_FOREIGN_OPERANDS;

	optind = 0;
	for (;;) {
		int before = MAX(optind, 1);

		switch (getopt_long(argc, argv, !command || foreign ? "+:hV" : ":hV", options,
				    nullptr)) {
		case -1:
			call->operands = argv + optind;
			return CARRY_ON;
		case 'm':
			call->mount = optarg;
			break;
		case 'o':
			call->option = optarg ?: "";
			break;
		case 'h':
			print_help(command);
			return EXIT_SUCCESS;
		case 'V':
			puts(PACKAGE_STRING);
			return EXIT_SUCCESS;
		case ':':
			return misused(command, "a value must follow ", argv[optind - 1]);
		default:
			call->operands = argv + before;
			if (foreign)
				return CARRY_ON;
			if (optopt && !cy_skip_prefix(argv[optind - 1], "--"))
				return misused(command, "unknown option -",
					       (char[]){ (char)optopt, '\0' });
			return misused(command, "unknown option ", argv[optind - 1]);
		}
	}
}

static int count_words(char **words)
{
	int count = 0;

	while (words[count])
		count++;
	return count;
}

static char **cut_tail(char **words)
{
	for (; *words; words++) {
		if (cy_streq(*words, "--")) {
			*words = nullptr;
			return words + 1;
		}
	}
	return nullptr;
}

static int read_arguments(const struct cy_command *command, char **words, struct cy_call *call)
{
	int count, status;

	if (command->syntax == CY_OPERANDS_THEN_TAIL)
		call->tail = cut_tail(words);
	status = read_options(command, count_words(words), words, call);
	if (status != CARRY_ON)
		return status;
	count = count_words(call->operands);
	if (command->syntax == CY_OPERANDS_THEN_TAIL && !(call->tail && *call->tail))
		return misused(command, "name a command after --", "");
	if (count < command->min_operands)
		return misused(command, "an argument is missing", "");
	if (command->max_operands >= 0 && count > command->max_operands)
		return misused(command,
			       "one argument too many: ", call->operands[command->max_operands]);
	return CARRY_ON;
}

static int execute(const struct cy_command *command, const struct cy_call *call)
{
	struct cy_error err = {};
	int status = command->main(call, &err);

	if (err.code)
		fprintf(stderr, "cpuyard: %s\n", err.text);
	return status >= 0 ? status : command->failure_status ?: EXIT_FAILURE;
}

static int dispatch(int argc, char **argv)
{
	const char *mount = getenv("CPUYARD_MOUNT");
	struct cy_call call = { .mount = mount && *mount ? mount : CY_DEFAULT_MOUNT };
	char *runtime = argc ? basename(argv[0]) : nullptr;
	int status;

	/* containerd takes a runtime's path, and no arguments to go with it. */
	if (cy_streq(runtime, "cpuyard-runc") || cy_streq(runtime, "cpuyard-crun")) {
		argv[0] = runtime + strlen("cpuyard-");
		call.operands = argv;
		return execute(&cy_runtime_command, &call);
	}
	status = read_options(nullptr, argc, argv, &call);
	if (status != CARRY_ON)
		return status;
	if (!*call.operands)
		return misused(nullptr, "name a command", "");
	for (size_t i = 0; i < CY_COUNT(commands); i++) {
		if (!cy_streq(*call.operands, commands[i]->name))
			continue;
		status = read_arguments(commands[i], call.operands, &call);
		return status == CARRY_ON ? execute(commands[i], &call) : status;
	}
	return misused(nullptr, "unknown command ", *call.operands);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	fprintf(stderr, "cpuyard: cannot write the output: %m\n");
	return status ?: EXIT_FAILURE;
}

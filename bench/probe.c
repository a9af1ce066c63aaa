/* Times what callers do, without a shell's own cost in the figure. */
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "bench/measure.h"
#include "common/file.h"

constexpr long MAX_COUNT = 100'000'000;

static void pause_usec(int64_t usec)
{
	if (usec > 0)
		sleep_until(now_nsec() + usec * NSEC_PER_USEC);
}

static void read_once(const char *path)
{
	CY_AUTO_CLOSE int fd = open(path, O_RDONLY);
	char text[4096];

	if (fd < 0 || read(fd, text, sizeof(text)) <= 0)
		err(1, "%s", path);
}

static void write_once(const char *path, int flags, const char *text)
{
	int fd = open(path, O_WRONLY | flags, 0644);

	if (fd < 0 || write(fd, text, strlen(text)) < 0 || close(fd) < 0)
		err(1, "%s > %s", text, path);
}

static void probe_read(char **args)
{
	int64_t count = number_argument(args[0], 1, MAX_COUNT);
	int64_t pause = number_argument(args[1], 0, CY_SECOND);
	struct samples reads = {};

	for (int64_t i = 0; i < count; i++) {
		pause_usec(pause);
		TIMED(&reads, read_once(args[2]));
	}
	samples_report(&reads, "read");
}

static void probe_grant(char **args)
{
	int64_t count = number_argument(args[0], 1, MAX_COUNT);
	int64_t pause = number_argument(args[1], 0, CY_SECOND);
	const char *placement = args[2], *figure = args[3];
	struct samples grants = {}, reads = {}, releases = {};
	char **text = &args[4];

	for (int64_t i = 0; i < count; i++) {
		pause_usec(pause);
		TIMED(&grants, write_once(placement, O_CREAT | O_TRUNC, *text));
		if (*figure)
			TIMED(&reads, read_once(figure));
		TIMED(&releases, if (unlink(placement) < 0) err(1, "%s", placement));
		text = text[1] ? text + 1 : &args[4];
	}
	samples_report(&grants, "grant");
	if (*figure)
		samples_report(&reads, "read");
	samples_report(&releases, "release");
}

/* Does steps up to the next ";" or the end, and returns what follows. */
static char **replay(char **step)
{
	for (; *step && !cy_streq(*step, ";"); step += 2) {
		if (!step[1])
			errx(2, "%s: a step is two words", *step);
		if (step[0][0] == '/')
			write_once(step[0], 0, step[1]);
		else if (cy_streq(step[0], "mkdir") ? mkdir(step[1], 0755) : rmdir(step[1]))
			err(1, "%s %s", step[0], step[1]);
	}
	return *step ? step + 1 : step;
}

static void probe_replay(char **args)
{
	int64_t count = number_argument(args[0], 1, MAX_COUNT);
	struct samples grants = {}, releases = {};
	char **release;

	for (int64_t i = 0; i < count; i++) {
		TIMED(&grants, release = replay(&args[1]));
		TIMED(&releases, replay(release));
	}
	samples_report(&grants, "grant");
	samples_report(&releases, "release");
}

static pid_t start(char **command)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	errno = posix_spawnp(&pid, command[0], &actions, nullptr, command, environ);
	if (errno)
		err(1, "%s", command[0]);
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static bool has_ended(pid_t pid, int flags, const char *name)
{
	int status = 0;
	pid_t ended = waitpid(pid, &status, flags);

	if (ended < 0 || status != 0)
		errx(1, "%s failed", name);
	return ended != 0;
}

static void probe_run(char **args)
{
	int64_t began = now_nsec();

	while (*args) {
		char **command = args;

		while (*args && !cy_streq(*args, ";"))
			args++;
		if (*args)
			*args++ = nullptr;
		if (*command)
			has_ended(start(command), 0, *command);
	}
	printf("run %.1f\n", (double)(now_nsec() - began) / NSEC_PER_USEC);
}

static void probe_beside(char **args)
{
	struct samples reads = {};
	pid_t pid = start(&args[1]);

	do {
		pause_usec(200);
		TIMED(&reads, read_once(args[0]));
	} while (!has_ended(pid, WNOHANG, args[1]));
	samples_report(&reads, "read");
}

static bool holds(const char *path, const char *text)
{
	CY_AUTO_BUF struct cy_buf content = {};

	return cy_read_file(AT_FDCWD, path, 4096, &content) == 0 &&
	       cy_streq(cy_skip_prefix(content.data, text), "\n");
}

static void make_and_await(char **steps, const char *path, const char *text)
{
	int64_t deadline = now_nsec() + 10 * NSEC_PER_SEC;

	replay(steps);
	while (!holds(path, text)) {
		if (now_nsec() > deadline)
			errx(1, "%s never became %s", path, text);
		pause_usec(50);
	}
}

static void probe_await(char **args)
{
	int64_t count = number_argument(args[0], 1, MAX_COUNT);
	struct samples waits = {};
	char **undo = &args[3];

	while (*undo && !cy_streq(*undo++, ";"))
		;
	for (int64_t i = 0; i < count; i++) {
		pause_usec(10000);
		TIMED(&waits, make_and_await(&args[3], args[1], args[2]));
		replay(undo);
	}
	samples_report(&waits, "wait");
}

static const struct probe {
	const char *name, *arguments, *help;
	int least;
	void (*run)(char **args);
} probes[] = {
	{ "read", "COUNT PAUSE_US FILE", "open, read and close it", 3, probe_read },
	{ "grant", "COUNT PAUSE_US PLACEMENT FIGURE TEXT...",
	  "write each text in turn, read the figure unless it is empty, and remove the placement",
	  5, probe_grant },
	{ "replay", "COUNT STEP... ';' STEP...",
	  "a grant and a release by hand; a step is /FILE TEXT, mkdir FOLDER or rmdir FOLDER", 4,
	  probe_replay },
	{ "await", "COUNT FILE TEXT STEP... ';' STEP...",
	  "do the first steps, wait until the file holds the text, and do the rest", 6,
	  probe_await },
	{ "run", "COMMAND... [';' COMMAND...]...", "run them one after another", 1, probe_run },
	{ "beside", "FILE COMMAND...", "keep reading the file while the command runs", 2,
	  probe_beside },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < CY_COUNT(probes); i++) {
		if (argc - 2 >= probes[i].least && cy_streq(argv[1], probes[i].name)) {
			probes[i].run(&argv[2]);
			return 0;
		}
	}
	for (size_t i = 0; i < CY_COUNT(probes); i++)
		fprintf(stderr, "bench-probe %s %s\n\t%s\n", probes[i].name, probes[i].arguments,
			probes[i].help);
	return 2;
}

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <sys/signalfd.h>

#include "cli/command.h"
#include "cli/mount.h"
#include "cli/placement.h"

/* As env(1) has them. */
enum { EXIT_REFUSED = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static int add_pair(void *order, const char *key, const char *value, struct cy_error *err)
{
	if (strcasecmp(key, "pid") == 0)
		return cy_fail(err, EINVAL, "run places its own process, so it takes no pid=");
	return cy_order_add(order, key, value, err);
}

/* make-4711, which reads better in the map than a number alone. */
static char *invent_id(const char *program, unsigned int attempt)
{
	const char *name = basename(program);
	int length = 0;
	char *id;

	while (length < 32 &&
	       (isalnum((unsigned char)name[length]) || (length && name[length] == '-')))
		length++;
	if (asprintf(&id, "%.*s-%d%s%.0u", length ?: 3, length ? name : "run", getpid(),
		     attempt ? "-" : "", attempt) < 0)
		return nullptr;
	return id;
}

static int place(const struct cy_call *call, struct cy_order *order, struct cy_error *err)
{
	int r = -EEXIST;

	if (order->id)
		return cy_placement_create(call->mount, order->id, order, err);
	/* Processes in other pid namespaces can have this one's number. */
	for (unsigned int attempt = 0; r == -EEXIST; attempt++) {
		free(order->id);
		order->id = invent_id(call->tail[0], attempt);
		if (!order->id)
			return cy_fail_oom(err);
		*err = (struct cy_error){};
		r = cy_placement_create(call->mount, order->id, order, err);
	}
	return r;
}

/* A signal that would end the process is held back until the placement is withdrawn. */
static int await_room(const char *mount, const struct cy_order *order, struct cy_error *err)
{
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	struct cy_patience patience = { order->has_timeout ? order->timeout : CY_NEVER, -1, -1 };
	sigset_t held, before;
	int r;

	sigemptyset(&held);
	for (size_t i = 0; i < CY_COUNT(endings); i++) {
		struct sigaction action;

		if (sigaction(endings[i], nullptr, &action) == 0 && action.sa_handler == SIG_DFL)
			sigaddset(&held, endings[i]);
	}
	patience.cancel_fd = signalfd(-1, &held, SFD_CLOEXEC);
	if (patience.cancel_fd < 0)
		return cy_fail(err, errno, "cannot watch for signals: %m");
	sigprocmask(SIG_BLOCK, &held, &before);
	r = cy_placement_await(mount, order->id, &patience, err);
	if (r == -EINTR || r == -ETIMEDOUT)
		cy_placement_remove(mount, order->id);
	sigprocmask(SIG_SETMASK, &before, nullptr);
	close(patience.cancel_fd);
	return r;
}

/*
 * The kernel moves a thread at once if it asks for itself, and otherwise only after some
 * milliseconds. If a door is shut, the daemon has to move it after all.
 */
static int enter(const char *mount, const char *id, struct cy_error *err)
{
	const struct cy_path procs = cy_path("containers/%s/procs", id);
	CY_AUTO_BUF struct cy_buf doors = {};
	CY_AUTO_CLOSE int fd = -1;
	int r = cy_mount_read(mount, CY_PATH("containers/%s/doors", id), &doors, err);

	if (r < 0 || !doors.length)
		return r;
	for (char *rest = doors.data; r >= 0 && rest;)
		r = cy_write_file(AT_FDCWD, strsep(&rest, "\n"), "0");
	if (r >= 0)
		return 0;

	fd = cy_mount_open(mount, procs.text, O_RDWR, err);
	if (fd < 0)
		return fd;
	return dprintf(fd, "%d\n", getpid()) < 0
		       ? cy_mount_refusal(mount, procs.text, fd, errno, err)
		       : 0;
}

static int export_placement(const char *mount, const char *id, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf cpus = {};
	int r = cy_mount_read(mount, CY_PATH("containers/%s/cpus", id), &cpus, err);

	if (r < 0)
		return r;
	if (setenv("CPUYARD_ID", id, 1) < 0 || setenv("CPUYARD_CPUS", cy_buf_text(&cpus), 1) < 0)
		return cy_fail_oom(err);
	return 0;
}

static int run(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO_ORDER struct cy_order order = {};
	int r = cy_read_pairs(call->operands, add_pair, &order, err);

	if (r >= 0)
		r = cy_order_add(
			&order, "pid",
			geteuid() == 0 ? "entering" : cy_decimal_text(getpid(), 0, "").text, err);
	if (r >= 0)
		r = cy_order_finish(&order, err);
	if (r >= 0)
		r = place(call, &order, err);
	if (r >= 0 && order.wait)
		r = await_room(call->mount, &order, err);
	if (r >= 0 && geteuid() == 0)
		r = enter(call->mount, order.id, err);
	if (r >= 0)
		r = export_placement(call->mount, order.id, err);
	if (r < 0)
		return r;
	execvp(call->tail[0], call->tail);
	r = cy_fail(err, errno, "%s: %m", call->tail[0]);
	return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

const struct cy_command cy_run_command = {
	.name = "run",
	.usage = "[id=ID] [timeout=TIME] [KEY=VALUE...] -- COMMAND...",
	.summary = "Run a command under a new placement",
	.help = "The pairs are a placement's, such as queue=etl mode=exclusive vcores=4 memory=8G.\n"
		"The command finds its placement in $CPUYARD_ID and its CPUs in $CPUYARD_CPUS.\n"
		"With wait=yes it starts once there is room; timeout=30s waits at most that long.\n"
		"\n"
		"Exits with the command's status; 125 if the placement is refused or times out,\n"
		"126 if the command cannot be executed, 127 if it is not found.\n",
	.syntax = CY_OPERANDS_THEN_TAIL,
	.max_operands = -1,
	.failure_status = EXIT_REFUSED,
	.main = run,
};

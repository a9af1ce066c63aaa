#include "cli/guard.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/file.h"

static void work_and_report(cy_guarded_work *work, void *context, int report_fd)
{
	struct cy_error outcome = {};

	/* Whoever started us waits until these are closed. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != report_fd)
			close(fd);
	if (work(context, report_fd, &outcome) >= 0)
		outcome.code = 0;
	(void)cy_write_fd(report_fd, &outcome, sizeof(outcome));
}

int cy_guard(cy_guarded_work *work, void *context, cy_usec patience, struct cy_error *err)
{
	CY_AUTO_CLOSE int report_fd = -1;
	struct cy_error outcome;
	ssize_t got;
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return cy_fail(err, errno, "cannot make a socket: %m");
	report_fd = ends[0];
	child = fork();
	if (child == 0) {
		close(report_fd);
		work_and_report(work, context, ends[1]);
		_exit(EXIT_SUCCESS);
	}
	cy_closep(&ends[1]);
	if (child < 0)
		return cy_fail(err, errno, "cannot fork: %m");
	do {
		struct pollfd report = { report_fd, POLLIN };

		if (TEMP_FAILURE_RETRY(poll(&report, 1, (int)(patience / 1000))) <= 0) {
			kill(child, SIGKILL);
			return cy_fail(err, ETIMEDOUT, "cpuyardd has not answered for %s",
				       CY_DURATION_STR(patience));
		}
		got = read(report_fd, &outcome, sizeof(outcome));
	} while (got == 1);
	/* It is about to exit, and an engine might take an orphan for one of its own. */
	waitpid(child, nullptr, 0);
	if (got != sizeof(outcome))
		return cy_fail(err, EIO, "the process that talks to cpuyardd has died");
	return outcome.code ? cy_fail(err, outcome.code, "%s", outcome.text) : 0;
}

/*
 * runc puts a hook's stderr into its own error. crun sends it to /dev/null and reports only the
 * exit status, so the reason has to go where crun's own errors do: to its stderr, which a person
 * sees, and to its --log, which an engine reads.
 */
#include <argz.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "cli/mount.h"
#include "cli/oci.h"

static bool stderr_is_discarded(void)
{
	struct stat ours, null;

	return fstat(STDERR_FILENO, &ours) == 0 && stat("/dev/null", &null) == 0 &&
	       S_ISCHR(ours.st_mode) && ours.st_rdev == null.st_rdev;
}

static void write_to_stderr_of(pid_t runtime, const char *line)
{
	CY_AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, runtime, 0);
	CY_AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_getfd, pidfd, STDERR_FILENO, 0);

	if (fd >= 0)
		dprintf(fd, "%s\n", line);
}

/*
 * Podman wants the log to hold one entry, and containerd takes the last, so ours takes the place
 * of the file that crun has open. A log that already holds something is left alone.
 */
static void replace_log(const char *path, const char *line)
{
	json_auto_t *entry = json_pack("{ss ss}", "level", "error", "msg", line);
	CY_AUTO_FREE char *dumped = json_dumps(entry, JSON_COMPACT);
	CY_AUTO_BUF struct cy_buf text = {};
	struct stat log;

	if (!dumped || *path != '/' || lstat(path, &log) < 0 || !S_ISREG(log.st_mode) ||
	    log.st_size)
		return;
	cy_buf_line(&text, dumped);
	(void)cy_replace_file(path, &text, nullptr);
}

void cy_oci_tell_engine(const char *reason)
{
	CY_AUTO_BUF struct cy_buf words = {};
	struct cy_line line = cy_line("cpuyard: %s", reason);
	CY_AUTO_FREE char **args = nullptr;
	pid_t runtime = getppid();
	const char *log;

	if (!stderr_is_discarded() ||
	    cy_read_file(AT_FDCWD, CY_PATH("/proc/%d/cmdline", runtime), 1 << 20, &words) < 0 ||
	    !strstr(basename(cy_buf_text(&words)), "crun"))
		return;
	write_to_stderr_of(runtime, line.text);
	args = calloc(argz_count(words.data, words.length) + 1, sizeof(*args));
	if (!args)
		return;
	argz_extract(words.data, words.length, args);
	log = cy_oci_option(args, "--log");
	if (log && cy_streq(cy_oci_option(args, "--log-format"), "json"))
		replace_log(log, line.text);
}

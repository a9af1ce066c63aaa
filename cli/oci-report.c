/*
 * runc puts a hook's stderr into its own error. crun sends it to /dev/null and reports only the
 * exit status, so the reason has to go where crun's own errors do: to its stderr, which a person
 * sees, and to its --log, which an engine reads.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "cli/mount.h"
#include "cli/oci.h"

static bool stderr_is_discarded(void)
{
	struct stat ours, null;

	return fstat(STDERR_FILENO, &ours) == 0 && stat("/dev/null", &null) == 0 &&
	       S_ISCHR(ours.st_mode) && ours.st_rdev == null.st_rdev;
}

/* In a command line as /proc has it. */
static const char *option_value(const struct cy_buf *words, const char *option)
{
	const char *end = cy_buf_text(words) + words->length;

	for (const char *word = cy_buf_text(words); word < end; word += strlen(word) + 1) {
		const char *rest = cy_skip_prefix(word, option);

		if (rest && rest < end && (!*rest || *rest == '='))
			return rest + 1;
	}
	return NULL;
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
	struct cy_path scratch = cy_path("%s.XXXXXX", path);
	CY_AUTO_CLOSE int fd = -1;
	struct stat log;

	if (*path != '/' || lstat(path, &log) < 0 || !S_ISREG(log.st_mode) || log.st_size)
		return;
	fd = mkostemp(scratch.text, O_CLOEXEC);
	if (fd >= 0 && (json_dumpfd(entry, fd, JSON_COMPACT) < 0 || cy_write_fd(fd, "\n", 1) < 0 ||
			rename(scratch.text, path) < 0))
		(void)unlink(scratch.text);
}

void cy_oci_tell_engine(const char *reason)
{
	CY_AUTO_BUF struct cy_buf words = { 0 };
	struct cy_line line = cy_line("cpuyard: %s", reason);
	pid_t runtime = getppid();
	const char *log;

	if (!stderr_is_discarded() ||
	    cy_read_file(AT_FDCWD, CY_PATH("/proc/%d/cmdline", runtime), 1 << 20, &words) < 0 ||
	    !strstr(basename(cy_buf_text(&words)), "crun"))
		return;
	write_to_stderr_of(runtime, line.text);
	log = option_value(&words, "--log");
	if (log && cy_streq(option_value(&words, "--log-format"), "json"))
		replace_log(log, line.text);
}

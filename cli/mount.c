#include "cli/mount.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/vfs.h>

struct cy_path cy_path(const char *format, ...)
{
	struct cy_path path;
	va_list args;

	va_start(args, format);
	vsnprintf(path.text, sizeof(path.text), format, args);
	va_end(args);
	return path;
}

int cy_mount_check(const char *mount, struct cy_error *err)
{
	struct statfs fs;
	int code = statfs(mount, &fs) < 0 ? errno : 0;

	if (code == ENOTCONN || code == ECONNABORTED)
		return cy_fail(err, ENOTCONN, "the cpuyardd at %s has died; start it again", mount);
	if (code && code != ENOENT)
		return cy_fail(err, code, "%s: %s", mount, strerror(code));
	if (code || fs.f_type != CY_FUSE_MAGIC || access(CY_PATH("%s/config", mount), F_OK) < 0)
		return cy_fail(
			err, ENOTCONN,
			"no cpuyardd is running at %s; start it, or name its mount with --mount or $CPUYARD_MOUNT",
			mount);
	return 0;
}

int cy_mount_reread(int fd, struct cy_buf *text)
{
	ssize_t got, room;

	/* The daemon fills every read that it can, so a short one is the last. */
	cy_buf_truncate(text, 0);
	do {
		if (!cy_buf_reserve(text, 4000))
			return -ENOMEM;
		room = (ssize_t)(text->capacity - text->length - 1);
		got = pread(fd, text->data + text->length, room, (off_t)text->length);
		if (got < 0)
			return -errno;
		text->length += got;
		text->data[text->length] = '\0';
	} while (got == room);
	if (text->length && text->data[text->length - 1] == '\n')
		cy_buf_truncate(text, text->length - 1);
	return 0;
}

static int fail_plainly(const char *mount, const char *file, int code, struct cy_error *err)
{
	int r = cy_mount_check(mount, err);

	if (r < 0)
		return r;
	return cy_fail(err, code == ECONNABORTED ? ENOTCONN : code, "%s: %s", file, strerror(code));
}

int cy_mount_refusal(const char *mount, const char *file, int fd, int code, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf reason = {};

	if (cy_mount_reread(fd, &reason) < 0 || !reason.length)
		return fail_plainly(mount, file, code, err);
	return cy_fail(err, code, "%s", reason.data);
}

int cy_mount_fail(const char *mount, const char *file, int code, struct cy_error *err)
{
	CY_AUTO_CLOSE int fd = open(CY_PATH("%s/last_error", mount), O_RDONLY | O_CLOEXEC);
	CY_AUTO_BUF struct cy_buf reason = {};

	if (fd < 0 || cy_mount_reread(fd, &reason) < 0 ||
	    !cy_skip_prefix(cy_buf_text(&reason), CY_PATH("%s:", file)))
		return fail_plainly(mount, file, code, err);
	return cy_fail(err, code, "%s", reason.data);
}

int cy_mount_open(const char *mount, const char *file, int flags, struct cy_error *err)
{
	int fd = open(CY_PATH("%s/%s", mount, file), flags | O_CLOEXEC, 0644);

	if (fd >= 0)
		return fd;
	/* The kernel gives these by itself, so what last_error holds is about something older. */
	if (errno == EEXIST || errno == ENOENT)
		return fail_plainly(mount, file, errno, err);
	return cy_mount_fail(mount, file, errno, err);
}

int cy_mount_read(const char *mount, const char *file, struct cy_buf *text, struct cy_error *err)
{
	CY_AUTO_CLOSE int fd = cy_mount_open(mount, file, O_RDONLY, err);
	int r;

	if (fd < 0)
		return fd;
	r = cy_mount_reread(fd, text);
	return r < 0 ? fail_plainly(mount, file, -r, err) : 0;
}

int cy_mount_consult(const char *mount, const char *file, const struct cy_buf *question,
		     struct cy_buf *answer, struct cy_error *err)
{
	CY_AUTO_CLOSE int fd = cy_mount_open(mount, file, O_RDWR, err);
	int r;

	if (fd < 0)
		return fd;
	r = cy_write_fd(fd, cy_buf_text(question), question->length);
	if (r == 0)
		r = cy_mount_reread(fd, answer);
	return r < 0 ? cy_mount_refusal(mount, file, fd, -r, err) : 0;
}

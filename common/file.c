#include "common/file.h"

#include <stdio.h>

int cy_read_fd(int fd, size_t limit, struct cy_buf *buf)
{
	size_t start = buf->length;

	while (buf->length - start <= limit) {
		ssize_t got;

		if (!cy_buf_reserve(buf, 4000))
			return -ENOMEM;
		got = TEMP_FAILURE_RETRY(
			read(fd, buf->data + buf->length, buf->capacity - buf->length - 1));
		if (got <= 0)
			return got < 0 ? -errno : 0;
		buf->length += got;
		buf->data[buf->length] = '\0';
	}
	return -EFBIG;
}

int cy_read_file(int dir_fd, const char *path, size_t limit, struct cy_buf *buf)
{
	CY_AUTO_CLOSE int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : cy_read_fd(fd, limit, buf);
}

int cy_write_fd(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));

		if (put < 0)
			return -errno;
		done += put;
	}
	return 0;
}

int cy_write_file(int dir_fd, const char *path, const char *text)
{
	CY_AUTO_CLOSE int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? -errno : cy_write_fd(fd, text, strlen(text));
}

int cy_replace_file(const char *path, const struct cy_buf *text, const struct stat *like)
{
	const char *name = basename(path);
	CY_AUTO_BUF struct cy_buf scratch = {};
	CY_AUTO_CLOSE int fd = -1;
	int r;

	cy_buf_printf(&scratch, "%.*s.%s-XXXXXX", (int)(name - path), path, name);
	if (scratch.failed || text->failed)
		return -ENOMEM;
	fd = mkostemp(scratch.data, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (like && (fchown(fd, like->st_uid, like->st_gid) < 0 || fchmod(fd, like->st_mode) < 0))
		r = -errno;
	else
		r = cy_write_fd(fd, text->data, text->length);
	if (r == 0 && rename(scratch.data, path) < 0)
		r = -errno;
	if (r < 0)
		(void)unlink(scratch.data);
	return r;
}

int cy_make_folders(const char *path, mode_t mode)
{
	CY_AUTO_FREE char *copy = strdup(path);

	if (!copy)
		return -ENOMEM;
	for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
		if (!slash[strspn(slash, "/")])
			break;
		*slash = '\0';
		if (mkdir(copy, 0755) < 0 && errno != EEXIST)
			return -errno;
		*slash = '/';
	}
	return mkdir(path, mode) < 0 && errno != EEXIST ? -errno : 0;
}

/* Whole small files, in and out. All return 0 or a negative errno. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "common/buf.h"

/* What statfs(2) gives for a FUSE mount. Linux's headers have it only since 5.17. */
enum { CY_FUSE_MAGIC = 0x65735546 };

/* Appends up to the end of the file; -EFBIG once there are more than `limit` bytes. */
int cy_read_fd(int fd, size_t limit, struct cy_buf *buf);
int cy_read_file(int dir_fd, const char *path, size_t limit, struct cy_buf *buf);
int cy_write_fd(int fd, const void *bytes, size_t length);
/* Writes to a file that exists, as echo does to a kernel's. */
int cy_write_file(int dir_fd, const char *path, const char *text);
/*
 * Puts a new file in its place, by renaming a dot file beside it. That has the owner and mode of
 * `like`, which may be nullptr.
 */
int cy_replace_file(const char *path, const struct cy_buf *text, const struct stat *like);
/* Like mkdir -p. */
int cy_make_folders(const char *path, mode_t mode);

/*
 * The daemon's files, by their names under the mount. Each call on one is a round trip to the
 * daemon, so nothing is checked beforehand: why a call failed is worked out after it has.
 *
 * A missing daemon gives ENOTCONN, whatever the system call said.
 */
#pragma once

#include <limits.h>

#include "common/error.h"
#include "common/file.h"

/* Lives until the end of the statement. Too long a path comes out as one that cannot be opened. */
struct cy_path {
	char text[PATH_MAX + 1];
};

CY_PRINTF(1, 2) struct cy_path cy_path(const char *format, ...);

#define CY_PATH(...) (cy_path(__VA_ARGS__).text)

/* For what would otherwise succeed in a plain folder. */
int cy_mount_check(const char *mount, struct cy_error *err);
/* Words the errno of a call on a file, with the daemon's reason if it left one in last_error. */
int cy_mount_fail(const char *mount, const char *file, int code, struct cy_error *err);

/* Returns a descriptor. */
int cy_mount_open(const char *mount, const char *file, int flags, struct cy_error *err);
int cy_mount_read(const char *mount, const char *file, struct cy_buf *text, struct cy_error *err);
/* Replaces the buffer's content with what an open file holds now, less its last newline. */
int cy_mount_reread(int fd, struct cy_buf *text);
/* Words the errno of a call on a file that is open read-write, with the reason that it holds. */
int cy_mount_refusal(const char *mount, const char *file, int fd, int code, struct cy_error *err);
/* Writes a question to `explain` or `config.check`, and reads the answer. */
int cy_mount_consult(const char *mount, const char *file, const struct cy_buf *question,
		     struct cy_buf *answer, struct cy_error *err);

/*
 * An error is made once, where its cause is known, in the user's words. Callers may put
 * their context in front. The text is one line of valid UTF-8 without control characters.
 */
#pragma once

#include "common/line.h"

struct cy_error {
	int code; /* a positive errno */
	char text[640];
};

/* The format may use %m. With a nullptr error nothing is formatted, for callers that only probe. */
CY_PRINTF(3, 4) void cy_error_set(struct cy_error *err, int code, const char *format, ...);
CY_PRINTF(2, 3) void cy_error_prefix(struct cy_error *err, const char *format, ...);
CY_PRINTF(2, 3) void cy_error_append(struct cy_error *err, const char *format, ...);

/* Fills in the error and yields the negative errno. */
#define cy_fail(err, code, ...)                                 \
	({                                                      \
		int code_ = (code);                             \
		struct cy_error *err_ = (err);                  \
		if (err_)                                       \
			cy_error_set(err_, code_, __VA_ARGS__); \
		code_ > 0 ? -code_ : -EIO;                      \
	})

#define cy_fail_oom(err) cy_fail(err, ENOMEM, "out of memory")

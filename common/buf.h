/*
 * Growing text. Running out of memory is remembered in `failed`, so that a writer adds many
 * pieces and checks once. A zeroed buffer is an empty one.
 */
#pragma once

#include "common/macro.h"

struct cy_buf {
	char *data; /* NUL-terminated, or nullptr if nothing was ever added */
	size_t length, capacity;
	bool failed;
};

#define CY_AUTO_BUF CY_AUTO(cy_buf_free)

void cy_buf_free(struct cy_buf *buf);
/* Makes room for this many more bytes and a NUL. */
bool cy_buf_reserve(struct cy_buf *buf, size_t more);
void cy_buf_truncate(struct cy_buf *buf, size_t length);
/* If memory has run out, goes back to when it had this length and was whole, and returns true. */
bool cy_buf_undo_failure(struct cy_buf *buf, size_t length);
CY_PRINTF(2, 3) void cy_buf_printf(struct cy_buf *buf, const char *format, ...);
void cy_buf_int(struct cy_buf *buf, int64_t number);

static inline void cy_buf_add(struct cy_buf *buf, const void *bytes, size_t length)
{
	if (buf->length + length >= buf->capacity && !cy_buf_reserve(buf, length))
		return;
	memcpy(buf->data + buf->length, bytes, length);
	buf->length += length;
	buf->data[buf->length] = '\0';
}

static inline void cy_buf_puts(struct cy_buf *buf, const char *text)
{
	cy_buf_add(buf, text, strlen(text));
}

static inline void cy_buf_putc(struct cy_buf *buf, char c)
{
	cy_buf_add(buf, &c, 1);
}

static inline void cy_buf_line(struct cy_buf *buf, const char *text)
{
	cy_buf_puts(buf, text);
	cy_buf_putc(buf, '\n');
}

/* Moves the text out of a buffer, which is then empty. */
static inline struct cy_buf cy_buf_take(struct cy_buf *buf)
{
	struct cy_buf taken = *buf;

	*buf = (struct cy_buf){};
	return taken;
}

static inline const char *cy_buf_text(const struct cy_buf *buf)
{
	return buf->data ? buf->data : "";
}

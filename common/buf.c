#include "common/buf.h"

#include <stdarg.h>
#include <stdio.h>

void cy_buf_free(struct cy_buf *buf)
{
	free(buf->data);
	*buf = (struct cy_buf){};
}

bool cy_buf_reserve(struct cy_buf *buf, size_t more)
{
	size_t needed = buf->length + more + 1;
	size_t capacity = MAX(needed, MAX(2 * buf->capacity, 64));
	char *data;

	if (needed > more && needed <= buf->capacity)
		return true;
	data = needed > more ? realloc(buf->data, capacity) : nullptr;
	if (!data) {
		buf->failed = true;
		return false;
	}
	data[buf->length] = '\0';
	buf->data = data;
	buf->capacity = capacity;
	return true;
}

void cy_buf_truncate(struct cy_buf *buf, size_t length)
{
	if (length >= buf->length)
		return;
	buf->length = length;
	buf->data[length] = '\0';
}

bool cy_buf_undo_failure(struct cy_buf *buf, size_t length)
{
	if (!buf->failed)
		return false;
	cy_buf_truncate(buf, length);
	buf->failed = false;
	return true;
}

void cy_buf_printf(struct cy_buf *buf, const char *format, ...)
{
	int saved = errno;
	size_t needed = 32;
	va_list args;

	while (cy_buf_reserve(buf, needed)) {
		size_t room = buf->capacity - buf->length;

		errno = saved;
		va_start(args, format);
		needed = vsnprintf(buf->data + buf->length, room, format, args);
		va_end(args);
		if (needed < room) {
			buf->length += needed;
			return;
		}
		buf->data[buf->length] = '\0';
	}
}

/* Large files are mostly numbers, and printf would take most of their time. */
void cy_buf_int(struct cy_buf *buf, int64_t number)
{
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char digits[20];
	char *at = digits + sizeof(digits);

	do {
		*--at = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (number < 0)
		*--at = '-';
	cy_buf_add(buf, at, digits + sizeof(digits) - at);
}

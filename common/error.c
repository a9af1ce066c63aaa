#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

CY_PRINTF(3, 0)
static void print_at(struct cy_error *err, size_t at, const char *format, va_list args)
{
	vsnprintf(err->text + at, sizeof(err->text) - at, format, args);
	cy_make_printable(err->text + at);
}

void cy_error_set(struct cy_error *err, int code, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	err->code = code;
	va_start(args, format);
	print_at(err, 0, format, args);
	va_end(args);
}

void cy_error_append(struct cy_error *err, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	print_at(err, strlen(err->text), format, args);
	va_end(args);
}

void cy_error_prefix(struct cy_error *err, const char *format, ...)
{
	static const char cut[] = "...: ";
	struct cy_error cause;
	va_list args;
	size_t room;

	if (!err)
		return;
	cause = *err;
	va_start(args, format);
	print_at(err, 0, format, args);
	va_end(args);
	/* A prefix may quote a value of any length, which must not push out the cause. */
	room = sizeof(err->text) - 1 - MIN(strlen(cause.text), sizeof(err->text) / 2);
	if (strlen(err->text) > room) {
		memcpy(err->text + room - strlen(cut), cut, sizeof(cut));
		cy_make_printable(err->text);
	}
	cy_error_append(err, "%s", cause.text);
}

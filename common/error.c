#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

/* The length of the printable UTF-8 character at text, or 0. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t point = *text & (0x7f >> length);

	if (*text < 0x80)
		return *text >= ' ' && *text != 0x7f;
	if (*text < 0xc0 || *text > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	return length;
}

void cy_make_printable(char *text)
{
	while (*text) {
		size_t length = printable_length((unsigned char *)text);

		if (length)
			text += length;
		else
			*text++ = '?';
	}
}

static void CY_PRINTF(3, 0)
	print_at(struct cy_error *err, size_t at, const char *format, va_list args)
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

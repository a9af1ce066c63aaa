/* One line of text for people, in a buffer of its own: cut if it is long, and always printable. */
#pragma once

#include "common/macro.h"

struct cy_line {
	char text[1024];
};

/* The format may use %m. */
CY_PRINTF(1, 2) struct cy_line cy_line(const char *format, ...);

/* Lives until the end of the statement. */
#define CY_LINE(...) (cy_line(__VA_ARGS__).text)

/* Replaces control characters and bytes that are not UTF-8 with '?'. */
void cy_make_printable(char *text);

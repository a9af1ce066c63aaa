/*
 * Text for a terminal. It is always drawn in colour and as wide as it likes; cy_screen_show()
 * then cuts it to the window, and takes the colour out where that is not wanted.
 */
#pragma once

#include "common/buf.h"

#define CY_PLAIN "\033[0m"
#define CY_BOLD "\033[1m"
#define CY_FAINT "\033[38;5;244m"
#define CY_GREEN "\033[38;5;71m"
#define CY_AMBER "\033[38;5;178m"
#define CY_RED "\033[38;5;203m"
#define CY_BLUE "\033[38;5;74m"
/* Formats, which take one of a terminal's 256 colours. */
#define CY_IN_COLOUR "\033[38;5;%dm"
#define CY_ON_COLOUR "\033[38;5;16;48;5;%dm"

struct cy_screen {
	int columns, rows;
	bool terminal, colour;
	bool in_place; /* draw over the last picture, and no more rows than the window has */
};

/* Looks at the standard output, $COLUMNS, $TERM and $NO_COLOR. */
struct cy_screen cy_screen_detect(void);
void cy_screen_show(const struct cy_screen *screen, const char *text);

/* The columns that the first line of the text takes. */
int cy_text_width(const char *text);
void cy_buf_repeat(struct cy_buf *buf, const char *glyph, int count);
/* Appends the text's first line in exactly so many columns: padded, or cut with an ellipsis. */
void cy_buf_fit(struct cy_buf *buf, const char *text, int width);
/* Past the first line and its newline. */
const char *cy_next_line(const char *text);

#include "cli/screen.h"

#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "common/quantity.h"

enum { NARROWEST = 30, WIDEST = 1000, PIPE_COLUMNS = 100 };

struct cy_screen cy_screen_detect(void)
{
	struct winsize window = {};
	const char *no_colour = getenv("NO_COLOR");
	bool terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
	int64_t columns = window.ws_col;

	if (!columns && cy_parse_int(getenv("COLUMNS") ?: "", 1, INT_MAX, &columns, nullptr) < 0)
		columns = terminal ? 80 : PIPE_COLUMNS;
	terminal = terminal && !cy_streq(getenv("TERM"), "dumb");
	return (struct cy_screen){
		.columns = (int)MIN(MAX(columns, NARROWEST), WIDEST),
		.rows = window.ws_row ?: INT_MAX,
		.terminal = terminal,
		.colour = terminal && !(no_colour && *no_colour),
	};
}

static bool is_line_end(char c)
{
	return !c || c == '\n';
}

/* The bytes of one colour code, or of one character. */
static size_t piece_length(const char *text)
{
	size_t length = 1;

	if (*text == '\033') {
		length += strspn(text + 1, "[;0123456789");
		return length + (text[length] == 'm');
	}
	while ((text[length] & 0xc0) == 0x80)
		length++;
	return length;
}

int cy_text_width(const char *text)
{
	int width = 0;

	for (; !is_line_end(*text); text += piece_length(text))
		width += *text != '\033';
	return width;
}

const char *cy_next_line(const char *text)
{
	text = strchrnul(text, '\n');
	return text + (*text == '\n');
}

void cy_buf_repeat(struct cy_buf *buf, const char *glyph, int count)
{
	while (count-- > 0)
		cy_buf_puts(buf, glyph);
}

/* Returns the columns that are left over. */
static int add_cut(struct cy_buf *buf, const char *text, int width, bool colour)
{
	bool cut = cy_text_width(text) > width;

	for (; !is_line_end(*text); text += piece_length(text)) {
		if (*text == '\033') {
			cy_buf_add(buf, text, colour ? piece_length(text) : 0);
		} else if (width > 0) {
			if (--width == 0 && cut)
				cy_buf_puts(buf, "…");
			else
				cy_buf_add(buf, text, piece_length(text));
		}
	}
	return width;
}

void cy_buf_fit(struct cy_buf *buf, const char *text, int width)
{
	cy_buf_repeat(buf, " ", add_cut(buf, text, width, true));
}

void cy_screen_show(const struct cy_screen *screen, const char *text)
{
	CY_AUTO_BUF struct cy_buf out = {};

	for (int row = 1; *text; text = cy_next_line(text), row++) {
		if (screen->in_place && row > screen->rows)
			break;
		if (screen->in_place)
			cy_buf_printf(&out, "\033[%d;1H\033[K", row);
		add_cut(&out, text, screen->columns, screen->colour);
		while (out.length && out.data[out.length - 1] == ' ')
			cy_buf_truncate(&out, out.length - 1);
		if (!screen->in_place)
			cy_buf_putc(&out, '\n');
		else if (!*cy_next_line(text) && row < screen->rows)
			cy_buf_puts(&out, "\n\033[J");
	}
	fputs(cy_buf_text(&out), stdout);
	fflush(stdout);
}

#include "common/reader.h"

/* Where a value ends. */
enum extent { NEXT_KEY, END_OF_LINE, END_OF_TEXT };

static bool looking_at(const struct cy_reader *reader, const char *text)
{
	size_t length = strlen(text);

	return (size_t)(reader->end - reader->at) >= length &&
	       memcmp(reader->at, text, length) == 0;
}

static char peek(const struct cy_reader *reader)
{
	return reader->at < reader->end ? *reader->at : '\0';
}

static bool at_line_end(const struct cy_reader *reader)
{
	return !peek(reader) || peek(reader) == '\n' || peek(reader) == '\r';
}

/* Text pasted from a web page has no-break spaces, and joined files have a BOM in the middle. */
static size_t blank_length(const struct cy_reader *reader)
{
	switch (peek(reader)) {
	case ' ':
	case '\t':
	case '\f':
	case '\v':
		return 1;
	case '\xc2':
		return looking_at(reader, "\xc2\xa0") ? 2 : 0;
	case '\xef':
		return looking_at(reader, "\xef\xbb\xbf") ? 3 : 0;
	default:
		return 0;
	}
}

static void skip_blanks(struct cy_reader *reader)
{
	for (size_t length; (length = blank_length(reader));)
		reader->at += length;
}

static void skip_line(struct cy_reader *reader)
{
	while (!at_line_end(reader))
		reader->at++;
}

static void skip_gap(struct cy_reader *reader, bool across_lines)
{
	for (;; reader->at++) {
		skip_blanks(reader);
		if (peek(reader) == '#')
			skip_line(reader);
		if (!across_lines || !peek(reader) || !at_line_end(reader))
			return;
	}
}

static void count_lines(struct cy_reader *reader)
{
	for (; reader->counted < reader->at; reader->counted++) {
		const char *c = reader->counted;

		reader->line +=
			*c == '\n' || (*c == '\r' && (c + 1 == reader->end || c[1] != '\n'));
	}
}

static void skip_word(struct cy_reader *reader, char stop)
{
	while (!at_line_end(reader) && !blank_length(reader) && peek(reader) != stop)
		reader->at++;
}

static bool at_quote(const struct cy_reader *reader)
{
	return peek(reader) == '"' || peek(reader) == '\'';
}

static bool at_key(struct cy_reader *reader)
{
	const char *start = reader->at;
	bool found;

	if (at_quote(reader) || peek(reader) == '/')
		return false;
	skip_word(reader, '=');
	skip_blanks(reader);
	found = peek(reader) == '=';
	reader->at = start;
	return found;
}

static int read_word(struct cy_reader *reader, struct cy_error *err)
{
	const char *start = reader->at;
	char quote = peek(reader);

	if (!at_quote(reader)) {
		skip_word(reader, '\0');
		cy_buf_add(&reader->value, start, reader->at - start);
		return 0;
	}
	for (reader->at++; peek(reader) != quote; reader->at++)
		if (at_line_end(reader))
			return cy_fail(err, EINVAL, "the quote in %.*s is never closed",
				       (int)MIN(reader->at - start, 80), start);
	cy_buf_add(&reader->value, start + 1, reader->at++ - start - 1);
	return 0;
}

/* What touches the '=' before it is a value whatever it holds. */
static int read_words(struct cy_reader *reader, enum extent extent, struct cy_error *err)
{
	const char *attached = extent == END_OF_TEXT ? nullptr : reader->at;

	cy_buf_truncate(&reader->value, 0);
	for (bool first = true;; first = false) {
		int r;

		skip_gap(reader, extent != END_OF_LINE);
		if (extent == END_OF_LINE && peek(reader) == ';')
			skip_line(reader);
		if (at_line_end(reader) ||
		    (extent == NEXT_KEY && reader->at != attached && at_key(reader)))
			break;
		if (!first)
			cy_buf_putc(&reader->value, ' ');
		r = read_word(reader, err);
		if (r < 0)
			return r;
	}
	return reader->value.failed ? cy_fail_oom(err) : 0;
}

static int read_assignment(struct cy_reader *reader, enum extent extent, struct cy_pair *pair,
			   struct cy_error *err)
{
	const char *start = reader->at;
	int r;

	skip_word(reader, '=');
	cy_buf_truncate(&reader->key, 0);
	cy_buf_add(&reader->key, start, reader->at - start);
	if (reader->key.failed)
		return cy_fail_oom(err);
	skip_blanks(reader);
	if (peek(reader) != '=' || !reader->key.length) {
		skip_line(reader);
		return cy_fail(err, EINVAL, "'%.*s' is not of the form key=value",
			       (int)MIN(reader->at - start, 80), start);
	}
	reader->at++;
	r = read_words(reader, extent, err);
	if (r < 0)
		return r;
	*pair = (struct cy_pair){ cy_buf_text(&reader->key), cy_buf_text(&reader->value) };
	return 1;
}

static int read_section(struct cy_reader *reader, struct cy_pair *entry, struct cy_error *err)
{
	const char *start = ++reader->at;
	const char *end = reader->end;
	int r;

	for (; peek(reader) != ']'; reader->at++)
		if (at_line_end(reader))
			return cy_fail(err, EINVAL, "the section's '[' is never closed");
	reader->end = reader->at;
	reader->at = start;
	r = read_words(reader, END_OF_LINE, err);
	reader->at = reader->end + 1;
	reader->end = end;
	if (r < 0)
		return r;
	skip_gap(reader, false);
	if (peek(reader) == ';')
		skip_line(reader);
	if (!at_line_end(reader))
		return cy_fail(err, EINVAL, "a section's header must have its line to itself");
	*entry = (struct cy_pair){ .value = cy_buf_text(&reader->value) };
	return 1;
}

int cy_reader_open(struct cy_reader *reader, const char *text, size_t length, struct cy_error *err)
{
	*reader =
		(struct cy_reader){ .at = text, .end = text + length, .counted = text, .line = 1 };
	if (memchr(text, '\0', length))
		return cy_fail(err, EINVAL,
			       "the text holds a NUL byte; save it as UTF-8, not UTF-16");
	return 0;
}

void cy_reader_close(struct cy_reader *reader)
{
	cy_buf_free(&reader->key);
	cy_buf_free(&reader->value);
}

int cy_read_pair(struct cy_reader *reader, struct cy_pair *pair, struct cy_error *err)
{
	skip_gap(reader, true);
	count_lines(reader);
	return peek(reader) ? read_assignment(reader, NEXT_KEY, pair, err) : 0;
}

int cy_read_entry(struct cy_reader *reader, struct cy_pair *entry, struct cy_error *err)
{
	for (skip_gap(reader, true); peek(reader) == ';'; skip_gap(reader, true))
		skip_line(reader);
	count_lines(reader);
	if (peek(reader) == '[')
		return read_section(reader, entry, err);
	return peek(reader) ? read_assignment(reader, END_OF_LINE, entry, err) : 0;
}

int cy_read_value(struct cy_reader *reader, const char **value, struct cy_error *err)
{
	int r = read_words(reader, END_OF_TEXT, err);

	if (r == 0)
		*value = cy_buf_text(&reader->value);
	return r;
}

static bool needs_quotes(const char *value)
{
	return !*value || strchr("#;\"'", *value) || strpbrk(value, " \xc2\xef");
}

bool cy_value_is_writable(const char *value)
{
	for (const unsigned char *c = (const unsigned char *)value; *c; c++)
		if (*c < ' ' || *c == 0x7f)
			return false;
	return !needs_quotes(value) || !strchr(value, '"') || !strchr(value, '\'');
}

void cy_buf_value(struct cy_buf *buf, const char *value)
{
	char quote = strchr(value, '"') ? '\'' : '"';

	if (needs_quotes(value))
		cy_buf_printf(buf, "%c%s%c", quote, value, quote);
	else
		cy_buf_puts(buf, value);
}

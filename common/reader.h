/*
 * Reads users' text: pairs, INI entries or one value. Blanks around '=', quotes, blank lines,
 * comments, CRLF and a BOM change nothing. What it hands out lives until the next call.
 */
#pragma once

#include "common/buf.h"
#include "common/error.h"

struct cy_reader {
	const char *at, *end; /* borrowed */
	unsigned int line;    /* of what was last read, from 1 */
	const char *counted;
	struct cy_buf key, value;
};

struct cy_pair {
	const char *key; /* nullptr for an INI section, whose header is then the value */
	const char *value;
};

#define CY_AUTO_READER CY_AUTO(cy_reader_close)

/* Refuses text with NUL bytes. The reader must be closed either way. */
int cy_reader_open(struct cy_reader *reader, const char *text, size_t length, struct cy_error *err);
void cy_reader_close(struct cy_reader *reader);

/*
 * These return 1, or 0 at the end of the text. A pair's value runs up to the next key, so
 * "pid=1 2 mode=any" is two pairs. An INI entry's value runs to the end of its line.
 */
int cy_read_pair(struct cy_reader *reader, struct cy_pair *pair, struct cy_error *err);
int cy_read_entry(struct cy_reader *reader, struct cy_pair *entry, struct cy_error *err);
/* All that is left as one value, its words joined by single blanks. It may be empty. */
int cy_read_value(struct cy_reader *reader, const char **value, struct cy_error *err);

/* Whether cy_buf_value() can write this so that it reads back the same. */
bool cy_value_is_writable(const char *value);
/* Appends a pair's value, in quotes if it needs them. */
void cy_buf_value(struct cy_buf *buf, const char *value);

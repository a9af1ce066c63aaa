/* What the libFuzzer targets share. tests/fuzz/run builds and runs them. */
#pragma once

#include <stdio.h>

#include "common/buf.h"
#include "common/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)                                                              \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

static inline void require_same(const char *first, const char *second)
{
	if (!cy_streq(first, second))
		fprintf(stderr, "first:\n%s\nsecond:\n%s\n", first, second);
	require(cy_streq(first, second));
}

static inline void require_accepted(int r, const char *text, const struct cy_error *err)
{
	if (r < 0)
		fprintf(stderr, "%s\nwas refused: %s\n", text, err->text);
	require(r >= 0);
}

/* A refusal has one of the documented codes, and a reason that is safe on a terminal. */
static inline void require_reason(int r, const struct cy_error *err)
{
	struct cy_error printable = *err;

	require(r == -EINVAL || r == -ERANGE || r == -EFBIG);
	require(err->code == -r && *err->text);
	cy_make_printable(printable.text);
	require_same(err->text, printable.text);
}

/* An input holds several texts, with this byte between them. */
struct pieces {
	const char *text, *next, *end;
	size_t length;
};

#define PIECES(data, size) { .next = (const char *)(data), .end = (const char *)(data) + (size) }

static inline bool next_piece(struct pieces *pieces)
{
	const char *bar;

	if (!pieces->next)
		return false;
	pieces->text = pieces->next;
	bar = memchr(pieces->text, '|', pieces->end - pieces->text);
	pieces->length = (bar ?: pieces->end) - pieces->text;
	pieces->next = bar ? bar + 1 : nullptr;
	return true;
}

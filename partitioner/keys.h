/* The table of a placement's keys. Only spec.c reads it. */
#pragma once

#include "partitioner/spec.h"

struct cy_key_row {
	const char *name;
	int (*parse)(struct cy_spec *spec, const char *value, struct cy_error *err);
	/* Returns false if the key has no value. */
	bool (*show)(const struct cy_spec *spec, struct cy_buf *buf);
	/* Where in a spec the value lies: any of a number, a text and a set. 0 stands for none. */
	size_t number, number_size, text, set;
	unsigned int modes;  /* a bit for each mode that may set it; 0: all */
	unsigned int traits; /* of enum cy_key_trait */
};

extern const struct cy_key_row cy_key_table[CY_KEYS];

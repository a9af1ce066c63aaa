/* Assertions on the variable `yard`. */
#pragma once

#include <stdio.h>

#include "tests/unit/machines.h"
#include "tests/unit/yard.h"

#define HALVES "[queue a]\n[queue b]\n"

#define accepted(result)                                 \
	do {                                             \
		if ((result) < 0)                        \
			fail_msg("%s", yard.error.text); \
	} while (0)

#define refused(code, result, words)                                         \
	do {                                                                 \
		assert_int_equal(-(result), code);                           \
		if (!strstr(yard.error.text, words))                         \
			fail_msg("'%s' lacks '%s'", yard.error.text, words); \
	} while (0)

#define PLACE(id, ...) yard_place(&yard, id, __VA_ARGS__)
#define place(id, ...) accepted(PLACE(id, __VA_ARGS__))
#define release(id) accepted(yard_release(&yard, id))
#define set(path, key, value) accepted(yard_set(&yard, path, key, value))
#define state_is(id, state) assert_string_equal(yard_state(&yard, id), state)
#define cpus_are(id, cpus) assert_string_equal(yard_cpus(&yard, id).text, cpus)
#define vcores_are(path, figure, text) \
	assert_string_equal(CY_VCORES_STR(yard_figure(&yard, path, figure, CY_VCORES)), text)
#define mb_are(path, figure, mb) assert_int_equal(yard_figure(&yard, path, figure, CY_MB), mb)

/* Places PREFIX1 to PREFIXn. */
#define place_many(prefix, n, ...)                              \
	for (int i_ = 1; i_ <= (n); i_++) {                     \
		char id_[32];                                   \
		snprintf(id_, sizeof(id_), "%s%d", prefix, i_); \
		place(id_, __VA_ARGS__);                        \
	}

/*
 * Sets of CPUs or NUMA nodes, by the kernel's numbers: hwloc's bitmaps, used with hwloc's own
 * functions. One from cy_set_new() has room for every CPU, so no operation that stores into it
 * can fail. One from hwloc_bitmap_dup() is as small as its content, and suits what is only read.
 */
#pragma once

#include <hwloc.h>

#include "common/buf.h"
#include "common/error.h"

typedef struct hwloc_bitmap_s cy_set;

#define CY_AUTO_SET CY_AUTO(cy_set_freep)
#define cy_set_for_each(n, set) \
	for (int n = hwloc_bitmap_first(set); (n) >= 0; (n) = hwloc_bitmap_next(set, n))

cy_set *cy_set_new(void);

static inline void cy_set_freep(cy_set **set)
{
	hwloc_bitmap_free(*set);
}

/* nullptr equals only nullptr. */
bool cy_set_equal(const cy_set *a, const cy_set *b);

/* Reads a list such as "0-3,8", which may be empty. A number from `bound` up gives ERANGE. */
int cy_parse_set(const char *text, int bound, cy_set **set, struct cy_error *err);
void cy_buf_set(struct cy_buf *buf, const cy_set *set);

/* Text for messages, shortened if need be, which lives until the end of the statement. */
struct cy_set_text {
	char text[96];
};

struct cy_set_text cy_set_text(const cy_set *set);

#define CY_SET_STR(set) (cy_set_text(set).text)

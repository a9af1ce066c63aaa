/* The text of `capacity` and `max_capacity`: 1w, 40%, or one such portion for each resource. */
#pragma once

#include "common/quantity.h"

/* Percentages and weights are kept in millionths. */
constexpr int64_t CY_PORTION_ONE = 1'000'000;
constexpr int64_t CY_ALL_PERCENT = 100 * CY_PORTION_ONE;

struct cy_portion {
	enum { CY_ABSOLUTE, CY_PERCENT, CY_WEIGHT } unit;
	int64_t value;
};

/* A resource that the text does not name keeps its portion. */
int cy_parse_portions(const char *text, bool with_weights, struct cy_portion portions[CY_RESOURCES],
		      struct cy_error *err);
void cy_buf_portions(struct cy_buf *buf, const struct cy_portion portions[CY_RESOURCES]);

static inline bool cy_portion_equal(const struct cy_portion *a, const struct cy_portion *b)
{
	return a->unit == b->unit && a->value == b->value;
}

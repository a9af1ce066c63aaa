/* What the benchmarks' programs share. They print "NAME VALUE" lines, and exit on any error. */
#pragma once

#include <err.h>
#include <stdio.h>
#include <time.h>

#include "common/quantity.h"

constexpr int64_t NSEC_PER_USEC = 1000;
constexpr int64_t NSEC_PER_SEC = 1'000'000'000;

struct samples {
	int64_t *nsec;
	size_t count, capacity;
};

int64_t read_clock(clockid_t clock);
void sleep_until(int64_t nsec);

static inline int64_t now_nsec(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* A whole number from the command line. */
int64_t number_argument(const char *text, int64_t least, int64_t most);

/* Makes room ahead, so that adding a sample costs neither an allocation nor a page fault. */
void samples_reserve(struct samples *samples, size_t capacity);
void samples_add(struct samples *samples, int64_t nsec);
/* By nearest rank; there is at least one sample. */
int64_t samples_percentile(struct samples *samples, size_t percent);
/* Prints NAME.p50, NAME.p99 and NAME.max in microseconds, and frees the samples. */
void samples_report(struct samples *samples, const char *name);

#define TIMED(samples, statement)                          \
	do {                                               \
		int64_t start_ = now_nsec();               \
		statement;                                 \
		samples_add(samples, now_nsec() - start_); \
	} while (0)

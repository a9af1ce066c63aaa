#include "bench/measure.h"

int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

void sleep_until(int64_t nsec)
{
	struct timespec time = { nsec / NSEC_PER_SEC, nsec % NSEC_PER_SEC };

	while (now_nsec() < nsec)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
}

int64_t number_argument(const char *text, int64_t least, int64_t most)
{
	struct cy_error error;
	int64_t number;

	if (cy_parse_int(text, least, most, &number, &error) < 0)
		errx(2, "%s: %s", text, error.text);
	return number;
}

void samples_reserve(struct samples *samples, size_t capacity)
{
	samples->nsec = reallocarray(samples->nsec, capacity, sizeof(int64_t));
	if (!samples->nsec)
		err(1, "room for %zu samples", capacity);
	explicit_bzero(samples->nsec + samples->count,
		       (capacity - samples->count) * sizeof(int64_t));
	samples->capacity = capacity;
}

void samples_add(struct samples *samples, int64_t nsec)
{
	if (samples->count == samples->capacity)
		samples_reserve(samples, 2 * samples->capacity + 1024);
	samples->nsec[samples->count++] = nsec;
}

static int compare_nsec(const void *a, const void *b)
{
	return CY_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t samples_percentile(struct samples *samples, size_t percent)
{
	qsort(samples->nsec, samples->count, sizeof(int64_t), compare_nsec);
	return samples->nsec[(samples->count * percent + 99) / 100 - 1];
}

void samples_report(struct samples *samples, const char *name)
{
	if (samples->count == 0)
		errx(1, "%s: nothing was measured", name);
	printf("%s.p50 %.1f\n", name, (double)samples_percentile(samples, 50) / NSEC_PER_USEC);
	printf("%s.p99 %.1f\n", name, (double)samples_percentile(samples, 99) / NSEC_PER_USEC);
	printf("%s.max %.1f\n", name, (double)samples_percentile(samples, 100) / NSEC_PER_USEC);
	free(samples->nsec);
	*samples = (struct samples){};
}

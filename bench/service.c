/*
 * A latency-sensitive service under open-loop load. Requests fall due at random, whether or not
 * the last one is done, and latency counts from when one was due, so a stall is charged to every
 * request that it holds up. A request is a fixed computation, or a get from a local memcached.
 */
#include <arpa/inet.h>
#include <getopt.h>
#include <math.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>

#include "bench/measure.h"
#include "common/file.h"

constexpr int64_t WARM_UP_NSEC = NSEC_PER_SEC / 5;
constexpr int64_t REQUEST_NSEC = 100 * NSEC_PER_USEC;
constexpr int TABLE_BITS = 12;

struct service {
	int64_t rate, msec, steps, seed;
	int memcached; /* a socket, or -1 */
	uint32_t state;
	volatile uint32_t table[1 << TABLE_BITS];
};

static const char usage[] = "usage: bench-service [OPTION...]\n"
			    "  --rate N          requests a second (3000)\n"
			    "  --msec N          how long to measure (2000)\n"
			    "  --seed N          of the arrival times (1)\n"
			    "  --steps N         the work in a request (as much as takes 100 us)\n"
			    "  --calibrate       print that number and exit\n"
			    "  --memcached PORT  a request is a get from this port on loopback\n";

/* A fixed amount of work, not of time, so that a cold cache or a busy sibling shows. */
static void compute(struct service *service, int64_t steps)
{
	uint32_t state = service->state;

	for (int64_t i = 0; i < steps; i++) {
		state = state * 1664525 + 1013904223;
		state += service->table[state >> (32 - TABLE_BITS)]++;
	}
	service->state = state;
}

/* With pauses, as when serving: a CPU that has just woken is slower than one that runs flat out. */
static int64_t calibrate(struct service *service)
{
	int64_t steps = 10000;

	for (int pass = 0; pass < 2; pass++) {
		struct samples taken = {};

		for (int i = 0; i < 500; i++) {
			sleep_until(now_nsec() + 2 * REQUEST_NSEC);
			TIMED(&taken, compute(service, steps));
		}
		steps = steps * REQUEST_NSEC / samples_percentile(&taken, 50) + 1;
		free(taken.nsec);
	}
	return steps;
}

static void converse(int fd, const char *request, const char *expected)
{
	size_t length = strlen(expected);
	char reply[128];

	if (cy_write_fd(fd, request, strlen(request)) < 0 ||
	    recv(fd, reply, length, MSG_WAITALL) != (ssize_t)length ||
	    memcmp(reply, expected, length) != 0)
		errx(1, "memcached did not answer as expected");
}

static int connect_to_memcached(int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	struct timeval patience = { .tv_sec = 30 };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0)
		err(1, "port %d", port);
	converse(fd, "set cpuyard 0 0 16\r\n0123456789abcdef\r\n", "STORED\r\n");
	return fd;
}

static void serve_one(struct service *service)
{
	if (service->memcached < 0)
		compute(service, service->steps);
	else
		converse(service->memcached, "get cpuyard\r\n",
			 "VALUE cpuyard 0 16\r\n0123456789abcdef\r\nEND\r\n");
}

/* The scheduler's own count of the time that this thread was ready and did not run. */
static int64_t nsec_waited(void)
{
	CY_AUTO_BUF struct cy_buf text = {};

	if (cy_read_file(AT_FDCWD, "/proc/thread-self/schedstat", 4096, &text) < 0)
		errx(1, "this kernel has no /proc/PID/schedstat");
	return strtoll(strchrnul(text.data, ' '), nullptr, 10);
}

/* What queueing alone would make of these arrivals, if each request took the median time. */
static void report_undelayed(const struct samples *due, int64_t each)
{
	struct samples latency = {};
	int64_t done = 0;

	for (size_t i = 0; i < due->count; i++) {
		done = MAX(done, due->nsec[i]) + each;
		samples_add(&latency, done - due->nsec[i]);
	}
	samples_report(&latency, "undelayed");
}

static void serve(struct service *service)
{
	unsigned short arrivals[3] = { 0x330e, service->seed, service->seed >> 16 };
	struct samples latency = {}, work = {}, arrived = {};
	int64_t start, end, cpu_start, waited, served = 0;
	size_t expected = service->rate * service->msec / 900 + 1024;

	samples_reserve(&latency, expected);
	samples_reserve(&work, expected);
	samples_reserve(&arrived, expected);
	prctl(PR_SET_TIMERSLACK, 1);
	waited = nsec_waited();
	cpu_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	start = now_nsec();
	end = start + WARM_UP_NSEC + service->msec * 1000 * NSEC_PER_USEC;

	for (int64_t due = start; due < end;
	     due -= llround(log1p(-erand48(arrivals)) * NSEC_PER_SEC / service->rate)) {
		int64_t began, done;

		sleep_until(due);
		began = now_nsec();
		serve_one(service);
		done = now_nsec();
		served++;
		if (due < start + WARM_UP_NSEC)
			continue;
		samples_add(&latency, done - due);
		samples_add(&work, done - began);
		samples_add(&arrived, due);
	}
	printf("waited %.1f\n", (double)(nsec_waited() - waited) / NSEC_PER_USEC / served);
	printf("busy %.3f\n",
	       (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / (now_nsec() - start));
	samples_report(&latency, "latency");
	report_undelayed(&arrived, samples_percentile(&work, 50));
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "rate", required_argument, nullptr, 'r' },
		{ "msec", required_argument, nullptr, 't' },
		{ "seed", required_argument, nullptr, 'e' },
		{ "steps", required_argument, nullptr, 's' },
		{ "calibrate", no_argument, nullptr, 'c' },
		{ "memcached", required_argument, nullptr, 'm' },
		{ "help", no_argument, nullptr, 'h' },
		{},
	};
	struct service service = { .rate = 3000, .msec = 2000, .seed = 1, .memcached = -1 };
	int option;

	while ((option = getopt_long(argc, argv, "h", options, nullptr)) >= 0) {
		switch (option) {
		case 'r':
			service.rate = number_argument(optarg, 1, 1'000'000);
			break;
		case 't':
			service.msec = number_argument(optarg, 1, 3'600'000);
			break;
		case 'e':
			service.seed = number_argument(optarg, 0, UINT32_MAX);
			break;
		case 's':
			service.steps = number_argument(optarg, 1, INT32_MAX);
			break;
		case 'c':
			printf("%lld\n", (long long)calibrate(&service));
			return 0;
		case 'm':
			service.memcached = connect_to_memcached(number_argument(optarg, 1, 65535));
			break;
		default:
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? 0 : 2;
		}
	}
	if (optind < argc)
		errx(2, "%s: not an option", argv[optind]);
	if (service.steps == 0 && service.memcached < 0)
		service.steps = calibrate(&service);
	serve(&service);
	return 0;
}

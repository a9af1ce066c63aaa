/*
 * A process to be placed. It says "ready" once it has its threads and memory, and never ends.
 *
 *   helper-tenant [-t THREADS] [-m MIB] [-s] [-f] [-r]
 *
 * -s makes the threads spin, and -f makes the first start a lasting child every millisecond.
 * -r adds a thread that keeps handing over to a new one, and says "policy N" when that changes.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/macro.h"

enum { MOST_CHILDREN = 150 };

static void *stay(void *spins)
{
	for (;;)
		if (!*(volatile bool *)spins)
			pause();
	return nullptr;
}

static void *relay(void *last_policy)
{
	int policy = sched_getscheduler(0);
	pthread_t next;

	if (policy != *(int *)last_policy)
		dprintf(STDOUT_FILENO, "policy %d\n", policy);
	*(int *)last_policy = policy;
	usleep(500);
	if (pthread_create(&next, nullptr, relay, last_policy) == 0)
		pthread_detach(next);
	return nullptr;
}

int main(int argc, char **argv)
{
	bool spins = false, forks = false, relays = false;
	int last_policy = -1;
	long threads = 1, mib = 0;
	pthread_t thread;

	for (int option; (option = getopt(argc, argv, "t:m:sfr")) != -1;) {
		if (option == 't')
			threads = strtol(optarg, nullptr, 10);
		else if (option == 'm')
			mib = strtol(optarg, nullptr, 10);
		else if (option == '?')
			return 2;
		spins |= option == 's';
		forks |= option == 'f';
		relays |= option == 'r';
	}
	if (mib && mmap(nullptr, mib << 20, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
		return 1;
	while (--threads > 0)
		if (pthread_create(&thread, nullptr, stay, &spins) != 0)
			return 1;
	puts("ready");
	fflush(stdout);
	if (relays)
		relay(&last_policy);
	for (int n = 0; forks && n < MOST_CHILDREN && fork() > 0; n++)
		usleep(1000);
	stay(&spins);
}

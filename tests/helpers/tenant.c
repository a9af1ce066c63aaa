/*
 * A process to be placed. It says "ready" once it has its threads and memory, and never ends.
 *
 *   helper-tenant [-t THREADS] [-m MIB] [-s] [-f]
 *
 * -s makes the threads spin, and -f makes the first start a lasting child every millisecond.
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
	return NULL;
}

int main(int argc, char **argv)
{
	bool spins = false, forks = false;
	long threads = 1, mib = 0;
	pthread_t thread;

	for (int option; (option = getopt(argc, argv, "t:m:sf")) != -1;) {
		if (option == 't')
			threads = strtol(optarg, NULL, 10);
		else if (option == 'm')
			mib = strtol(optarg, NULL, 10);
		else if (option == '?')
			return 2;
		spins |= option == 's';
		forks |= option == 'f';
	}
	if (mib && mmap(NULL, mib << 20, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
		return 1;
	while (--threads > 0)
		if (pthread_create(&thread, NULL, stay, &spins) != 0)
			return 1;
	puts("ready");
	fflush(stdout);
	for (int n = 0; forks && n < MOST_CHILDREN && fork() > 0; n++)
		usleep(1000);
	stay(&spins);
}

#include "topology/pages.h"

#include <limits.h>
#include <numaif.h>

#include "topology/source.h"

enum { WORDS = CY_MAX_NODES / LONG_BIT };

/* Not numa_migrate_pages(), which prints its errors and exits when memory runs out. */
int cy_migrate_pages(pid_t pid, const cy_set *to_nodes)
{
	CY_AUTO_SET cy_set *online = nullptr;
	unsigned long from[WORDS], to[WORDS];
	long stayed;
	int r;

	r = cy_read_kernel_set("/sys/devices/system/node", "online", &online, nullptr);
	if (r < 0 || !online)
		return r; /* a kernel without NUMA has nothing to move */
	hwloc_bitmap_to_ulongs(online, WORDS, from);
	hwloc_bitmap_to_ulongs(to_nodes, WORDS, to);
	for (size_t i = 0; i < WORDS; i++)
		from[i] &= ~to[i];
	/* The kernel reads one bit fewer than it is told. */
	stayed = migrate_pages(pid, CY_MAX_NODES + 1, from, to);
	return stayed < 0 ? -errno : (int)MIN(stayed, INT_MAX);
}

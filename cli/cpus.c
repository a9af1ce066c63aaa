#include "cli/cpus.h"

#include <ctype.h>

void cy_cpus_add(struct cy_cpus *cpus, const char *list)
{
	while (isdigit((unsigned char)*list)) {
		char *end;
		long first = strtol(list, &end, 10);
		long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

		for (long cpu = first; cpu <= last && cpu < CY_MAX_CPUS; cpu++)
			cpus->has[cpu] = true;
		list = end + (*end == ',');
	}
}

void cy_buf_cpus(struct cy_buf *buf, const struct cy_cpus *cpus)
{
	const char *separator = "";

	for (int cpu = 0; cpu < CY_MAX_CPUS; cpu++) {
		int first = cpu;

		if (!cpus->has[cpu])
			continue;
		while (cpu + 1 < CY_MAX_CPUS && cpus->has[cpu + 1])
			cpu++;
		cy_buf_printf(buf, "%s%d", separator, first);
		if (cpu > first)
			cy_buf_printf(buf, "-%d", cpu);
		separator = ",";
	}
}

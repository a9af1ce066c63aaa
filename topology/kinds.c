/*
 * Tells the kinds of a hybrid CPU apart. hwloc makes a kind of every difference, such as a
 * favoured core's higher turbo or a priority core's higher base frequency. Since a container
 * never mixes kinds, those would cut an ordinary server to pieces.
 */
#include "topology/source.h"

/*
 * Favoured cores run up to about an eighth faster than the rest, and a hybrid's small cores
 * a fifth slower or more.
 */
enum { GAP_PERCENT = 15 };

/* An attribute of one of hwloc's kinds, or nullptr. */
static const char *kind_info(hwloc_topology_t source, int kind, const char *name)
{
	struct hwloc_info_s *infos;
	unsigned int count;

	if (hwloc_cpukinds_get_info(source, kind, nullptr, nullptr, &count, &infos, 0) < 0)
		return nullptr;
	for (unsigned int i = 0; i < count; i++)
		if (cy_streq(infos[i].name, name))
			return infos[i].value;
	return nullptr;
}

static unsigned int speed(hwloc_topology_t source, int kind, const char *measure)
{
	return strtoul(kind_info(source, kind, measure) ?: "0", nullptr, 10);
}

/* Whether a kind is clearly slower than the next one up. One of unknown speed is not. */
static bool lies_below_gap(hwloc_topology_t source, int kind, const char *measure)
{
	uint64_t own = speed(source, kind, measure), next = UINT32_MAX;

	for (int other = 0; other < hwloc_cpukinds_get_nr(source, 0); other++) {
		uint64_t its = speed(source, other, measure);

		if (its == own && other < kind)
			return false; /* a gap counts once */
		if (its > own)
			next = MIN(next, its);
	}
	return own && next != UINT32_MAX && own * 100 <= next * (100 - GAP_PERCENT);
}

static int kind_of(hwloc_topology_t source, hwloc_obj_t pu)
{
	return hwloc_cpukinds_get_by_cpuset(source, pu->cpuset, 0);
}

/* A CPU's label is the number of gaps above it. Returns whether there are any. */
static bool label_by_speed(hwloc_topology_t source, const char *measure, struct cy_cpu *cpu)
{
	bool hybrid = false;

	for (int kind = 0; kind < hwloc_cpukinds_get_nr(source, 0); kind++) {
		hwloc_obj_t pu = nullptr;

		if (!lies_below_gap(source, kind, measure))
			continue;
		hybrid = true;
		while ((pu = hwloc_get_next_obj_by_type(source, HWLOC_OBJ_PU, pu))) {
			unsigned int own = speed(source, kind_of(source, pu), measure);

			if (own && own <= speed(source, kind, measure))
				cpu[hwloc_bitmap_first(pu->cpuset)].kind++;
		}
	}
	return hybrid;
}

static bool label_by_type(hwloc_topology_t source, const cy_set *atoms, struct cy_cpu *cpu)
{
	bool hybrid = false;

	for (hwloc_obj_t pu = nullptr;
	     (pu = hwloc_get_next_obj_by_type(source, HWLOC_OBJ_PU, pu));) {
		if (cy_streq(kind_info(source, kind_of(source, pu), "CoreType"), "IntelAtom") ||
		    (atoms && hwloc_bitmap_intersects(atoms, pu->cpuset))) {
			cpu[hwloc_bitmap_first(pu->cpuset)].kind = 1;
			hybrid = true;
		}
	}
	return hybrid;
}

void cy_source_label_kinds(hwloc_topology_t source, const cy_set *atoms, struct cy_cpu *cpu)
{
	if (!label_by_type(source, atoms, cpu) && !label_by_speed(source, "LinuxCapacity", cpu))
		label_by_speed(source, "FrequencyMaxMHz", cpu);
}

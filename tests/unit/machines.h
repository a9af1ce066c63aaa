/* Machines and sets for tests, from text. */
#pragma once

#include "tests/unit/seeded.h"
#include "topology/draft.h"

#define AUTO_MACHINE CY_AUTO(machine_unrefp)
#define assert_set_is(set, list) assert_string_equal(CY_SET_STR(set), list)

static inline void machine_unrefp(struct cy_machine **machine)
{
	cy_machine_unref(*machine);
}

static inline cy_set *set_from(const char *list)
{
	cy_set *set = nullptr;

	assert_int_equal(cy_parse_set(list, CY_MAX_CPUS, &set, nullptr), 0);
	return set;
}

static inline struct cy_machine *machine_from(const char *description)
{
	struct cy_machine *machine = nullptr;
	struct cy_error err;

	if (cy_machine_load(description, &machine, &err) < 0)
		fail_msg("%s", err.text);
	return machine;
}

/* As if all other CPUs were offline. */
static inline struct cy_machine *machine_with_only(const char *description, const char *cpus)
{
	AUTO_MACHINE struct cy_machine *whole = machine_from(description);
	CY_AUTO_SET cy_set *set = set_from(cpus);
	struct cy_machine *part = nullptr;

	assert_int_equal(cy_machine_restrict(whole, set, nullptr, &part, nullptr), 0);
	return part;
}

static inline bool is_same_machine(const struct cy_machine *a, const struct cy_machine *b)
{
	size_t n = a->n_nodes;

	if (n != b->n_nodes || !cy_set_equal(a->cpus, b->cpus) ||
	    !cy_set_equal(a->isolated, b->isolated))
		return false;
	for (size_t i = 0; i < n; i++)
		if (a->nodes[i].number != b->nodes[i].number ||
		    a->nodes[i].memory != b->nodes[i].memory)
			return false;
	/* The groups follow from the rows, and the rows of absent CPUs are zero. */
	return memcmp(a->cpu, b->cpu, (hwloc_bitmap_last(a->cpus) + 1) * sizeof(*a->cpu)) == 0 &&
	       memcmp(a->distances, b->distances, n * n * sizeof(*a->distances)) == 0;
}

/* CPUs 0-7 are performance cores of two threads, and 8-11 efficiency cores of one. */
static inline struct cy_machine *hybrid_machine(void)
{
	AUTO_MACHINE struct cy_machine *m = machine_from("numa:1(memory=8589934592) core:6 pu:2");
	const struct cy_draft draft = {
		m->cpus, nullptr, m->cpu, m->nodes, m->n_nodes, m->distances
	};
	struct cy_machine *hybrid = nullptr;

	for (unsigned int cpu = 8; cpu < 12; cpu++)
		m->cpu[cpu] = (struct cy_cpu){ .core = cpu, .kind = 1 };
	assert_int_equal(cy_machine_build(&draft, &hybrid, nullptr), 0);
	return hybrid;
}

/* Machines and sets for tests, from text. */
#pragma once

#include "tests/unit/seeded.h"
#include "topology/machine.h"

#define AUTO_MACHINE CY_AUTO(machine_unrefp)
#define assert_set_is(set, list) assert_string_equal(CY_SET_STR(set), list)

static inline void machine_unrefp(struct cy_machine **machine)
{
	cy_machine_unref(*machine);
}

static inline cy_set *set_from(const char *list)
{
	cy_set *set = NULL;

	assert_int_equal(cy_parse_set(list, CY_MAX_CPUS, &set, NULL), 0);
	return set;
}

static inline struct cy_machine *machine_from(const char *description)
{
	struct cy_machine *machine = NULL;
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
	struct cy_machine *part = NULL;

	assert_int_equal(cy_machine_restrict(whole, set, NULL, &part, NULL), 0);
	return part;
}

/* The rules of choosing cores, an example each. */
#include "partitioner/cores.h"

#include "tests/unit/machines.h"

#define TWO_NODES "pack:2 numa:1 l3:1 core:4 pu:2"
#define FOUR_CACHES "pack:1 numa:1 l3:4 core:4 pu:1"
#define SMT4 "pack:1 core:4 pu:4"
#define LIMITS(...) ((const unsigned int[]){ __VA_ARGS__ })
#define MIB(...) ((const cy_mib[]){ __VA_ARGS__ })

struct example {
	const char *machine;
	unsigned int count;
	enum cy_smt smt;
	const char *online, *free, *keep; /* nullptr: all, all and none */
	unsigned int max_nodes;
	const unsigned int *node_cpus, *distances;
	const cy_mib *node_memory;
	cy_mib memory;
};

static struct cy_set_text choice_in(const struct example *e)
{
	AUTO_MACHINE struct cy_machine *machine =
		machine_with_only(e->machine, e->online ?: "0-8191");
	CY_AUTO_SET cy_set *free = set_from(e->free ?: "0-8191");
	CY_AUTO_SET cy_set *keep = e->keep ? set_from(e->keep) : nullptr;
	CY_AUTO_SET cy_set *held = cy_set_new();
	const struct cy_core_query query = {
		e->count,     e->smt,	      free,	keep, e->max_nodes ?: machine->n_nodes,
		e->node_cpus, e->node_memory, e->memory
	};
	struct cy_chooser *chooser;
	struct cy_spread spread;
	bool found;

	if (e->distances)
		memcpy(machine->distances, e->distances,
		       sizeof(*e->distances) * machine->n_nodes * machine->n_nodes);
	chooser = cy_chooser_new(machine);
	found = cy_choose_cores(chooser, &query, held, &spread);
	cy_chooser_free(chooser);
	return found ? cy_set_text(held) : (struct cy_set_text){ "none" };
}

#define assert_choice(list, ...) \
	assert_string_equal(choice_in(&(struct example){ __VA_ARGS__ }).text, list)

static void whole_rounds_up_to_cores_and_passes_over_split_ones(void **state)
{
	assert_choice("0-3", TWO_NODES, 3);
	assert_choice("2-5", TWO_NODES, 3, .free = "1-7");
	assert_choice("none", TWO_NODES, 2, .free = "1-2,5-6");
}

static void off_takes_a_core_for_each_vcore(void **state)
{
	assert_choice("0-5", TWO_NODES, 3, CY_SMT_OFF);
	assert_choice("none", TWO_NODES, 9, CY_SMT_OFF);
}

static void split_takes_the_fewest_cores_and_then_those_already_split(void **state)
{
	assert_choice("7", TWO_NODES, 1, CY_SMT_SPLIT, .free = "0-5,7-15");
	assert_choice("4-5", TWO_NODES, 2, CY_SMT_SPLIT, .free = "1-2,4-5");
	assert_choice("9-11,14-15", SMT4, 5, CY_SMT_SPLIT, .free = "0-7,9-11,14-15");
}

static void a_core_without_its_sibling_saves_rounding_up(void **state)
{
	assert_choice("0-1,6", TWO_NODES, 3, .online = "0-6");
	assert_choice("0-3", TWO_NODES, 4, .online = "0-4,6");
	assert_choice("4,6", TWO_NODES, 2, CY_SMT_OFF, .online = "0-4,6");
}

static void fewer_nodes_come_before_fewer_caches(void **state)
{
	assert_choice("0,2,4", "pack:2 numa:1 l3:3 core:2 pu:1", 3, .free = "0,2,4,6-7");
}

static void fewer_packages_come_before_nearer_nodes(void **state)
{
	assert_choice("4-7", "pack:2 numa:2 core:2 pu:1", 4, .free = "2-7",
		      .distances = LIMITS(10, 30, 11, 11, 30, 10, 11, 11, 11, 11, 10, 30, 11, 11,
					  30, 10));
}

static void packages_that_share_a_node_are_told_apart(void **state)
{
	assert_choice("8-10", "numa:1 pack:3 l3:4 core:1 pu:1", 3, .free = "0-1,4-5,8-10");
}

static void nearer_nodes_come_before_a_tighter_fit(void **state)
{
	assert_choice("0-1,4", "pack:3 numa:1 core:2 pu:1", 3, .free = "0-2,4-5",
		      .distances = LIMITS(10, 30, 20, 30, 10, 30, 20, 30, 10));
}

static void the_tightest_cache_wins_and_then_the_tightest_node(void **state)
{
	assert_choice("9-10", FOUR_CACHES, 2, .free = "0-3,7,9-15");
	assert_choice("10-11", "pack:2 numa:1 l3:2 core:4 pu:1", 2, .free = "2-7,10-11,15");
}

static void the_largest_of_several_holes_are_used_up_first(void **state)
{
	assert_choice("0-3,5-6", FOUR_CACHES, 6, .free = "0-3,5-7");
	assert_choice("2-3,8-15", TWO_NODES, 10, .free = "2-15");
}

static void growing_keeps_its_cpus_and_stays_near_them(void **state)
{
	assert_choice("8-9,12-13", TWO_NODES, 4, .free = "0-1,8-15", .keep = "12-13");
	assert_choice("4-5", TWO_NODES, 2, CY_SMT_SPLIT, .free = "1,4-7", .keep = "4");
	assert_choice("4-7", TWO_NODES, 2, .keep = "4-7");
}

static void a_node_gives_no_more_than_its_limit(void **state)
{
	assert_choice("8-11", TWO_NODES, 4, .node_cpus = LIMITS(3, 8));
	assert_choice("0-2,8-9", TWO_NODES, 5, CY_SMT_SPLIT, .node_cpus = LIMITS(3, 2));
	assert_choice("none", TWO_NODES, 5, .node_cpus = LIMITS(3, 3));
	assert_choice("none", TWO_NODES, 4, .keep = "0-3", .node_cpus = LIMITS(3, 8));
}

static void a_limit_is_filled_exactly_by_cores_of_unequal_size(void **state)
{
	assert_choice("4-5,8-9", SMT4, 4, .online = "0-2,4-5,8-9", .node_cpus = LIMITS(4));
}

static void memory_picks_the_node_and_spreads_as_far_as_the_count_allows(void **state)
{
	assert_choice("8-9", TWO_NODES, 2, .node_memory = MIB(5, 9), .memory = 6);
	assert_choice("0-1,8-9", TWO_NODES, 4, .node_memory = MIB(5, 9), .memory = 10);
	assert_choice("0,8", TWO_NODES, 2, CY_SMT_SPLIT, .node_memory = MIB(5, 9), .memory = 10);
	assert_choice("none", TWO_NODES, 2, .node_memory = MIB(5, 9), .memory = 10);
	assert_choice("none", TWO_NODES, 8, .node_memory = MIB(5, 9), .memory = 15);
}

static void more_nodes_than_allowed_is_a_refusal(void **state)
{
	assert_choice("none", TWO_NODES, 10, .max_nodes = 1);
	assert_choice("none", TWO_NODES, UINT32_MAX);
}

static void cpus_may_lie_on_both_sides_of_a_word(void **state)
{
	assert_choice("1022-1025", "pack:1 core:1024 pu:2", 4, .free = "1021-1026");
	assert_choice("63-65", "core:30 pu:3", 3, .free = "62-66");
}

static void measuring_counts_what_rounding_adds(void **state)
{
	AUTO_MACHINE struct cy_machine *machine = machine_from(TWO_NODES);
	struct cy_chooser *chooser = cy_chooser_new(machine);
	const unsigned int wanted[][2] = {
		[CY_SMT_WHOLE] = { 1, 6 },
		[CY_SMT_OFF] = { 2, 10 },
		[CY_SMT_SPLIT] = { 1, 5 },
	};

	for (enum cy_smt smt = 0; smt < CY_COUNT(wanted); smt++) {
		const struct cy_core_query query = { 5, smt, machine->cpus, .max_nodes = 2 };
		unsigned int nodes, cpus;

		assert_true(cy_measure_cores(chooser, &query, &nodes, &cpus));
		assert_int_equal(nodes, wanted[smt][0]);
		assert_int_equal(cpus, wanted[smt][1]);
	}
	cy_chooser_free(chooser);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_rounds_up_to_cores_and_passes_over_split_ones),
		cmocka_unit_test(off_takes_a_core_for_each_vcore),
		cmocka_unit_test(split_takes_the_fewest_cores_and_then_those_already_split),
		cmocka_unit_test(a_core_without_its_sibling_saves_rounding_up),
		cmocka_unit_test(fewer_nodes_come_before_fewer_caches),
		cmocka_unit_test(fewer_packages_come_before_nearer_nodes),
		cmocka_unit_test(packages_that_share_a_node_are_told_apart),
		cmocka_unit_test(nearer_nodes_come_before_a_tighter_fit),
		cmocka_unit_test(the_tightest_cache_wins_and_then_the_tightest_node),
		cmocka_unit_test(the_largest_of_several_holes_are_used_up_first),
		cmocka_unit_test(growing_keeps_its_cpus_and_stays_near_them),
		cmocka_unit_test(a_node_gives_no_more_than_its_limit),
		cmocka_unit_test(a_limit_is_filled_exactly_by_cores_of_unequal_size),
		cmocka_unit_test(memory_picks_the_node_and_spreads_as_far_as_the_count_allows),
		cmocka_unit_test(more_nodes_than_allowed_is_a_refusal),
		cmocka_unit_test(cpus_may_lie_on_both_sides_of_a_word),
		cmocka_unit_test(measuring_counts_what_rounding_adds),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

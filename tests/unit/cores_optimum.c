/* The choice against answers that are found the slow way, on random machines and requests. */
#include "tests/unit/cores_oracle.h"
#include "tests/unit/machines.h"

struct trial {
	struct dice dice;
	struct cy_machine *machine;
	struct cy_chooser *chooser;
	struct oracle_case asked;
	cy_set *held, *again;
	struct cy_spread spread;
};

static int set_up(void **state)
{
	struct trial *t = *state = calloc(1, sizeof(*t));

	t->dice = dice_new();
	t->asked.free = cy_set_new();
	t->asked.keep = cy_set_new();
	t->held = cy_set_new();
	t->again = cy_set_new();
	return 0;
}

static void use_machine(struct trial *t, struct cy_machine *machine)
{
	cy_chooser_free(t->chooser);
	cy_machine_unref(t->machine);
	t->machine = machine;
	t->chooser = machine ? cy_chooser_new(machine) : nullptr;
}

static int tear_down(void **state)
{
	struct trial *t = *state;

	use_machine(t, nullptr);
	hwloc_bitmap_free(t->asked.free);
	hwloc_bitmap_free(t->asked.keep);
	hwloc_bitmap_free(t->held);
	hwloc_bitmap_free(t->again);
	free(t);
	return 0;
}

/* Chooses, and checks all that holds of every choice. */
static bool choose(struct trial *t)
{
	const struct cy_core_query *query = &t->asked.query;
	bool found = cy_choose_cores(t->chooser, query, t->held, &t->spread);
	struct cy_spread real;
	unsigned int nodes, cpus;

	assert_int_equal(cy_measure_cores(t->chooser, query, &nodes, &cpus), found);
	if (!found)
		return false;
	assert_true(oracle_allows(t->machine, query, t->held, &real));
	assert_int_equal(cy_spread_compare(&t->spread, &real), 0);
	assert_int_equal(nodes, real.nodes);
	assert_in_range(cpus, 1, hwloc_bitmap_weight(t->held));
	return true;
}

static unsigned int largest_core(const struct cy_machine *machine)
{
	int size = 1;

	for (unsigned int i = 0; i < machine->n_cores; i++)
		size = MAX(size, hwloc_bitmap_weight(machine->cores[i].cpus));
	return size;
}

/* Memory spreads whole cores over no more nodes than the largest cores could be spread over. */
static bool is_spread_too_thin(struct trial *t, unsigned int nodes)
{
	struct cy_core_query query = t->asked.query;
	unsigned int kept = hwloc_bitmap_weight(t->asked.keep), kept_nodes = 0, for_cpus, cpus;

	for (unsigned int n = 0; n < t->machine->n_nodes; n++)
		kept_nodes += hwloc_bitmap_intersects(t->machine->nodes[n].cpus, t->asked.keep);
	query.memory = 0;
	return query.smt == CY_SMT_WHOLE &&
	       cy_measure_cores(t->chooser, &query, &for_cpus, &cpus) && nodes > for_cpus &&
	       nodes > kept_nodes + howmany(query.count - kept, largest_core(t->machine));
}

static void the_choice_is_the_best_of_all_subsets(void **state)
{
	struct trial *t = *state;
	unsigned int granted = 0;

	for (unsigned int round = 0; round < 6000; round++) {
		struct cy_spread best;

		if (round % 10 == 0)
			use_machine(t, oracle_machine(&t->dice, 1 + round / 10 % 4));
		oracle_query(&t->dice, t->machine, &t->asked);
		if (!oracle_best(t->machine, &t->asked.query, &best) ||
		    is_spread_too_thin(t, best.nodes)) {
			assert_false(choose(t));
			continue;
		}
		assert_true(choose(t));
		if (cy_spread_compare(&t->spread, &best) != 0)
			fail_msg("round %u: %s is not the best", round, CY_SET_STR(t->held));
		granted++;
	}
	assert_in_range(granted, 3000, 5500);
}

/* By dynamic programming: most[k][c] is the most memory on k nodes that have c CPUs or more. */
static unsigned int fewest_nodes(const struct oracle_case *asked, unsigned int n_nodes)
{
	const unsigned int count = asked->query.count, width = count + 1;
	CY_AUTO_FREE cy_mib *most = calloc((n_nodes + 1) * width, sizeof(*most));

	for (unsigned int i = 1; i < (n_nodes + 1) * width; i++)
		most[i] = INT32_MIN;
	for (unsigned int n = 0; n < n_nodes; n++)
		for (unsigned int k = n + 1; k > 0; k--)
			for (unsigned int c = 0; c <= count; c++) {
				cy_mib with =
					most[(k - 1) * width + c - MIN(c, asked->node_cpus[n])] +
					asked->node_memory[n];

				most[k * width + c] = MAX(most[k * width + c], with);
			}
	for (unsigned int k = 1; k <= MIN(n_nodes, count); k++)
		if (most[k * width + count] >= asked->query.memory)
			return k;
	return 0;
}

static void the_node_count_is_exact_where_cpus_and_memory_pull_apart(void **state)
{
	enum { NODES = 24, CPUS = 16 };
	struct trial *t = *state;
	struct oracle_case *asked = &t->asked;

	use_machine(t, machine_from("pack:24 numa:1 core:16 pu:1"));
	for (unsigned int round = 0; round < 1000; round++) {
		unsigned int noise = 1 + roll(&t->dice, 1 << roll(&t->dice, 12));

		for (unsigned int n = 0; n < NODES; n++) {
			asked->node_cpus[n] = 1 + roll(&t->dice, CPUS);
			asked->node_memory[n] =
				100 * (CPUS - asked->node_cpus[n]) + roll(&t->dice, noise);
		}
		asked->query = (struct cy_core_query){
			.count = 1 + roll(&t->dice, NODES * CPUS / 3),
			.free = t->machine->cpus,
			.max_nodes = NODES,
			.node_cpus = asked->node_cpus,
			.node_memory = asked->node_memory,
			.memory = roll(&t->dice, NODES * CPUS * 100 / 3),
		};
		assert_int_equal(choose(t) ? t->spread.nodes : 0, fewest_nodes(asked, NODES));
	}
}

static void large_machines_get_valid_answers_that_owe_nothing_to_earlier_ones(void **state)
{
	static const char *const shapes[] = {
		"pack:6 numa:4 l3:2 core:3 pu:2",
		"numa:2 pack:6 l3:5 core:2 pu:4",
		"pack:4 l3:3 numa:3 core:5 pu:3",
		"pack:16 numa:16 l3:2 core:8 pu:2",
	};
	struct trial *t = *state;

	for (size_t i = 0; i < CY_COUNT(shapes); i++) {
		unsigned int granted = 0;

		use_machine(t, machine_from(shapes[i]));
		for (unsigned int round = 0; round < (t->machine->n_nodes > 100 ? 30 : 200);
		     round++) {
			struct cy_chooser *fresh;

			oracle_query(&t->dice, t->machine, &t->asked);
			if (!choose(t))
				continue;
			fresh = cy_chooser_new(t->machine);
			assert_true(cy_choose_cores(fresh, &t->asked.query, t->again, &t->spread));
			assert_true(cy_set_equal(t->held, t->again));
			cy_chooser_free(fresh);
			granted++;
		}
		assert_true(granted > 3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_choice_is_the_best_of_all_subsets),
		cmocka_unit_test(the_node_count_is_exact_where_cpus_and_memory_pull_apart),
		cmocka_unit_test(large_machines_get_valid_answers_that_owe_nothing_to_earlier_ones),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}

/* Modes, pools, resizing, named pools, and mending after the node changes. */
#include "tests/unit/expect.h"

static void an_owner_that_grows_keeps_its_cores_or_is_refused(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("web", "mode=exclusive vcores=2 pid=1");
	cpus_are("web", "2-3");
	place("web", "vcores=6");
	cpus_are("web", "2-7");
	refused(ENOSPC, PLACE("web", "vcores=8"), "numa=any would fit");
	cpus_are("web", "2-7");
	place("web", "numa=1");
	cpus_are("web", "8-13");
}

static void a_reservation_moves_when_it_cannot_grow_where_it_is(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("web", "mode=exclusive vcores=2");
	place("web", "vcores=8");
	cpus_are("web", "8-15");
}

static void shrinking_keeps_a_subset_even_across_nodes(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("other", "mode=exclusive cpus=8-9");
	place("web", "mode=exclusive vcores=12 pid=1");
	release("other");
	place("web", "vcores=8");
	assert_false(hwloc_bitmap_isset(yard.model->layout.held, 8));
	vcores_are("default", CY_ALLOCATED, "8");
}

static void listed_cpus_pay_for_their_siblings_unless_split(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("one", "mode=exclusive cpus=3");
	cpus_are("one", "3");
	vcores_are("default", CY_ALLOCATED, "2");
	refused(ENOSPC, PLACE("two", "mode=exclusive cpus=2 smt=split"), "cpus=auto would fit");
	refused(ERANGE, PLACE("two", "mode=exclusive cpus=1"), "housekeeping");
	refused(EINVAL, PLACE("one", "vcores=2"), "cpus=auto");
}

static void a_lone_core_can_be_split_but_not_owned(void **state)
{
	AUTO_YARD struct yard yard = yard_new("core:1 pu:2", DEFAULTS);

	refused(ERANGE, PLACE("web", "mode=exclusive"), "smt=split would fit");
	place("web", "mode=exclusive smt=split");
	cpus_are("web", "1");
}

static void idle_siblings_are_not_lent(void **state)
{
	AUTO_YARD struct yard yard = yard_new("core:4 pu:2", DEFAULTS);

	place("web", "mode=reserved vcores=1 smt=off");
	place("batch", "mode=any");
	cpus_are("batch", "0-2,4-7");
}

static void only_a_cgroup_in_the_idle_branch_borrows(void **state)
{
	AUTO_YARD struct yard yard = yard_new("core:4 pu:1", DEFAULTS);

	place("web", "mode=reserved cpus=3");
	place("inside", "mode=any cgroup=/idle/job");
	place("outside", "mode=any cgroup=/idler/job");
	cpus_are("inside", "0-3");
	cpus_are("outside", "0-2");
}

static void share_containers_make_way_for_each_other(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place_many("small", 2, "vcores=3");
	place("large", "vcores=8");
	assert_string_equal(yard_cpus(&yard, "small1").text, yard_cpus(&yard, "small2").text);
}

static void bound_memory_keeps_a_share_container_in_its_pool(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("batch", "vcores=1 numa=1 membind=yes memory=1G");
	refused(ENOSPC, PLACE("web", "mode=exclusive vcores=8"), "numa=any would fit");
	cpus_are("batch", "8-15");
}

static void a_share_container_spans_pools_that_owners_have_made_too_small(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("a", "mode=exclusive cpus=2-7");
	place("b", "mode=exclusive cpus=8-13");
	place("batch", "vcores=3");
	cpus_are("batch", "0-1,14-15");
}

static void memory_that_no_node_could_hold_says_how_to_ask(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	refused(ERANGE, PLACE("web", "mode=exclusive vcores=1 smt=split memory=20G"),
		"membind=no would fit");
	place("web", "mode=exclusive vcores=4 memory=20G");
	assert_set_is(cy_model_container(yard.model, "web")->record->grant.mems, "0-1");
}

static void keys_that_the_mode_cannot_use_are_refused(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	refused(EINVAL, PLACE("x", "mode=share smt=off"), "smt=whole would");
	refused(EINVAL, PLACE("x", "mode=exclusive limit=1"), "limit=none would");
	refused(EINVAL, PLACE("x", "mode=any numa=1"), "numa=local would");
	refused(EINVAL, PLACE("x", "mode=share rt_priority=5"), "rt_priority=0 would");
	refused(EINVAL, PLACE("x", "vcores=1 vcores=2"), "contradicts");
	place("x", "mode=exclusive smt=off");
	place("x", "mode=share");
}

static void members_follow_their_parent_and_cost_nothing(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("pod", "mode=exclusive vcores=2 pid=1");
	place("sidecar", "within=pod pid=2");
	place("pod", "vcores=4");
	cpus_are("sidecar", "2-5");
	vcores_are("default", CY_ALLOCATED, "4");
	refused(EINVAL, PLACE("deeper", "within=sidecar"), "owns cores");
	refused(EBUSY, yard_release(&yard, "pod"), "sidecar");
	accepted(yard_exit(&yard, "pod"));
	state_is("pod", "running");
	accepted(yard_exit(&yard, "sidecar"));
	state_is("pod", "gone");
}

static void an_owner_that_loses_a_core_keeps_the_rest_and_gets_another(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("web", "mode=exclusive vcores=4 pid=1");
	set(nullptr, "cpus", "0-3,6-15");
	cpus_are("web", "2-3,6-7");
	set(nullptr, "housekeeping", "2-3");
	cpus_are("web", "0-1,6-7");
}

static void what_no_longer_fits_is_demoted_and_comes_back(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("web", "mode=exclusive vcores=4 numa=0");
	place_many("batch", 3, "vcores=4");
	set(nullptr, "cpus", "0-7");
	state_is("web", "running");
	vcores_are("default", CY_ALLOCATED, "8");
	vcores_are("default", CY_PENDING_AMOUNT, "8");
	set(nullptr, "cpus", "auto");
	vcores_are("default", CY_ALLOCATED, "16");
}

static void an_owner_keeps_cores_that_the_first_in_line_waits_for(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, HALVES);

	place("web", "queue=a mode=exclusive cpus=8-9 pid=1");
	place("web", "cpus=auto vcores=4");
	place("other", "queue=a");
	place("next", "queue=b mode=exclusive cpus=8-9 wait=yes");
	place("web", "vcores=6");
	cpus_are("web", "8-13");
}

static void a_share_container_that_spans_pools_can_shrink(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("a", "mode=exclusive cpus=2-7");
	place("b", "mode=exclusive cpus=8-13");
	place("batch", "vcores=4");
	place("a", "mode=share cpus=auto numa=0");
	place("b", "mode=share cpus=auto numa=1");
	place("batch", "vcores=3");
}

static void a_hybrid_gives_the_fastest_kind_that_the_queue_may_pay_for(void **state)
{
	const char *limits[] = { "max_allocation.vcores=1", "max_capacity=vcores=1",
				 "max_per_user.vcores=1" };

	for (size_t i = 0; i < CY_COUNT(limits); i++) {
		char settings[128];

		snprintf(settings, sizeof(settings),
			 "[queue root]\nsubmitters=*\n[queue a]\n%s\n[queue b]\n", limits[i]);
		AUTO_YARD struct yard yard = yard_on(hybrid_machine(), settings);

		place("free", "queue=b mode=exclusive vcores=1");
		cpus_are("free", "2-3");
		place("bound", "queue=a mode=exclusive vcores=1 owner=alice");
		cpus_are("bound", "8");
	}
}

static void a_reservation_that_spans_nodes_can_shrink(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("left", "mode=exclusive cpus=2-3");
	place("right", "mode=exclusive cpus=8-11");
	place("web", "mode=exclusive cpus=4-7,12-15");
	place("web", "cpus=auto vcores=6");
	vcores_are("default", CY_ALLOCATED, "12");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_owner_that_grows_keeps_its_cores_or_is_refused),
		cmocka_unit_test(a_reservation_moves_when_it_cannot_grow_where_it_is),
		cmocka_unit_test(shrinking_keeps_a_subset_even_across_nodes),
		cmocka_unit_test(listed_cpus_pay_for_their_siblings_unless_split),
		cmocka_unit_test(a_lone_core_can_be_split_but_not_owned),
		cmocka_unit_test(idle_siblings_are_not_lent),
		cmocka_unit_test(only_a_cgroup_in_the_idle_branch_borrows),
		cmocka_unit_test(share_containers_make_way_for_each_other),
		cmocka_unit_test(bound_memory_keeps_a_share_container_in_its_pool),
		cmocka_unit_test(a_share_container_spans_pools_that_owners_have_made_too_small),
		cmocka_unit_test(memory_that_no_node_could_hold_says_how_to_ask),
		cmocka_unit_test(keys_that_the_mode_cannot_use_are_refused),
		cmocka_unit_test(members_follow_their_parent_and_cost_nothing),
		cmocka_unit_test(an_owner_that_loses_a_core_keeps_the_rest_and_gets_another),
		cmocka_unit_test(what_no_longer_fits_is_demoted_and_comes_back),
		cmocka_unit_test(an_owner_keeps_cores_that_the_first_in_line_waits_for),
		cmocka_unit_test(a_share_container_that_spans_pools_can_shrink),
		cmocka_unit_test(a_hybrid_gives_the_fastest_kind_that_the_queue_may_pay_for),
		cmocka_unit_test(a_reservation_that_spans_nodes_can_shrink),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Waiting and preemption. The numbers are those of faults that Hadoop YARN shipped. */
#include "tests/unit/expect.h"

#define FLAT "numa:1(memory=17179869184) core:16 pu:1"
#define KILL "[queue root]\npreemption=kill\n"

/* YARN-6175, YARN-8292 */
static void deficit_in_memory_is_not_cancelled_by_surplus_in_vcores(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, "[node]\npreemption=observe\n" KILL HALVES);

	place("a1", "queue=a vcores=10 memory=1G");
	place_many("b", 3, "queue=b vcores=1 memory=5G");
	place("a2", "queue=a vcores=1 memory=4G wait=yes");
	mb_are("a", CY_DEFICIT, 4096);
	set(nullptr, "preemption", "on");
	state_is("a2", "running");
	state_is("b3", "gone");
	state_is("b2", "running");
}

/* YARN-3849 */
static void two_queues_do_not_preempt_each_other_for_ever(void **state)
{
	AUTO_YARD struct yard yard = yard_new("core:15 pu:1", HALVES);

	place_many("a", 15, "queue=a");
	place_many("b", 15, "queue=b wait=yes");
	vcores_are("a", CY_ALLOCATED, "8");
	assert_int_equal(yard.model->root->counters[CY_PREEMPTIONS], 7);
}

/* YARN-4108 */
static void nobody_is_preempted_for_a_request_that_still_would_not_fit(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, KILL HALVES);

	place("fixed", "queue=a mode=exclusive cpus=8-9");
	place_many("a", 7, "queue=a vcores=2");
	place("big", "queue=b mode=exclusive vcores=8 wait=yes");
	state_is("big", "pending");
	vcores_are("a", CY_ALLOCATED, "16");
}

/* YARN-6432 */
static void what_is_freed_goes_to_the_starved_request(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, KILL "grace=1s\n" HALVES "[queue c]\n");

	place_many("a", 8, "queue=a vcores=2 pid=1");
	place("starved", "queue=b vcores=4 wait=yes");
	accepted(yard_exit(&yard, "a8"));
	refused(ENOSPC, PLACE("thief", "queue=c vcores=1"), "held for");
	state_is("starved", "pending");
	yard_pass(&yard, CY_SECOND);
	assert_true(cy_model_container(yard.model, "a7")->record->notice.killed);
	accepted(yard_exit(&yard, "a7"));
	state_is("starved", "running");
	assert_int_equal(yard.model->root->counters[CY_PREEMPTIONS], 2);
}

/* YARN-8179 */
static void the_smallest_request_preempts(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, HALVES);

	place_many("a", 16, "queue=a");
	place("small", "queue=b vcores=0.001");
	state_is("a16", "preempted");
	state_is("a15", "running");
}

/* YARN-3885, YARN-8917 */
static void the_victim_is_found_at_any_depth(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(FLAT, "[queue a/x/p/m]\n[queue a/x/p/n]\n[queue a/y]\n[queue b/z]\n");

	place_many("m", 4, "queue=a/x/p/m");
	place_many("y", 4, "queue=a/y");
	place_many("z", 8, "queue=b/z");
	place("n", "queue=a/x/p/n vcores=2");
	vcores_are("a/x/p/m", CY_ALLOCATED, "2");
	vcores_are("a/y", CY_ALLOCATED, "4");
	vcores_are("b", CY_ALLOCATED, "8");
}

static void victims_go_by_mode_then_priority_then_youth(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, HALVES);

	place("low", "queue=a vcores=4 priority=-1");
	place("old", "queue=a vcores=4");
	place("young", "queue=a vcores=4");
	place("owner", "queue=a mode=reserved vcores=4");
	place("b1", "queue=b vcores=4");
	state_is("low", "preempted");
	place("b2", "queue=b vcores=4");
	state_is("young", "preempted");
	state_is("owner", "running");
}

static void a_small_victim_does_not_use_up_the_surplus_that_a_large_one_needs(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, HALVES);

	place("large", "queue=a vcores=8");
	place("small", "queue=a vcores=1");
	place("b1", "queue=b vcores=4");
	place("fill", "queue=a vcores=3");
	place("b2", "queue=b mode=exclusive vcores=4");
	vcores_are("b", CY_ALLOCATED, "8");
	state_is("large", "running");
}

static void an_exclusive_request_gets_its_victims_from_one_node(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, "[queue a]\ncapacity=75%\n[queue b]\n");
	const char *lists[] = { "2-3", "8-9", "4-5", "10-11", "12-13", "6-7", "14-15" };

	place("pool", "queue=a vcores=2");
	for (size_t i = 0; i < CY_COUNT(lists); i++)
		place(lists[i], "queue=a mode=exclusive preemptible=yes cpus=%s", lists[i]);
	place("web", "queue=b mode=exclusive vcores=4");
	assert_int_equal(cy_model_container(yard.model, "web")->record->grant.n_charges, 1);
	vcores_are("a", CY_PENDING_AMOUNT, "4");
}

static void a_notice_is_lifted_when_the_request_goes_away(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, "[queue root]\ngrace=5s\n" HALVES);

	place_many("a", 2, "queue=a vcores=8");
	refused(ENOSPC, PLACE("b", "queue=b vcores=2"), "wait=yes");
	place("b", "queue=b vcores=2 wait=yes");
	state_is("a2", "preempting");
	release("b");
	state_is("a2", "running");
}

static void one_victim_under_notice_serves_several_requests(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, "[queue root]\ngrace=5s\n" HALVES);

	place_many("a", 4, "queue=a vcores=4");
	place_many("b", 2, "queue=b vcores=2 wait=yes");
	state_is("a3", "running");
	yard_pass(&yard, 5 * CY_SECOND);
	vcores_are("b", CY_ALLOCATED, "4");
	vcores_are("a", CY_ALLOCATED, "12");
}

static void a_sibling_is_preempted_under_a_shared_ceiling(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		FLAT, "[queue a]\nmax_capacity=50%\n[queue a/x]\n[queue a/y]\n[queue b]\n");

	place_many("x", 4, "queue=a/x vcores=2");
	place("y", "queue=a/y vcores=2");
	state_is("x4", "preempted");
}

static void owned_cores_within_the_guarantee_are_never_taken(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, HALVES);

	place("safe", "queue=a mode=exclusive vcores=8");
	place("extra", "queue=a mode=exclusive vcores=4");
	refused(EDQUOT, PLACE("x", "queue=a preemptible=no"), "guaranteed.vcores");
	set("a", "capacity", "0w");
	place("b1", "queue=b vcores=8");
	state_is("extra", "preempted");
	refused(ENOSPC, PLACE("b2", "queue=b vcores=1"), "free");
}

static void room_goes_to_the_emptiest_queue_then_by_priority_and_age(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, "[node]\npreemption=observe\n" HALVES);

	place_many("a", 4, "queue=a vcores=4");
	place("first", "queue=a vcores=4 wait=yes");
	place("urgent", "queue=a vcores=4 wait=yes priority=1");
	place("other", "queue=b vcores=4 wait=yes");
	release("a1");
	state_is("other", "running");
	release("a2");
	state_is("urgent", "running");
	state_is("first", "pending");
}

static void the_first_in_line_holds_room_up_to_its_size(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, "[node]\npreemption=observe\n" HALVES);

	place("left", "queue=a mode=exclusive cpus=2-5");
	place("right", "queue=a mode=exclusive cpus=8-11");
	place("big", "queue=b mode=exclusive vcores=6 wait=yes");
	refused(ENOSPC, PLACE("late", "queue=a vcores=3"), "held for big");
	place("late", "queue=a vcores=2");
}

static void a_killed_standing_placement_waits_for_its_room_again(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(FLAT, KILL HALVES "[placement batch]\nqueue=a\nvcores=16\n");

	place("web", "queue=b vcores=4 wait=yes");
	state_is("batch", "pending");
	release("web");
	state_is("batch", "running");
}

static void a_victim_is_spared_when_room_comes_from_elsewhere(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, KILL "grace=1s\n" HALVES);

	place_many("b", 4, "queue=b vcores=4");
	place("a", "queue=a vcores=8 wait=yes");
	release("b1");
	yard_pass(&yard, CY_SECOND);
	state_is("a", "running");
	vcores_are("b", CY_ALLOCATED, "8");
}

static void a_victim_is_spared_when_the_request_shrinks(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, KILL "grace=1s\n" HALVES);

	place_many("b", 4, "queue=b vcores=4");
	place("a", "queue=a vcores=8 wait=yes");
	place("a", "vcores=1");
	yard_pass(&yard, CY_SECOND);
	vcores_are("b", CY_ALLOCATED, "12");
}

static void a_victim_is_spared_when_the_shares_change(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, KILL "grace=1s\n" HALVES);

	place_many("b", 2, "queue=b vcores=8");
	place("a", "queue=a vcores=8 wait=yes");
	set("a", "capacity", "0%");
	state_is("b2", "running");
}

static void held_room_does_not_go_to_an_emptier_queue_that_is_not_owed_it(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		FLAT,
		"[queue a]\ncapacity=50%\n[queue b]\ncapacity=10%\n[queue c]\npreemption=off\n");

	place("a1", "queue=a");
	place("c1", "queue=c vcores=10");
	place("big", "queue=a vcores=7 wait=yes");
	refused(ENOSPC, PLACE("b1", "queue=b vcores=5"), "held for big");
}

static void advice_counts_on_preemption(void **state)
{
	AUTO_YARD struct yard yard = yard_new(FLAT, HALVES);

	place_many("b", 2, "queue=b vcores=8");
	refused(ENOSPC, PLACE("a", "queue=a vcores=9"), "vcores=8 would fit");
	state_is("b2", "running");
}

static void a_larger_core_is_not_taken_beyond_the_fair_share(void **state)
{
	AUTO_YARD struct yard yard = yard_on(
		hybrid_machine(), "[queue a]\ncapacity=vcores=11\n[queue b]\ncapacity=vcores=1\n");

	place("pool", "queue=a vcores=2 preemptible=no");
	place("small", "queue=a mode=exclusive cpus=8-11");
	place_many("large", 3, "queue=a mode=exclusive vcores=2 preemptible=yes");
	refused(ENOSPC, PLACE("web", "queue=b mode=exclusive vcores=1"), "free");
}

static void two_promises_do_not_break_each_other_for_ever(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		FLAT,
		"[queue root]\ngrace=1s\n[queue a]\ncapacity=25%\n[queue b]\n[queue c]\ncapacity=0w\n");

	place("batch", "queue=c vcores=16");
	place("first", "queue=a vcores=3 wait=yes preemptible=no");
	place("second", "queue=a vcores=3 wait=yes");
	yard_pass(&yard, CY_SECOND);
	state_is("first", "running");
	state_is("second", "running");
}

static void an_owner_that_grows_does_not_pass_the_line_as_if_its_queue_were_empty(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(FLAT, HALVES "[queue c]\ncapacity=0w\npreemption=off\n");

	place("web", "queue=a mode=exclusive vcores=4");
	place("batch", "queue=c vcores=8");
	place("big", "queue=b vcores=6 wait=yes");
	refused(ENOSPC, PLACE("web", "vcores=5"), "held for big");
}

static void a_container_can_shrink_in_a_pool_that_is_promised_to_another(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, HALVES "[queue c]\ncapacity=0w\ngrace=1s\n");

	place("victim", "queue=c vcores=8 numa=1");
	place("fixed", "queue=a vcores=2 membind=yes memory=1G");
	place("mover", "queue=a vcores=6");
	place("web", "queue=b mode=exclusive vcores=4 numa=0 wait=yes");
	state_is("victim", "preempting");
	place("fixed", "vcores=1.5");
	yard_pass(&yard, CY_SECOND);
	state_is("web", "running");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(deficit_in_memory_is_not_cancelled_by_surplus_in_vcores),
		cmocka_unit_test(two_queues_do_not_preempt_each_other_for_ever),
		cmocka_unit_test(nobody_is_preempted_for_a_request_that_still_would_not_fit),
		cmocka_unit_test(what_is_freed_goes_to_the_starved_request),
		cmocka_unit_test(the_smallest_request_preempts),
		cmocka_unit_test(the_victim_is_found_at_any_depth),
		cmocka_unit_test(victims_go_by_mode_then_priority_then_youth),
		cmocka_unit_test(a_small_victim_does_not_use_up_the_surplus_that_a_large_one_needs),
		cmocka_unit_test(an_exclusive_request_gets_its_victims_from_one_node),
		cmocka_unit_test(a_notice_is_lifted_when_the_request_goes_away),
		cmocka_unit_test(one_victim_under_notice_serves_several_requests),
		cmocka_unit_test(a_sibling_is_preempted_under_a_shared_ceiling),
		cmocka_unit_test(owned_cores_within_the_guarantee_are_never_taken),
		cmocka_unit_test(room_goes_to_the_emptiest_queue_then_by_priority_and_age),
		cmocka_unit_test(the_first_in_line_holds_room_up_to_its_size),
		cmocka_unit_test(a_killed_standing_placement_waits_for_its_room_again),
		cmocka_unit_test(a_victim_is_spared_when_room_comes_from_elsewhere),
		cmocka_unit_test(a_victim_is_spared_when_the_request_shrinks),
		cmocka_unit_test(a_victim_is_spared_when_the_shares_change),
		cmocka_unit_test(held_room_does_not_go_to_an_emptier_queue_that_is_not_owed_it),
		cmocka_unit_test(advice_counts_on_preemption),
		cmocka_unit_test(a_larger_core_is_not_taken_beyond_the_fair_share),
		cmocka_unit_test(two_promises_do_not_break_each_other_for_ever),
		cmocka_unit_test(
			an_owner_that_grows_does_not_pass_the_line_as_if_its_queue_were_empty),
		cmocka_unit_test(a_container_can_shrink_in_a_pool_that_is_promised_to_another),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Guarantees, limits, delegation and settings as a whole. */
#include "tests/unit/expect.h"

static void absolute_amounts_come_first_then_percentages_then_weights(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS,
			 "[queue a]\ncapacity = vcores=4 memory=25%\n[queue b]\ncapacity = 50%\n"
			 "[queue c]\ncapacity = 2w\n[queue d]\n");

	vcores_are("b", CY_GUARANTEED, "6");
	vcores_are("c", CY_GUARANTEED, "4");
	mb_are("b", CY_GUARANTEED, 16384);
	mb_are("d", CY_GUARANTEED, 2730);
}

static void rounding_does_not_add_up_from_level_to_level(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new("core:10 pu:1", "[queue a/x]\ncapacity=30%\n[queue b]\n[queue c]\n");

	vcores_are("a", CY_GUARANTEED, "3.333");
	vcores_are("a/x", CY_GUARANTEED, "1");
}

static void absolute_guarantees_scale_down_with_the_node(void **state)
{
	const char *settings =
		"[node]\ncpus=0-7\n[queue a]\ncapacity = vcores=12 memory=1G\n[queue b]\ncapacity = vcores=4 memory=1G\n";
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, strstr(settings, "[queue a]"));

	set(nullptr, "cpus", "0-7");
	vcores_are("a", CY_GUARANTEED, "6");
	accepted(yard_configure(&yard, settings));
	refused(ERANGE, yard_set(&yard, "b", "capacity", "vcores=5"), "guaranteed.vcores");
}

/* YARN-1458, YARN-8833 */
static void zero_and_huge_weights_are_shared_out(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		TWO_SOCKETS, "[node]\npreemption=observe\n[queue huge]\ncapacity=1000000000000w\n"
			     "[queue tiny]\ncapacity=0.000001w\n[queue zero]\ncapacity=0w\n");

	place("t", "queue=tiny vcores=16 wait=yes");
	place("z", "queue=zero vcores=16 wait=yes");
	place("h", "queue=huge vcores=10 wait=yes");
	vcores_are("huge", CY_FAIR_SHARE, "10");
	vcores_are("tiny", CY_FAIR_SHARE, "3");
	vcores_are("zero", CY_FAIR_SHARE, "3");
	set("huge", "capacity", "0w");
	set("tiny", "capacity", "0w");
	vcores_are("huge", CY_FAIR_SHARE, "5.333");
}

/* YARN-1582 */
static void the_largest_container_is_the_queues_own(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		TWO_SOCKETS, "[queue a]\nmax_allocation.vcores=3\n[queue a/x]\n[queue b]\n");

	vcores_are("a/x", CY_MAX_ALLOCATION, "3");
	vcores_are("b", CY_MAX_ALLOCATION, "16");
	refused(ERANGE, PLACE("x", "queue=a/x vcores=4"),
		"max_allocation.vcores of queue a/x (3); vcores=3 would fit");
	refused(ERANGE, PLACE("x", "queue=a/x mode=exclusive vcores=3"), "smt=split would fit");
}

static void lowering_a_limit_binds_only_growth(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, HALVES);

	place("x", "queue=a vcores=8");
	set("a", "max_capacity", "25%");
	set("a", "max_containers", "0");
	set("a", "state", "stopped");
	place("x", "priority=3 pid=1");
	place("x", "vcores=6");
	refused(EACCES, PLACE("x", "vcores=7"), "stopped");
	vcores_are("a", CY_SURPLUS, "2");
}

static void a_ceiling_as_high_as_the_node_is_the_nodes(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, "[queue a/x]\n[queue a/y]\n");

	place("x", "queue=a/x vcores=8");
	refused(ENOSPC, PLACE("more", "queue=a/x vcores=9"), "vcores=8 would fit");
	set("a", "max_capacity", "75%");
	refused(EDQUOT, PLACE("more", "queue=a/x vcores=5"), "max_capacity.vcores of queue a (12)");
}

static void a_demote_queue_holds_no_more_memory_than_its_guarantee(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, HALVES);

	refused(ERANGE, PLACE("x", "queue=a memory=17G"), "preemption=demote");
	place("x", "queue=a memory=10G");
	refused(EDQUOT, PLACE("y", "queue=a memory=10G"), "memory=6G would fit");
	set("a", "preemption", "kill");
	place("y", "queue=a memory=10G");
}

static void submitters_are_held_to_the_queues_rules(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		TWO_SOCKETS,
		"[queue a]\nsubmitters = alice, ns:prod\nmodes=share,any\nmax_per_user.vcores=3\n[queue a/x]\n[queue a/y]\n");

	refused(EACCES, PLACE("x", "queue=a/x owner=ali"), "submitters");
	refused(EACCES, PLACE("x", "queue=a/x mode=exclusive"), "modes");
	place("x", "queue=a/x owner=alice vcores=2");
	refused(EDQUOT, PLACE("y", "queue=a/y owner=alice vcores=2"), "vcores=1 would fit");
	place("y", "queue=a/y owner=ns:prod vcores=3");
	place("z", "queue=a/y vcores=8");
}

static void a_bad_config_names_its_line_and_changes_nothing(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, HALVES);

	place("x", "queue=a");
	refused(ERANGE,
		yard_configure(&yard, "[queue a]\ncapacity=60%\n\n[queue c]\ncapacity=60%\n"),
		"line 4");
	refused(EINVAL, yard_configure(&yard, "[queue a]\ncolour=red\n"), "line 2");
	refused(EINVAL, yard_configure(&yard, "[queue a]\nstate=stopped\nSTATE=running\n"),
		"line 3");
	refused(EINVAL, yard_configure(&yard, "[queue a]\n[queue b/stat]\n"), "line 2");
	refused(EBUSY, yard_configure(&yard, "[queue b]\n"), "still holds x");
	refused(EBUSY, yard_configure(&yard, "[queue a/below]\n"), "only leaves");
	vcores_are("a", CY_GUARANTEED, "8");
}

static void config_replaces_standing_placements_and_leaves_the_others(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		TWO_SOCKETS, HALVES
		"[placement web]\nqueue=a\nmode=exclusive\nvcores=2\nnuma=1\n[placement old]\nqueue=a\n");

	place("job", "queue=b");
	accepted(yard_configure(
		&yard,
		"[queue b]\n[queue c]\n[placement web]\nqueue=c\nmode=exclusive\nvcores=4\n"));
	state_is("old", "gone");
	state_is("job", "running");
	cpus_are("web", "8-11");
	assert_null(cy_model_container(yard.model, "web")->record->spec->nodes);
}

static void advice_names_both_amounts_if_both_are_too_large(void **state)
{
	AUTO_YARD struct yard yard = yard_new(
		TWO_SOCKETS, "[queue a]\nmax_allocation.vcores=2\nmax_allocation.mb=1024\n");

	refused(ERANGE, PLACE("x", "queue=a vcores=4 memory=4G"), "vcores=2 memory=1G would fit");
}

#define STANDING(id, pair) \
	"[placement " id "]\nmode=exclusive\nnuma=any\ncgroup=/" id "\n" pair "\n"

static void standing_placements_can_swap_their_room_in_one_config(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, STANDING("x", "vcores=2") STANDING("y", "vcores=12"));

	accepted(yard_configure(&yard, STANDING("x", "vcores=12") STANDING("y", "vcores=2")));
	accepted(yard_configure(&yard, STANDING("x", "cpus=2-3") STANDING("y", "cpus=4-5")));
	accepted(yard_configure(&yard, STANDING("x", "cpus=4-5") STANDING("y", "cpus=2-3")));
	cpus_are("x", "4-5");
	cpus_are("y", "2-3");
}

static void a_standing_placement_in_a_stopped_queue_waits(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, "[queue default]\nstate=stopped\n" STANDING("x", "vcores=2"));

	state_is("x", "pending");
	set("default", "state", "running");
	state_is("x", "running");
}

static void a_named_pool_changes_hands_as_a_whole(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, "[queue default]\nsubmitters=*\n");

	place("pod", "mode=exclusive vcores=2 owner=alice");
	place_many("member", 2, "within=pod owner=alice");
	refused(EACCES, PLACE("guest", "within=pod owner=bob"), "belongs to alice");
	place("member1", "owner=root");
	assert_null(cy_model_container(yard.model, "pod")->record->spec->owner);
	assert_null(cy_model_container(yard.model, "member2")->record->spec->owner);
}

static void a_queue_that_config_leaves_out_has_no_part_in_the_new_guarantees(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS,
			 HALVES "[placement web]\nqueue=a\nmode=exclusive\nvcores=8\nmemory=16G\n");

	accepted(yard_configure(&yard, "[queue renamed]\n[queue b]\n[placement web]\n"
				       "queue=renamed\nmode=exclusive\nvcores=8\nmemory=16G\n"));
	assert_false(cy_model_container(yard.model, "web")->record->preemptible);
}

static void config_can_move_a_placement_up_from_a_queue_that_it_leaves_out(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, "[queue a/x]\n[placement web]\nqueue=a/x\n");

	accepted(yard_configure(&yard, "[queue a]\n[placement web]\nqueue=a\n"));
	vcores_are("a", CY_FAIR_SHARE, "1");
}

static void one_that_waits_cannot_become_unpreemptible_above_its_guarantee(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, "[queue a]\npreemption=off\n[queue b]\n");

	place("big", "queue=a vcores=16");
	place("waiter", "queue=b vcores=9 wait=yes");
	refused(ERANGE, PLACE("waiter", "preemptible=no"), "guaranteed.vcores");
	place("waiter", "preemptible=no vcores=8");
}

static void config_can_take_a_member_from_a_parent_that_it_leaves_out(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS,
			 "[placement old]\nmode=exclusive\ncpus=2-3\n[placement m]\nwithin=old\n");

	accepted(yard_configure(
		&yard, "[placement m]\nwithin=new\n[placement new]\nmode=exclusive\ncpus=2-5\n"));
	cpus_are("m", "2-5");
	accepted(yard_configure(&yard, "[placement m]\nnuma=1\n"));
	cpus_are("m", "8-15");
	state_is("new", "gone");
}

static void a_member_can_leave_its_parent(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("pod", "mode=exclusive cpus=2-3");
	place("m", "within=pod vcores=1");
	place("m", "within=none numa=1");
	cpus_are("m", "8-15");
	release("pod");
	vcores_are("default", CY_FAIR_SHARE, "1");
}

static void a_member_that_leaves_is_judged_as_a_newcomer_but_never_sent_to_wait(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, "[queue default]\nmodes=exclusive\n");

	place("pod", "mode=exclusive vcores=4");
	place("m", "within=pod vcores=1 pid=1");
	refused(EACCES, PLACE("m", "within=none"), "modes");
	set("default", "modes", "inherit");
	refused(ENOSPC, PLACE("m", "within=none vcores=14 numa=any wait=yes"), "vcores=12");
	state_is("m", "running");
}

static void a_parent_without_processes_ends_when_its_last_member_leaves(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, DEFAULTS);

	place("first", "mode=exclusive vcores=2 pid=1");
	place("second", "mode=exclusive vcores=2 pid=2");
	place("m", "within=first pid=3");
	accepted(yard_exit(&yard, "first"));
	place("m", "within=second");
	state_is("first", "gone");
	accepted(yard_exit(&yard, "second"));
	place("m", "within=none");
	state_is("second", "gone");
}

#define POD_OF(parents, members)                                                         \
	"[queue default]\nsubmitters=*\n[placement pod]\nmode=exclusive\nowner=" parents \
	"\n[placement m]\nwithin=pod\nowner=" members "\n"

static void config_cannot_give_a_member_another_owner_than_its_parent(void **state)
{
	AUTO_YARD struct yard yard = yard_new(TWO_SOCKETS, POD_OF("root", "root"));

	refused(EACCES, yard_configure(&yard, POD_OF("root", "ns:b")), "so must its members");
	refused(EACCES, yard_configure(&yard, POD_OF("ns:a", "root")), "so must its members");
	accepted(yard_configure(&yard, POD_OF("ns:a", "ns:a")));
}

#define FULL_HALVES \
	"[queue a]\nmax_capacity=50%\nmax_containers=1\n[queue b]\nmax_capacity=50%\nmax_containers=1\n"
#define SIX_IN(id, queue) "[placement " id "]\nqueue=" queue "\nmode=exclusive\nvcores=6\n"

static void standing_placements_can_swap_their_queues_in_one_config(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, FULL_HALVES SIX_IN("x", "a") SIX_IN("y", "b"));
	const struct cy_set_text cpus = yard_cpus(&yard, "x");

	accepted(yard_configure(&yard, FULL_HALVES SIX_IN("x", "b") SIX_IN("y", "a")));
	cpus_are("x", cpus.text);
	assert_string_equal(cy_model_container(yard.model, "x")->record->queue->path, "b");
	refused(EDQUOT, yard_configure(&yard, FULL_HALVES SIX_IN("x", "a") SIX_IN("y", "a")),
		"[placement x]");
}

static void config_serves_those_that_name_a_place_first_if_all_then_fit(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS,
			 SIX_IN("free", "default") "[placement fixed]\nmode=exclusive\ncpus=2-3\n");

	cpus_are("fixed", "2-3");
	accepted(yard_configure(&yard, DEFAULTS));
	accepted(yard_configure(&yard, "[placement all]\nvcores=16\n"
				       "[placement spare]\nmode=exclusive\ncpus=2-3\nwait=yes\n"));
	state_is("all", "running");
	state_is("spare", "pending");
}

static void a_config_that_contradicts_itself_is_refused_whatever_came_before(void **state)
{
	AUTO_YARD struct yard yard =
		yard_new(TWO_SOCKETS, "[placement a]\nmode=exclusive\nsmt=split\n");

	refused(EINVAL, yard_configure(&yard, "[placement a]\nmode=share\nsmt=split\n"),
		"smt=split");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(absolute_amounts_come_first_then_percentages_then_weights),
		cmocka_unit_test(rounding_does_not_add_up_from_level_to_level),
		cmocka_unit_test(absolute_guarantees_scale_down_with_the_node),
		cmocka_unit_test(zero_and_huge_weights_are_shared_out),
		cmocka_unit_test(the_largest_container_is_the_queues_own),
		cmocka_unit_test(lowering_a_limit_binds_only_growth),
		cmocka_unit_test(a_ceiling_as_high_as_the_node_is_the_nodes),
		cmocka_unit_test(a_demote_queue_holds_no_more_memory_than_its_guarantee),
		cmocka_unit_test(submitters_are_held_to_the_queues_rules),
		cmocka_unit_test(a_bad_config_names_its_line_and_changes_nothing),
		cmocka_unit_test(config_replaces_standing_placements_and_leaves_the_others),
		cmocka_unit_test(advice_names_both_amounts_if_both_are_too_large),
		cmocka_unit_test(standing_placements_can_swap_their_room_in_one_config),
		cmocka_unit_test(a_standing_placement_in_a_stopped_queue_waits),
		cmocka_unit_test(a_named_pool_changes_hands_as_a_whole),
		cmocka_unit_test(a_queue_that_config_leaves_out_has_no_part_in_the_new_guarantees),
		cmocka_unit_test(config_can_move_a_placement_up_from_a_queue_that_it_leaves_out),
		cmocka_unit_test(one_that_waits_cannot_become_unpreemptible_above_its_guarantee),
		cmocka_unit_test(config_can_take_a_member_from_a_parent_that_it_leaves_out),
		cmocka_unit_test(a_member_can_leave_its_parent),
		cmocka_unit_test(
			a_member_that_leaves_is_judged_as_a_newcomer_but_never_sent_to_wait),
		cmocka_unit_test(a_parent_without_processes_ends_when_its_last_member_leaves),
		cmocka_unit_test(config_cannot_give_a_member_another_owner_than_its_parent),
		cmocka_unit_test(standing_placements_can_swap_their_queues_in_one_config),
		cmocka_unit_test(config_serves_those_that_name_a_place_first_if_all_then_fit),
		cmocka_unit_test(a_config_that_contradicts_itself_is_refused_whatever_came_before),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Properties of random trees, machines and histories. $CPUYARD_HISTORIES asks for more of them. */
#include <stdio.h>

#include "tests/unit/invariants.h"
#include "tests/unit/machines.h"

#define ONE_OF(dice, ...) \
	((const char *[]){ __VA_ARGS__ })[roll(dice, CY_COUNT(((const char *[]){ __VA_ARGS__ })))]

enum { STEPS = 120, IDS = 24, MOST_CANDIDATES = 9 };

struct history {
	struct dice dice;
	const char *description;    /* of the machine; nullptr for the hybrid one */
	struct cy_machine *machine; /* with every CPU online */
	struct yard yard;
	bool plain; /* only vcores and demotion, where an exhaustive search can judge the outcome */
	char id[16];
	struct cy_buf text;
};

static void history_clear(struct history *history)
{
	yard_clear(&history->yard);
	cy_machine_unref(history->machine);
	cy_buf_free(&history->text);
}

/* Allocations made by our own code fail when this has counted down to 0. */
static long allocations_left = -1;

#define WRAP(type, name, parameters, arguments)                                                    \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return allocations_left >= 0 && allocations_left-- == 0 ? nullptr                  \
									: __real_##name arguments; \
	}

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t n, size_t size), (n, size))
WRAP(void *, reallocarray, (void *old, size_t n, size_t size), (old, n, size))
WRAP(char *, strdup, (const char *text), (text))
WRAP(cy_set *, hwloc_bitmap_dup, (const cy_set *set), (set))

static void add_queues(struct history *history, const char *parent, unsigned int depth)
{
	struct dice *dice = &history->dice;

	for (unsigned int i = 0, n = 2 + roll(dice, 2); i < n; i++) {
		char path[32];

		snprintf(path, sizeof(path), "%s%c/", parent, 'a' + i);
		cy_buf_printf(&history->text, "[queue %s]\ncapacity=%s\nmax_capacity=%s\n", path,
			      ONE_OF(dice, "1w", "1w", "3w", "0w", "25%", "12.5%"),
			      ONE_OF(dice, "100%", "100%", "100%", "60%"));
		if (!history->plain)
			cy_buf_printf(&history->text, "preemption=%s\ngrace=%s\n",
				      ONE_OF(dice, "inherit", "inherit", "kill", "off"),
				      ONE_OF(dice, "inherit", "inherit", "2s"));
		if (depth < 3 && roll(dice, 4) == 0)
			add_queues(history, path, depth + 1);
	}
}

static void history_start(struct history *history, unsigned int number, bool plain)
{
	*history = (struct history){ dice_new(), .plain = plain };
	history->dice.state[0] = number;
	roll(&history->dice, 1);
	history->description = ONE_OF(
		&history->dice, TWO_SOCKETS, "numa:1(memory=8589934592) core:12 pu:1",
		"pack:2 numa:2(memory=4294967296) l3:2 core:2 pu:1",
		"pack:3 numa:1(memory=8589934592) core:2 pu:4", plain ? TWO_SOCKETS : nullptr);
	history->machine =
		history->description ? machine_from(history->description) : hybrid_machine();
	add_queues(history, "", 1);
	history->yard = yard_on(cy_machine_ref(history->machine), history->text.data);
}

static unsigned int count_of_histories(void)
{
	const char *text = getenv("CPUYARD_HISTORIES");

	return text ? strtoul(text, nullptr, 10) : 100;
}

static struct cy_queue *some_queue(struct history *history, bool leaf)
{
	struct cy_queue *chosen = nullptr;
	unsigned int seen = 0;

	for_each_queue(queue, history->yard.model)
		if (queue->parent && !(leaf && cy_queue_child_after(queue, 0)) &&
		    roll(&history->dice, ++seen) == 0)
			chosen = queue;
	return chosen;
}

static const char *some_request(struct history *history)
{
	struct dice *dice = &history->dice;
	struct cy_buf *text = &history->text;
	bool owner = roll(dice, 3) == 0;

	cy_buf_truncate(text, 0);
	if (!history->plain && roll(dice, 12) == 0) {
		cy_buf_printf(text, "mode=share vcores=1 within=c%u %s", roll(dice, IDS),
			      ONE_OF(dice, "", "pid=1", "keep=yes"));
		return text->data;
	}
	cy_buf_printf(text, "queue=%s priority=%u %s within=none ", some_queue(history, true)->path,
		      roll(dice, 2), ONE_OF(dice, "numa=local", "numa=local", "numa=any"));
	if (owner)
		cy_buf_printf(text, "mode=%s vcores=%u smt=%s ",
			      ONE_OF(dice, "exclusive", "reserved"), 1 + roll(dice, 5),
			      ONE_OF(dice, "whole", "whole", "split", "off"));
	else
		cy_buf_printf(text, "mode=%s vcores=%s ",
			      ONE_OF(dice, "share", "share", "share", "any"),
			      ONE_OF(dice, "0.5", "1", "1", "2", "3", "4", "7"));
	if (!history->plain)
		cy_buf_printf(text, "wait=%s memory=%s %s %s", ONE_OF(dice, "yes", "no"),
			      ONE_OF(dice, "0", "0", "1G", "3G"), ONE_OF(dice, "", "pid=1"),
			      ONE_OF(dice, "", "", "", "", "membind=yes", "preemptible=no",
				     "preemptible=yes", "keep=yes"));
	if (!history->plain && owner && roll(dice, 6) == 0) {
		cy_buf_truncate(text, 0);
		cy_buf_printf(text, "queue=%s mode=exclusive wait=yes cpus=%s",
			      some_queue(history, true)->path, ONE_OF(dice, "2-3", "4-7", "9"));
	}
	return text->data;
}

static int plug_cpus(struct history *history)
{
	CY_AUTO_SET cy_set *online =
		set_from(ONE_OF(&history->dice, "0-31", "0-31", "0-2,4-8,10-31", "1-6"));
	AUTO_MACHINE struct cy_machine *machine = nullptr;
	struct cy_error *err = &history->yard.error;

	return cy_machine_restrict(history->machine, online, nullptr, &machine, err)
		       ?: cy_decide_machine(history->yard.plan, machine, err);
}

static int change_a_setting(struct history *history)
{
	struct cy_plan *plan = history->yard.plan;
	struct cy_error *err = &history->yard.error;
	struct dice *dice = &history->dice;

	switch (roll(dice, 8)) {
	case 0:
		return cy_decide_set_node(
			plan, "cpus", ONE_OF(dice, "auto", "auto", "0-7", "0-2,5-11", "3-11"), err);
	case 1:
		return cy_decide_set_node(plan, "housekeeping", ONE_OF(dice, "auto", "5", "6-7"),
					  err);
	case 2:
		return cy_decide_set_node(plan, "preemption", ONE_OF(dice, "on", "on", "observe"),
					  err);
	case 3:
		return cy_decide_set_queue(plan, some_queue(history, false), "preemption",
					   ONE_OF(dice, "inherit", "kill", "off"), err);
	case 4:
		return cy_decide_set_queue(plan, some_queue(history, false), "state",
					   ONE_OF(dice, "running", "running", "stopped"), err);
	case 5:
		return plug_cpus(history);
	default:
		return cy_decide_set_queue(
			plan, some_queue(history, false), "capacity",
			ONE_OF(dice, "1w", "5w", "0%", "60%", "vcores=3 memory=2G"), err);
	}
}

static struct cy_container *some_container(struct history *history)
{
	snprintf(history->id, sizeof(history->id), "c%u", roll(&history->dice, IDS));
	return cy_model_container(history->yard.model, history->id);
}

/* Growing keeps an owner's cores. Shrinking keeps a subset, and is never refused. */
static int resize(struct history *history, const struct cy_record *before)
{
	const cy_vcores vcores = (1 + roll(&history->dice, 5)) * CY_VCORE;
	const bool shrinks = vcores <= before->spec->vcores;
	const cy_set *had = before->grant.held, *has;
	char text[64];
	int r;

	allocations_left = -1;
	snprintf(text, sizeof(text), "vcores=%s", CY_VCORES_STR(vcores));
	r = yard_decide(&history->yard, history->id, text);
	/* Fewer cores may be too few to lie on all the nodes that its memory needs. */
	if (r < 0 && shrinks && !(had && before->grant.mems && before->grant.n_charges > 1))
		fail_msg("%s: %s", text, history->yard.error.text);
	has = before->container->record->grant.held;
	if (r == 0 && had && before->has_processes)
		assert_true(shrinks ? hwloc_bitmap_isincluded(has, had)
				    : hwloc_bitmap_isincluded(had, has));
	return r;
}

/* The request is made again, with the pairs that its refusal says would fit. */
static void check_advice(struct history *history)
{
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	const struct cy_error refusal = history->yard.error;
	const char *end = strstr(refusal.text, " would fit"), *start;
	struct cy_plan *plan = history->yard.plan;
	struct cy_error *err = &history->yard.error;

	/* Advice to a member is only about the size of its parent. */
	if (!end || cy_skip_prefix(end, " would fit once") ||
	    cy_skip_prefix(refusal.text, "within="))
		return;
	start = (const char *)memrchr(refusal.text, ';', end - refusal.text) + 1;
	assert_true(cy_ask_parse(&ask, history->text.data, history->text.length, err) > 0);
	assert_true(cy_ask_parse(&ask, start, end - start, err) > 0);
	cy_plan_drop(plan);
	if (cy_decide_place(yard_begin(&history->yard), &(struct cy_placing){ history->id, &ask },
			    err) < 0)
		fail_msg("%s: %s\nbut then: %s", history->text.data, refusal.text, err->text);
}

static int request_something(struct history *history)
{
	bool may_run_out = allocations_left >= 0;
	int r = yard_decide(&history->yard, history->id, some_request(history));

	if (r < 0 && !may_run_out)
		check_advice(history);
	return r;
}

/* Leaves the plan in hand. */
static int decide_something(struct history *history)
{
	struct cy_container *container = some_container(history);
	struct cy_plan *plan = yard_begin(&history->yard);
	unsigned int kind = roll(&history->dice, 10);

	if (kind == 0)
		return change_a_setting(history);
	if (container && kind < 4)
		return cy_decide_release(plan, container, &history->yard.error);
	if (container && kind < 7 && container->record->has_processes &&
	    (!container->record->spec->keep || container->record->notice.killed))
		return cy_decide_exit(plan, container, &history->yard.error);
	if (container && kind == 7 && container->record->state == CY_RUNNING &&
	    !container->record->parent && !container->record->spec->cpus)
		return resize(history, container->record);
	return request_something(history);
}

static void check_that_cores_stayed(const struct history *history)
{
	const struct cy_plan *plan = history->yard.plan;

	for (size_t i = 0; i < plan->n_changes; i++) {
		const struct cy_change *change = &plan->changes[i];
		const struct cy_record *before = change->container.before,
				       *after = change->container.after;

		if (change->kind != CY_CHANGE_CONTAINER)
			return;
		if (!before || !after || change->container.object == plan->subject ||
		    before->parent)
			continue;
		assert_true(!before->grant.held || !after->grant.held ||
			    hwloc_bitmap_isequal(before->grant.held, after->grant.held));
		if (plan->subject && before->state == CY_RUNNING && after->state != CY_RUNNING) {
			assert_true(before->preemptible);
			assert_ptr_not_equal(before->queue, plan->subject->record->queue);
		}
	}
}

/* An explanation may go on to give the reason why a container waits. */
static void check_that_it_was_foretold(const char *events, const char *explanation)
{
	const char *event = events, *line = explanation;

	while (*event && *line && strncmp(event, line, strcspn(event, "\n")) == 0) {
		event = strchr(event, '\n') + 1;
		line = strchr(line, '\n') + 1;
	}
	if (*event || *line)
		fail_msg("explained:\n%shappened:\n%s", explanation, events);
}

static void every_history_settles_and_adds_up_and_a_refusal_changes_nothing(void **state)
{
	CY_AUTO_BUF struct cy_buf before = {};
	CY_AUTO_BUF struct cy_buf after = {};

	for (unsigned int number = 0; number < count_of_histories(); number++) {
		CY_AUTO(history_clear) struct history history;
		struct yard *yard = &history.yard;

		history_start(&history, number, false);
		for (int step = 0; step < STEPS; step++) {
			CY_AUTO_BUF struct cy_buf explanation = {};
			CY_AUTO_BUF struct cy_buf events = {};
			int r;

			dump_model(yard, &before);
			allocations_left =
				roll(&history.dice, 10) ? -1 : (long)roll(&history.dice, 20);
			r = decide_something(&history);
			allocations_left = -1;
			if (r == 0) {
				cy_plan_finish(yard->plan);
				check_that_cores_stayed(&history);
				assert_int_equal(cy_plan_explain(yard->plan, &explanation, nullptr),
						 0);
				cy_plan_revert(yard->plan);
			} else {
				cy_plan_drop(yard->plan);
			}
			dump_model(yard, &after);
			check_same_dump(&before, &after);
			cy_plan_apply(yard->plan);
			yard->events = &events;
			yard_conclude(yard, r);
			yard->events = nullptr;
			check_that_it_was_foretold(cy_buf_text(&events), cy_buf_text(&explanation));
			yard_pass(yard, roll(&history.dice, 4) ? 0 : CY_SECOND);
			check_invariants(yard);
		}
		check_restores(yard);
		cy_buf_truncate(&before, 0);
		cy_model_show_config(yard->model, &before);
		if (yard_configure(yard, before.data) < 0)
			fail_msg("history %u: %s", number, yard->error.text);
	}
}

/* Whether the request would run, with no preemption, if the chosen ones had gone. */
static bool fits_without(struct history *history, struct cy_container **containers,
			 unsigned int chosen)
{
	struct yard *yard = &history->yard;
	struct cy_plan *plan = yard_begin(yard);
	int r = cy_decide_set_node(plan, "preemption", "observe", &yard->error);

	for (unsigned int i = 0; chosen >> i; i++)
		if (chosen >> i & 1)
			r = r ?: cy_decide_release(plan, containers[i], &yard->error);
	r = r ?: yard_decide(yard, history->id, history->text.data);
	cy_plan_drop(plan);
	return r == 0;
}

/* Taken smallest first, each is from a queue that is in surplus if the largest is. */
static bool may_be_taken(struct cy_container **containers, const cy_vcores *surplus,
			 unsigned int chosen)
{
	for (unsigned int i = 0; chosen >> i; i++) {
		cy_vcores sum = 0, largest = 0;

		for (unsigned int j = 0; chosen >> j; j++) {
			const struct cy_record *record = containers[j]->record;

			if (chosen >> j & 1 && record->queue == containers[i]->record->queue) {
				sum += record->size[CY_VCORES];
				largest = MAX(largest, record->size[CY_VCORES]);
			}
		}
		if (sum && sum - largest >= surplus[i])
			return false;
	}
	return true;
}

static void print_history(const struct history *history)
{
	const struct yard *yard = &history->yard;

	print_error("%s: %s\n", history->description, history->text.data);
	for_each_container(container, yard->model)
		print_error("%s: %s of %s on %s\n", container->id,
			    CY_AMOUNT_STR(CY_VCORES, container->record->size[CY_VCORES]),
			    container->record->queue->path, yard_cpus(yard, container->id).text);
}

/* Returns whether the search was small enough to be made. */
static bool check_no_victims_would_do(struct history *history)
{
	struct yard *yard = &history->yard;
	struct cy_container *candidates[IDS];
	const struct cy_record *wish;
	cy_vcores surplus[IDS];
	unsigned int n = 0;
	bool entitled;

	yard_begin(yard);
	assert_int_equal(cy_decide_set_node(yard->plan, "preemption", "observe", &yard->error), 0);
	cy_buf_puts(&history->text, " wait=yes");
	assert_int_equal(yard_decide(yard, history->id, history->text.data), 0);
	cy_buf_truncate(&history->text, history->text.length - strlen(" wait=yes"));
	wish = yard->plan->subject->record;
	entitled = wish->queue->account[CY_VCORES].allocated + wish->size[CY_VCORES] <=
		   MIN(cy_queue_figure(yard->model, wish->queue, CY_GUARANTEED, CY_VCORES),
		       cy_queue_figure(yard->model, wish->queue, CY_FAIR_SHARE, CY_VCORES));
	for_each_container(container, yard->model) {
		const struct cy_record *record = container->record;

		surplus[n] = cy_queue_figure(yard->model, record->queue, CY_SURPLUS, CY_VCORES);
		if (surplus[n] && record->preemptible && record->size[CY_VCORES] &&
		    record->queue != wish->queue)
			candidates[n++] = container;
	}
	cy_plan_drop(yard->plan);
	for (unsigned int chosen = 1; entitled && n <= MOST_CANDIDATES && chosen < 1U << n;
	     chosen++) {
		if (!may_be_taken(candidates, surplus, chosen) ||
		    !fits_without(history, candidates, chosen))
			continue;
		print_history(history);
		for (unsigned int i = 0; i < n; i++)
			print_error("%s %s, of a surplus of %s\n",
				    chosen >> i & 1 ? "take" : "leave", candidates[i]->id,
				    CY_VCORES_STR(surplus[i]));
		fail_msg("'%s' was refused, though those victims would have done",
			 history->text.data);
	}
	return entitled && n && n <= MOST_CANDIDATES;
}

static unsigned int victims_in_hand(const struct cy_plan *plan, struct cy_container **victims)
{
	unsigned int n = 0;

	for (size_t i = 0; i < plan->n_changes; i++)
		if (plan->changes[i].container.after->state == CY_PREEMPTED)
			victims[n++] = plan->changes[i].container.object;
	return n;
}

static void check_each_was_necessary(struct history *history, struct cy_container **victims,
				     unsigned int n)
{
	for (unsigned int spared = 0; spared < n; spared++) {
		if (!fits_without(history, victims, ((1U << n) - 1) & ~(1U << spared)))
			continue;
		print_history(history);
		fail_msg("%s was preempted in vain, as one of %u victims", victims[spared]->id, n);
	}
}

/* They would hold room, which is not what is being judged. */
static void release_the_preempted(struct yard *yard)
{
	struct cy_container *container = cy_model_container_after(yard->model, 0);

	while (container) {
		bool preempted = container->record->state == CY_PREEMPTED;

		if (preempted)
			yard_release(yard, container->id);
		container = preempted ? cy_model_container_after(yard->model, 0)
				      : cy_container_next(container);
	}
}

static void a_guarantee_is_met_if_any_victims_would_do_and_none_is_unnecessary(void **state)
{
	unsigned int preemptions = 0, searches = 0;

	for (unsigned int number = 0; number < 8 * count_of_histories(); number++) {
		CY_AUTO(history_clear) struct history history;
		struct yard *yard = &history.yard;

		history_start(&history, number, true);
		for (int step = 0; step < STEPS; step++) {
			struct cy_container *victims[IDS];
			unsigned int n;
			int r;

			if (some_container(&history)) {
				if (roll(&history.dice, 2))
					yard_release(yard, history.id);
				continue;
			}
			yard_begin(yard);
			r = yard_decide(yard, history.id, some_request(&history));
			cy_plan_finish(yard->plan);
			n = victims_in_hand(yard->plan, victims);
			cy_plan_drop(yard->plan);
			if (n)
				check_invariants(yard);
			searches += (r == -ENOSPC || r == -EDQUOT) &&
				    check_no_victims_would_do(&history);
			preemptions += n > 0;
			check_each_was_necessary(&history, victims, n);
			assert_int_equal(yard_place(yard, history.id, "%s", history.text.data), r);
			release_the_preempted(yard);
		}
	}
	print_message("%u preemptions and %u refusals were judged\n", preemptions, searches);
	assert_true(preemptions > 100 && searches > 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_history_settles_and_adds_up_and_a_refusal_changes_nothing),
		cmocka_unit_test(
			a_guarantee_is_met_if_any_victims_would_do_and_none_is_unnecessary),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

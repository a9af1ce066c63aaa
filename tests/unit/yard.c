#include "tests/unit/yard.h"

#include <stdarg.h>
#include <stdio.h>

#include "partitioner/config.h"

enum { MOST_STEPS_TO_SETTLE = 100000 };

static void insist(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s\n", what);
	abort();
}

struct yard yard_on(struct cy_machine *machine, const char *settings)
{
	struct yard yard = { .model = cy_model_new(machine, "/idle"), .now = CY_SECOND };

	cy_machine_unref(machine);
	yard.plan = cy_plan_new(yard.model);
	insist(!settings || yard_configure(&yard, settings) == 0, yard.error.text);
	return yard;
}

struct yard yard_new(const char *machine, const char *settings)
{
	struct cy_machine *loaded;
	struct cy_error error;

	insist(cy_machine_load(machine, &loaded, &error) == 0, error.text);
	return yard_on(loaded, settings);
}

void yard_clear(struct yard *yard)
{
	cy_plan_free(yard->plan);
	cy_model_free(yard->model);
}

struct cy_plan *yard_begin(struct yard *yard)
{
	cy_plan_begin(yard->plan, yard->now);
	return yard->plan;
}

int yard_decide(struct yard *yard, const char *id, const char *text)
{
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	int r = cy_ask_parse(&ask, text, strlen(text), &yard->error);
	const char *const aliases[] = { ask.values.owner, nullptr };

	return MIN(r, 0)
		       ?: cy_decide_place(yard->plan, &(struct cy_placing){ id, &ask, aliases },
					  &yard->error);
}

static void describe_plan(const struct cy_plan *plan, struct cy_buf *text)
{
	for (size_t i = 0; i < plan->n_changes; i++) {
		cy_change_describe(plan, &plan->changes[i], text);
		cy_buf_putc(text, '\n');
	}
}

static void print_plan(const struct cy_plan *plan)
{
	CY_AUTO_BUF struct cy_buf text = {};

	describe_plan(plan, &text);
	fprintf(stderr, "%s\n", cy_buf_text(&text));
}

int yard_conclude(struct yard *yard, int result)
{
	if (result < 0) {
		cy_plan_drop(yard->plan);
		return result;
	}
	for (int steps = 0; steps == 0 || yard->plan->n_changes; steps++) {
		cy_plan_finish(yard->plan);
		if (steps > MOST_STEPS_TO_SETTLE - 10)
			print_plan(yard->plan);
		insist(steps < MOST_STEPS_TO_SETTLE, "the node does not settle");
		if (yard->events)
			describe_plan(yard->plan, yard->events);
		cy_plan_commit(yard->plan);
		insist(cy_decide_next(yard_begin(yard), &yard->error) == 0, yard->error.text);
	}
	return 0;
}

int yard_place(struct yard *yard, const char *id, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	yard_begin(yard);
	return yard_conclude(yard, yard_decide(yard, id, text));
}

static struct cy_container *container_of(const struct yard *yard, const char *id)
{
	struct cy_container *container = cy_model_container(yard->model, id);

	insist(container, "there is no such container");
	return container;
}

static struct cy_queue *queue_of(const struct yard *yard, const char *path)
{
	struct cy_queue *queue = cy_model_queue(yard->model, path);

	insist(queue, "there is no such queue");
	return queue;
}

int yard_release(struct yard *yard, const char *id)
{
	return yard_conclude(
		yard, cy_decide_release(yard_begin(yard), container_of(yard, id), &yard->error));
}

int yard_exit(struct yard *yard, const char *id)
{
	return yard_conclude(
		yard, cy_decide_exit(yard_begin(yard), container_of(yard, id), &yard->error));
}

int yard_configure(struct yard *yard, const char *settings)
{
	CY_AUTO_CONFIG struct cy_config config = {};
	struct cy_plan *plan = yard_begin(yard);
	int r = cy_config_parse(&config, settings, strlen(settings), &yard->error);

	return yard_conclude(yard, r ?: cy_decide_config(plan, &config, &yard->error));
}

int yard_set(struct yard *yard, const char *path, const char *key, const char *value)
{
	struct cy_plan *plan = yard_begin(yard);

	if (path)
		return yard_conclude(yard, cy_decide_set_queue(plan, queue_of(yard, path), key,
							       value, &yard->error));
	return yard_conclude(yard, cy_decide_set_node(plan, key, value, &yard->error));
}

void yard_pass(struct yard *yard, cy_usec time)
{
	yard->now += time;
	yard_begin(yard);
	yard_conclude(yard, 0);
}

const char *yard_state(const struct yard *yard, const char *id)
{
	const struct cy_container *container = cy_model_container(yard->model, id);

	return container ? cy_state_names[container->record->state] : "gone";
}

struct cy_set_text yard_cpus(const struct yard *yard, const char *id)
{
	CY_AUTO_SET cy_set *cpus = cy_set_new();

	cy_layout_cpus(&yard->model->layout, container_of(yard, id)->record, cpus);
	return cy_set_text(cpus);
}

cy_amount yard_figure(const struct yard *yard, const char *path, enum cy_figure figure,
		      enum cy_resource resource)
{
	return cy_queue_figure(yard->model, queue_of(yard, path), figure, resource);
}

#include "partitioner/standing.h"

#include "partitioner/fit.h"
#include "partitioner/line.h"
#include "partitioner/names.h"

/* What gives room up goes first, then what has the least choice, and members after parents. */
enum turn { SHRINKING, ON_CPUS, ON_NODES, ANYWHERE, MEMBERS, TURNS };

/* The last has no id. */
struct cy_listed {
	struct cy_placing placing;
	unsigned int line;
	enum turn turn;
};

static enum turn turn_of(const struct cy_spec *spec, const struct cy_spec *was)
{
	if (spec->within)
		return MEMBERS;
	if (was && spec->vcores <= was->vcores && spec->memory <= was->memory)
		return SHRINKING;
	if (spec->cpus)
		return ON_CPUS;
	return spec->nodes || spec->near || spec->kind ? ON_NODES : ANYWHERE;
}

static const struct cy_record *record_of(const struct cy_model *model, const char *id)
{
	const struct cy_container *container = cy_model_container(model, id);

	return container ? container->record : nullptr;
}

struct cy_listed *cy_standing_list(const struct cy_model *model, const struct cy_config *config)
{
	struct cy_listed *list = calloc(HASH_COUNT(config->placements) + 1, sizeof(*list));
	struct cy_listed *end = list;

	for (const struct cy_config_placement *entry = config->placements; list && entry;
	     entry = entry->hh.next) {
		const struct cy_record *was = record_of(model, entry->id);

		*end++ = (struct cy_listed){
			{ entry->id, &entry->ask, entry->aliases, .listed = true },
			entry->line,
			turn_of(&entry->ask.values, was ? was->spec : nullptr),
		};
	}
	return list;
}

static int release_unlisted(struct cy_plan *plan, const struct cy_config *config, bool members,
			    struct cy_error *err)
{
	struct cy_container *container;

	for (uint64_t serial = 0; (container = cy_model_standing_after(plan->model, serial));
	     serial = container->serial) {
		const struct cy_config_placement *entry;
		int r;

		HASH_FIND_STR(config->placements, container->id, entry);
		if (entry || (bool)container->record->parent != members)
			continue;
		r = cy_decide_release(plan, container, err);
		if (r < 0) {
			cy_error_prefix(err, "[placement %s] is left out, but ", container->id);
			return r;
		}
	}
	return 0;
}

/* Until its turn, it is in this queue, and with `leaves` it has neither room nor a parent. */
static int set_aside(struct cy_plan *plan, struct cy_placing *placing, const struct cy_record *was,
		     struct cy_queue *queue, bool leaves, struct cy_error *err)
{
	struct cy_record aside = *was;

	aside.queue = queue;
	if (leaves) {
		aside.state = CY_PENDING;
		aside.aside = true;
		aside.parent = nullptr;
		aside.grant = (struct cy_grant){};
		aside.size[CY_VCORES] = aside.size[CY_MB] = 0;
	}
	placing->vacated = was;
	return cy_plan_set_record(plan, cy_record_with_spec(plan->model, &aside, was->spec),
				  nullptr, err);
}

int cy_standing_release_others(struct cy_plan *plan, const struct cy_config *config,
			       struct cy_listed *list, struct cy_error *err)
{
	int r = release_unlisted(plan, config, true, err);

	for (struct cy_listed *listed = list; r == 0 && listed->placing.id; listed++) {
		const struct cy_record *was = record_of(plan->model, listed->placing.id);

		if (was && was->parent &&
		    !cy_streq(was->spec->within, listed->placing.ask->values.within))
			r = set_aside(plan, &listed->placing, was, was->queue, true, err);
	}
	return r ?: release_unlisted(plan, config, false, err);
}

/* Frees for the others what it is about to leave anyway: its room, and if `early`, its queue. */
static int vacate(struct cy_plan *plan, struct cy_placing *placing, bool early,
		  struct cy_error *err)
{
	const struct cy_spec *spec = &placing->ask->values;
	const struct cy_record *was = record_of(plan->model, placing->id);
	struct cy_queue *queue = cy_model_queue(plan->model, spec->queue ?: CY_DEFAULT_QUEUE);
	bool moves;

	/* One that has left its parent is out of the way already. */
	if (!was || was->spec->within)
		return 0;
	moves = was->state == CY_RUNNING &&
		cy_asks_for_another_place(cy_spec_difference(was->spec, spec) &
					  placing->ask->named);
	if (!early || !queue || !cy_queue_is_leaf(queue) || was->container->members.root ||
	    (was->state != CY_RUNNING && was->state != CY_PENDING))
		queue = was->queue;
	placing->vacated = nullptr;
	return moves || queue != was->queue ? set_aside(plan, placing, was, queue, moves, err) : 0;
}

static int place_all(struct cy_plan *plan, struct cy_listed *list, bool as_written,
		     struct cy_error *err)
{
	int r = 0;

	for (struct cy_listed *listed = list; r == 0 && listed->placing.id; listed++)
		r = vacate(plan, &listed->placing, !as_written, err);
	for (enum turn turn = 0; r == 0 && turn < TURNS; turn++) {
		for (const struct cy_listed *listed = list; listed->placing.id; listed++) {
			bool loses_its_lead =
				as_written && (listed->turn == ON_CPUS || listed->turn == ON_NODES);

			if ((loses_its_lead ? ANYWHERE : listed->turn) == turn &&
			    (r = cy_decide_place(plan, &listed->placing, err)) < 0) {
				cy_error_prefix(err, "line %u: [placement %s]: ", listed->line,
						listed->placing.id);
				return r;
			}
		}
	}
	return r;
}

/* Where there is not room for all, the text's order says who gets it, and which line is refused. */
int cy_standing_place(struct cy_plan *plan, struct cy_listed *list, struct cy_error *err)
{
	const size_t mark = plan->n_changes;
	int r = place_all(plan, list, false, err);

	if (!cy_is_lack_of_room(r))
		return r;
	cy_plan_rewind(plan, mark);
	return place_all(plan, list, true, err);
}

static int seat(struct cy_plan *plan, const struct cy_record *record)
{
	struct cy_attempt attempt = cy_attempt_for(plan, record);

	if (record->state != CY_PENDING || !cy_is_in_line(record, plan->now) ||
	    cy_measure(plan->model, record->spec, attempt.size, nullptr) < 0)
		return 0;
	return cy_try(&attempt, nullptr, nullptr);
}

int cy_standing_seat_all(struct cy_plan *plan, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	int r = 0;

	if (!model->rebooted)
		return 0;
	model->rebooted = false;
	for (enum turn turn = ON_CPUS; turn <= ANYWHERE; turn++) {
		/* The order matters only if some have less choice than others. */
		if (turn == ANYWHERE && !plan->n_changes)
			break;
		for (const struct cy_container *container = cy_model_standing_after(model, 0);
		     r == 0 && container;
		     container = cy_model_standing_after(model, container->serial))
			if (turn_of(container->record->spec, nullptr) == turn)
				r = seat(plan, container->record);
	}
	if (r < 0)
		cy_plan_rewind(plan, 0);
	return r == -ENOMEM ? cy_fail_oom(err) : 0;
}

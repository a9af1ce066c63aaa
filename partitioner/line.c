#include "partitioner/line.h"

#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/workspace.h"

bool cy_is_in_line(const struct cy_record *record, cy_usec now)
{
	if (record->container->retry_at > now)
		return false;
	return record->state == CY_PREEMPTED ||
	       !CY_INHERITED(record->queue, stopped, false)->settings->stopped;
}

static const struct cy_record *first_not_postponed(const struct cy_record *record, cy_usec now)
{
	const uint64_t shape = record->shape;

	while (record->container->retry_at > now) {
		const struct cy_link *next = cy_tree_next(&record->by_shape);

		if (!next || CY_RECORD(next, by_shape)->shape != shape)
			break;
		record = CY_RECORD(next, by_shape);
	}
	return record;
}

const struct cy_record *cy_next_in_line(const struct cy_queue *leaf, const struct cy_record *record,
					cy_usec now)
{
	while ((record = cy_next_shape(leaf, record))) {
		record = first_not_postponed(record, now);
		if (!record->promise && cy_is_in_line(record, now))
			break;
	}
	return record;
}

static bool may_hold_room(struct cy_model *model, const struct cy_record *record)
{
	cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(record);

	/* One that can never run must hold none. */
	return cy_is_entitled(model, record->queue, wanted) &&
	       cy_measure(model, record->spec, wanted, nullptr) == 0;
}

static const struct cy_record *first_entitled(const struct cy_plan *plan, struct cy_queue *leaf)
{
	const cy_amount least[CY_RESOURCES] = CY_LEAST_WANTED_IN(leaf);
	const struct cy_record *record = nullptr, *first = nullptr;

	if (!cy_is_entitled(plan->model, leaf, least))
		return nullptr;
	while ((record = cy_next_in_line(leaf, record, plan->now)))
		if ((!first || cy_compare_waiters(record, first) < 0) &&
		    may_hold_room(plan->model, record))
			first = record;
	return first;
}

static cy_amount free_for(const struct cy_record *holder, enum cy_resource r)
{
	cy_amount amount = cy_record_pending(holder, r);

	cy_for_each_upward(queue, holder->queue) {
		const struct cy_account *account = &queue->account[r];

		amount = MIN(amount,
			     account->ceiling - account->allocated -
				     cy_spoken_for(account->promised, account->leaving, false));
	}
	return MAX(amount, 0);
}

/* A node that could take it whole comes first, so that its room gathers in one place. */
static cy_vcores worth_to_holder(const struct cy_model *model, const struct cy_record *holder,
				 unsigned int position, cy_vcores slack)
{
	const struct cy_numa_node *node = &model->node->machine->nodes[position];
	const struct cy_spec *spec = holder->spec;
	cy_vcores most = model->node->pool_sizes[position];

	if (slack <= 0 || !cy_spec_allows_node(spec, node->number) ||
	    (spec->cpus && !hwloc_bitmap_intersects(spec->cpus, node->cpus)))
		return 0;
	if (cy_spec_owns_cores(spec))
		most -= cy_vcores_on(model, model->node->housekeeping, position);
	return slack + (most >= holder->size[CY_VCORES] ? CY_MAX_CPUS * CY_VCORE : 0);
}

static void locate(struct cy_plan *plan, struct cy_hold *hold)
{
	const struct cy_attempt attempt = cy_attempt_for(plan, hold->holder);
	const struct cy_room *room = cy_room_survey(&attempt);
	cy_vcores *worth = plan->model->workspace->space;
	cy_vcores left = hold->holder->spec->isolated ? 0 : hold->amount[CY_VCORES];

	for (unsigned int i = 0; i < room->machine->n_nodes; i++) {
		hold->on_node[i] = 0;
		worth[i] = worth_to_holder(plan->model, hold->holder, i, room->slack[i]);
	}
	while (left) {
		unsigned int best = 0;

		for (unsigned int i = 1; i < room->machine->n_nodes; i++)
			best = worth[i] > worth[best] ? i : best;
		if (!worth[best])
			break;
		worth[best] = 0;
		hold->on_node[best] = MIN(left, room->slack[best]);
		left -= hold->on_node[best];
	}
	hold->amount[CY_VCORES] -= left;
}

const struct cy_hold *cy_line_hold(struct cy_plan *plan)
{
	struct cy_hold *hold = &plan->model->workspace->hold;

	cy_shares_refresh(plan->model);
	hold->holder = nullptr;
	cy_tree_for_each(link, &plan->model->waiting_leaves)
		if ((hold->holder = first_entitled(plan, CY_QUEUE(link, in_waiting))))
			break;
	if (!hold->holder)
		return nullptr;
	cy_for_each_resource(r)
		hold->amount[r] = free_for(hold->holder, r);
	locate(plan, hold);
	return hold;
}

static bool comes_before(const struct cy_attempt *attempt, const struct cy_record *holder)
{
	const struct cy_record *wish = attempt->wish, *had = attempt->had;
	int64_t fullness = wish->queue->fullness;

	if (wish->queue == holder->queue)
		return cy_compare_waiters(wish, holder) < 0;
	/* One that grows is out of the ledger while it is decided, but its queue still has it. */
	if (had && had->queue == wish->queue)
		fullness = cy_fullness(wish->queue, had);
	return (CY_COMPARE(fullness, holder->queue->fullness)
			?: CY_COMPARE(wish->container->serial, holder->container->serial)) < 0;
}

const struct cy_hold *cy_hold_against(const struct cy_attempt *attempt, const struct cy_hold *hold)
{
	const struct cy_record *wish = attempt->wish;
	const cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(wish);

	if (!hold || hold->holder->container == wish->container)
		return nullptr;
	if (comes_before(attempt, hold->holder) &&
	    cy_is_entitled(attempt->plan->model, wish->queue, wanted))
		return nullptr;
	return hold;
}

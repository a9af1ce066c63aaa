#include "partitioner/line.h"

#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/workspace.h"

/* How much of its guarantee a queue holds, by its fuller resource. Those with none come last. */
static int64_t fullness(const struct cy_queue *leaf)
{
	const int64_t whole = 1 << 20, last = INT64_MAX / 2;
	int64_t most = 0;

	cy_for_each_resource(r) {
		const struct cy_account *account = &leaf->account[r];

		if (account->guaranteed)
			most = MAX(most, account->allocated * whole / account->guaranteed);
		else if (r == CY_VCORES || account->allocated)
			return last + leaf->account[CY_VCORES].allocated;
	}
	return most;
}

int cy_compare_in_line(const struct cy_record *a, const struct cy_record *b)
{
	if (a->queue == b->queue)
		return cy_compare_waiters(a, b);
	return CY_COMPARE(fullness(a->queue), fullness(b->queue))
		       ?: CY_COMPARE(a->container->serial, b->container->serial);
}

bool cy_is_in_line(const struct cy_record *record, cy_usec now)
{
	if (record->container->retry_at > now)
		return false;
	return record->state == CY_PREEMPTED ||
	       !CY_INHERITED(record->queue, stopped, false)->settings->stopped;
}

static const struct cy_record *first_entitled(const struct cy_plan *plan, struct cy_queue *leaf)
{
	cy_amount wanted[CY_RESOURCES] = { leaf->account[CY_VCORES].least_wanted,
					   leaf->account[CY_MB].least_wanted };

	if (!cy_is_entitled(plan->model, leaf, wanted))
		return NULL;
	cy_tree_for_each(link, &leaf->waiting) {
		const struct cy_record *record = CY_RECORD(link, in_queue);

		cy_for_each_resource(r)
			wanted[r] = cy_record_pending(record, r);
		/* One with a promise has its room already, and one that can never run must hold
		 * none. */
		if (!record->promise && cy_is_entitled(plan->model, leaf, wanted) &&
		    cy_is_in_line(record, plan->now) &&
		    cy_measure(plan->model, record->spec, wanted, NULL) == 0)
			return record;
	}
	return NULL;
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
	cy_set *cpus = model->workspace->spare;

	if (slack <= 0 || !cy_spec_allows_node(holder->spec, node->number) ||
	    (holder->spec->cpus && !hwloc_bitmap_intersects(holder->spec->cpus, node->cpus)))
		return 0;
	hwloc_bitmap_and(cpus, node->cpus, model->node->managed);
	if (cy_spec_owns_cores(holder->spec))
		hwloc_bitmap_andnot(cpus, cpus, model->node->housekeeping);
	return slack + (hwloc_bitmap_weight(cpus) * CY_VCORE >= holder->size[CY_VCORES]
				? CY_MAX_CPUS * CY_VCORE
				: 0);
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
	hold->holder = NULL;
	cy_tree_for_each(link, &plan->model->waiting_leaves) {
		struct cy_queue *leaf = CY_QUEUE(link, in_waiting);
		const struct cy_record *first;

		if (hold->holder && fullness(leaf) > fullness(hold->holder->queue))
			continue;
		first = first_entitled(plan, leaf);
		if (first && (!hold->holder || cy_compare_in_line(first, hold->holder) < 0))
			hold->holder = first;
	}
	if (!hold->holder)
		return NULL;
	cy_for_each_resource(r)
		hold->amount[r] = free_for(hold->holder, r);
	locate(plan, hold);
	return hold;
}

const struct cy_hold *cy_hold_against(struct cy_model *model, const struct cy_hold *hold,
				      const struct cy_record *record)
{
	const cy_amount wanted[CY_RESOURCES] = CY_WANTED_BY(record);

	if (!hold || hold->holder->container == record->container)
		return NULL;
	return cy_compare_in_line(record, hold->holder) < 0 &&
			       cy_is_entitled(model, record->queue, wanted)
		       ? NULL
		       : hold;
}

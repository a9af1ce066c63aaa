#include "partitioner/shares.h"

#include "partitioner/ledger.h"
#include "partitioner/workspace.h"

/* Fractions of a unit. With the slack, thirds that were rounded down still add up to a whole. */
enum { EXACT = 1 << 20, SLACK = 1 << 10 };

static cy_amount whole(int64_t exact)
{
	return (exact + SLACK) / EXACT;
}

static int64_t scale(__int128 amount, __int128 numerator, __int128 denominator)
{
	return denominator ? (int64_t)((unsigned __int128)(amount * numerator) /
				       (unsigned __int128)denominator)
			   : 0;
}

static struct cy_portion capacity_of(const struct cy_queue *queue, enum cy_resource r)
{
	return queue->ending ? (struct cy_portion){ CY_WEIGHT, 0 } : queue->settings->capacity[r];
}

/* Absolute amounts come first, percentages divide the remainder, and weights what is then left. */
static void divide_limits(struct cy_queue *parent, enum cy_resource r)
{
	struct cy_account *top = &parent->account[r];
	__int128 sum[CY_WEIGHT + 1] = {};
	int64_t pot[CY_WEIGHT + 1];

	cy_for_each_child(child, parent)
		sum[capacity_of(child, r).unit] += capacity_of(child, r).value;
	top->children_capacity[CY_ABSOLUTE] = (int64_t)sum[CY_ABSOLUTE];
	top->children_capacity[CY_PERCENT] = (int64_t)sum[CY_PERCENT];
	pot[CY_ABSOLUTE] = (int64_t)MIN(sum[CY_ABSOLUTE] * EXACT, top->exact_guaranteed);
	pot[CY_PERCENT] = top->exact_guaranteed - pot[CY_ABSOLUTE];
	pot[CY_WEIGHT] =
		scale(pot[CY_PERCENT], MAX(CY_ALL_PERCENT - sum[CY_PERCENT], 0), CY_ALL_PERCENT);
	sum[CY_PERCENT] = MAX(sum[CY_PERCENT], CY_ALL_PERCENT);

	cy_for_each_child(child, parent) {
		const struct cy_portion least = capacity_of(child, r);
		const struct cy_portion *most = &child->settings->max_capacity[r];
		struct cy_account *account = &child->account[r];
		int64_t guaranteed = scale(pot[least.unit], least.value, sum[least.unit]);

		if (most->unit == CY_PERCENT)
			account->exact_ceiling =
				scale(top->exact_ceiling, most->value, CY_ALL_PERCENT);
		else
			account->exact_ceiling = MIN(most->value * EXACT, top->exact_ceiling);
		account->exact_guaranteed = MIN(guaranteed, account->exact_ceiling);
	}
}

/* Returns whether the demand or the floor has changed, and passes that on to the parent's sums. */
static bool update_demand(struct cy_queue *queue, enum cy_resource r)
{
	struct cy_account *account = &queue->account[r];
	cy_amount demand = account->children_demand;
	cy_amount floor = account->children_floor;

	if (!queue->children.root) {
		demand = account->allocated + account->pending;
		floor = MAX(MIN(account->allocated, account->guaranteed),
			    queue->preemption == CY_PREEMPT_OFF ? account->allocated
								: account->protected);
	}
	demand = MIN(demand, account->ceiling);
	if (demand == account->demand && floor == account->floor)
		return false;
	if (queue->parent) {
		struct cy_account *top = &queue->parent->account[r];

		top->children_demand += demand - account->demand;
		top->children_floor += floor - account->floor;
		/* While all can have their guarantees, a floor below one decides nothing. */
		if (demand != account->demand || top->short_of_guarantees ||
		    MAX(floor, account->floor) > account->guaranteed)
			top->divided = CY_UNSET;
	}
	account->demand = demand;
	account->floor = floor;
	return true;
}

static void refresh(struct cy_model *model, struct cy_queue *queue)
{
	queue->preemption = queue->settings->preemption ?: queue->parent->preemption;
	cy_for_each_resource(r) {
		struct cy_account *account = &queue->account[r];

		account->ceiling = whole(account->exact_ceiling);
		account->guaranteed = whole(account->exact_guaranteed);
		account->demand = account->floor = account->children_demand =
			account->children_floor = 0;
		account->divided = CY_UNSET;
		divide_limits(queue, r);
	}
	cy_for_each_child(child, queue)
		refresh(model, child);
	cy_ledger_line_up(model, queue);
	cy_for_each_resource(r)
		update_demand(queue, r);
}

void cy_shares_refresh(struct cy_model *model)
{
	if (!model->limits_stale)
		return;
	cy_for_each_resource(r) {
		struct cy_account *account = &model->root->account[r];

		account->exact_guaranteed = account->exact_ceiling =
			model->node->capacity[r] * EXACT;
	}
	refresh(model, model->root);
	model->limits_stale = false;
}

void cy_shares_touch(struct cy_model *model, struct cy_queue *leaf)
{
	cy_ledger_line_up(model, leaf);
	if (model->limits_stale)
		return;
	cy_for_each_resource(r)
		cy_for_each_upward(queue, leaf)
			if (!update_demand(queue, r))
				break;
}

/*
 * Gives each claimant clamp(L * weight, floor, demand), with L as large as the pot allows, and
 * returns what is left. Each round settles those who are certain to sit at a bound, and so at
 * least one: no weights can make it spin.
 */
static int64_t fill(struct cy_claimant *claimants, size_t n, int64_t pot)
{
	while (n) {
		__int128 weights = 0, excess = 0;
		int64_t level = MAX(pot, 0);
		size_t open = 0;

		for (size_t i = 0; i < n; i++)
			weights += claimants[i].weight;
		for (struct cy_claimant *c = claimants; c < claimants + n; c++) {
			c->offer = scale(level, c->weight, weights);
			c->account->exact_share = MIN(c->demand, MAX(c->floor, c->offer));
			excess += c->account->exact_share - c->offer;
		}
		if (excess == 0)
			return 0;
		for (struct cy_claimant *c = claimants; c < claimants + n; c++) {
			if (excess > 0 ? c->offer < c->floor : c->offer > c->demand)
				pot -= c->account->exact_share;
			else
				claimants[open++] = *c;
		}
		n = open;
	}
	return pot;
}

static void divide_share(struct cy_model *model, struct cy_queue *parent, enum cy_resource r)
{
	struct cy_account *top = &parent->account[r];
	/* Those with a guarantee gather from the front, the others from the back. */
	struct cy_claimant *first = model->workspace->claimants, *end = first + CY_MAX_QUEUES + 1;
	struct cy_claimant *weighted = first, *even = end;
	__int128 pot = top->exact_share, owed = 0, even_floors = 0;

	cy_for_each_child(child, parent) {
		struct cy_account *account = &child->account[r];
		int64_t demand = account->demand == account->ceiling ? account->exact_ceiling
								     : account->demand * EXACT;
		int64_t floor = MIN(MIN(account->floor, account->ceiling) * EXACT, demand);
		struct cy_claimant claimant = { account, account->exact_guaranteed ?: 1, floor,
						demand };

		account->exact_share = floor;
		owed += MIN(demand, MAX(floor, account->exact_guaranteed));
		if (floor == demand) {
			pot -= floor;
		} else if (account->exact_guaranteed) {
			*weighted++ = claimant;
		} else {
			*--even = claimant;
			even_floors += floor;
		}
	}
	top->short_of_guarantees = owed > top->exact_share;
	top->divided = top->exact_share;
	pot = fill(first, weighted - first, (int64_t)MAX(pot - even_floors, 0));
	if (pot > 0)
		fill(even, end - even, (int64_t)(pot + even_floors));
}

static void work_out_share(struct cy_model *model, struct cy_queue *queue, enum cy_resource r)
{
	struct cy_queue *parent = queue->parent;

	if (!parent) {
		queue->account[r].exact_share = queue->account[r].demand * EXACT;
		return;
	}
	work_out_share(model, parent, r);
	if (parent->account[r].divided != parent->account[r].exact_share)
		divide_share(model, parent, r);
}

cy_amount cy_fair_share(struct cy_model *model, struct cy_queue *queue, enum cy_resource resource)
{
	cy_shares_refresh(model);
	work_out_share(model, queue, resource);
	return whole(queue->account[resource].exact_share);
}

bool cy_is_entitled(struct cy_model *model, struct cy_queue *leaf,
		    const cy_amount wanted[CY_RESOURCES])
{
	cy_for_each_resource(r) {
		const struct cy_account *account = &leaf->account[r];
		cy_amount total = account->allocated + account->promised + wanted[r];

		if (wanted[r] && total > account->guaranteed &&
		    total > cy_fair_share(model, leaf, r))
			return false;
	}
	return true;
}

const struct cy_queue *cy_ceiling_source(const struct cy_queue *queue, enum cy_resource resource)
{
	while (queue->depth > 1 &&
	       queue->parent->account[resource].ceiling == queue->account[resource].ceiling)
		queue = queue->parent;
	return queue;
}

cy_amount cy_queue_figure(struct cy_model *model, struct cy_queue *queue, enum cy_figure figure,
			  enum cy_resource resource)
{
	const struct cy_account *account = &queue->account[resource];
	cy_amount amount;

	cy_shares_refresh(model);
	switch (figure) {
	case CY_GUARANTEED:
		return account->guaranteed;
	case CY_MAX_CAPACITY:
		return account->ceiling;
	case CY_MAX_ALLOCATION:
		amount = CY_INHERITED(queue, max_allocation[resource], CY_UNSET)
				 ->settings->max_allocation[resource];
		return amount == CY_UNSET ? model->node->capacity[resource]
					  : MIN(amount, model->node->capacity[resource]);
	case CY_ALLOCATED:
		return account->allocated;
	case CY_PENDING_AMOUNT:
		return account->pending;
	case CY_UTILIZATION:
		return queue->usage.now[resource];
	case CY_FAIR_SHARE:
		return cy_fair_share(model, queue, resource);
	case CY_DEFICIT:
		/* Nobody is owed more than they ask for. */
		if (account->demand <= account->allocated)
			return 0;
		amount = cy_fair_share(model, queue, resource);
		return MAX(MAX(amount, MIN(account->demand, account->guaranteed)) -
				   account->allocated,
			   0);
	case CY_SURPLUS:
		amount = cy_fair_share(model, queue, resource);
		return MAX(account->allocated - amount, 0);
	}
	return 0;
}

#include "partitioner/victims.h"

#include "partitioner/ledger.h"
#include "partitioner/workspace.h"

cy_usec cy_grace(const struct cy_queue *leaf)
{
	return CY_INHERITED(leaf, grace, CY_UNSET)->settings->grace;
}

bool cy_yields_at_once(const struct cy_queue *leaf)
{
	return leaf->preemption == CY_PREEMPT_DEMOTE && !cy_grace(leaf);
}

static cy_amount lasting(const struct cy_queue *queue, enum cy_resource r)
{
	return queue->account[r].allocated - queue->account[r].leaving;
}

cy_amount cy_victim_yield(const struct cy_record *victim, enum cy_resource resource)
{
	return cy_record_yield(victim, resource, victim->queue->preemption == CY_PREEMPT_KILL);
}

/*
 * Whether a leaf can give up this much of something that the request lacks. Each victim must come
 * from a queue that is in surplus at that moment, but they need not go in the order in which they
 * were found: it is enough that the surplus lasts until only the largest is left.
 */
static bool can_give(const struct cy_hunt *hunt, struct cy_queue *leaf, enum cy_resource r,
		     cy_amount yield)
{
	const struct cy_queue *under = hunt->attempt->lack.under[r];
	const struct cy_account *account = &leaf->account[r];
	cy_amount before_last = lasting(leaf, r) + MAX(account->largest_victim - yield, 0);

	return under && yield && before_last > account->guaranteed &&
	       cy_queue_is_within(leaf, under) &&
	       before_last > cy_fair_share(hunt->attempt->plan->model, leaf, r);
}

static bool is_source(const struct cy_hunt *hunt, struct cy_queue *leaf)
{
	return can_give(hunt, leaf, CY_VCORES, 1) ||
	       can_give(hunt, leaf, CY_MB, leaf->preemption == CY_PREEMPT_KILL);
}

static bool lies_where_needed(const struct cy_hunt *hunt, const struct cy_record *victim)
{
	const struct cy_attempt *attempt = hunt->attempt;
	const struct cy_grant *grant = &victim->grant;
	bool on_a_node = hunt->node >= 0 || attempt->lack.cores;

	if (attempt->lack.cores && !grant->held)
		return false;
	for (unsigned int i = 0; on_a_node && i < grant->n_charges; i++)
		if (hunt->node >= 0 ? grant->charges[i].node == hunt->node
				    : cy_spec_allows_node(attempt->spec, grant->charges[i].node))
			return true;
	return !on_a_node;
}

/* No queue is pushed below its guarantee for one that would end above its own. */
static bool respects_guarantees(const struct cy_attempt *attempt, const struct cy_record *victim,
				enum cy_resource r)
{
	const struct cy_queue *asking = attempt->wish->queue;
	cy_amount yield = cy_victim_yield(victim, r);

	if (!attempt->lack.under[r] || !yield || !cy_attempt_exceeds_guarantee(attempt, r))
		return true;
	for (const struct cy_queue *top = victim->queue; !cy_queue_is_within(asking, top);
	     top = top->parent)
		if (lasting(top, r) - yield < top->account[r].guaranteed)
			return false;
	return true;
}

bool cy_hunt_may_take(const struct cy_hunt *hunt, const struct cy_record *victim)
{
	bool eases = false;

	if (!lies_where_needed(hunt, victim))
		return false;
	cy_for_each_resource(r) {
		if (!respects_guarantees(hunt->attempt, victim, r))
			return false;
		eases = eases || can_give(hunt, victim->queue, r, cy_victim_yield(victim, r));
	}
	return eases;
}

static struct cy_record *largest_of(const struct cy_hunt *hunt, const struct cy_queue *leaf)
{
	enum cy_resource r = hunt->attempt->lack.under[CY_VCORES] ? CY_VCORES : CY_MB;
	struct cy_record *largest = nullptr;

	cy_tree_for_each(link, &leaf->takeable) {
		struct cy_record *record = CY_RECORD(link, in_queue);

		if ((!largest || record->size[r] > largest->size[r]) &&
		    cy_hunt_may_take(hunt, record))
			largest = record;
	}
	return largest;
}

static struct cy_source *source_of(const struct cy_link *link)
{
	return cy_container_of(link, struct cy_source, link);
}

static int compare_sources(const struct cy_link *a, const struct cy_link *b)
{
	return cy_compare_victims(source_of(a)->next, source_of(b)->next);
}

static bool is_in_surplus(struct cy_model *model, struct cy_queue *leaf, enum cy_resource r)
{
	return lasting(leaf, r) > leaf->account[r].guaranteed &&
	       lasting(leaf, r) > cy_fair_share(model, leaf, r);
}

void cy_list_sources(const struct cy_plan *plan)
{
	struct cy_model *model = plan->model;
	struct cy_workspace *workspace = model->workspace;
	/* All who wait see the same model, until one of them is served. */
	uint64_t version = plan->n_changes ? 0 : model->generation + 1;

	if (version && version == workspace->sources_version)
		return;
	workspace->sources_version = version;
	workspace->n_sources = 0;
	cy_tree_for_each(link, &model->queues) {
		struct cy_queue *leaf = CY_QUEUE(link, by_age);

		if (!leaf->takeable.root || leaf->preemption == CY_PREEMPT_OFF)
			continue;
		if (is_in_surplus(model, leaf, CY_VCORES) ||
		    (leaf->preemption == CY_PREEMPT_KILL && is_in_surplus(model, leaf, CY_MB)))
			workspace->sources[workspace->n_sources++].leaf = leaf;
	}
}

void cy_hunt_start(struct cy_hunt *hunt)
{
	struct cy_workspace *workspace = hunt->attempt->plan->model->workspace;

	hunt->sources = (struct cy_tree){};
	for (size_t i = 0; i < workspace->n_sources; i++) {
		struct cy_source *source = &workspace->sources[i];
		struct cy_queue *leaf = source->leaf;

		if (!leaf->takeable.root || leaf == hunt->attempt->wish->queue ||
		    !is_source(hunt, leaf) || (!hunt->may_wait && !cy_yields_at_once(leaf)))
			continue;
		source->next = hunt->largest ? largest_of(hunt, leaf)
					     : CY_RECORD(cy_tree_first(&leaf->takeable), in_queue);
		if (source->next)
			cy_tree_add(&hunt->sources, &source->link, compare_sources);
	}
}

const struct cy_record *cy_hunt_next(struct cy_hunt *hunt)
{
	for (struct cy_link *link; (link = cy_tree_first(&hunt->sources));) {
		struct cy_source *source = source_of(link);
		const struct cy_record *record = source->next;
		struct cy_link *following = cy_tree_next(&record->in_queue);

		cy_tree_remove(&hunt->sources, link);
		if (!is_source(hunt, record->queue))
			continue;
		if (following && !hunt->largest) {
			source->next = CY_RECORD(following, in_queue);
			cy_tree_add(&hunt->sources, link, compare_sources);
		}
		if (cy_hunt_may_take(hunt, record))
			return record;
	}
	return nullptr;
}

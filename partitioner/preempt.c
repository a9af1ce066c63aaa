#include "partitioner/preempt.h"

#include "partitioner/fit.h"
#include "partitioner/shares.h"
#include "partitioner/victims.h"

/* Where no more can be chosen from, every combination of victims is tried. */
enum { FEW_CANDIDATES = 10 };

/* The victims so far, as the records that they had. The plan keeps those alive. */
struct victims {
	struct victim {
		const struct cy_record *record;
		cy_amount largest_before[CY_RESOURCES]; /* its queue's largest victim until then */
		bool spared;
		bool vital;		   /* the node has no room without it */
		enum cy_resource resource; /* what its queue is in surplus of */
		cy_amount held, share;	   /* by its queue, before any victim goes */
	} *list;
	size_t n, capacity;
};

static void forget(struct victims *victims, size_t kept)
{
	while (victims->n > kept) {
		const struct victim *victim = &victims->list[--victims->n];

		cy_for_each_resource(r)
			victim->record->queue->account[r].largest_victim =
				victim->largest_before[r];
	}
}

static void victims_free(struct victims *victims)
{
	forget(victims, 0);
	free(victims->list);
}

int cy_demote(struct cy_plan *plan, const struct cy_record *record, const char *cause,
	      struct cy_error *err)
{
	const struct cy_grant *grant = &record->grant;
	const struct cy_grant memory = { .mems = grant->mems,
					 .charges = grant->charges,
					 .n_charges = grant->mems ? grant->n_charges : 0 };
	struct cy_record *next = cy_record_next(record, &memory);

	if (next && !cy_record_set_notice(next, &(struct cy_notice){ .cause = (char *)cause }))
		cy_record_free(plan->model, CY_TAKE(next));
	if (next) {
		next->state = CY_PREEMPTED;
		next->preemptible = true;
		for (unsigned int i = 0; i < next->grant.n_charges; i++)
			next->grant.charges[i].vcores = 0;
	}
	return cy_plan_set_record(plan, next, nullptr, err);
}

static int evict(const struct cy_attempt *attempt, const struct cy_record *victim,
		 const char *cause)
{
	const struct cy_notice notice = {
		.cause = (char *)cause,
		.claimant = attempt->wish->container->serial,
		.deadline = attempt->plan->now + cy_grace(victim->queue),
		.kill = victim->queue->preemption == CY_PREEMPT_KILL,
	};
	struct cy_record *next;

	if (cy_yields_at_once(victim->queue))
		return cy_demote(attempt->plan, victim, cause, nullptr);
	next = cy_record_next(victim, &victim->grant);
	if (next && !cy_record_set_notice(next, &notice))
		cy_record_free(attempt->plan->model, CY_TAKE(next));
	if (next) {
		next->state = CY_PREEMPTING;
		next->noticed = attempt->plan->model->settlings + 1;
	}
	return cy_plan_set_record(attempt->plan, next, nullptr, nullptr);
}

static int take(struct cy_attempt *attempt, struct victims *victims, const struct cy_record *record)
{
	if (victims->n == victims->capacity) {
		size_t capacity = MAX(2 * victims->capacity, 16);
		struct victim *list = reallocarray(victims->list, capacity, sizeof(*list));

		if (!list)
			return -ENOMEM;
		victims->list = list;
		victims->capacity = capacity;
	}
	victims->list[victims->n++] =
		(struct victim){ record,
				 .resource = attempt->lack.under[CY_VCORES] ? CY_VCORES : CY_MB };
	cy_for_each_resource(r) {
		cy_amount *largest = &record->queue->account[r].largest_victim;

		victims->list[victims->n - 1].largest_before[r] = *largest;
		*largest = MAX(*largest, cy_victim_yield(record, r));
	}
	return evict(attempt, record, nullptr);
}

static bool same_lack(const struct cy_lack *a, const struct cy_lack *b)
{
	return a->cores == b->cores && a->under[CY_VCORES] == b->under[CY_VCORES] &&
	       a->under[CY_MB] == b->under[CY_MB];
}

/*
 * Sums alone do not show that it is cores which lack, and until they do not, taking `share`
 * containers would spend their queues' surplus in vain.
 */
static int probe(struct cy_attempt *attempt)
{
	int r = cy_probe(attempt, nullptr, nullptr);

	if (cy_is_lack_of_room(r) && cy_spec_owns_cores(attempt->spec) &&
	    attempt->lack.under[CY_VCORES] == attempt->plan->model->root && !attempt->lack.cores) {
		struct cy_attempt cores = *attempt;

		cores.forced = true;
		attempt->lack.cores = cy_probe(&cores, nullptr, nullptr) < 0 && cores.lack.cores;
	}
	return r;
}

/* Takes victims one at a time, until the request fits or there are no more. */
static int sweep(struct cy_hunt *hunt, struct victims *victims)
{
	struct cy_attempt *attempt = hunt->attempt;
	int r = probe(attempt);

	if (r < 0)
		cy_hunt_start(hunt);
	for (const struct cy_record *victim;
	     cy_is_lack_of_room(r) && (victim = cy_hunt_next(hunt));) {
		const struct cy_lack lack = attempt->lack;

		r = take(attempt, victims, victim);
		if (r == 0 && !lack.cores && cy_check_ceilings(attempt, nullptr) < 0 &&
		    same_lack(&lack, &attempt->lack))
			r = -ENOSPC;
		else if (r == 0)
			r = probe(attempt);
		if (r < 0 && !same_lack(&lack, &attempt->lack))
			cy_hunt_start(hunt);
	}
	return r;
}

/* Any victim may do that has some of what lacks, wherever it is. */
static int probe_broadly(struct cy_attempt *attempt)
{
	int r = cy_probe(attempt, nullptr, nullptr);

	attempt->lack.cores = false;
	cy_for_each_resource(resource)
		if (attempt->lack.under[resource])
			attempt->lack.under[resource] = attempt->plan->model->root;
	return r;
}

static int try_combinations(struct cy_hunt *hunt, struct victims *victims,
			    const struct cy_record *const *candidates, size_t n)
{
	struct cy_attempt *attempt = hunt->attempt;
	size_t mark = attempt->plan->n_changes, taken = victims->n;
	int r = probe_broadly(attempt);
	const struct cy_lack lack = attempt->lack;

	for (size_t i = 0; cy_is_lack_of_room(r) && i < n; i++) {
		cy_plan_rewind(attempt->plan, mark);
		forget(victims, taken);
		attempt->lack = lack;
		if (cy_hunt_may_take(hunt, candidates[i]))
			r = take(attempt, victims, candidates[i])
				    ?: try_combinations(hunt, victims, candidates + i + 1,
							n - i - 1);
	}
	return r;
}

static int search_exhaustively(struct cy_hunt *hunt, struct victims *victims)
{
	const struct cy_record *candidates[FEW_CANDIDATES + 1];
	size_t n = 0;

	probe_broadly(hunt->attempt);
	cy_hunt_start(hunt);
	while (n <= FEW_CANDIDATES && (candidates[n] = cy_hunt_next(hunt)))
		n++;
	return n <= FEW_CANDIDATES ? try_combinations(hunt, victims, candidates, n) : -ENOSPC;
}

/* Whether it is a `share` container that any one pool could take. */
static bool is_footloose(const struct cy_record *record)
{
	return !record->grant.held && record->grant.n_charges == 1 && !record->grant.mems &&
	       !record->spec->nodes && !record->spec->near;
}

/* Starts over from the mark, with each queue's largest and then the rest from the cheapest. */
static int sweep_largest_first(struct cy_hunt *hunt, struct victims *victims, size_t mark)
{
	int r;

	cy_plan_rewind(hunt->attempt->plan, mark);
	forget(victims, 0);
	hunt->largest = true;
	r = sweep(hunt, victims);
	hunt->largest = false;
	return cy_is_lack_of_room(r) ? sweep(hunt, victims) : r;
}

/* Many small ones that could all move make the same room wherever they lie. */
static bool place_matters(const struct cy_attempt *attempt, const struct victims *victims)
{
	for (size_t i = 0; i < victims->n; i++)
		if (!is_footloose(victims->list[i].record))
			return true;
	return victims->n <= FEW_CANDIDATES || attempt->lack.cores;
}

/*
 * A small victim can use up a queue's surplus where a large one would have been enough, and so
 * can one on the wrong node. So after the cheapest come the largest: node by node, then anywhere.
 */
static int search(struct cy_hunt *hunt, struct victims *victims)
{
	struct cy_plan *plan = hunt->attempt->plan;
	const struct cy_node *node = plan->model->node;
	const size_t mark = plan->n_changes;
	int r = sweep(hunt, victims);
	bool by_node = node->machine->n_nodes > 1 && place_matters(hunt->attempt, victims);

	if (!cy_is_lack_of_room(r) || !victims->n)
		return r;
	for (unsigned int i = 0; by_node && cy_is_lack_of_room(r) && i < node->machine->n_nodes;
	     i++) {
		hunt->node = node->machine->nodes[i].number;
		if (node->pool_sizes[i] && cy_spec_allows_node(hunt->attempt->spec, hunt->node))
			r = sweep_largest_first(hunt, victims, mark);
	}
	hunt->node = -1;
	if (cy_is_lack_of_room(r))
		r = sweep_largest_first(hunt, victims, mark);
	if (!cy_is_lack_of_room(r))
		return r;
	cy_plan_rewind(plan, mark);
	forget(victims, 0);
	return search_exhaustively(hunt, victims);
}

/*
 * Whether there is no room with `a` if there is none with `b`. Among many victims it hardly matters
 * which pool one lies in, and asking for each would cost as much as moving them all.
 */
static bool takes_as_much(const struct cy_record *a, const struct cy_record *b, bool many)
{
	if (!is_footloose(a) || !is_footloose(b) || a->spec->any_numa != b->spec->any_numa ||
	    cy_victim_yield(a, CY_MB) < cy_victim_yield(b, CY_MB))
		return false;
	if (many)
		return a->size[CY_VCORES] >= b->size[CY_VCORES];
	return a->size[CY_VCORES] == b->size[CY_VCORES] &&
	       a->grant.charges->node == b->grant.charges->node;
}

static bool is_known_necessary(const struct victims *victims, size_t i)
{
	for (size_t j = i + 1; j < victims->n; j++)
		if (victims->list[j].vital &&
		    takes_as_much(victims->list[i].record, victims->list[j].record,
				  victims->n > FEW_CANDIDATES))
			return true;
	return false;
}

/* Lets off, last first, each victim that the request can do without. Returns how many. */
static int spare_some(struct cy_attempt *attempt, struct victims *victims)
{
	struct cy_plan *plan = attempt->plan;
	int spared = 0;

	for (size_t i = victims->n; i--;) {
		struct victim *victim = &victims->list[i];
		size_t mark = plan->n_changes;
		int r;

		victim->vital = false;
		if (victim->spared || is_known_necessary(victims, i))
			continue;
		r = cy_plan_set_record(plan, cy_record_next(victim->record, &victim->record->grant),
				       nullptr, nullptr)
			    ?: cy_probe(attempt, nullptr, nullptr);
		if (r < 0 && !cy_is_lack_of_room(r))
			return r;
		victim->spared = r == 0;
		victim->vital = r == -ENOSPC;
		spared += victim->spared;
		if (r < 0)
			cy_plan_rewind(plan, mark);
	}
	return spared;
}

/* Packing pools is not exact, so one that is let off can make another unnecessary. */
static int spare_the_unnecessary(struct cy_attempt *attempt, struct victims *victims)
{
	int r;

	do
		r = spare_some(attempt, victims);
	while (r > 0);
	return r;
}

static void note_surplus(struct cy_model *model, struct victim *victim)
{
	struct cy_queue *leaf = victim->record->queue;

	if (!cy_queue_figure(model, leaf, CY_SURPLUS, victim->resource))
		victim->resource = CY_MB;
	victim->held = leaf->account[victim->resource].allocated;
	victim->share = cy_fair_share(model, leaf, victim->resource);
}

static int evict_with_causes(const struct cy_attempt *attempt, const struct victims *victims,
			     bool at_once)
{
	CY_AUTO_BUF struct cy_buf cause = {};
	int r = 0;

	for (const struct victim *victim = victims->list;
	     r == 0 && victim < victims->list + victims->n; victim++) {
		if (victim->spared || cy_yields_at_once(victim->record->queue) != at_once)
			continue;
		cy_buf_truncate(&cause, 0);
		cy_buf_printf(
			&cause, "for %s of queue %s: queue %s held %s, above its fair share of %s",
			attempt->wish->container->id, attempt->wish->queue->path,
			victim->record->queue->path, CY_AMOUNT_STR(victim->resource, victim->held),
			CY_BARE_STR(victim->resource, victim->share));
		r = cause.failed ? -ENOMEM : evict(attempt, victim->record, cause.data);
	}
	return r;
}

/* Rounding the share up here would let two queues preempt each other for ever. */
bool cy_may_preempt(const struct cy_attempt *attempt)
{
	struct cy_queue *leaf = attempt->wish->queue;

	if (attempt->plan->model->node->settings->observe)
		return false;
	cy_for_each_resource(r) {
		const struct cy_account *account = &leaf->account[r];

		if (r == CY_MB && !cy_attempt_grows(attempt, leaf, r))
			continue;
		if (account->allocated + account->promised + cy_attempt_wants(attempt, r) >
		    cy_fair_share(attempt->plan->model, leaf, r))
			return false;
	}
	return true;
}

static int preempt(struct cy_attempt *attempt, bool may_wait)
{
	CY_AUTO(victims_free) struct victims victims = {};
	struct cy_hunt hunt = { .attempt = attempt, .may_wait = may_wait, .node = -1 };
	size_t mark = attempt->plan->n_changes;
	int r = search(&hunt, &victims) ?: spare_the_unnecessary(attempt, &victims);

	if (r < 0)
		return r;
	cy_plan_rewind(attempt->plan, mark);
	for (size_t i = 0; i < victims.n; i++)
		note_surplus(attempt->plan->model, &victims.list[i]);
	attempt->future = false;
	r = evict_with_causes(attempt, &victims, true) ?: cy_try(attempt, nullptr, nullptr);
	if (!may_wait || !cy_is_lack_of_room(r))
		return r;
	attempt->future = true;
	r = evict_with_causes(attempt, &victims, false) ?: cy_promise(attempt);
	/* If one promise could break another, the two could take turns for ever. */
	return r ?: cy_check_promises(attempt->plan, nullptr);
}

int cy_preempt(struct cy_attempt *attempt, bool may_wait, struct cy_error *err)
{
	struct cy_attempt own = *attempt;
	size_t mark = attempt->plan->n_changes;
	int r;

	if (!cy_may_preempt(attempt))
		return -ENOSPC;
	cy_list_sources(attempt->plan);
	own.future = may_wait;
	own.preempts = true;
	r = preempt(&own, may_wait);
	if (r == 0)
		return 0;
	cy_plan_rewind(attempt->plan, mark);
	return r == -ENOMEM ? cy_fail_oom(err) : -ENOSPC;
}

#include "partitioner/fit.h"

#include "partitioner/admit.h"
#include "partitioner/ledger.h"
#include "partitioner/owners.h"
#include "partitioner/pools.h"
#include "partitioner/way.h"
#include "partitioner/workspace.h"

/* The keys that narrow where a request may run, as " with numa=1 smt=off"; or nothing. */
static void append_constraints(const struct cy_spec *spec, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf pairs = {};

	if (!err)
		return;
	cy_spec_show(spec, cy_spec_difference(spec, nullptr) & cy_keys_that(CY_NARROWS), ' ',
		     &pairs);
	if (pairs.length)
		cy_error_append(err, " with %.*s", (int)pairs.length - 1, pairs.data);
	if (cy_spec_binds_memory(spec))
		cy_error_append(err, ", beside memory=%s on the same NUMA nodes",
				CY_SIZE_STR(spec->memory));
}

static int check_nodes(const struct cy_machine *machine, const struct cy_spec *spec,
		       struct cy_error *err)
{
	if (spec->nodes) {
		cy_set_for_each(number, spec->nodes)
			if (!cy_machine_node(machine, number))
				return cy_fail(
					err, ERANGE,
					"numa=%s names node %d, which this machine does not have",
					CY_SET_STR(spec->nodes), number);
	}
	if (spec->nodes && spec->near_nodes &&
	    !hwloc_bitmap_intersects(spec->nodes, spec->near_nodes))
		return cy_fail(err, EINVAL, "near=%s is on NUMA node %s, which contradicts numa=%s",
			       spec->near, CY_SET_STR(spec->near_nodes), CY_SET_STR(spec->nodes));
	return 0;
}

int cy_measure(struct cy_model *model, const struct cy_spec *spec, cy_amount size[CY_RESOURCES],
	       struct cy_error *err)
{
	const struct cy_node *node = model->node;
	int r = check_nodes(node->machine, spec, err);

	size[CY_VCORES] = spec->mode == CY_MODE_ANY ? 0 : spec->vcores;
	size[CY_MB] = spec->memory;
	if (r < 0 || spec->mode == CY_MODE_ANY)
		return r;
	if (cy_spec_owns_cores(spec))
		r = cy_measure_owner(model, spec, &size[CY_VCORES], err);
	else
		r = cy_pools_could_hold(model, spec) ? 0 : -ENOSPC;
	if (r != -ENOSPC)
		return r;
	cy_error_set(err, ERANGE, "%s is more than the node could ever give to mode=%s",
		     CY_AMOUNT_STR(CY_VCORES, spec->vcores), cy_mode_names[spec->mode]);
	append_constraints(spec, err);
	cy_error_append(err, " (node/cpus is %s, housekeeping %s)", CY_SET_STR(node->managed),
			CY_SET_STR(node->housekeeping));
	return -ERANGE;
}

struct cy_attempt cy_attempt_for(struct cy_plan *plan, const struct cy_record *wish)
{
	return (struct cy_attempt){ .plan = plan,
				    .wish = wish,
				    .spec = wish->spec,
				    .size = { wish->size[CY_VCORES], wish->size[CY_MB] } };
}

bool cy_attempt_grows(const struct cy_attempt *attempt, const struct cy_queue *queue,
		      enum cy_resource resource)
{
	const struct cy_record *had = attempt->had;

	return cy_attempt_wants(attempt, resource) > (had && cy_queue_is_within(had->queue, queue)
							      ? cy_record_allocated(had, resource)
							      : 0);
}

/* What was protected stays so when the guarantee is lowered, as long as it does not grow. */
static bool is_beyond_protection(const struct cy_attempt *attempt, enum cy_resource r)
{
	bool was_protected = attempt->had && !attempt->had->preemptible;

	if (!attempt->size[r] ||
	    (was_protected && !cy_attempt_grows(attempt, attempt->wish->queue, r)))
		return false;
	return cy_attempt_exceeds_guarantee(attempt, r);
}

struct limit {
	cy_amount amount;
	const char *name, *because;
	const struct cy_queue *source; /* nullptr: the queue that it binds */
};

/* The limit that this queue sets on the attempt, or one of CY_UNSET if none binds. */
static struct limit limit_of(const struct cy_attempt *attempt, const struct cy_queue *queue,
			     enum cy_resource r)
{
	const struct cy_account *account = &queue->account[r];
	bool is_leaf = queue == attempt->wish->queue;

	if (is_leaf && attempt->spec->preemptible == CY_NO && is_beyond_protection(attempt, r))
		return (struct limit){ account->guaranteed, "guaranteed",
				       ", which preemptible=no must stay within" };
	if (!cy_attempt_grows(attempt, queue, r))
		return (struct limit){ CY_UNSET };
	if (is_leaf && r == CY_MB && queue->preemption == CY_PREEMPT_DEMOTE)
		return (struct limit){ account->guaranteed, "guaranteed",
				       ", the most that a queue with preemption=demote may hold" };
	return (struct limit){ account->ceiling, "max_capacity", "", cy_ceiling_source(queue, r) };
}

static int refuse_at(const struct cy_attempt *attempt, const struct cy_queue *queue,
		     enum cy_resource r, struct limit limit, cy_amount used, struct cy_error *err)
{
	cy_amount kept = used - queue->account[r].allocated;
	int code = queue->parent ? EDQUOT : ENOSPC;

	if (!err)
		return -code;
	cy_error_set(err, code, "%s%s is more than the %s ", r == CY_MB ? "memory of " : "",
		     CY_AMOUNT_STR(r, cy_attempt_wants(attempt, r)),
		     CY_AMOUNT_STR(r, limit.amount - used));
	if (queue->parent)
		cy_error_append(err, "left under %s.%s of queue %s (%s)%s", limit.name,
				cy_resource_names[r], (limit.source ?: queue)->path,
				CY_BARE_STR(r, limit.amount), limit.because);
	else
		cy_error_append(err, "that the node has free (of %s)",
				CY_BARE_STR(r, limit.amount));
	if (kept > 0)
		cy_error_append(err, ", with %s held for %s", CY_AMOUNT_STR(r, kept),
				attempt->hold ? attempt->hold->holder->container->id
					      : "requests that wait");
	return -code;
}

int cy_check_ceilings(struct cy_attempt *attempt, struct cy_error *err)
{
	struct cy_model *model = attempt->plan->model;
	const struct cy_hold *hold = attempt->hold;
	int result = 0;

	cy_shares_refresh(model);
	attempt->lack = (struct cy_lack){};
	cy_for_each_upward(queue, attempt->forced ? nullptr : attempt->wish->queue) {
		cy_for_each_resource(r) {
			const struct cy_account *account = &queue->account[r];
			struct limit limit = limit_of(attempt, queue, r);
			cy_amount used =
				account->allocated +
				cy_spoken_for(account->promised, account->leaving, attempt->future);

			/* The root answers for a ceiling that is as high as the node. */
			if (limit.amount == CY_UNSET || attempt->lack.under[r] ||
			    (queue->parent && limit.amount >= model->node->capacity[r]))
				continue;
			if (hold && cy_queue_is_within(hold->holder->queue, queue))
				used += hold->amount[r];
			if (used + cy_attempt_wants(attempt, r) <= limit.amount)
				continue;
			attempt->lack.under[r] = queue;
			result = result ?: refuse_at(attempt, queue, r, limit, used, err);
		}
	}
	return result;
}

static int fit_on_node(struct cy_attempt *attempt, struct cy_grant *grant)
{
	if (attempt->tie == CY_STAY)
		return cy_grant_copy(grant, &attempt->had->grant) ? 0 : -ENOMEM;
	if (cy_spec_owns_cores(attempt->spec))
		return cy_fit_owner(attempt, grant);
	return attempt->spec->mode == CY_MODE_SHARE ? cy_fit_share(attempt, grant) : 0;
}

/* Whether the nodes' memory is all that stands in its way. */
static bool fits_unbound(const struct cy_attempt *attempt)
{
	CY_AUTO_GRANT struct cy_grant grant = {};
	struct cy_attempt unbound = *attempt;
	struct cy_spec spec = *attempt->spec;

	spec.membind = CY_NO;
	unbound.spec = &spec;
	return fit_on_node(&unbound, &grant) == 0;
}

static int refuse_for_topology(struct cy_attempt *attempt, struct cy_error *err)
{
	struct cy_model *model = attempt->plan->model;
	const struct cy_spec *spec = attempt->spec;
	bool memory = cy_spec_binds_memory(spec) && fits_unbound(attempt);
	bool local =
		!spec->any_numa && !spec->nodes && !spec->cpus && model->node->machine->n_nodes > 1;

	attempt->lack.under[memory ? CY_MB : CY_VCORES] = model->root;
	attempt->lack.cores = attempt->lack.cores && !memory;
	if (!err)
		return -ENOSPC;
	cy_error_set(err, ENOSPC, "the node has no %sroom for %s in mode=%s",
		     local ? "NUMA-local " : "", CY_AMOUNT_STR(CY_VCORES, spec->vcores),
		     cy_mode_names[spec->mode]);
	append_constraints(spec, err);
	cy_model_free_cpus(model, model->workspace->other);
	if (attempt->tie == CY_KEEP && attempt->had->grant.held)
		cy_error_append(err, ", while it keeps CPUs %s",
				CY_SET_STR(attempt->had->grant.held));
	if (attempt->lack.cores)
		cy_error_append(err, ": node/free_cpus is '%s'",
				CY_SET_STR(model->workspace->other));
	else if (!memory)
		cy_error_append(err, ": the pools are charged with %s",
				CY_AMOUNT_STR(CY_VCORES, model->layout.shared));
	if (attempt->hold)
		cy_error_append(err, ", and room is held for %s",
				attempt->hold->holder->container->id);
	return -ENOSPC;
}

/* Where cores differ in size, those of a grant can cost more than the cheapest would have. */
static int check_cost(struct cy_attempt *attempt, const struct cy_grant *grant,
		      struct cy_error *err)
{
	struct cy_model *model = attempt->plan->model;
	struct cy_queue *leaf = attempt->wish->queue;
	cy_vcores cost = grant->held ? hwloc_bitmap_weight(grant->held) * CY_VCORE : 0;
	struct cy_attempt actual = *attempt;
	int r;

	actual.size[CY_VCORES] = cost;
	if (cost <= attempt->size[CY_VCORES] || attempt->forced ||
	    !cy_attempt_grows(&actual, leaf, CY_VCORES))
		return 0;
	r = cy_check_ceilings(&actual, err);
	attempt->lack = actual.lack;
	if (r < 0)
		return r;
	r = cy_check_cost(&actual, err);
	if (r == 0 && attempt->preempts &&
	    !cy_is_entitled(model, leaf, (cy_amount[CY_RESOURCES]){ [CY_VCORES] = cost }))
		r = cy_fail(err, ENOSPC,
			    "the cores that it could have cost more than its queue is owed");
	if (r < 0)
		attempt->lack = (struct cy_lack){ .under[CY_VCORES] = model->root, .cores = true };
	return r;
}

/* A hybrid's efficiency cores have fewer threads, so they may do where the others cost too much. */
static int fit_cheaper_kind(const struct cy_attempt *attempt, struct cy_grant *grant)
{
	struct cy_attempt cheaper = *attempt;
	struct cy_spec spec = *attempt->spec;

	if (spec.kind != CY_KIND_AUTO || spec.cpus)
		return -ENOSPC;
	spec.kind = CY_KIND_EFFICIENCY;
	cheaper.spec = &spec;
	cy_grant_clear(grant);
	return fit_on_node(&cheaper, grant) ?: check_cost(&cheaper, grant, nullptr);
}

static int find_room(struct cy_attempt *attempt, struct cy_grant *grant, struct cy_error *err)
{
	int r = cy_check_ceilings(attempt, err);

	if (r < 0)
		return r;
	r = fit_on_node(attempt, grant);
	if (r < 0)
		return r == -ENOSPC ? refuse_for_topology(attempt, err) : cy_fail_oom(err);
	r = check_cost(attempt, grant, err);
	return r < 0 && fit_cheaper_kind(attempt, grant) < 0 ? r : 0;
}

int cy_probe(struct cy_attempt *attempt, struct cy_grant *grant, struct cy_error *err)
{
	CY_AUTO_GRANT struct cy_grant unwanted = {};

	return find_room(attempt, grant ?: &unwanted, err);
}

static bool is_preemptible(const struct cy_attempt *attempt)
{
	const struct cy_record *had = attempt->had;

	if (attempt->spec->preemptible != CY_AUTOMATIC)
		return attempt->spec->preemptible == CY_YES;
	if (had &&
	    (attempt->forced || (attempt->tie == CY_STAY && had->queue == attempt->wish->queue &&
				 had->spec->preemptible == CY_AUTOMATIC)))
		return had->preemptible;
	return !cy_spec_owns_cores(attempt->spec) || is_beyond_protection(attempt, CY_VCORES) ||
	       is_beyond_protection(attempt, CY_MB);
}

int cy_promise(struct cy_attempt *attempt)
{
	struct cy_record *next = cy_record_next(attempt->wish, &attempt->wish->grant);
	int r = next && (next->promise = calloc(1, sizeof(*next->promise)))
			? cy_probe(attempt, next->promise, nullptr)
			: -ENOMEM;

	if (r == 0)
		return cy_plan_set_record(attempt->plan, next, nullptr, nullptr);
	cy_record_free(attempt->plan->model, next);
	return r;
}

int cy_withdraw_promise(struct cy_plan *plan, const struct cy_record *record, struct cy_error *err)
{
	return cy_plan_set_record(plan, cy_record_next(record, &record->grant), nullptr, err);
}

int cy_check_promise(struct cy_plan *plan, const struct cy_record *record)
{
	size_t mark = plan->n_changes;
	int r = cy_withdraw_promise(plan, record, nullptr);

	if (r == 0) {
		struct cy_attempt attempt = cy_attempt_for(plan, record->container->record);

		attempt.future = true;
		r = cy_probe(&attempt, nullptr, nullptr);
	}
	cy_plan_rewind(plan, mark);
	return r;
}

int cy_check_promises(struct cy_plan *plan, struct cy_error *err)
{
	cy_tree_for_each(link, &plan->model->claims) {
		const struct cy_record *claimant = CY_RECORD(link, in_model);
		int r = cy_check_promise(plan, claimant);

		if (r == -ENOMEM)
			return cy_fail_oom(err);
		if (r < 0)
			return cy_fail(err, ENOSPC, "the free room is held for %s",
				       claimant->container->id);
	}
	return 0;
}

/* The wish's next record, which takes the grant. nullptr if memory ran out. */
static struct cy_record *record_running(struct cy_attempt attempt, struct cy_grant *grant)
{
	struct cy_record *record = cy_record_next(attempt.wish, nullptr);

	if (!record)
		return nullptr;
	if (grant->held)
		attempt.size[CY_VCORES] = hwloc_bitmap_weight(grant->held) * CY_VCORE;
	record->size[CY_VCORES] = attempt.size[CY_VCORES];
	record->state = CY_RUNNING;
	record->preemptible = is_preemptible(&attempt);
	record->grant = *grant;
	*grant = (struct cy_grant){};
	cy_record_set_notice(record, nullptr);
	return record;
}

int cy_try(struct cy_attempt *attempt, const char *why, struct cy_error *err)
{
	CY_AUTO_GRANT struct cy_grant grant = {};
	struct cy_plan *plan = attempt->plan;
	const size_t mark = plan->n_changes;
	bool takes_room = attempt->tie != CY_STAY && !attempt->forced && attempt->size[CY_VCORES];
	int r = find_room(attempt, &grant, err);

	if (r == 0 && takes_room)
		r = cy_make_way(attempt, &grant, err);
	if (r == 0)
		r = cy_plan_set_record(plan, record_running(*attempt, &grant), why, err);
	if (r == 0 && takes_room && !attempt->claimant && !attempt->shrinks)
		r = cy_check_promises(plan, err);
	if (r < 0)
		cy_plan_rewind(plan, mark);
	return r;
}

#include "partitioner/admit.h"

#include <inttypes.h>

#include "partitioner/shares.h"

static bool is_listed(const char *list, const char *const *aliases)
{
	for (size_t length; (length = strcspn(list, ",")); list += length + (list[length] == ',')) {
		if (*list == '*')
			return true;
		for (const char *const *alias = aliases; *alias; alias++)
			if (strncmp(*alias, list, length) == 0 && !(*alias)[length])
				return true;
	}
	return false;
}

static bool asks_for_more(const struct cy_record *wish, const struct cy_record *was)
{
	return !was || was->queue != wish->queue || wish->spec->vcores > was->spec->vcores ||
	       wish->spec->memory > was->spec->memory ||
	       wish->size[CY_VCORES] > was->size[CY_VCORES];
}

int cy_check_access(const struct cy_record *wish, const struct cy_record *was,
		    const struct cy_placing *placing, struct cy_error *err)
{
	const struct cy_spec *spec = wish->spec;
	const struct cy_queue *leaf = wish->queue;
	const struct cy_queue *from = CY_INHERITED(leaf, submitters, nullptr);
	bool arrives = !was || was->queue != leaf;

	if (spec->owner && !is_listed(from->settings->submitters, placing->aliases))
		return cy_fail(err, EACCES, "%s is not among the submitters of queue %s (%.200s)",
			       spec->owner, leaf->path,
			       *from->settings->submitters ? from->settings->submitters : "nobody");
	from = CY_INHERITED(leaf, stopped, false);
	if (from->settings->stopped && !placing->listed && asks_for_more(wish, was))
		return cy_fail(err, EACCES,
			       "the state of queue %s is stopped, so it admits nothing new",
			       from->path);
	from = CY_INHERITED(leaf, modes, CY_UNSET);
	if (!wish->parent && !(from->settings->modes & 1 << spec->mode) &&
	    (arrives || was->parent || was->spec->mode != spec->mode)) {
		int allowed = __builtin_ctzll(from->settings->modes);

		return cy_fail(err, EACCES,
			       "mode=%s is not among the modes of queue %s; mode=%s is",
			       cy_mode_names[spec->mode], leaf->path, cy_mode_names[allowed]);
	}
	from = CY_INHERITED(leaf, max_rt_priority, CY_UNSET);
	if (spec->rt_priority > from->settings->max_rt_priority &&
	    (arrives || spec->rt_priority > was->spec->rt_priority))
		return cy_fail(err, EACCES,
			       "rt_priority=%d is above max_rt_priority of queue %s (%" PRId64
			       "); rt_priority=%" PRId64 " would fit",
			       spec->rt_priority, leaf->path, from->settings->max_rt_priority,
			       from->settings->max_rt_priority);
	return 0;
}

static int refuse_size(const struct cy_attempt *attempt, enum cy_resource r, int code,
		       struct cy_error *err)
{
	const struct cy_spec *spec = attempt->spec;

	if (r == CY_MB)
		return cy_fail(err, code, "memory=%s (%s)", CY_SIZE_STR(spec->memory),
			       CY_AMOUNT_STR(r, spec->memory));
	if (attempt->size[r] == spec->vcores)
		return cy_fail(err, code, "%s", CY_AMOUNT_STR(r, spec->vcores));
	return cy_fail(err, code, "vcores=%s, which is %s as whole cores,",
		       CY_VCORES_STR(spec->vcores), CY_AMOUNT_STR(r, attempt->size[r]));
}

static int check_below(const struct cy_attempt *attempt, enum cy_resource r, const char *name,
		       const struct cy_queue *queue, cy_amount limit, const char *because,
		       struct cy_error *err)
{
	if (attempt->size[r] <= limit)
		return 0;
	refuse_size(attempt, r, ERANGE, err);
	cy_error_append(err, " is above %s.%s of queue %s (%s)%s", name, cy_resource_names[r],
			queue->path, CY_BARE_STR(r, limit), because);
	return -ERANGE;
}

static int check_size(const struct cy_attempt *attempt, enum cy_resource r, struct cy_error *err)
{
	struct cy_model *model = attempt->plan->model;
	struct cy_queue *leaf = attempt->wish->queue;
	const struct cy_account *account = &leaf->account[r];
	int result = check_below(attempt, r, "max_allocation", leaf,
				 cy_queue_figure(model, leaf, CY_MAX_ALLOCATION, r), "", err);

	if (result == 0)
		result = check_below(attempt, r, "max_capacity", cy_ceiling_source(leaf, r),
				     account->ceiling, "", err);
	if (result == 0 && attempt->spec->preemptible == CY_NO)
		result = check_below(attempt, r, "guaranteed", leaf, account->guaranteed,
				     ", which preemptible=no must stay within", err);
	if (result == 0 && r == CY_MB && leaf->preemption == CY_PREEMPT_DEMOTE)
		result =
			check_below(attempt, r, "guaranteed", leaf, account->guaranteed,
				    ", the most that a queue with preemption=demote may hold", err);
	return result;
}

static int check_holding(const struct cy_attempt *attempt, const struct cy_queue *queue,
			 const struct cy_holding *holding, enum cy_resource r, struct cy_error *err)
{
	cy_amount limit = queue->settings->max_per_user[r];
	cy_amount others = holding->size[r] - attempt->wish->size[r];
	int result;

	if (limit == CY_UNSET || others + attempt->size[r] <= limit)
		return 0;
	result = refuse_size(attempt, r, attempt->size[r] > limit ? ERANGE : EDQUOT, err);
	cy_error_append(
		err, " takes %s above max_per_user.%s of queue %s (%s), where they have %s already",
		holding->owner, cy_resource_names[r], queue->path, CY_BARE_STR(r, limit),
		CY_AMOUNT_STR(r, others));
	return result;
}

/* Lowering a limit binds only what is added after it. */
static int check_queue(const struct cy_attempt *attempt, const struct cy_record *was,
		       const struct cy_queue *queue, const struct cy_holding *holding,
		       struct cy_error *err)
{
	int64_t most = queue->settings->max_containers;
	bool arrives = !was || !cy_queue_is_within(was->queue, queue);
	bool changes_hands = arrives || !cy_streq(was->spec->owner, attempt->spec->owner);

	if (arrives && most != CY_UNSET && queue->n_containers > most)
		return cy_fail(err, EDQUOT, "queue %s is at its max_containers (%" PRId64 ")",
			       queue->path, most);
	if (!holding)
		return 0;
	if (changes_hands && holding->n_containers > CY_MAX_PLACEMENTS_PER_USER)
		return cy_fail(err, EDQUOT, "%s has %d placements, the most that one submitter may",
			       holding->owner, CY_MAX_PLACEMENTS_PER_USER);
	cy_for_each_resource(r) {
		int result = attempt->size[r] > (changes_hands ? 0 : was->size[r])
				     ? check_holding(attempt, queue, holding, r, err)
				     : 0;

		if (result < 0)
			return result;
	}
	return 0;
}

int cy_check_cost(const struct cy_attempt *attempt, struct cy_error *err)
{
	const struct cy_holding *holding = attempt->wish->holding;
	int r = check_size(attempt, CY_VCORES, err);

	for (const struct cy_queue *queue = attempt->wish->queue; r == 0 && holding;
	     queue = queue->parent, holding = holding->parent)
		r = check_holding(attempt, queue, holding, CY_VCORES, err);
	if (r < 0 && err)
		err->code = EDQUOT;
	return r < 0 ? -EDQUOT : 0;
}

int cy_check_limits(const struct cy_attempt *attempt, const struct cy_record *was,
		    struct cy_error *err)
{
	const struct cy_holding *holding = attempt->wish->holding;
	bool anew = !was || was->queue != attempt->wish->queue ||
		    (!cy_record_is_placed(was) && attempt->spec->preemptible == CY_NO &&
		     was->spec->preemptible != CY_NO);
	int result = 0;

	cy_for_each_resource(r)
		if (result == 0 && (anew || attempt->size[r] > was->size[r]))
			result = check_size(attempt, r, err);
	cy_for_each_upward(queue, attempt->wish->queue) {
		result = result ?: check_queue(attempt, was, queue, holding, err);
		holding = holding ? holding->parent : nullptr;
	}
	return result;
}

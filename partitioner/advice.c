#include "partitioner/advice.h"

#include "partitioner/admit.h"
#include "partitioner/fit.h"
#include "partitioner/line.h"
#include "partitioner/preempt.h"
#include "partitioner/shares.h"

struct trial {
	const struct cy_attempt *attempt;
	const struct cy_record *was;
	const struct cy_hold *hold; /* the line's, if the request is of a container that runs */
	enum { FREE_ROOM, PREEMPTING, ALLOWED } bar; /* what a variant must clear */
};

/* What is held against a request depends on what it adds to its queue's demand. */
static int join_line(const struct trial *trial, struct cy_attempt *attempt, struct cy_spec *variant)
{
	struct cy_plan *plan = attempt->plan;
	struct cy_record *wish = cy_record_with_spec(plan->model, attempt->wish, variant);
	int r;

	if (wish)
		memcpy(wish->size, attempt->size, sizeof(wish->size));
	variant->shape = 0;
	r = cy_plan_set_record(plan, wish, nullptr, nullptr);
	if (r < 0)
		return r;
	attempt->wish = wish;
	attempt->hold = cy_hold_against(attempt, trial->was && trial->was->state == CY_RUNNING
							 ? trial->hold
							 : cy_line_hold(plan));
	return 0;
}

static bool fits(const struct trial *trial, struct cy_spec variant)
{
	struct cy_attempt attempt = *trial->attempt;
	size_t mark = attempt.plan->n_changes;
	bool runs;

	attempt.spec = &variant;
	cy_attempt_tie(&attempt, trial->was);
	if (cy_measure(attempt.plan->model, &variant, attempt.size, nullptr) < 0 ||
	    cy_check_limits(&attempt, trial->was, nullptr) < 0)
		return false;
	if (trial->bar == ALLOWED)
		return true;
	runs = join_line(trial, &attempt, &variant) == 0 &&
	       (cy_try(&attempt, nullptr, nullptr) == 0 ||
		(trial->bar == PREEMPTING && cy_preempt(&attempt, false, nullptr) == 0));
	cy_plan_rewind(attempt.plan, mark);
	return runs;
}

/* Loosens one key, and returns its new pair; or nullptr if the key constrains nothing. */
static const char *loosen(struct cy_spec *spec, enum cy_key key)
{
	const struct cy_spec given = *spec;

	switch (key) {
	case CY_KEY_NUMA:
		spec->any_numa = true;
		spec->nodes = nullptr;
		return given.any_numa ? nullptr : "numa=any";
	case CY_KEY_SMT:
		spec->smt = CY_SMT_SPLIT;
		return cy_spec_owns_cores(spec) && given.smt != CY_SMT_SPLIT ? "smt=split"
									     : nullptr;
	case CY_KEY_MEMBIND:
		spec->membind = CY_NO;
		return cy_spec_binds_memory(&given) ? "membind=no" : nullptr;
	case CY_KEY_NEAR:
		spec->near = nullptr;
		spec->near_nodes = nullptr;
		return given.near ? "near=none" : nullptr;
	case CY_KEY_KIND:
		spec->kind = CY_KIND_AUTO;
		return given.kind ? "kind=auto" : nullptr;
	case CY_KEY_CPUS:
		spec->cpus = nullptr;
		return given.cpus ? "cpus=auto" : nullptr;
	case CY_KEY_ISOLATED:
		spec->isolated = false;
		return given.isolated ? "isolated=no" : nullptr;
	case CY_KEY_PREEMPTIBLE:
		spec->preemptible = CY_YES;
		return given.preemptible == CY_NO ? "preemptible=yes" : nullptr;
	default:
		return nullptr;
	}
}

static cy_amount step_of(const struct cy_spec *spec, enum cy_resource r)
{
	return r == CY_VCORES && cy_spec_owns_cores(spec) ? CY_VCORE : 1;
}

/* The most of a resource below what the variant has that fits, by bisection; 0 if none does. */
static cy_amount most_that_fits(const struct trial *trial, struct cy_spec variant,
				enum cy_resource r)
{
	cy_amount *amount = r == CY_MB ? &variant.memory : &variant.vcores;
	cy_amount step = step_of(&variant, r);
	cy_amount good = 0,
		  bad = MIN(*amount, trial->attempt->plan->model->node->capacity[r] + step) / step;

	if (r == CY_VCORES && variant.cpus)
		return 0;
	for (cy_amount next = 1; next > good && next < bad; next = (good + bad) / 2) {
		*amount = next * step;
		*(fits(trial, variant) ? &good : &bad) = next;
	}
	return good * step;
}

/* Choosing victims costs too much to bisect with, so it tries only the rest of its share. */
static cy_vcores most_by_preempting(const struct trial *trial, cy_vcores without)
{
	struct cy_queue *leaf = trial->attempt->wish->queue;
	struct cy_spec variant = *trial->attempt->spec;
	cy_vcores left = cy_fair_share(trial->attempt->plan->model, leaf, CY_VCORES) -
			 leaf->account[CY_VCORES].allocated;

	variant.vcores = left - left % step_of(&variant, CY_VCORES);
	if (trial->bar == ALLOWED || variant.cpus || variant.vcores <= without ||
	    variant.vcores >= trial->attempt->spec->vcores)
		return without;
	return fits(&(struct trial){ trial->attempt, trial->was, trial->hold, PREEMPTING }, variant)
		       ? variant.vcores
		       : without;
}

static bool find_pairs(const struct trial *trial, struct cy_buf *pairs)
{
	struct cy_spec smaller = *trial->attempt->spec;
	cy_vcores vcores;
	cy_mib memory = 0;

	for (enum cy_key key = 0; key < CY_KEYS; key++) {
		struct cy_spec variant = smaller;
		const char *pair = loosen(&variant, key);

		if (pair && fits(trial, variant)) {
			/* The count may have come from the list. */
			if (key == CY_KEY_CPUS)
				cy_buf_printf(pairs, "vcores=%s ", CY_VCORES_STR(variant.vcores));
			cy_buf_puts(pairs, pair);
			return true;
		}
	}
	vcores = most_by_preempting(trial, most_that_fits(trial, smaller, CY_VCORES));
	if (!vcores && !(memory = most_that_fits(trial, smaller, CY_MB)) && smaller.memory) {
		smaller.memory = 1;
		smaller.vcores = most_that_fits(trial, smaller, CY_VCORES);
		smaller.memory = trial->attempt->spec->memory;
		memory = smaller.vcores ? most_that_fits(trial, smaller, CY_MB) : 0;
		vcores = memory ? smaller.vcores : 0;
	}
	if (vcores)
		cy_buf_printf(pairs, "vcores=%s%s", CY_VCORES_STR(vcores), memory ? " " : "");
	if (memory)
		cy_buf_printf(pairs, "memory=%s", CY_SIZE_STR(memory));
	return vcores || memory;
}

void cy_advise(const struct cy_attempt *attempt, const struct cy_record *was,
	       const struct cy_hold *hold, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf pairs = {};

	if (err && find_pairs(&(struct trial){ attempt, was, hold, FREE_ROOM }, &pairs))
		cy_error_append(err, "; %s would fit", cy_buf_text(&pairs));
	else if (err && err->code == ERANGE &&
		 find_pairs(&(struct trial){ attempt, was, hold, ALLOWED }, &pairs))
		cy_error_append(err, "; %s would fit once there is room", cy_buf_text(&pairs));
}

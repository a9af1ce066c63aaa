/* Finds what would have fitted, by trying variants of a refused request. */
#include "partitioner/admit.h"
#include "partitioner/fit.h"

struct trial {
	const struct cy_attempt *attempt;
	const struct cy_record *was;
	bool ever; /* the request can never be granted, so room now is beside the point */
};

static bool fits(const struct trial *trial, const struct cy_spec *variant)
{
	struct cy_attempt attempt = *trial->attempt;

	attempt.spec = variant;
	if (attempt.tie == CY_STAY)
		attempt.tie = CY_KEEP;
	return cy_measure(attempt.plan->model, variant, attempt.size, NULL) == 0 &&
	       cy_check_limits(&attempt, trial->was, NULL) == 0 &&
	       (trial->ever || cy_probe(&attempt, NULL, NULL) == 0);
}

/* Loosens one key, and returns its new pair; or NULL if the key constrains nothing. */
static const char *loosen(struct cy_spec *spec, enum cy_key key)
{
	const struct cy_spec given = *spec;

	switch (key) {
	case CY_KEY_NUMA:
		spec->any_numa = true;
		spec->nodes = NULL;
		return given.any_numa ? NULL : "numa=any";
	case CY_KEY_SMT:
		spec->smt = CY_SMT_SPLIT;
		return cy_spec_owns_cores(spec) && given.smt != CY_SMT_SPLIT ? "smt=split" : NULL;
	case CY_KEY_MEMBIND:
		spec->membind = CY_NO;
		return cy_spec_binds_memory(&given) ? "membind=no" : NULL;
	case CY_KEY_NEAR:
		spec->near_nodes = NULL;
		return given.near ? "near=none" : NULL;
	case CY_KEY_KIND:
		spec->kind = CY_KIND_AUTO;
		return given.kind ? "kind=auto" : NULL;
	case CY_KEY_CPUS:
		spec->cpus = NULL;
		return given.cpus ? "cpus=auto" : NULL;
	case CY_KEY_ISOLATED:
		spec->isolated = false;
		return given.isolated ? "isolated=no" : NULL;
	case CY_KEY_PREEMPTIBLE:
		spec->preemptible = CY_YES;
		return given.preemptible == CY_NO ? "preemptible=yes" : NULL;
	default:
		return NULL;
	}
}

/* The most of a resource that fits, by bisection; 0 if none does. */
static cy_amount most_that_fits(const struct trial *trial, enum cy_resource r)
{
	struct cy_spec variant = *trial->attempt->spec;
	cy_amount *amount = r == CY_MB ? &variant.memory : &variant.vcores;
	cy_amount step = r == CY_VCORES && cy_spec_owns_cores(&variant) ? CY_VCORE : 1;
	cy_amount good = 0,
		  bad = MIN(*amount, trial->attempt->plan->model->node->capacity[r] + step) / step;

	for (cy_amount next = 1; next > good && next < bad; next = (good + bad) / 2) {
		*amount = next * step;
		*(fits(trial, &variant) ? &good : &bad) = next;
	}
	return good * step;
}

void cy_advise(const struct cy_attempt *attempt, const struct cy_record *was, struct cy_error *err)
{
	const struct trial trial = { attempt, was, err && err->code == ERANGE };
	cy_amount amount;

	if (!err)
		return;
	for (enum cy_key key = 0; key < CY_KEYS; key++) {
		struct cy_spec variant = *attempt->spec;
		const char *pair = loosen(&variant, key);

		if (pair && fits(&trial, &variant)) {
			cy_error_append(err, "; %s would fit", pair);
			return;
		}
	}
	if (!attempt->spec->cpus && (amount = most_that_fits(&trial, CY_VCORES)))
		cy_error_append(err, "; vcores=%s would fit", CY_VCORES_STR(amount));
	else if ((amount = most_that_fits(&trial, CY_MB)))
		cy_error_append(err, "; memory=%s would fit", CY_SIZE_STR(amount));
}

#include "partitioner/fit.h"
#include "partitioner/ledger.h"
#include "partitioner/node.h"
#include "partitioner/owners.h"
#include "partitioner/preempt.h"

static const char lost_cpus[] = "because the node no longer has the CPUs for it";

/* Finds a running container another place, whatever its queue holds. -ENOSPC changes nothing. */
static int refit(struct cy_plan *plan, const struct cy_record *record, struct cy_error *err)
{
	struct cy_record *wish = cy_record_next(record, nullptr);
	struct cy_spec anywhere = *record->spec;
	size_t mark = plan->n_changes;
	struct cy_attempt attempt;
	int r;

	if (wish) {
		wish->state = CY_PENDING;
		cy_record_set_notice(wish, nullptr);
		if (cy_measure(plan->model, wish->spec, wish->size, nullptr) < 0)
			memcpy(wish->size, record->size, sizeof(wish->size));
	}
	r = cy_plan_set_record(plan, wish, nullptr, err);
	if (r < 0)
		return r;
	attempt = cy_attempt_for(plan, wish);
	attempt.had = record;
	attempt.tie = CY_PREFER;
	attempt.forced = true;
	r = cy_try(&attempt, "its CPUs changed", err);
	if (r == -ENOSPC && record->grant.held) {
		anywhere.any_numa = true;
		attempt.spec = &anywhere;
		r = cy_try(&attempt, "its CPUs changed", err);
	}
	if (r < 0)
		cy_plan_rewind(plan, mark);
	return r;
}

static int mend_owners(struct cy_plan *plan, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	int r = 0;

	for (int cpu = hwloc_bitmap_first(model->layout.held); r == 0 && cpu >= 0;
	     cpu = hwloc_bitmap_next(model->layout.held, cpu)) {
		const struct cy_record *record = model->owner[cpu]->record;

		if (cpu != hwloc_bitmap_first(record->grant.held) ||
		    cy_owner_is_intact(model, record))
			continue;
		r = record->state == CY_RUNNING ? refit(plan, record, err) : -ENOSPC;
		if (r == -ENOSPC)
			r = cy_demote(plan, record, lost_cpus, err);
	}
	return r;
}

static bool is_overdrawn(const struct cy_model *model, int number)
{
	return model->pools[number].charged > model->pools[number].size;
}

static int compare_losers(const void *a, const void *b)
{
	const struct cy_record *x = (*(struct cy_container *const *)a)->record;
	const struct cy_record *y = (*(struct cy_container *const *)b)->record;

	return CY_COMPARE(y->preemptible, x->preemptible) ?: cy_compare_victims(x, y);
}

/* Those who can go to another pool do; of the rest, the cheapest are demoted. */
static int mend_pool(struct cy_plan *plan, int number, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	CY_AUTO_FREE struct cy_container **charged =
		calloc(model->pools[number].n_charges, sizeof(struct cy_container *));
	size_t n = 0;
	int r = 0;

	if (!charged)
		return cy_fail_oom(err);
	for (struct cy_charge *charge = cy_pool_first(&model->pools[number]); charge;
	     charge = cy_pool_next(charge))
		charged[n++] = charge->record->container;
	qsort(charged, n, sizeof(struct cy_container *), compare_losers);
	for (size_t i = 0; r != -ENOMEM && i < n && is_overdrawn(model, number); i++) {
		if (charged[i]->record->state == CY_RUNNING &&
		    (r = refit(plan, charged[i]->record, err)) == 0)
			charged[i] = nullptr;
	}
	r = r == -ENOSPC ? 0 : r;
	for (size_t i = 0; r == 0 && i < n && is_overdrawn(model, number); i++)
		if (charged[i])
			r = cy_demote(plan, charged[i]->record, lost_cpus, err);
	return r;
}

int cy_mend_containers(struct cy_plan *plan, struct cy_error *err)
{
	int r = mend_owners(plan, err);

	for (int number = 0; r == 0 && number <= CY_NO_NODE; number++)
		if (is_overdrawn(plan->model, number))
			r = mend_pool(plan, number, err);
	return r;
}

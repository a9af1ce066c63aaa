/* The last tie-break: which of several equally tight choices leaves the most useful holes. */
#include "partitioner/cores_search.h"

/* No rule that bench-churn tunes or learns does better over histories that it has not seen. */
int64_t cy_tightest_fit(const void *context, const struct cy_hole *hole)
{
	return hole->is_node ? hole->after : (int64_t)hole->after * CY_MAX_CPUS;
}

void cy_chooser_set_fit(struct cy_chooser *chooser, cy_fit *fit, const void *context)
{
	chooser->fit = fit;
	chooser->fit_context = context;
}

static int64_t loss_of(const struct cy_chooser *chooser, struct cy_hole hole)
{
	if (chooser->query->smt == CY_SMT_OFF) {
		hole.before *= chooser->largest;
		hole.after *= chooser->largest;
	}
	return chooser->fit(chooser->fit_context, &hole);
}

void cy_drain_add(const struct cy_chooser *chooser, struct cy_drain *drain, struct cy_hole hole)
{
	struct cy_hole used_up = hole;

	drain->total += hole.before;
	if (hole.before > drain->largest.before) {
		used_up = drain->largest;
		drain->largest = hole;
	}
	if (used_up.before)
		drain->loss += loss_of(chooser, used_up);
}

int64_t cy_drain_loss(const struct cy_chooser *chooser, const struct cy_drain *drain)
{
	struct cy_hole hole = drain->largest;

	hole.after = MIN(drain->total - MIN(drain->total, chooser->need), hole.before);
	return drain->loss + loss_of(chooser, hole);
}

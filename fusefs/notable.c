#include "fusefs/notable.h"

static int rank(const struct cy_record *record)
{
	return record->state != CY_RUNNING ? 2 : record->grant.held ? 1 : 0;
}

static bool outranks(const struct cy_container *a, const struct cy_container *b)
{
	if (rank(a->record) != rank(b->record))
		return rank(a->record) > rank(b->record);
	return a->usage.now[CY_VCORES] > b->usage.now[CY_VCORES];
}

size_t cy_pick_notable(const struct cy_model *model, bool with_owners, struct cy_container **picked,
		       size_t most)
{
	size_t count = 0;

	for (struct cy_container *c = cy_model_container_after(model, 0); c && most;
	     c = cy_container_next(c)) {
		size_t at;

		if ((!with_owners && c->record->grant.held) ||
		    (count == most && !outranks(c, picked[most - 1])))
			continue;
		count += count < most;
		for (at = count - 1; at && outranks(c, picked[at - 1]); at--)
			picked[at] = picked[at - 1];
		picked[at] = c;
	}
	return count;
}

/* The one subset search behind nodes, packages and caches. */
#include "partitioner/cores_search.h"

static bool sorts_before(const struct cy_item *a, const struct cy_item *b)
{
	return a->key != b->key ? a->key > b->key : a->id < b->id;
}

/* Shell's sort, since qsort() allocates, and most lists here are a few items long. */
void cy_sort_items(struct cy_item *items, unsigned int count)
{
	unsigned int gap = 1;

	while (gap < count / 9)
		gap = gap * 3 + 1;
	for (; gap; gap /= 3)
		for (unsigned int i = gap; i < count; i++) {
			struct cy_item item = items[i];
			unsigned int at = i;

			for (; at >= gap && sorts_before(&item, &items[at - gap]); at -= gap)
				items[at] = items[at - gap];
			items[at] = item;
		}
}

void cy_cover_clear(struct cy_cover *cover, uint64_t target)
{
	cover->n_items = cover->n_required = 0;
	cover->target = target;
}

void cy_cover_add(struct cy_cover *cover, struct cy_item item, bool required)
{
	unsigned int at = cover->n_items++;

	if (required) {
		cover->items[at] = cover->items[cover->n_required];
		at = cover->n_required++;
	}
	cover->items[at] = item;
}

unsigned int cy_cover_prepare(struct cy_cover *cover)
{
	cy_sort_items(cover->items + cover->n_required, cover->n_items - cover->n_required);
	for (unsigned int i = 0; i < cover->n_items; i++)
		cover->sums[i + 1] = cover->sums[i] + cover->items[i].key;
	for (unsigned int size = MAX(cover->n_required, 1); size <= cover->n_items; size++)
		if (cover->sums[size] >= cover->target)
			return size;
	return CY_UNLIMITED;
}

void cy_cover_start(struct cy_cover *cover, unsigned int size)
{
	cover->size = size;
	cover->depth = 0;
	cover->sum = 0;
}

/* Adds this item, if the target can be reached with it and those that follow it. */
static bool push(struct cy_cover *cover, unsigned int at)
{
	unsigned int end = at + cover->size - cover->depth;

	if (end > cover->n_items || cover->sum + cover->sums[end] - cover->sums[at] < cover->target)
		return false;
	cover->chosen[cover->depth++] = at;
	cover->sum += cover->items[at].key;
	return true;
}

bool cy_cover_step(struct cy_cover *cover, bool deeper)
{
	if (deeper && cover->depth < cover->size &&
	    push(cover, cover->depth ? cover->chosen[cover->depth - 1] + 1 : 0))
		return true;
	while (cover->depth > cover->n_required) {
		unsigned int at = cover->chosen[--cover->depth];
		const struct cy_item *dropped = &cover->items[at];

		cover->sum -= dropped->key;
		do
			at++;
		while (dropped->breed && at < cover->n_items &&
		       cover->items[at].breed == dropped->breed &&
		       cover->items[at].key == dropped->key);
		if (push(cover, at))
			return true;
	}
	return false;
}

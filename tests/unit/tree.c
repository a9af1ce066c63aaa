#include "common/tree.h"

#include "tests/unit/seeded.h"

struct member {
	struct cy_link link;
	int key;
	bool present;
};

static int key_of(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct member, link)->key : -1;
}

static int compare(const struct cy_link *a, const struct cy_link *b)
{
	return CY_COMPARE(key_of(a), key_of(b));
}

/* The members' keys are their places in the array. */
static void assert_holds(const struct cy_tree *tree, const struct member *members, int n)
{
	const struct cy_link *rising = cy_tree_first(tree);
	const struct cy_link *falling = cy_tree_last(tree);

	for (int i = 0; i < n; i++) {
		if (members[i].present) {
			assert_int_equal(key_of(rising), i);
			rising = cy_tree_next(rising);
		}
		assert_ptr_equal(cy_tree_after(tree, &members[i].link, compare), rising);
		if (members[n - 1 - i].present) {
			assert_int_equal(key_of(falling), n - 1 - i);
			falling = cy_tree_previous(falling);
		}
	}
	assert_null(rising);
	assert_null(falling);
}

static void any_history_leaves_the_members_in_order(void **state)
{
	struct member members[60] = {};
	struct dice dice = dice_new();
	struct cy_tree tree = {};

	for (size_t i = 0; i < CY_COUNT(members); i++)
		members[i].key = (int)i;
	for (int step = 0; step < 5000; step++) {
		struct member *member = &members[roll(&dice, CY_COUNT(members))];

		assert_holds(&tree, members, CY_COUNT(members));
		if (member->present)
			cy_tree_remove(&tree, &member->link);
		else
			cy_tree_add(&tree, &member->link, compare);
		member->present = !member->present;
	}
}

static size_t depth_of(const struct cy_link *link)
{
	size_t depth = 0;

	while ((link = link->parent))
		depth++;
	return depth;
}

/* Ranks come from addresses, and an allocator hands those out in even steps. */
static void members_added_in_order_of_address_make_a_shallow_tree(void **state)
{
	enum { MEMBERS = 4096, LOG2 = 12 };

	for (size_t stride = sizeof(struct member); stride <= 4096; stride += stride / 32 * 16) {
		CY_AUTO_FREE char *memory = calloc(MEMBERS, stride);
		struct cy_tree tree = {};
		size_t total = 0;

		for (int i = 0; i < MEMBERS; i++) {
			struct member *member = (struct member *)(memory + i * stride);

			member->key = i;
			cy_tree_add(&tree, &member->link, compare);
		}
		cy_tree_for_each(link, &tree)
			total += depth_of(link);
		assert_in_range(total / MEMBERS, LOG2 - 2, 2 * LOG2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_history_leaves_the_members_in_order),
		cmocka_unit_test(members_added_in_order_of_address_make_a_shallow_tree),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

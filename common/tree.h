/*
 * An ordered set whose links live in its members (a treap). Adding never allocates, so a change
 * to one can always be undone. A zeroed tree is an empty one.
 */
#pragma once

#include "common/macro.h"

struct cy_link {
	struct cy_link *parent, *child[2];
};

struct cy_tree {
	struct cy_link *root;
};

typedef int cy_link_compare(const struct cy_link *a, const struct cy_link *b);

#define cy_tree_for_each(link, tree) \
	for (struct cy_link *link = cy_tree_first(tree); link; (link) = cy_tree_next(link))
#define cy_tree_for_each_reverse(link, tree) \
	for (struct cy_link *link = cy_tree_last(tree); link; (link) = cy_tree_previous(link))

void cy_tree_add(struct cy_tree *tree, struct cy_link *link, cy_link_compare *compare);
void cy_tree_remove(struct cy_tree *tree, struct cy_link *link);
struct cy_link *cy_tree_first(const struct cy_tree *tree);
struct cy_link *cy_tree_last(const struct cy_tree *tree);
struct cy_link *cy_tree_next(const struct cy_link *link);
struct cy_link *cy_tree_previous(const struct cy_link *link);
/* The first member that sorts after the probe, which need not be a member. */
struct cy_link *cy_tree_after(const struct cy_tree *tree, const struct cy_link *probe,
			      cy_link_compare *compare);

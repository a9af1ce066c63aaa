#include "common/tree.h"

enum side { LEFT, RIGHT };

/* A hash of the address stands in for a random rank: it shapes the tree, never the order. */
static uint64_t rank(const struct cy_link *link)
{
	uint64_t bits = (uintptr_t)link * UINT64_C(0x9e3779b97f4a7c15);

	return (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static enum side side_of(const struct cy_link *link)
{
	return link->parent->child[RIGHT] == link;
}

static struct cy_link **slot_of(struct cy_tree *tree, const struct cy_link *link)
{
	return link->parent ? &link->parent->child[side_of(link)] : &tree->root;
}

static void rotate_up(struct cy_tree *tree, struct cy_link *link)
{
	struct cy_link *parent = link->parent;
	enum side side = side_of(link);
	struct cy_link *inner = link->child[!side];

	*slot_of(tree, parent) = link;
	link->parent = parent->parent;
	link->child[!side] = parent;
	parent->parent = link;
	parent->child[side] = inner;
	if (inner)
		inner->parent = parent;
}

void cy_tree_add(struct cy_tree *tree, struct cy_link *link, cy_link_compare *compare)
{
	struct cy_link **slot = &tree->root;
	struct cy_link *parent = nullptr;

	while (*slot) {
		parent = *slot;
		slot = &parent->child[compare(link, parent) > 0];
	}
	*link = (struct cy_link){ .parent = parent };
	*slot = link;
	while (link->parent && rank(link) > rank(link->parent))
		rotate_up(tree, link);
}

void cy_tree_remove(struct cy_tree *tree, struct cy_link *link)
{
	struct cy_link *heir;

	while (link->child[LEFT] && link->child[RIGHT])
		rotate_up(tree, link->child[rank(link->child[RIGHT]) > rank(link->child[LEFT])]);
	heir = link->child[!link->child[LEFT]];
	*slot_of(tree, link) = heir;
	if (heir)
		heir->parent = link->parent;
}

static struct cy_link *outermost(struct cy_link *link, enum side side)
{
	while (link && link->child[side])
		link = link->child[side];
	return link;
}

static struct cy_link *neighbour(const struct cy_link *link, enum side side)
{
	if (link->child[side])
		return outermost(link->child[side], !side);
	while (link->parent && side_of(link) == side)
		link = link->parent;
	return link->parent;
}

struct cy_link *cy_tree_first(const struct cy_tree *tree)
{
	return outermost(tree->root, LEFT);
}

struct cy_link *cy_tree_last(const struct cy_tree *tree)
{
	return outermost(tree->root, RIGHT);
}

struct cy_link *cy_tree_next(const struct cy_link *link)
{
	return neighbour(link, RIGHT);
}

struct cy_link *cy_tree_previous(const struct cy_link *link)
{
	return neighbour(link, LEFT);
}

struct cy_link *cy_tree_after(const struct cy_tree *tree, const struct cy_link *probe,
			      cy_link_compare *compare)
{
	struct cy_link *found = nullptr;

	for (struct cy_link *link = tree->root; link;) {
		bool after = compare(link, probe) > 0;

		if (after)
			found = link;
		link = link->child[!after];
	}
	return found;
}

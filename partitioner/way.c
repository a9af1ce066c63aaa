#include "partitioner/way.h"

#include "partitioner/ledger.h"
#include "partitioner/pools.h"
#include "partitioner/workspace.h"

/* Among so many containers, it hardly matters which of them make way. */
enum { MANY = 16 };

struct way {
	struct cy_plan *plan;
	struct cy_room *room; /* a copy, whose slack is negative where it is overdrawn */
	bool really;
	uint64_t stamp; /* on the records that have moved */
	unsigned int from, moves;
	cy_vcores largest_moved;
	int result;
};

static struct cy_charge *charge_at(struct cy_link *link)
{
	return cy_container_of(link, struct cy_charge, in_movable);
}

static cy_vcores overdraft(const struct way *way)
{
	return way->result < 0 ? 0 : MAX(-way->room->slack[way->from], 0);
}

static cy_vcores largest_of(const struct cy_room *room, const cy_vcores *amounts)
{
	cy_vcores largest = 0;

	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		largest = MAX(largest, amounts[i]);
	return largest;
}

static void add_slack(struct cy_room *room, const struct cy_grant *grant, int sign)
{
	for (unsigned int i = 0; i < grant->n_charges; i++)
		room->slack[cy_node_position(room->machine, grant->charges[i].node)] +=
			sign * grant->charges[i].vcores;
}

/* Charges a container afresh, which takes some of it out of any pool that is overdrawn. */
static bool move(struct way *way, struct cy_link *link)
{
	struct cy_record *record = charge_at(link)->record;
	struct cy_pool_pick *pick = &way->plan->model->workspace->move;
	struct cy_record *next;

	if (record->moved == way->stamp)
		return false;
	add_slack(way->room, &record->grant, 1);
	if (!cy_pick_pools(way->plan->model, way->room, record->spec, pick)) {
		add_slack(way->room, &record->grant, -1);
		return false;
	}
	for (unsigned int i = 0; i < pick->n; i++)
		way->room->slack[pick->pools[i].position] -= pick->pools[i].vcores;
	record->moved = way->stamp;
	way->moves++;
	way->largest_moved = MAX(way->largest_moved, record->size[CY_VCORES]);
	if (!way->really)
		return true;
	next = cy_record_next(record, nullptr);
	if (next && !cy_grant_pick(way->room, record->spec, pick, &next->grant))
		cy_record_free(way->plan->model, CY_TAKE(next));
	way->result = cy_plan_set_record(way->plan, next, "to make way", nullptr);
	return true;
}

static struct cy_link *first_from(const struct cy_tree *tree, cy_vcores size)
{
	const struct cy_charge probe = { .vcores = size };

	return cy_tree_after(tree, &probe.in_movable, cy_compare_movable);
}

static struct cy_link *last_up_to(const struct cy_tree *tree, cy_vcores size)
{
	struct cy_link *above = first_from(tree, size + 1);

	return above ? cy_tree_previous(above) : cy_tree_last(tree);
}

/* Moves the smallest container that is enough by itself, if one has somewhere to go. */
static void move_one(struct way *way, const struct cy_tree *tree)
{
	cy_vcores widest = largest_of(way->room, way->room->slack);

	for (struct cy_link *link = first_from(tree, overdraft(way));
	     overdraft(way) && link && charge_at(link)->vcores <= widest; link = cy_tree_next(link))
		if (move(way, link))
			return;
}

/* Largest first, since those are the hardest to find a place for. */
static void move_several(struct way *way, const struct cy_tree *tree)
{
	struct cy_link *link = cy_tree_last(tree);

	while (link && overdraft(way)) {
		cy_vcores widest = largest_of(way->room, way->room->slack);
		struct cy_link *previous;

		if (charge_at(link)->vcores > widest && !(link = last_up_to(tree, widest)))
			return;
		previous = cy_tree_previous(link);
		move(way, link);
		link = previous;
	}
}

/* Those that may span pools: all of the tree, or only what no pool is now large enough for. */
static void move_spanning(struct way *way, const struct cy_tree *tree, cy_vcores above)
{
	struct cy_link *previous;

	for (struct cy_link *link = cy_tree_last(tree);
	     link && overdraft(way) && charge_at(link)->vcores > above; link = previous) {
		previous = cy_tree_previous(link);
		move(way, link);
	}
}

static const struct cy_pool *pool_at(const struct way *way, unsigned int position)
{
	return &way->plan->model->pools[way->room->machine->nodes[position].number];
}

static bool clear_pool(struct way *way, unsigned int position)
{
	const struct cy_pool *pool = pool_at(way, position);

	way->from = position;
	if (!overdraft(way))
		return true;
	move_one(way, &pool->movable);
	move_several(way, &pool->movable);
	move_spanning(way, &pool->movable, largest_of(way->room, way->room->size));
	move_spanning(way, &pool->divisible, 0);
	return way->result == 0 && !overdraft(way);
}

static bool clear_pools(struct way *way, const struct cy_attempt *attempt,
			const struct cy_pool_pick *pick)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;
	const struct cy_room *room = &workspace->room;
	bool cleared = true;

	way->plan = attempt->plan;
	way->room = &workspace->trial;
	way->stamp = ++workspace->ways;
	way->room->machine = room->machine;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++) {
		way->room->size[i] = room->size[i];
		way->room->slack[i] = room->slack[i];
		way->room->memory[i] = room->memory[i];
	}
	for (unsigned int i = 0; i < pick->n; i++) {
		way->room->slack[pick->pools[i].position] -= pick->pools[i].vcores;
		way->room->size[pick->pools[i].position] -=
			cy_spec_owns_cores(attempt->spec) ? pick->pools[i].vcores : 0;
	}
	for (unsigned int i = 0; cleared && i < pick->n; i++)
		cleared = !pick->pools[i].vcores || clear_pool(way, pick->pools[i].position);
	return cleared;
}

cy_vcores *cy_space_with_moves(struct cy_workspace *workspace)
{
	const struct cy_room *room = &workspace->room;

	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		workspace->space[i] = room->slack[i] + room->movable[i];
	return workspace->space;
}

static bool could_any_move_into(const struct cy_model *model, cy_vcores slack)
{
	const struct cy_machine *machine = model->node->machine;

	for (unsigned int i = 0; i < machine->n_nodes; i++) {
		const struct cy_pool *pool = &model->pools[machine->nodes[i].number];
		struct cy_link *smallest = cy_tree_first(&pool->movable);

		if (pool->divisible.root || (smallest && charge_at(smallest)->vcores <= slack))
			return true;
	}
	return false;
}

/* Whether a failed attempt has left only crumbs of room, as one on any other pool would. */
static bool left_only_crumbs(const struct way *way)
{
	cy_vcores widest = largest_of(way->room, way->room->slack);

	if (way->moves >= MANY && widest < way->largest_moved)
		return true;
	return pool_at(way, way->from)->n_charges >= MANY &&
	       !could_any_move_into(way->plan->model, widest);
}

/* Among crumbs, clearing another pool gains only that pool's own, so few are worth a try. */
static void give_up_on_pools(const struct way *way, const struct cy_room *room, cy_vcores *space)
{
	space[way->from] = room->slack[way->from];
	if (!left_only_crumbs(way))
		return;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		if (way->room->slack[i] < overdraft(way))
			space[i] = room->slack[i];
}

bool cy_could_make_way(const struct cy_attempt *attempt, const struct cy_pool_pick *pick,
		       cy_vcores *space)
{
	struct way way = {};
	bool could = clear_pools(&way, attempt, pick);

	if (!could)
		give_up_on_pools(&way, &attempt->plan->model->workspace->room, space);
	return could;
}

int cy_make_way(const struct cy_attempt *attempt, const struct cy_grant *grant,
		struct cy_error *err)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;
	struct cy_pool_pick *pick = &workspace->pick;
	struct way way = { .really = true };

	for (pick->n = 0; pick->n < grant->n_charges; pick->n++) {
		pick->pools[pick->n].position =
			cy_node_position(workspace->room.machine, grant->charges[pick->n].node);
		pick->pools[pick->n].vcores = grant->charges[pick->n].vcores;
	}
	return clear_pools(&way, attempt, pick) ? 0 : cy_fail_oom(err);
}

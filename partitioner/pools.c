#include "partitioner/pools.h"

#include <limits.h>

#include "partitioner/ledger.h"
#include "partitioner/workspace.h"

/* What there is to pick from, by position. */
struct offer {
	const cy_vcores *space;
	const cy_mib *memory;
	int preferred; /* or -1 */
};

static bool usable(const struct cy_room *room, const struct cy_spec *spec,
		   const struct offer *offer, unsigned int i)
{
	return offer->space[i] > 0 && cy_spec_allows_node(spec, room->machine->nodes[i].number) &&
	       (!cy_spec_binds_memory(spec) || offer->memory[i] > 0);
}

/* The emptiest pool, so that batch work spreads over the machine. It can make way later. */
static bool pick_one(const struct cy_room *room, const struct cy_spec *spec,
		     const struct offer *offer, struct cy_pick *pick)
{
	int best = -1;

	for (int i = 0; i < (int)room->machine->n_nodes; i++) {
		if (offer->space[i] < spec->vcores || !usable(room, spec, offer, i) ||
		    offer->memory[i] < cy_spec_memory_to_bind(spec))
			continue;
		if (best < 0 || i == offer->preferred ||
		    (best != offer->preferred && room->slack[i] > room->slack[best]))
			best = i;
	}
	pick->n = 1;
	pick->pools[0].position = best;
	pick->pools[0].vcores = spec->vcores;
	return best >= 0;
}

/* The usable pool that follows `last` in falling order of space, or -1. */
static int next_largest(const struct cy_room *room, const struct cy_spec *spec,
			const struct offer *offer, int last)
{
	const cy_vcores *space = offer->space;
	int best = -1;

	for (int i = 0; i < (int)room->machine->n_nodes; i++) {
		bool follows =
			last < 0 || space[i] < space[last] || (space[i] == space[last] && i > last);

		if (follows && (best < 0 || space[i] > space[best]) && usable(room, spec, offer, i))
			best = i;
	}
	return best;
}

static bool pick_several(const struct cy_room *room, const struct cy_spec *spec,
			 const struct offer *offer, unsigned int most, struct cy_pick *pick)
{
	cy_vcores vcores = spec->vcores;
	cy_mib memory = cy_spec_memory_to_bind(spec);
	int last = -1;

	for (pick->n = 0; vcores > 0 || memory > 0; pick->n++) {
		if (pick->n == MIN(most, spec->vcores) ||
		    (last = next_largest(room, spec, offer, last)) < 0)
			return false;
		pick->pools[pick->n].position = last;
		vcores -= offer->space[last];
		memory -= offer->memory[last];
	}
	vcores = spec->vcores;
	for (unsigned int i = 0; i < pick->n; i++) {
		/* A pool that is there for its memory still takes a thousandth. */
		pick->pools[i].vcores =
			MIN(offer->space[pick->pools[i].position], vcores - (pick->n - 1 - i));
		vcores -= pick->pools[i].vcores;
	}
	return true;
}

/* `local` spans pools only where they are too small, not where others merely fill them. */
static unsigned int most_pools(struct cy_workspace *workspace, const struct cy_spec *spec,
			       struct cy_pick *scratch)
{
	const struct cy_room *room = &workspace->room;
	const struct offer whole = { room->size, workspace->empty_memory, -1 };

	if (spec->any_numa || spec->nodes)
		return UINT_MAX;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		workspace->empty_memory[i] = room->machine->nodes[i].memory;
	if (pick_one(room, spec, &whole, scratch) ||
	    pick_several(room, spec, &whole, UINT_MAX, scratch))
		return scratch->n;
	return 0;
}

static bool pick_pools(struct cy_workspace *workspace, const struct cy_spec *spec,
		       const struct offer *offer, struct cy_pick *pick)
{
	const struct cy_room *room = &workspace->room;
	unsigned int most;

	if (pick_one(room, spec, offer, pick))
		return true;
	most = most_pools(workspace, spec, pick);
	return most > 1 && pick_several(room, spec, offer, most, pick);
}

bool cy_pools_could_hold(struct cy_model *model, const struct cy_spec *spec)
{
	const struct cy_room *room = cy_room_of_empty_node(model);
	const struct offer offer = { room->slack, room->memory, -1 };

	return pick_pools(model->workspace, spec, &offer, &model->workspace->pick);
}

static void add_slack(struct cy_room *room, const struct cy_grant *grant, int sign)
{
	for (unsigned int i = 0; i < grant->n_charges; i++) {
		int position = cy_node_position(room->machine, grant->charges[i].node);

		if (position >= 0)
			room->slack[position] += sign * grant->charges[i].vcores;
	}
}

/* Charges a container afresh, which takes some of it out of any overdrawn pool. */
static int recharge(struct cy_plan *plan, struct cy_room *room, const struct cy_record *record)
{
	struct cy_workspace *workspace = plan->model->workspace;
	const struct offer offer = { room->slack, room->memory, -1 };
	struct cy_record *next;

	add_slack(room, &record->grant, 1);
	if (!pick_pools(workspace, record->spec, &offer, &workspace->move)) {
		add_slack(room, &record->grant, -1);
		return -ENOSPC;
	}
	next = cy_record_next(record, NULL);
	if (next && cy_grant_pick(room, record->spec, &workspace->move, &next->grant))
		add_slack(room, &next->grant, -1);
	else
		cy_record_free(plan->model, CY_TAKE(next));
	return cy_plan_set_record(plan, next, "to make way", NULL);
}

static struct cy_charge *movable_charge(struct cy_link *link)
{
	return cy_container_of(link, struct cy_charge, in_movable);
}

/* The smallest that would be enough, or else the largest that has somewhere to go. */
static int move_one(struct cy_plan *plan, struct cy_room *room, unsigned int position)
{
	const struct cy_tree *movable =
		&plan->model->pools[room->machine->nodes[position].number].movable;
	struct cy_charge probe = { .vcores = -room->slack[position] };
	cy_vcores widest = 0;
	struct cy_link *enough, *link;
	int r = -ENOSPC;

	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		widest = MAX(widest, room->slack[i]);
	if (!widest)
		return -ENOSPC;
	probe.vcores = MIN(probe.vcores, widest);
	enough = cy_tree_after(movable, &probe.in_movable, cy_compare_movable);
	for (link = enough ?: cy_tree_last(movable); link; link = cy_tree_previous(link))
		if ((r = recharge(plan, room, movable_charge(link)->record)) != -ENOSPC)
			return r;
	for (link = enough; link && (link = cy_tree_next(link));)
		if ((r = recharge(plan, room, movable_charge(link)->record)) != -ENOSPC)
			return r;
	return r;
}

int cy_make_way(struct cy_plan *plan, struct cy_room *room, unsigned int position)
{
	int r = 0;

	while (r == 0 && room->slack[position] < 0)
		r = move_one(plan, room, position);
	return r;
}

static int overdraw(struct cy_plan *plan, struct cy_room *room, const struct cy_pick *pick,
		    unsigned int *stuck)
{
	int r = 0;

	for (unsigned int i = 0; i < pick->n; i++)
		room->slack[pick->pools[i].position] -= pick->pools[i].vcores;
	for (unsigned int i = 0; r == 0 && i < pick->n; i++) {
		*stuck = pick->pools[i].position;
		r = cy_make_way(plan, room, *stuck);
	}
	return r;
}

/* Picks as if all who can move had gone, and gives up on a pool whose containers then cannot. */
static int pick_and_make_way(struct cy_attempt *attempt, struct cy_room *room, struct offer *offer)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;
	size_t mark = attempt->plan->n_changes;

	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		workspace->space[i] = room->slack[i] + room->movable[i];
	offer->space = workspace->space;
	while (pick_pools(workspace, attempt->spec, offer, &workspace->pick)) {
		unsigned int stuck = 0;
		int r = overdraw(attempt->plan, room, &workspace->pick, &stuck);

		if (r < 0)
			cy_plan_rewind(attempt->plan, mark);
		if (r != -ENOSPC)
			return r;
		cy_room_survey(attempt);
		workspace->space[stuck] = room->slack[stuck];
	}
	return -ENOSPC;
}

int cy_fit_share(struct cy_attempt *attempt, struct cy_grant *grant)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;
	struct cy_room *room = cy_room_survey(attempt);
	const struct cy_grant *was = attempt->had ? &attempt->had->grant : &attempt->wish->grant;
	struct offer offer = { room->slack, room->memory, -1 };

	if (was->n_charges)
		offer.preferred = cy_node_position(room->machine, was->charges->node);
	if (room->total < attempt->spec->vcores && !attempt->forced)
		return -ENOSPC;
	if (!pick_pools(workspace, attempt->spec, &offer, &workspace->pick)) {
		int r = attempt->forced ? -ENOSPC : pick_and_make_way(attempt, room, &offer);

		if (r < 0)
			return r;
	}
	return cy_grant_pick(room, attempt->spec, &workspace->pick, grant) ? 0 : -ENOMEM;
}

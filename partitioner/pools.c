#include "partitioner/pools.h"

#include <limits.h>

#include "partitioner/way.h"
#include "partitioner/workspace.h"

/* What there is to pick from, by position. */
struct offer {
	const cy_vcores *space;
	const cy_mib *memory;
	int preferred;	      /* or -1 */
	unsigned int spanned; /* it may span so many pools, even if fewer are large enough */
};

static bool usable(const struct cy_room *room, const struct cy_spec *spec,
		   const struct offer *offer, unsigned int i)
{
	return offer->space[i] > 0 && cy_spec_allows_node(spec, room->machine->nodes[i].number) &&
	       (!cy_spec_binds_memory(spec) || offer->memory[i] > 0);
}

/* The emptiest pool, so that batch work spreads over the machine. It can make way later. */
static bool pick_one(const struct cy_room *room, const struct cy_spec *spec,
		     const struct offer *offer, struct cy_pool_pick *pick)
{
	const cy_mib memory = cy_spec_memory_to_bind(spec);
	int best = -1;

	for (int i = 0; i < (int)room->machine->n_nodes; i++) {
		bool is_better = best < 0 || i == offer->preferred ||
				 (best != offer->preferred && room->slack[i] > room->slack[best]);

		if (is_better && offer->space[i] >= spec->vcores && offer->memory[i] >= memory &&
		    cy_spec_allows_node(spec, room->machine->nodes[i].number))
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
			 const struct offer *offer, unsigned int most, struct cy_pool_pick *pick)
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
static unsigned int most_pools(struct cy_workspace *workspace, const struct cy_room *room,
			       const struct cy_spec *spec, struct cy_pool_pick *scratch)
{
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

static bool pick_pools(struct cy_workspace *workspace, const struct cy_room *room,
		       const struct cy_spec *spec, const struct offer *offer,
		       struct cy_pool_pick *pick)
{
	unsigned int most;

	if (pick_one(room, spec, offer, pick))
		return true;
	most = most_pools(workspace, room, spec, pick);
	most = MAX(most, offer->spanned);
	return most > 1 && pick_several(room, spec, offer, most, pick);
}

bool cy_pick_pools(struct cy_model *model, const struct cy_room *room, const struct cy_spec *spec,
		   struct cy_pool_pick *pick)
{
	return pick_pools(model->workspace, room, spec,
			  &(struct offer){ room->slack, room->memory, -1 }, pick);
}

bool cy_pools_could_hold(struct cy_model *model, const struct cy_spec *spec)
{
	return cy_pick_pools(model, cy_room_of_empty_node(model), spec, &model->workspace->pick);
}

/* Picks as if all who can move had gone, and gives up on a pool whose containers then cannot. */
static bool pick_crowded(const struct cy_attempt *attempt, const struct cy_room *room,
			 struct offer *offer)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;

	offer->space = cy_space_with_moves(workspace);
	while (pick_pools(workspace, room, attempt->spec, offer, &workspace->pick))
		if (cy_could_make_way(attempt, &workspace->pick, workspace->space))
			return true;
	return false;
}

int cy_fit_share(struct cy_attempt *attempt, struct cy_grant *grant)
{
	struct cy_workspace *workspace = attempt->plan->model->workspace;
	struct cy_room *room = cy_room_survey(attempt);
	const struct cy_grant *was = attempt->had ? &attempt->had->grant : &attempt->wish->grant;
	struct offer offer = { room->slack, room->memory, -1, cy_attempt_may_span(attempt) };

	if (was->n_charges)
		offer.preferred = cy_node_position(room->machine, was->charges->node);
	if (room->total < attempt->spec->vcores && !attempt->forced)
		return -ENOSPC;
	if (!pick_pools(workspace, room, attempt->spec, &offer, &workspace->pick) &&
	    (attempt->forced || !pick_crowded(attempt, room, &offer)))
		return -ENOSPC;
	return cy_grant_pick(room, attempt->spec, &workspace->pick, grant) ? 0 : -ENOMEM;
}

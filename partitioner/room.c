#include "partitioner/room.h"

#include "partitioner/workspace.h"

int cy_node_position(const struct cy_machine *machine, int number)
{
	const struct cy_numa_node *node = cy_machine_node(machine, number);

	return node ? (int)(node - machine->nodes) : -1;
}

void cy_attempt_tie(struct cy_attempt *attempt, const struct cy_record *was)
{
	const struct cy_spec *spec = attempt->spec;

	if (!was || was->state != CY_RUNNING || was->parent)
		return;
	const uint32_t changed = cy_spec_difference(was->spec, spec);
	const bool loose = !was->has_processes && !was->container->members.root;
	const bool moves = cy_asks_for_another_place(changed);

	attempt->had = was;
	attempt->shrinks = !moves && spec->mode == was->spec->mode &&
			   spec->vcores <= was->spec->vcores && spec->memory <= was->spec->memory;
	if (!cy_asks_for_other_room(changed))
		attempt->tie = CY_STAY;
	else if (loose && attempt->afresh)
		attempt->tie = CY_AFRESH;
	else
		attempt->tie = loose || moves ? CY_PREFER : CY_KEEP;
}

unsigned int cy_attempt_may_span(const struct cy_attempt *attempt)
{
	const struct cy_record *had = attempt->had;

	if (!had || attempt->tie == CY_AFRESH || attempt->forced ||
	    cy_spec_owns_cores(had->spec) != cy_spec_owns_cores(attempt->spec))
		return 0;
	if (attempt->tie == CY_KEEP && had->grant.held)
		return had->grant.n_charges;
	if (attempt->spec->vcores > had->spec->vcores ||
	    cy_spec_difference(had->spec, attempt->spec) & CY_KEY_BIT(CY_KEY_NUMA))
		return 0;
	return had->grant.n_charges;
}

cy_vcores cy_vcores_on(const struct cy_model *model, const cy_set *cpus, unsigned int position)
{
	cy_set *both = model->workspace->spare;

	hwloc_bitmap_and(both, cpus, model->node->machine->nodes[position].cpus);
	return hwloc_bitmap_weight(both) * CY_VCORE;
}

struct cy_room *cy_room_of_empty_node(struct cy_model *model)
{
	struct cy_room *room = &model->workspace->room;
	const struct cy_node *node = model->node;

	room->machine = node->machine;
	room->total = 0;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++) {
		room->size[i] = room->slack[i] = node->pool_sizes[i];
		room->movable[i] = 0;
		room->memory[i] = room->machine->nodes[i].memory;
		room->total += room->size[i];
	}
	hwloc_bitmap_andnot(room->free, node->managed, node->housekeeping);
	return room;
}

static void survey_cpus(const struct cy_attempt *attempt, cy_set *free)
{
	struct cy_model *model = attempt->plan->model;
	const struct cy_record *holder = attempt->hold ? attempt->hold->holder : nullptr;
	cy_set *wanted = model->workspace->spare;

	hwloc_bitmap_copy(wanted, model->unownable);
	if (holder && holder->spec->cpus)
		hwloc_bitmap_or(wanted, wanted, holder->spec->cpus);
	/* What others want or cannot do without is no reason to move an owner. */
	if (attempt->had && attempt->had->grant.held)
		hwloc_bitmap_andnot(wanted, wanted, attempt->had->grant.held);

	hwloc_bitmap_andnot(free, model->layout.managed, model->layout.held);
	if (attempt->future) {
		hwloc_bitmap_or(free, free, model->leaving_cpus);
		hwloc_bitmap_and(free, free, model->layout.managed);
	}
	hwloc_bitmap_andnot(free, free, model->layout.housekeeping);
	hwloc_bitmap_andnot(free, free, model->promised_cpus);
	hwloc_bitmap_andnot(free, free, wanted);
}

/* A promise may have overdrawn a pool, counting on moves. That never keeps one from shrinking. */
static void add_own_room(struct cy_room *room, const struct cy_grant *had)
{
	cy_vcores sum = 0;

	for (const struct cy_charge *c = had->charges; c < had->charges + had->n_charges; c++) {
		int i = cy_node_position(room->machine, c->node);

		if (i < 0)
			continue;
		room->slack[i] = MAX(room->slack[i], c->vcores);
		room->memory[i] = MAX(room->memory[i], c->memory);
		sum += c->vcores;
	}
	room->total = MAX(room->total, sum);
}

struct cy_room *cy_room_survey(const struct cy_attempt *attempt)
{
	struct cy_model *model = attempt->plan->model;
	struct cy_room *room = &model->workspace->room;
	const struct cy_grant *kept = &attempt->wish->grant;
	bool cores_are_leaving = attempt->future && !hwloc_bitmap_iszero(model->leaving_cpus);

	room->machine = model->node->machine;
	room->total = 0;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++) {
		const struct cy_numa_node *node = &room->machine->nodes[i];
		const struct cy_pool *pool = &model->pools[node->number];

		room->size[i] = pool->size;
		room->slack[i] = room->size[i] - pool->charged -
				 (attempt->hold ? attempt->hold->on_node[i] : 0) -
				 cy_spoken_for(pool->promised[CY_VCORES], pool->leaving[CY_VCORES],
					       attempt->future);
		room->movable[i] = pool->charged - pool->fixed;
		room->memory[i] =
			node->memory - pool->bound -
			cy_spoken_for(pool->promised[CY_MB], pool->leaving[CY_MB], attempt->future);
		for (unsigned int c = 0; c < kept->n_charges; c++)
			room->memory[i] +=
				kept->charges[c].node == node->number ? kept->charges[c].memory : 0;
		room->memory[i] = MAX(room->memory[i], 0);
		room->total += room->slack[i];
		if (cores_are_leaving)
			room->size[i] += cy_vcores_on(model, model->leaving_cpus, i);
	}
	if (attempt->shrinks && attempt->had->grant.n_charges)
		add_own_room(room, &attempt->had->grant);
	survey_cpus(attempt, room->free);
	return room;
}

bool cy_spec_allows_node(const struct cy_spec *spec, int number)
{
	return (!spec->nodes || hwloc_bitmap_isset(spec->nodes, number)) &&
	       (!spec->near_nodes || hwloc_bitmap_isset(spec->near_nodes, number));
}

cy_mib cy_spec_memory_to_bind(const struct cy_spec *spec)
{
	return cy_spec_binds_memory(spec) ? MAX(spec->memory, 1) : 0;
}

static bool bind_memory(const struct cy_room *room, const struct cy_spec *spec,
			struct cy_grant *grant)
{
	cy_mib left = spec->memory;

	if (!cy_spec_binds_memory(spec))
		return true;
	grant->mems = hwloc_bitmap_alloc();
	if (!grant->mems)
		return false;
	/* First an even part on each node, then the rest wherever it goes. */
	for (unsigned int step = 0; step < 2 * grant->n_charges; step++) {
		struct cy_charge *charge = &grant->charges[step % grant->n_charges];
		int position = cy_node_position(room->machine, charge->node);
		cy_mib part = step < grant->n_charges ? spec->memory / grant->n_charges : left;

		part = MIN(part, room->memory[position] - charge->memory);
		charge->memory += part;
		left -= part;
		if (room->machine->nodes[position].memory &&
		    hwloc_bitmap_set(grant->mems, charge->node) < 0)
			return false;
	}
	return true;
}

bool cy_grant_pick(const struct cy_room *room, const struct cy_spec *spec,
		   const struct cy_pool_pick *pick, struct cy_grant *grant)
{
	grant->charges = calloc(pick->n, sizeof(*grant->charges));
	if (!grant->charges)
		return false;
	grant->n_charges = pick->n;
	for (unsigned int i = 0; i < pick->n; i++) {
		grant->charges[i].node = room->machine->nodes[pick->pools[i].position].number;
		grant->charges[i].vcores = pick->pools[i].vcores;
	}
	return bind_memory(room, spec, grant);
}

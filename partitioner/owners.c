#include "partitioner/owners.h"

#include <limits.h>

#include "partitioner/way.h"
#include "partitioner/workspace.h"

static const cy_set *core_of(const struct cy_machine *machine, int cpu)
{
	return machine->cores[machine->cpu[cpu].core].cpus;
}

/* Sets `cores` to the CPUs and all their siblings. */
static void whole_cores(const struct cy_machine *machine, const cy_set *cpus, cy_set *cores)
{
	hwloc_bitmap_zero(cores);
	cy_set_for_each(cpu, cpus)
		if (hwloc_bitmap_isset(machine->cpus, cpu))
			hwloc_bitmap_or(cores, cores, core_of(machine, cpu));
}

static bool kind_suits(const struct cy_spec *spec, unsigned int kind)
{
	return spec->kind == CY_KIND_AUTO || (spec->kind == CY_KIND_PERFORMANCE) == (kind == 0);
}

/* Narrows the CPUs to those of one kind that the spec may have. */
static void narrow(const struct cy_machine *machine, const struct cy_spec *spec, unsigned int kind,
		   cy_set *cpus)
{
	hwloc_bitmap_and(cpus, cpus, machine->kinds[kind].cpus);
	if (spec->isolated)
		hwloc_bitmap_and(cpus, cpus, machine->isolated);
	else
		hwloc_bitmap_andnot(cpus, cpus, machine->isolated);
	for (unsigned int i = 0; (spec->nodes || spec->near_nodes) && i < machine->n_nodes; i++)
		if (!cy_spec_allows_node(spec, machine->nodes[i].number))
			hwloc_bitmap_andnot(cpus, cpus, machine->nodes[i].cpus);
}

static struct cy_core_query query_for(const struct cy_spec *spec, const cy_set *free,
				      const cy_mib *node_memory)
{
	return (struct cy_core_query){
		.count = MIN(spec->vcores / CY_VCORE, CY_MAX_CPUS + 1),
		.smt = spec->smt,
		.free = free,
		.max_nodes = UINT_MAX,
		.node_memory = node_memory,
		.memory = cy_spec_memory_to_bind(spec),
	};
}

/* The nodes and CPUs that it needs, of one kind, on an empty machine. */
static bool measure_kind(struct cy_model *model, const struct cy_spec *spec, unsigned int kind,
			 unsigned int *nodes, unsigned int *cpus)
{
	struct cy_workspace *workspace = model->workspace;
	const struct cy_node *node = model->node;
	struct cy_core_query query = query_for(spec, workspace->other, workspace->empty_memory);

	if (!kind_suits(spec, kind))
		return false;
	hwloc_bitmap_andnot(workspace->other, node->managed, node->housekeeping);
	narrow(node->machine, spec, kind, workspace->other);
	for (unsigned int i = 0; query.memory && i < node->machine->n_nodes; i++)
		workspace->empty_memory[i] = node->machine->nodes[i].memory;
	return cy_measure_cores(node->chooser, &query, nodes, cpus);
}

/* Under cpus=, siblings that the list leaves out stay idle and are paid for, unless smt=split. */
static void listed_cpus(const struct cy_machine *machine, const struct cy_spec *spec, cy_set *held)
{
	if (spec->smt == CY_SMT_SPLIT)
		hwloc_bitmap_copy(held, spec->cpus);
	else
		whole_cores(machine, spec->cpus, held);
}

static cy_mib memory_near(const struct cy_room *room, const cy_set *cpus)
{
	cy_mib memory = 0;

	for (unsigned int i = 0; i < room->machine->n_nodes; i++)
		if (hwloc_bitmap_intersects(room->machine->nodes[i].cpus, cpus))
			memory += room->memory[i];
	return memory;
}

static int check_listed_cpu(const struct cy_node *node, const struct cy_spec *spec, int cpu,
			    cy_set *scratch, struct cy_error *err)
{
	const struct cy_machine *machine = node->machine;
	unsigned int kind = machine->cpu[cpu].kind;

	if (kind != machine->cpu[hwloc_bitmap_first(spec->cpus)].kind)
		return cy_fail(err, EINVAL, "mixes kinds of CPU");
	if (!kind_suits(spec, kind))
		return cy_fail(err, EINVAL, "contradicts kind=: CPU %d is of kind %s", cpu,
			       cy_machine_kind_name(machine, kind));
	if (!cy_spec_allows_node(spec, machine->nodes[machine->cpu[cpu].node].number))
		return cy_fail(err, EINVAL, "contradicts %s: CPU %d is on another node",
			       spec->nodes ? "numa=" : "near=", cpu);
	if (spec->isolated != (bool)hwloc_bitmap_isset(machine->isolated, cpu))
		return cy_fail(err, EINVAL, "contradicts isolated=%s: CPU %d is %sin isolcpus",
			       spec->isolated ? "yes" : "no", cpu, spec->isolated ? "not " : "");
	hwloc_bitmap_and(scratch, core_of(machine, cpu), spec->cpus);
	if (spec->smt == CY_SMT_OFF && hwloc_bitmap_weight(scratch) > 1)
		return cy_fail(err, EINVAL, "contradicts smt=off: CPUs %s are one core",
			       CY_SET_STR(scratch));
	return 0;
}

static int check_listed(struct cy_model *model, const struct cy_spec *spec, cy_set *held,
			struct cy_error *err)
{
	const struct cy_node *node = model->node;
	const struct cy_room *room = cy_room_of_empty_node(model);

	if (!hwloc_bitmap_isincluded(spec->cpus, node->managed))
		return cy_fail(err, ERANGE, "is not within node/cpus (%s)",
			       CY_SET_STR(node->managed));
	cy_set_for_each(cpu, spec->cpus) {
		int r = check_listed_cpu(node, spec, cpu, held, err);

		if (r < 0)
			return r;
	}
	listed_cpus(node->machine, spec, held);
	if (hwloc_bitmap_intersects(held, node->housekeeping))
		return cy_fail(err, ERANGE, "takes a core of node/housekeeping (%s)",
			       CY_SET_STR(node->housekeeping));
	if (!hwloc_bitmap_isincluded(held, node->managed))
		return cy_fail(err, ERANGE, "takes a core that is partly outside node/cpus (%s)",
			       CY_SET_STR(node->managed));
	if (memory_near(room, held) < cy_spec_memory_to_bind(spec))
		return cy_fail(err, ERANGE, "is on NUMA nodes that cannot hold memory=%s",
			       CY_SIZE_STR(spec->memory));
	return 0;
}

int cy_measure_owner(struct cy_model *model, const struct cy_spec *spec, cy_vcores *vcores,
		     struct cy_error *err)
{
	const struct cy_machine *machine = model->node->machine;
	unsigned int nodes, cpus, fewest = UINT_MAX;

	if (spec->cpus) {
		int r = check_listed(model, spec, model->workspace->other, err);

		if (r < 0)
			cy_error_prefix(err, "cpus=%s ", CY_SET_STR(spec->cpus));
		else
			*vcores = hwloc_bitmap_weight(model->workspace->other) * CY_VCORE;
		return r;
	}
	if (spec->isolated && !hwloc_bitmap_intersects(machine->isolated, model->node->managed))
		return cy_fail(err, ERANGE, "isolated=yes finds no CPU in the kernel's isolcpus=");
	if (spec->kind == CY_KIND_EFFICIENCY && machine->n_kinds == 1)
		return cy_fail(err, ERANGE, "kind=efficiency finds no such cores on this machine");
	for (unsigned int kind = 0; kind < machine->n_kinds; kind++)
		if (measure_kind(model, spec, kind, &nodes, &cpus))
			fewest = MIN(fewest, cpus);
	if (fewest == UINT_MAX)
		return -ENOSPC;
	*vcores = fewest * CY_VCORE;
	return 0;
}

/* Sets the workspace's pick to what its `held` takes from each pool. */
static struct cy_pool_pick *pick_held(const struct cy_attempt *attempt, const struct cy_room *room)
{
	struct cy_workspace *w = attempt->plan->model->workspace;

	w->pick.n = 0;
	for (unsigned int i = 0; i < room->machine->n_nodes; i++) {
		if (!hwloc_bitmap_intersects(w->held, room->machine->nodes[i].cpus))
			continue;
		w->pick.pools[w->pick.n].position = i;
		w->pick.pools[w->pick.n++].vcores =
			attempt->spec->isolated ? 0
						: cy_vcores_on(attempt->plan->model, w->held, i);
	}
	return &w->pick;
}

static bool draws_on_pools(const struct cy_attempt *attempt)
{
	return !attempt->spec->isolated && !attempt->forced;
}

static bool overdraws(const struct cy_room *room, const struct cy_pool_pick *pick)
{
	for (unsigned int i = 0; i < pick->n; i++)
		if (pick->pools[i].vcores > room->slack[pick->pools[i].position])
			return true;
	return false;
}

/* Limits each node to the whole CPUs in so many vcores. */
static const unsigned int *limit_nodes(struct cy_workspace *w, const cy_vcores *space)
{
	for (unsigned int i = 0; i < w->room.machine->n_nodes; i++)
		w->node_cpus[i] = MAX(space[i], 0) / CY_VCORE;
	return w->node_cpus;
}

/* If a choice as good as the workspace's `held` moves nobody, it takes that one's place. */
static void prefer_no_move(const struct cy_attempt *attempt, struct cy_core_query query,
			   const struct cy_spread *best)
{
	struct cy_model *model = attempt->plan->model;
	struct cy_workspace *w = model->workspace;
	struct cy_spread spread;

	query.node_cpus = limit_nodes(w, w->room.slack);
	query.max_nodes = best->nodes;
	if (cy_choose_cores(model->node->chooser, &query, w->other, &spread) &&
	    cy_spread_compare(&spread, best) <= 0)
		hwloc_bitmap_copy(w->held, w->other);
}

/*
 * Chooses into the workspace's `held`, as if all who can move had gone. A pool that cannot make
 * way is given up on.
 */
static int choose(struct cy_attempt *attempt, struct cy_room *room, struct cy_core_query query)
{
	struct cy_workspace *w = attempt->plan->model->workspace;
	struct cy_chooser *chooser = attempt->plan->model->node->chooser;
	cy_vcores *space = cy_space_with_moves(w);
	unsigned int nodes, cpus;
	struct cy_spread best;

	if (!draws_on_pools(attempt))
		return cy_choose_cores(chooser, &query, w->held, &best) ? 0 : -ENOSPC;
	while (room->total >= attempt->size[CY_VCORES]) {
		query.node_cpus = limit_nodes(w, space);
		if (!cy_choose_cores(chooser, &query, w->held, &best))
			break;
		if (!overdraws(room, pick_held(attempt, room)))
			return 0;
		if (cy_could_make_way(attempt, &w->pick, space)) {
			prefer_no_move(attempt, query, &best);
			return 0;
		}
	}
	query.node_cpus = nullptr;
	if (cy_measure_cores(chooser, &query, &nodes, &cpus))
		attempt->lack.cores = false;
	return -ENOSPC;
}

/* Sets `keep` to what it had and can still use, and returns how much of `vcores` that makes up. */
static unsigned int usable_of_old(const struct cy_attempt *attempt, const cy_set *eligible,
				  cy_set *keep)
{
	const struct cy_machine *machine = attempt->plan->model->node->machine;
	const cy_set *old = attempt->had->grant.held;
	unsigned int cores = 0;

	if (attempt->spec->smt == CY_SMT_SPLIT) {
		hwloc_bitmap_and(keep, old, eligible);
		return hwloc_bitmap_weight(keep);
	}
	hwloc_bitmap_zero(keep);
	cy_set_for_each(cpu, old) {
		if (!hwloc_bitmap_isset(eligible, cpu) || hwloc_bitmap_isset(keep, cpu) ||
		    !hwloc_bitmap_isincluded(core_of(machine, cpu), eligible))
			continue;
		hwloc_bitmap_or(keep, keep, core_of(machine, cpu));
		cores++;
	}
	return attempt->spec->smt == CY_SMT_OFF ? cores : (unsigned int)hwloc_bitmap_weight(keep);
}

static int fit_kind(struct cy_attempt *attempt, struct cy_room *room, unsigned int kind,
		    bool keeping)
{
	struct cy_model *model = attempt->plan->model;
	struct cy_workspace *w = model->workspace;
	const struct cy_spec *spec = attempt->spec;
	struct cy_core_query query = query_for(spec, w->eligible, room->memory);
	unsigned int nodes, cpus;

	if (!measure_kind(model, spec, kind, &nodes, &cpus))
		return -ENOSPC;
	if (!spec->any_numa && !spec->nodes)
		query.max_nodes = nodes;
	hwloc_bitmap_copy(w->eligible, room->free);
	narrow(room->machine, spec, kind, w->eligible);
	if (!keeping)
		return choose(attempt, room, query);
	if (!hwloc_bitmap_intersects(attempt->had->grant.held, w->eligible))
		return -ENOSPC;
	query.max_nodes = MAX(query.max_nodes, cy_attempt_may_span(attempt));
	if (usable_of_old(attempt, w->eligible, w->keep) >= query.count)
		query.free = w->keep;
	else
		query.keep = w->keep;
	return choose(attempt, room, query);
}

static int fit_any_kind(struct cy_attempt *attempt, struct cy_room *room, bool keeping)
{
	int r = -ENOSPC;

	for (unsigned int kind = 0; r == -ENOSPC && kind < room->machine->n_kinds; kind++)
		r = fit_kind(attempt, room, kind, keeping);
	return r;
}

static int fit_listed(struct cy_attempt *attempt, struct cy_room *room)
{
	struct cy_workspace *w = attempt->plan->model->workspace;
	cy_set *held = w->held;

	listed_cpus(room->machine, attempt->spec, held);
	if (!hwloc_bitmap_isincluded(attempt->spec->cpus, room->free) ||
	    !hwloc_bitmap_isincluded(held, room->free) ||
	    memory_near(room, held) < cy_spec_memory_to_bind(attempt->spec))
		return -ENOSPC;
	attempt->lack.cores = false;
	if (!draws_on_pools(attempt))
		return 0;
	return cy_could_make_way(attempt, pick_held(attempt, room), w->space) ? 0 : -ENOSPC;
}

static void running_cpus(const struct cy_attempt *attempt, const struct cy_machine *machine,
			 const cy_set *held, cy_set *cpus)
{
	const cy_set *old = attempt->had && attempt->had->spec->smt == CY_SMT_OFF
				    ? attempt->had->grant.cpus
				    : nullptr;

	hwloc_bitmap_copy(cpus, attempt->spec->cpus ?: held);
	if (attempt->spec->smt != CY_SMT_OFF || attempt->spec->cpus)
		return;
	/* One thread of each core: the one that it ran on, or else the first. */
	cy_set_for_each(cpu, cpus) {
		const cy_set *core = core_of(machine, cpu);

		if (old && hwloc_bitmap_intersects(core, old) ? !hwloc_bitmap_isset(old, cpu)
							      : cpu != hwloc_bitmap_first(core))
			hwloc_bitmap_clr(cpus, cpu);
	}
}

static bool grant_held(const struct cy_attempt *attempt, const struct cy_room *room,
		       struct cy_grant *grant)
{
	struct cy_workspace *w = attempt->plan->model->workspace;

	running_cpus(attempt, room->machine, w->held, w->other);
	grant->held = hwloc_bitmap_dup(w->held);
	grant->cpus = hwloc_bitmap_dup(w->other);
	return grant->held && grant->cpus &&
	       cy_grant_pick(room, attempt->spec, pick_held(attempt, room), grant);
}

int cy_fit_owner(struct cy_attempt *attempt, struct cy_grant *grant)
{
	struct cy_room *room = cy_room_survey(attempt);
	bool keeping = attempt->tie != CY_AFRESH && attempt->had && attempt->had->grant.held;
	int r;

	attempt->lack.cores = true;
	if (attempt->spec->cpus) {
		r = fit_listed(attempt, room);
	} else {
		r = fit_any_kind(attempt, room, keeping);
		if (r == -ENOSPC && keeping && attempt->tie == CY_PREFER)
			r = fit_any_kind(attempt, room, false);
	}
	if (r < 0)
		return r;
	return grant_held(attempt, room, grant) ? 0 : -ENOMEM;
}

bool cy_owner_is_intact(struct cy_model *model, const struct cy_record *record)
{
	const struct cy_node *node = model->node;
	const cy_set *held = record->grant.held;
	cy_set *cores = model->workspace->other;

	if (!hwloc_bitmap_isincluded(held, node->managed) ||
	    hwloc_bitmap_intersects(held, node->housekeeping))
		return false;
	whole_cores(node->machine, held, cores);
	return record->spec->smt == CY_SMT_SPLIT || hwloc_bitmap_isequal(cores, held);
}

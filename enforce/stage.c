#include "enforce/stage.h"

#include "enforce/adopt.h"
#include "enforce/entrants.h"
#include "enforce/irqs.h"
#include "enforce/sampler.h"
#include "enforce/site.h"
#include "enforce/watcher.h"

/* So many cgroups take about as long as a hand-over to the worker and back. */
enum { FEW = 8 };

static bool moves_layout(const struct cy_layout *was, const struct cy_layout *is)
{
	return was->shield != is->shield || !hwloc_bitmap_isequal(was->pooled, is->pooled) ||
	       !hwloc_bitmap_isequal(was->held, is->held) ||
	       !hwloc_bitmap_isequal(was->lent, is->lent);
}

static bool change_is_slow(const struct cy_change *change)
{
	const struct cy_record *before = change->container.before;
	const struct cy_record *after = change->container.after;
	const struct cy_cell *cell = change->container.object->cell;
	const uint32_t quick = CY_KEY_BIT(CY_KEY_VCORES) | CY_KEY_BIT(CY_KEY_CPUS) |
			       CY_KEY_BIT(CY_KEY_QUEUE) | CY_KEY_BIT(CY_KEY_PRIORITY) |
			       CY_KEY_BIT(CY_KEY_LIMIT);

	if (!cell)
		return cy_record_needs_cell(after);
	if (cell->shown->adopted)
		return true;
	if (!cy_record_needs_cell(after))
		return !cell->ended;
	/* Anything else may move processes or pages. */
	return before->state != after->state || after->notice.kill || !after->grant.cpus ||
	       (cy_spec_difference(before->spec, after->spec) & ~quick) ||
	       !cy_set_equal(before->grant.mems, after->grant.mems);
}

bool cy_plan_is_slow(const struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	const struct cy_layout *layout = &plan->layout;
	const struct cy_site *follower = nullptr;
	unsigned int cost = 0;

	for (const struct cy_change *change = plan->changes;
	     change < plan->changes + plan->n_changes; change++) {
		if (change->kind == CY_CHANGE_NODE ||
		    (change->kind == CY_CHANGE_CONTAINER && change_is_slow(change)))
			return true;
		cost += change->kind == CY_CHANGE_CONTAINER && change->container.object->cell;
	}
	if (plan->entrants || !moves_layout(&enforcer->settled, layout))
		return plan->entrants || cost > FEW;
	while (cost <= FEW && (follower = cy_follower_after(enforcer, follower)))
		cost++;
	if (layout->shield)
		cost += enforcer->shield_cost + (enforcer->has_branches ? 0 : FEW + 1);
	/* The kernel goes over every task of a cpuset that changes. */
	return cost + enforcer->n_cells / FEW > FEW || layout->steer_irqs ||
	       cy_site_first_below(enforcer, enforcer->root);
}

static int stage_change(struct cy_enforcer *enforcer, const struct cy_change *change)
{
	struct cy_container *container = change->container.object;
	bool wanted = cy_record_needs_cell(change->container.after);
	struct cy_cell *cell = container->cell;
	struct cy_site *site = nullptr;

	if (!cell && !wanted)
		return 0;
	if (!cell) {
		cell = malloc(sizeof(*cell));
		if (!cell)
			return -ENOMEM;
		*cell = (struct cy_cell){ container, .pidfd = -1 };
	}
	cy_roll_add(enforcer, CY_TOUCHED, cell);
	if (wanted && !(site = cy_site_new(enforcer, cell, change->container.after)))
		return -ENOMEM;
	cy_cell_bind(enforcer, cell, site);
	return 0;
}

int cy_stage(struct cy_enforcer *enforcer, const struct cy_plan *plan, struct cy_error *err)
{
	struct cy_pass *pass = &enforcer->pass;

	*pass = (struct cy_pass){ plan, &plan->layout };
	pass->hotplug = plan->layout.machine != enforcer->settled.machine;
	pass->layout_moved = pass->hotplug || moves_layout(&enforcer->settled, &plan->layout);
	for (const struct cy_change *change = plan->changes;
	     change < plan->changes + plan->n_changes; change++) {
		if (change->kind == CY_CHANGE_CONTAINER && stage_change(enforcer, change) < 0)
			return cy_fail_oom(err);
		pass->whole = pass->whole || change->kind == CY_CHANGE_NODE;
	}
	if (plan->entrants && plan->subject->cell)
		cy_roll_add(enforcer, CY_TOUCHED, plan->subject->cell);
	/* The machine has changed whether or not every container can follow. */
	pass->undoable = !pass->hotplug;
	pass->thorough = pass->wants_irqs = pass->hotplug;
	pass->whole = pass->whole || pass->hotplug;
	if (pass->hotplug || !hwloc_bitmap_isequal(plan->layout.managed, enforcer->settled.managed))
		cy_for_each_cell(cell, enforcer, CY_ALL)
			cy_roll_add(enforcer, CY_TOUCHED, cell);
	return 0;
}

static bool is_new_adoption(const struct cy_cell *cell)
{
	const uint32_t keys =
		CY_KEY_BIT(CY_KEY_CGROUP) | CY_KEY_BIT(CY_KEY_MODE) | CY_KEY_BIT(CY_KEY_WITHIN);

	return cell->site && cell->site->adopted &&
	       (!cell->shown ||
		(cy_spec_difference(cell->shown->record->spec, cell->site->record->spec) & keys));
}

int cy_stage_check(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_plan *plan = enforcer->pass.plan;
	struct cy_site *subject = cy_subject_site(enforcer, plan);
	int r = 0;

	if (plan->layout.steer_irqs && !enforcer->settled.steer_irqs && *enforcer->root)
		return cy_fail(err, EOPNOTSUPP,
			       "irqs=steer needs the whole machine, and the daemon governs only %s",
			       enforcer->root);
	cy_for_each_cell(cell, enforcer, CY_TOUCHED) {
		if (r == 0 && is_new_adoption(cell) &&
		    (r = cy_adopted_check(enforcer, cell->site, err)) < 0 &&
		    cell->container != plan->subject)
			cy_error_prefix(err, "placement %s: ", cell->container->id);
	}
	if (r == 0 && subject && plan->entrants)
		r = cy_entrants_check(enforcer, subject, plan->entrants, err);
	return r;
}

void cy_cell_free(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	struct cy_site *site = cell->site;

	cy_cell_bind(enforcer, cell, nullptr);
	cy_site_free(site);
	cy_sampler_follow(enforcer, cell, false);
	cy_watch_exit(enforcer, cell, -1);
	cy_watch_sweep(enforcer, cell);
	enforcer->n_cells -= cell->prev[CY_ALL] != nullptr;
	for (enum cy_roll roll = 0; roll < CY_ROLLS; roll++)
		cy_roll_remove(enforcer, roll, cell);
	free(cell);
}

void cy_stage_drop(struct cy_enforcer *enforcer)
{
	for (struct cy_cell *cell; (cell = enforcer->rolls[CY_TOUCHED]);) {
		struct cy_site *site = cell->site;

		cy_roll_remove(enforcer, CY_TOUCHED, cell);
		if (!cell->shown) {
			cy_cell_free(enforcer, cell);
		} else if (site != cell->shown) {
			cy_cell_bind(enforcer, cell, cell->shown);
			cy_site_free(site);
		}
	}
	enforcer->pass = (struct cy_pass){ .layout = &enforcer->settled };
}

static void settle_cell(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	struct cy_site *old = cell->shown;
	struct cy_site *site = cell->site;
	bool moved = !cy_site_same_place(site, old);

	/* While a plan is applied, the model has no queue to count it in. */
	if (old && cell->container->record == old->record)
		cy_sampler_publish(enforcer->sampler, cell);
	if (old != site)
		cy_site_free(old);
	cell->shown = site;
	cell->container->cell = site ? cell : nullptr;
	if (!site) {
		cy_cell_free(enforcer, cell);
		return;
	}
	cy_sampler_follow(enforcer, cell, moved);
	cy_site_end_pass(site);
	enforcer->n_cells += !old;
	cy_roll_add(enforcer, CY_ALL, cell);
	if (!moved)
		return;
	/*
	 * Its watches come with its first comparison, which a short job never pays for. An empty
	 * cgroup needs them at once, to see its first process.
	 */
	cy_roll_add(enforcer, site->adopted && cell->pidfd < 0 ? CY_SUSPECT : CY_DUE, cell);
	enforcer->hurry |= site->adopted;
}

void cy_stage_settle(struct cy_enforcer *enforcer)
{
	cy_layout_copy(&enforcer->settled, enforcer->pass.layout);
	for (struct cy_cell *cell; (cell = enforcer->rolls[CY_TOUCHED]);) {
		cy_roll_remove(enforcer, CY_TOUCHED, cell);
		settle_cell(enforcer, cell);
	}
	if (enforcer->pass.layout_moved)
		cy_watcher_defer(enforcer);
	cy_stage_drop(enforcer);
}

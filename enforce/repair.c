#include "enforce/repair.h"

#include "common/clock.h"
#include "enforce/adopt.h"
#include "enforce/irqs.h"
#include "enforce/life.h"
#include "enforce/loans.h"
#include "enforce/lodge.h"
#include "enforce/match.h"
#include "enforce/pins.h"
#include "enforce/sampler.h"
#include "enforce/site.h"
#include "enforce/stage.h"
#include "enforce/steps.h"
#include "enforce/watcher.h"

/*
 * Writes to cgroups are seen at once. For all else, each tick compares this much, in units of
 * about one file read: everything on a small machine, and on a large one each part in turn.
 */
enum { CELL_BUDGET = 256, SHIELD_BUDGET = 128, CELL_COST = 16 };
/* With more cells than this, the sampler takes most of what an idle daemon may spend. */
enum { MANY_CELLS = 256 };

constexpr cy_usec SOON = CY_SECOND / 50;

static bool keeps_others_off(const struct cy_enforcer *enforcer)
{
	return cy_layout_shields(&enforcer->settled) || enforcer->shield_broken ||
	       enforcer->shield_watches || cy_site_first_below(enforcer, enforcer->root);
}

void cy_repair_schedule(struct cy_enforcer *enforcer, bool soon)
{
	bool leftovers = cy_note_first(&enforcer->notes, CY_DISCARDED_NOTES) ||
			 (!enforcer->n_cells &&
			  cy_note_first(&enforcer->notes, CY_LOANS_OF(CY_BUDGET_FILE)));

	if (!enforcer->turns_at &&
	    (enforcer->n_cells || leftovers || cy_note_first(&enforcer->notes, CY_OWED_NOTES) ||
	     keeps_others_off(enforcer) || cy_layout_steers(&enforcer->settled)))
		enforcer->turns_at = cy_now() + CY_SECOND;
	if (enforcer->hurry || (soon && leftovers))
		cy_watcher_tick_by(enforcer->watcher, cy_now() + SOON);
	cy_watcher_tick_by(enforcer->watcher, enforcer->turns_at ?: CY_NEVER);
	enforcer->hurry = false;
	if (enforcer->reports.length || enforcer->rolls[CY_ENDED] || enforcer->rolls[CY_SUSPECT])
		cy_watcher_wake(enforcer->watcher);
}

static void take_turns(struct cy_enforcer *enforcer)
{
	struct cy_pass *pass = &enforcer->pass;
	struct cy_cell *cell;

	enforcer->turns_at = 0;
	cy_loans_repay(enforcer);
	enforcer->cell_credit = MIN(enforcer->cell_credit, 0) +
				(enforcer->n_cells > MANY_CELLS ? CELL_COST : CELL_BUDGET);
	for (unsigned int n = enforcer->n_cells; n && enforcer->cell_credit > 0; n--) {
		cell = enforcer->rolls[CY_ALL];
		enforcer->cell_credit -= CELL_COST + (int)cell->n_processes;
		cy_roll_remove(enforcer, CY_ALL, cell);
		cy_roll_add(enforcer, CY_ALL, cell);
		cy_roll_add(enforcer, CY_TOUCHED, cell);
	}
	enforcer->shield_credit = MIN(enforcer->shield_credit, 0) + SHIELD_BUDGET;
	pass->whole = true;
	pass->wants_walk = enforcer->shield_broken;
	if (enforcer->shield_credit > 0) {
		enforcer->shield_credit -= (int)(4 * enforcer->shield_cost + enforcer->irq_cost);
		pass->wants_walk = cy_loans_prune(enforcer) || keeps_others_off(enforcer);
		pass->wants_irqs = true;
		cy_pins_prune(enforcer);
	}
}

static void take_tick(struct cy_enforcer *enforcer)
{
	for (struct cy_cell *cell; (cell = enforcer->rolls[CY_DUE]);) {
		cy_roll_remove(enforcer, CY_DUE, cell);
		cy_roll_add(enforcer, CY_TOUCHED, cell);
	}
	enforcer->shield_suspect |= enforcer->shield_due;
	enforcer->shield_due = false;
	if (enforcer->turns_at <= cy_now())
		take_turns(enforcer);
	cy_discard_again(enforcer);
}

/* Before the comparison, so that no change falls between. */
static void watch_cell(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	const struct cy_site *site = cell->site;

	if (site->adopted)
		cy_adopted_watch(enforcer, site);
	else
		cy_for_each_joined(h, enforcer)
			if (cy_site_owns(site, h))
				cy_watch(enforcer, cell, site->dir[h], nullptr);
	cy_watch_sweep(enforcer, cell);
	cy_notes_drop_dead(&enforcer->notes, CY_SITE_NOTE(site->key, "home "));
	cy_notes_drop_dead(&enforcer->notes, CY_SITE_NOTE(site->key, "affinity "));
	cy_notes_drop_dead(&enforcer->notes, CY_SITE_NOTE(site->key, "policy "));
}

void cy_enforcer_repair(struct cy_enforcer *enforcer)
{
	struct cy_pass *pass = &enforcer->pass;
	struct cy_error err;
	struct cy_cell *cell;

	if (!enforcer->backend)
		return;
	*pass = (struct cy_pass){ .layout = &enforcer->settled, .thorough = true, .mending = true };
	if (enforcer->tick_due)
		take_tick(enforcer);
	pass->wants_walk |= enforcer->shield_suspect && keeps_others_off(enforcer);
	enforcer->tick_due = enforcer->shield_suspect = false;
	while ((cell = enforcer->rolls[CY_SUSPECT])) {
		cy_roll_remove(enforcer, CY_SUSPECT, cell);
		cy_roll_remove(enforcer, CY_DUE, cell);
		cy_roll_add(enforcer, CY_TOUCHED, cell);
	}
	cy_for_each_cell(touched, enforcer, CY_TOUCHED)
		watch_cell(enforcer, touched);
	cy_match(enforcer, &err);
	cy_match_finish(enforcer);
	cy_for_each_cell(touched, enforcer, CY_TOUCHED) {
		cy_site_end_pass(touched->site);
		touched->troubled = touched->troubled && touched->prev[CY_DUE];
	}
	cy_stage_drop(enforcer);
	cy_repair_schedule(enforcer, false);
}

bool cy_enforcer_wants_repair(const struct cy_enforcer *enforcer)
{
	return enforcer->tick_due || enforcer->shield_suspect || enforcer->suspects.length ||
	       enforcer->rolls[CY_SUSPECT];
}

static void on_exit_of_process(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	cy_cell_look(enforcer, cell);
	cy_notes_flush_eventually(&enforcer->notes);
}

void cy_enforcer_poll(struct cy_enforcer *enforcer)
{
	if (!enforcer->backend)
		return;
	if (cy_watcher_poll(enforcer, on_exit_of_process))
		cy_sampler_publish(enforcer->sampler, nullptr);
	enforcer->shown_shielded = enforcer->settled.shield && !enforcer->shield_broken;
	cy_for_each_name(line, &enforcer->reports)
		enforcer->options.report(line, enforcer->options.context);
	cy_buf_free(&enforcer->reports);
}

struct cy_container *cy_enforcer_next_ended(struct cy_enforcer *enforcer)
{
	struct cy_cell *cell = enforcer->rolls[CY_ENDED];

	if (!cell)
		return nullptr;
	cy_roll_remove(enforcer, CY_ENDED, cell);
	cy_sampler_read_last(enforcer->sampler, cell);
	cy_sampler_publish(enforcer->sampler, cell);
	return cell->container;
}

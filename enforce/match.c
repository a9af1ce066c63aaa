#include "enforce/match.h"

#include <signal.h>

#include "enforce/adopt.h"
#include "enforce/entrants.h"
#include "enforce/gather.h"
#include "enforce/homes.h"
#include "enforce/irqs.h"
#include "enforce/life.h"
#include "enforce/loans.h"
#include "enforce/lodge.h"
#include "enforce/masks.h"
#include "enforce/pins.h"
#include "enforce/realtime.h"
#include "enforce/sampler.h"
#include "enforce/site.h"
#include "enforce/steps.h"
#include "enforce/subtree.h"
#include "topology/pages.h"

typedef int phase(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err);

/* The same trouble comes up at every tick, and is told once. */
static int tolerate(struct cy_enforcer *enforcer, struct cy_cell *cell, int r,
		    const struct cy_error *err)
{
	if (r >= 0 || enforcer->pass.undoable)
		return MIN(r, 0);
	if (cell ? !cell->troubled : !cy_streq(enforcer->last_trouble.text, err->text))
		cy_report(enforcer, "%s%s%s; trying again each second",
			  cell ? cell->container->id : "", cell ? ": " : "", err->text);
	if (cell) {
		cell->troubled = true;
		cy_roll_add(enforcer, CY_DUE, cell);
	} else {
		enforcer->last_trouble = *err;
	}
	return 0;
}

static int for_each_touched(struct cy_enforcer *enforcer, phase *run, struct cy_error *err)
{
	int r = 0;

	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		r = r ?: tolerate(enforcer, cell, run(enforcer, cell, err), err);
	return r;
}

static int for_each_in_force(struct cy_enforcer *enforcer, phase *run, struct cy_error *err)
{
	int r = 0;

	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (r == 0 && cell->site && cell->site->in_force)
			r = tolerate(enforcer, cell, run(enforcer, cell, err), err);
	return r;
}

static int lower(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	const struct cy_site *old = cell->shown;

	return cy_realtime_lower(enforcer, cell->site,
				 old && cy_streq(old->key, cell->site->key) ? old : cell->site,
				 err);
}

static bool gets_cores_of_ours(const struct cy_site *site)
{
	return !site->adopted && site->record->grant.cpus;
}

static int take_up_others(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	return gets_cores_of_ours(cell->site)
		       ? 0
		       : cy_site_take_up(enforcer, cell->site, cell->shown, err);
}

static int give_cores(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	if (cell->site->adopted)
		return cy_site_match_adopted(enforcer, cell->site, err);
	return gets_cores_of_ours(cell->site)
		       ? cy_site_take_up(enforcer, cell->site, cell->shown, err)
		       : 0;
}

static int admit_held(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	return cy_entrants_admit_held(enforcer, cell->site, err);
}

static int raise_priority(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	return cy_realtime_raise(enforcer, cell->site, err);
}

static int admit_entrants(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_plan *plan = enforcer->pass.plan;
	struct cy_site *site = cy_subject_site(enforcer, plan);

	if (!site || !plan->entrants)
		return 0;
	if (!site->in_force && !cy_site_is_pending(site))
		return cy_fail(err, ENOENT, "pid=: the cgroup %s is not there to take it",
			       site->key);
	return cy_entrants_admit(enforcer, site, plan->entrants, err);
}

/* For readers of `procs`, who may not look at the notes while a plan runs. */
static int list_held(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	struct cy_site *site = cell->site;
	int r;

	if (!site || site->in_force || site == cell->shown)
		return 0;
	r = cy_entrants_list_held(enforcer, site, &site->held);
	return r < 0 ? cy_refused(err, r, "list the waiting processes") : 0;
}

static int match_followers(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_site *site = nullptr;
	int r = 0;

	if (!enforcer->pass.layout_moved && !enforcer->pass.whole)
		return 0;
	while (r == 0 && (site = cy_follower_after(enforcer, site)))
		if (!cy_streq(cy_path_of(&enforcer->mounts, 0, site->dir[0]),
			      enforcer->branch[CY_IDLE_BRANCH]))
			r = tolerate(enforcer, site->cell,
				     cy_site_match_cpus(enforcer, site, CY_OURS, err), err);
	return r;
}

static bool is_released(const struct cy_enforcer *enforcer, const struct cy_site *old)
{
	const struct cy_site *heir =
		old && old->adopted ? cy_site_find(enforcer, old->key) : nullptr;

	return old && old->adopted && !(heir && heir->in_force) &&
	       cy_note_get(&enforcer->notes, CY_TAKEN_NOTE(old->key));
}

/* Most changes to an adopted cgroup concern it alone. The rest need the walk over everything. */
static int walk_adopted(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_error *err)
{
	struct cy_pass *pass = &enforcer->pass;
	const struct cy_site *sites[] = {
		is_released(enforcer, cell->shown) ? cell->shown : nullptr,
		cell->site && cell->site->adopted && cell->site->in_force ? cell->site : nullptr,
	};
	int r = 0;

	if (sites[0] &&
	    (sites[0]->record->grant.cpus || !cy_site_first_below(enforcer, enforcer->root)))
		pass->wants_walk = true;
	for (size_t i = 0; r >= 0 && i < CY_COUNT(sites); i++)
		if (sites[i] &&
		    (!pass->wants_walk || cy_site_is_in_idle_branch(enforcer, sites[i])) &&
		    (r = cy_masks_match_adopted(enforcer, sites[i]->dir[0], CY_CPUS, err)) > 0)
			pass->wants_walk = true;
	return r;
}

static int tolerate_in_shield(struct cy_enforcer *enforcer, int r, const struct cy_error *err)
{
	enforcer->shield_broken |= r < 0 && !enforcer->pass.undoable;
	return tolerate(enforcer, nullptr, r, err);
}

static int walk_all(struct cy_enforcer *enforcer, struct cy_error *err)
{
	return tolerate_in_shield(enforcer, cy_masks_match_all(enforcer, err), err);
}

static void walk_suspects(struct cy_enforcer *enforcer, struct cy_error *err)
{
	cy_for_each_name(dir, &enforcer->suspects) {
		int r = cy_masks_match_child(enforcer, dir, err);

		enforcer->pass.wants_walk |= r > 0;
		tolerate_in_shield(enforcer, r, err);
	}
	cy_buf_free(&enforcer->suspects);
}

static int match_masks(struct cy_enforcer *enforcer, struct cy_error *err)
{
	struct cy_pass *pass = &enforcer->pass;
	int r;

	if (pass->layout_moved &&
	    (cy_layout_shields(pass->layout) || cy_layout_shields(&enforcer->settled) ||
	     cy_site_first_below(enforcer, enforcer->root)))
		pass->wants_walk = true;
	r = for_each_touched(enforcer, walk_adopted, err);
	if (pass->mending && !pass->wants_walk)
		walk_suspects(enforcer, err);
	return r == 0 && pass->wants_walk ? walk_all(enforcer, err) : r;
}

static int match_irqs(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_layout *was = &enforcer->settled;
	const struct cy_pass *pass = &enforcer->pass;
	bool steers = cy_layout_steers(pass->layout);
	bool changed = steers != cy_layout_steers(was) ||
		       (steers && !hwloc_bitmap_isequal(pass->layout->exclusive, was->exclusive));

	if (*enforcer->root || !(changed || !enforcer->recovered || (steers && pass->wants_irqs)))
		return 0;
	return tolerate(enforcer, nullptr, cy_irqs_match(enforcer, err), err);
}

/* Nothing is made until some container has processes, or cores have to be shielded. */
static int match_branches(struct cy_enforcer *enforcer, struct cy_error *err)
{
	bool wanted = enforcer->has_branches || cy_layout_shields(enforcer->pass.layout);
	int r = enforcer->pass.hotplug ? enforcer->backend->regrow(enforcer, err) : 0;

	cy_for_each_cell(cell, enforcer, CY_TOUCHED) {
		if (cell->site)
			cy_site_survey(enforcer, cell->site);
		wanted = wanted || (cell->site && cell->site->in_force);
	}
	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (r == 0 && is_released(enforcer, cell->shown))
			r = tolerate(enforcer, cell, cy_realtime_end(enforcer, cell->shown, err),
				     err);
	r = r ?: for_each_in_force(enforcer, lower, err);
	if (r == 0 && wanted)
		r = cy_branches_match(enforcer, err);
	return tolerate(enforcer, nullptr, r, err);
}

static void note_affinities(struct cy_enforcer *enforcer)
{
	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (cell->site && !cy_site_is_pending(cell->site))
			cy_entrants_note_affinity(enforcer, cell->site);
}

/* Take before giving: everyone else is off the cores before their owner is on them. */
int cy_match(struct cy_enforcer *enforcer, struct cy_error *err)
{
	int r;

	if (enforcer->pass.layout_moved)
		note_affinities(enforcer);
	r = match_branches(enforcer, err);
	r = r ?: for_each_in_force(enforcer, take_up_others, err);
	r = r ?: match_followers(enforcer, err);
	r = r ?: match_masks(enforcer, err);
	r = r ?: for_each_in_force(enforcer, give_cores, err);
	r = r ?: for_each_in_force(enforcer, admit_held, err);
	r = r ?: admit_entrants(enforcer, err);
	r = r ?: for_each_touched(enforcer, list_held, err);
	r = r ?: for_each_in_force(enforcer, raise_priority, err);
	r = r ?: match_irqs(enforcer, err);
	return r ?: cy_steps_flush_notes(enforcer, err);
}

static void migrate_pages(const struct cy_enforcer *enforcer, const struct cy_site *site,
			  const struct cy_site *old)
{
	const cy_set *mems = site->record->grant.mems;
	CY_AUTO_PIDS struct cy_pids members = {};

	if (!mems || enforcer->backend->migrates_pages ||
	    hwloc_bitmap_isincluded(enforcer->pass.layout->machine->mems, mems) ||
	    !(site->joined || (old && !cy_set_equal(mems, old->record->grant.mems))))
		return;
	cy_site_members(enforcer, site, &members);
	cy_for_each_pid(pid, &members)
		cy_migrate_pages(pid, mems);
}

/* Giving back the place that it had has sent processes home, with their old affinity. */
static void take_up_again(struct cy_enforcer *enforcer, struct cy_site *site)
{
	cy_adopted_unpin(enforcer, site);
	cy_notes_drop(&enforcer->notes, CY_JOINING_NOTES);
	cy_gather(enforcer, site, site, nullptr);
}

static void finish_site(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	const struct cy_site *old = cell->shown;
	struct cy_site *site = cell->site;
	const struct cy_notice *notice = &site->record->notice;

	if (site->in_force) {
		if (site->adopted && old && !cy_streq(old->key, site->key))
			take_up_again(enforcer, site);
		if (!site->expects)
			cy_notes_drop(&enforcer->notes, CY_HELD_NOTES(site->key));
		if (notice->kill && !notice->killed && !(old && old->record->notice.kill))
			cy_site_signal(enforcer, site, SIGTERM);
		migrate_pages(enforcer, site, old);
	}
	cy_cell_look(enforcer, cell);
}

void cy_match_finish(struct cy_enforcer *enforcer)
{
	bool lowered =
		cy_layout_shields(&enforcer->settled) && !cy_layout_shields(enforcer->pass.layout);
	struct cy_error err;

	cy_steps_forget(enforcer);
	cy_notes_drop(&enforcer->notes, CY_JOINING_NOTES);
	cy_for_each_cell(cell, enforcer, CY_TOUCHED) {
		if (cell->shown && !cell->ended && !cy_site_same_place(cell->site, cell->shown))
			cy_sampler_read_last(enforcer->sampler, cell);
		if (cell->shown ?: cell->site)
			cy_site_retire(enforcer, cell->shown ?: cell->site);
	}
	if (enforcer->pass.breached || (lowered && cy_loans_prune(enforcer)))
		walk_all(enforcer, &err);
	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (cell->site)
			finish_site(enforcer, cell);
	if (enforcer->rolls[CY_TOUCHED] || enforcer->pass.whole)
		cy_realtime_release(enforcer);
	if (enforcer->pass.layout_moved)
		cy_pins_retry(enforcer);
	cy_notes_flush_eventually(&enforcer->notes);
}

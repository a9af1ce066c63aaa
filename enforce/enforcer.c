/* The enforcer's life, and that of a plan. When simulating it has no back end, and does nothing. */
#include "enforce/enforcer.h"

#include "enforce/blockers.h"
#include "enforce/homes.h"
#include "enforce/irqs.h"
#include "enforce/loans.h"
#include "enforce/lodge.h"
#include "enforce/match.h"
#include "enforce/pins.h"
#include "enforce/realtime.h"
#include "enforce/repair.h"
#include "enforce/sampler.h"
#include "enforce/site.h"
#include "enforce/stage.h"
#include "enforce/steps.h"
#include "enforce/subtree.h"
#include "enforce/watcher.h"

enum { RESET_TRIES = 500, RESET_PAUSE_USEC = 10000 };

static bool has_loans(const struct cy_enforcer *enforcer)
{
	return cy_note_first(&enforcer->notes, CY_SITE_NOTES) ||
	       cy_note_first(&enforcer->notes, CY_LOAN_NOTES);
}

/* Notes of another subtree that still matter keep the daemon on that one, for a reset. */
static int open_subtree(struct cy_enforcer *enforcer, const char *path, struct cy_error *err)
{
	const char *noted = cy_note_get(&enforcer->notes, CY_ROOT_NOTE);
	const struct cy_path earlier = cy_path("%s", noted ?: path);

	if (cy_streq(earlier.text, path))
		return cy_subtree_open(enforcer, path, err);
	enforcer->misplaced = has_loans(enforcer);
	if (enforcer->misplaced)
		return cy_subtree_open(enforcer, earlier.text, err);
	if (cy_subtree_open(enforcer, earlier.text, nullptr) == 0)
		cy_subtree_vacate(enforcer);
	cy_subtree_close(enforcer);
	return cy_subtree_open(enforcer, path, err);
}

static int govern(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const char *option = enforcer->options.cgroup;
	struct cy_path path;
	int r = cy_mounts_find(&enforcer->mounts, err);

	if (r == 0 && (r = cy_path_resolve(&enforcer->mounts, option, &path, err)) < 0)
		cy_error_prefix(err, "--cgroup %.200s ", option);
	if (r < 0)
		return r;
	enforcer->backend = enforcer->mounts.unified ? &cy_cgroup_v2 : &cy_cgroup_v1;
	r = cy_pins_open(enforcer, err);
	r = r ?: cy_notes_load(&enforcer->notes, enforcer->options.journal, err);
	r = r ?: cy_watcher_new(&enforcer->watcher, err);
	r = r ?: cy_sampler_new(enforcer, &enforcer->sampler, err);
	if (r == 0 && (r = open_subtree(enforcer, path.text, err)) < 0 && r != -EBUSY &&
	    !has_loans(enforcer))
		cy_unmake_all(enforcer);
	enforcer->governs = r == 0;
	return r;
}

int cy_enforcer_new(const struct cy_enforcer_options *options, struct cy_enforcer **enforcer,
		    struct cy_error *err)
{
	struct cy_enforcer *made = calloc(1, sizeof(*made));
	int r;

	if (!made)
		return cy_fail_oom(err);
	made->options = *options;
	made->pass.layout = &made->settled;
	made->unownable = cy_set_new();
	r = made->unownable && cy_layout_init(&made->settled) == 0 ? 0 : cy_fail_oom(err);
	if (r == 0 && options->cgroup)
		r = govern(made, err);
	if (r < 0)
		cy_enforcer_free(made);
	else
		*enforcer = made;
	return r;
}

/* The kernel lets go of a cgroup, and of its real-time budget, a moment after it was emptied. */
static bool vacate(struct cy_enforcer *enforcer)
{
	bool left = true;

	for (int tries = 0; left && tries < RESET_TRIES; tries++) {
		if (tries)
			usleep(RESET_PAUSE_USEC);
		cy_realtime_release(enforcer);
		left = cy_discard_again(enforcer) ||
		       cy_note_first(&enforcer->notes, CY_LOANS_OF(CY_BUDGET_FILE));
	}
	cy_subtree_vacate(enforcer);
	enforcer->governs = false;
	return !left && !cy_note_first(&enforcer->notes, CY_DISCARDED_NOTES);
}

static bool is_in_debt(const struct cy_enforcer *enforcer)
{
	return enforcer->shield_broken || cy_note_first(&enforcer->notes, CY_OWED_NOTES);
}

static bool is_vacant(const struct cy_enforcer *enforcer)
{
	if (!enforcer->recovered)
		return !enforcer->has_branches && !has_loans(enforcer);
	return !enforcer->n_cells && !cy_layout_shields(&enforcer->settled) &&
	       !cy_layout_steers(&enforcer->settled) && !is_in_debt(enforcer);
}

/* What the next tick would have given back must not stay changed because the daemon stops first. */
static void try_debts_once_more(struct cy_enforcer *enforcer)
{
	if (!enforcer->recovered || enforcer->n_cells || !is_in_debt(enforcer))
		return;
	enforcer->tick_due = true;
	enforcer->turns_at = 0;
	cy_enforcer_repair(enforcer);
}

void cy_enforcer_free(struct cy_enforcer *enforcer)
{
	if (!enforcer)
		return;
	if (enforcer->governs)
		try_debts_once_more(enforcer);
	if (enforcer->governs && is_vacant(enforcer))
		vacate(enforcer);
	while (enforcer->rolls[CY_ALL])
		cy_cell_free(enforcer, enforcer->rolls[CY_ALL]);
	cy_watch_start_over(enforcer);
	if (enforcer->watcher)
		cy_watch_sweep(enforcer, nullptr);
	if (enforcer->unownable)
		cy_blockers_review(enforcer, "");
	cy_sampler_free(enforcer->sampler);
	cy_watcher_free(enforcer->watcher);
	cy_notes_flush_eventually(&enforcer->notes);
	cy_notes_clear(&enforcer->notes);
	cy_subtree_close(enforcer);
	cy_mounts_clear(&enforcer->mounts);
	cy_layout_clear(&enforcer->settled);
	cy_buf_free(&enforcer->reports);
	hwloc_bitmap_free(enforcer->unownable);
	hwloc_bitmap_free(enforcer->unisolated);
	free(enforcer);
}

int cy_enforcer_allowed(struct cy_enforcer *enforcer, cy_set *cpus, cy_set *mems,
			struct cy_error *err)
{
	const struct cy_backend *backend = enforcer->backend;
	int r;

	if (!backend) {
		hwloc_bitmap_set_range(cpus, 0, CY_MAX_CPUS - 1);
		hwloc_bitmap_set_range(mems, 0, CY_MAX_NODES - 1);
		return 0;
	}
	r = backend->allowed(enforcer, CY_CPUS, cpus) ?: backend->allowed(enforcer, CY_MEMS, mems);
	cy_notes_flush_eventually(&enforcer->notes);
	return r < 0 ? cy_refused(err, r, "read the cpuset %s", CY_ROOT_DIR(enforcer, 0)) : 0;
}

const char *cy_enforcer_idle_branch(const struct cy_enforcer *enforcer)
{
	return enforcer->branch[CY_IDLE_BRANCH];
}

const cy_set *cy_enforcer_unownable(struct cy_enforcer *enforcer, const char *adopting)
{
	if (enforcer->blockers)
		cy_blockers_review(enforcer, adopting);
	return enforcer->unownable;
}

int cy_enforcer_fd(const struct cy_enforcer *enforcer)
{
	return enforcer->backend ? cy_watcher_fd(enforcer->watcher) : -1;
}

int cy_enforcer_check(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err)
{
	int r;

	if (!enforcer->backend)
		return 0;
	r = cy_stage(enforcer, plan, err) ?: cy_stage_check(enforcer, err);
	cy_stage_drop(enforcer);
	return r;
}

bool cy_enforcer_is_slow(const struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	return enforcer->backend && cy_plan_is_slow(enforcer, plan);
}

int cy_enforcer_apply(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err)
{
	int r;

	if (!enforcer->backend)
		return 0;
	r = cy_stage(enforcer, plan, err);
	if (r == 0 && enforcer->pass.undoable)
		r = cy_stage_check(enforcer, err);
	r = r ?: cy_match(enforcer, err);
	if (r < 0)
		cy_enforcer_undo(enforcer);
	return r;
}

void cy_enforcer_add_outcome(const struct cy_enforcer *enforcer, struct cy_batch *outcome)
{
	cy_notes_drop_in(&enforcer->notes, CY_JOINING_NOTES, outcome);
}

void cy_enforcer_undo(struct cy_enforcer *enforcer)
{
	if (!enforcer->backend)
		return;
	/* A walk replaces the shield's watches, and processes may have come back to other cells. */
	enforcer->shield_suspect |= enforcer->pass.wants_walk;
	cy_for_each_cell(cell, enforcer, CY_TOUCHED)
		if (cell->shown && enforcer->pass.steps)
			cy_roll_add(enforcer, CY_SUSPECT, cell);
	cy_steps_roll_back(enforcer);
	cy_pins_retry(enforcer);
	cy_notes_drop(&enforcer->notes, CY_JOINING_NOTES);
	cy_notes_flush_eventually(&enforcer->notes);
	cy_stage_drop(enforcer);
	cy_repair_schedule(enforcer, true);
}

void cy_enforcer_finish(struct cy_enforcer *enforcer)
{
	if (enforcer->backend)
		cy_match_finish(enforcer);
}

void cy_enforcer_settle(struct cy_enforcer *enforcer, const struct cy_plan *plan)
{
	enforcer->shown_shielded = plan->layout.shield && !enforcer->shield_broken;
	if (!enforcer->backend)
		return;
	cy_stage_settle(enforcer);
	cy_repair_schedule(enforcer, true);
}

static int recover(struct cy_enforcer *enforcer, const struct cy_plan *plan, struct cy_error *err)
{
	struct cy_error ignored;
	int r = cy_stage(enforcer, plan, err);

	if (r < 0) {
		cy_stage_drop(enforcer);
		return r;
	}
	enforcer->pass.wants_walk = true;
	cy_pins_recover(enforcer);
	cy_homes_revert_entries(enforcer);
	cy_sites_lower_strays(enforcer);
	cy_loans_prune(enforcer);
	cy_match(enforcer, &ignored);
	cy_sites_retire_strays(enforcer);
	cy_loans_repay(enforcer);
	/* The first plan opens the root for the branches, and may have died before it made them. */
	if (!enforcer->has_branches)
		enforcer->backend->close(enforcer, CY_ROOT_DIR(enforcer, 0));
	cy_discard_again(enforcer);
	cy_match_finish(enforcer);
	/* Strays have come home since the walk, and may have brought real-time threads. */
	enforcer->shield_suspect = enforcer->recovered = true;
	cy_enforcer_settle(enforcer, plan);
	return 0;
}

int cy_enforcer_recover(struct cy_enforcer *enforcer, const struct cy_plan *plan,
			struct cy_error *err)
{
	if (enforcer->misplaced)
		return cy_fail(
			err, EBUSY,
			"the state folder has containers in another subtree: start with --cgroup %s, or give them back with --reset",
			*enforcer->root ? enforcer->root : "/");
	if (enforcer->backend)
		return recover(enforcer, plan, err);
	cy_enforcer_settle(enforcer, plan);
	return 0;
}

/* A reset is a restart in which nothing is owned and no container is remembered. */
static int recover_nothing(struct cy_enforcer *enforcer, const struct cy_machine *whole,
			   struct cy_plan *nothing, struct cy_error *err)
{
	struct cy_layout *layout = &nothing->layout;
	CY_AUTO_SET cy_set *mems = cy_set_new();
	struct cy_machine *machine = nullptr;
	int r = mems && cy_layout_init(layout) == 0 ? 0 : cy_fail_oom(err);

	r = r ?: cy_enforcer_allowed(enforcer, layout->managed, mems, err);
	r = r ?: cy_machine_restrict(whole, layout->managed, mems, &machine, err);
	if (r != 0)
		return r;
	layout->machine = machine;
	hwloc_bitmap_copy(layout->pooled, machine->cpus);
	r = recover(enforcer, nothing, err);
	if (r == 0 && is_in_debt(enforcer))
		r = cy_fail(err, EIO, "not everything was given back: %s",
			    enforcer->last_trouble.text);
	if (r == 0 && !vacate(enforcer))
		r = cy_fail(err, EBUSY, "some cgroups in %s would not go",
			    CY_BRANCH_DIR(enforcer, 0, CY_MAIN_BRANCH));
	enforcer->governs = false;
	cy_machine_unref(machine);
	return r;
}

int cy_enforcer_reset(struct cy_enforcer *enforcer, struct cy_error *err)
{
	struct cy_plan nothing = {};
	struct cy_machine *whole;
	int r = enforcer->backend ? cy_machine_discover(&whole, err) : 1;

	if (r != 0)
		return MIN(r, 0);
	r = recover_nothing(enforcer, whole, &nothing, err);
	cy_layout_clear(&nothing.layout);
	cy_machine_unref(whole);
	return r;
}

#include "enforce/lodge.h"

#include "enforce/adopt.h"
#include "enforce/affinity.h"
#include "enforce/gather.h"
#include "enforce/homes.h"
#include "enforce/knobs.h"
#include "enforce/loans.h"
#include "enforce/masks.h"
#include "enforce/realtime.h"
#include "enforce/site.h"
#include "enforce/steps.h"

static bool is_taken(const struct cy_enforcer *enforcer, const char *key)
{
	return cy_note_get(&enforcer->notes, CY_TAKEN_NOTE(key));
}

void cy_site_survey(struct cy_enforcer *enforcer, struct cy_site *site)
{
	site->in_force =
		!cy_site_is_pending(site) && (!site->adopted || cy_adopted_exists(enforcer, site));
}

/* Those about processes that it holds while it is pending may outlast the rest. */
static void drop_notes(struct cy_enforcer *enforcer, const char *key, bool all)
{
	const struct cy_path prefix = cy_path("%s", CY_SITE_NOTE(key, ""));

	cy_for_each_note(note, &enforcer->notes, prefix.text)
		if (all || !cy_skip_prefix(note->key, CY_HELD_NOTES(key)))
			cy_note_put(&enforcer->notes, note->key, nullptr);
}

static void undo_taking(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	cy_homes_return(enforcer, step->site);
	drop_notes(enforcer, step->site->key, false);
}

/* Listed after its cgroups were made, so that an undo empties them before it removes them. */
static int list_undo(struct cy_enforcer *enforcer, const struct cy_site *site, struct cy_error *err)
{
	return cy_step(enforcer, &(struct cy_step){ undo_taking, .site = site }, err);
}

int cy_site_match_cpus(struct cy_enforcer *enforcer, const struct cy_site *site,
		       enum cy_tenure tenure, struct cy_error *err)
{
	struct cy_layout layout = *enforcer->pass.layout;
	CY_AUTO_SET cy_set *cpus = cy_set_new();

	if (!cpus)
		return cy_fail_oom(err);
	/* Unless it follows the pools, its mask is all that it could ever get from them. */
	if (!site->follows)
		layout.pooled = layout.machine->cpus;
	cy_layout_cpus(&layout, site->record, cpus);
	return cy_mask_match(enforcer, site->dir[0], CY_CPUS, cpus, tenure, err);
}

static int match_cpuset(struct cy_enforcer *enforcer, const struct cy_site *site,
			enum cy_tenure tenure, struct cy_error *err)
{
	CY_AUTO_SET cy_set *mems = cy_set_new();

	if (!mems)
		return cy_fail_oom(err);
	cy_layout_mems(enforcer->pass.layout, site->record, mems);
	return cy_site_match_cpus(enforcer, site, tenure, err)
		       ?: cy_mask_match(enforcer, site->dir[0], CY_MEMS, mems, tenure, err);
}

static void undo_move(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	struct cy_site *old = step->site->cell->shown;

	cy_gather(enforcer, old, step->site, nullptr);
	/* One whose move failed halfway may have left only a shared cgroup. */
	cy_gather(enforcer, old, old, nullptr);
}

static int make_own(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *old,
		    bool first, struct cy_error *err)
{
	bool moves = old && old->path && !old->adopted && !cy_site_same_place(site, old);
	unsigned int fresh = 0;
	int r = 0;

	cy_for_each_joined(h, enforcer) {
		if (r >= 0 &&
		    (enforcer->pass.thorough || !old || !cy_streq(site->dir[h], old->dir[h])) &&
		    (r = cy_step_mkdir(enforcer, site->dir[h], err)) > 0)
			fresh |= 1U << h;
	}
	site->fresh = fresh & 1U << enforcer->mounts.of[CY_CPUACCT];
	if (r >= 0)
		r = first ? list_undo(enforcer, site, err) : 0;
	r = r ?: match_cpuset(enforcer, site, fresh & 1 ? CY_FRESH : CY_OURS, err);
	r = r ?: cy_knobs_match(enforcer, site, fresh, err);
	r = r ?: cy_realtime_reserve(enforcer, site, err);
	if (r == 0 && moves && fresh & 1U << enforcer->mounts.of[CY_MEMORY])
		r = cy_step_note(enforcer, CY_BROUGHT_NOTE(site->key), "", err);
	if (r == 0 && moves)
		r = cy_step(enforcer, &(struct cy_step){ undo_move, .site = site }, err)
			    ?: cy_gather(enforcer, site, old, err);
	return r == 0 && enforcer->pass.thorough ? cy_gather(enforcer, site, site, err) : r;
}

int cy_site_take_up(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *old,
		    struct cy_error *err)
{
	bool first = !is_taken(enforcer, site->key);
	int r = first ? cy_step_note(enforcer, CY_TAKEN_NOTE(site->key), "", err) : 0;

	if (!site->adopted)
		return r ?: make_own(enforcer, site, old, first, err);
	r = r ?: cy_adopted_prepare(enforcer, site, err);
	if (r < 0 || !first)
		return r;
	r = list_undo(enforcer, site, err);
	if (r == 0)
		cy_adopted_unpin(enforcer, site);
	if (enforcer->pass.mending)
		cy_report(enforcer, "%s took up its cgroup %s", site->cell->container->id,
			  site->key);
	site->joined = true;
	return r;
}

/* Memory that is not bound, and was not, leaves nothing to set or to give back. */
static int match_adopted_mems(struct cy_enforcer *enforcer, const struct cy_site *site, bool bound,
			      struct cy_error *err)
{
	const struct cy_path loans =
		cy_path("%s%s", CY_LOANS_OF(cy_mask_file(CY_MEMS)), site->dir[0]);

	if (!bound && !cy_note_first(&enforcer->notes, loans.text))
		return 0;
	return cy_masks_match_adopted(enforcer, site->dir[0], CY_MEMS, err);
}

int cy_site_match_adopted(struct cy_enforcer *enforcer, struct cy_site *site, struct cy_error *err)
{
	int r = match_adopted_mems(enforcer, site, site->record->grant.mems, err);

	r = r ?: cy_knobs_match(enforcer, site, 0, err);
	r = r ?: cy_realtime_reserve(enforcer, site, err);
	return r < 0 || site->gathered ? r : cy_gather(enforcer, site, site, err);
}

/* Its CPUs are mostly back by now, from the walk that found it to be nobody's. */
static void give_back_adopted(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	if (enforcer->backend->renames && !cy_adopted_exists(enforcer, site))
		enforcer->pass.breached |= cy_loans_prune(enforcer);
	cy_knobs_give_back(enforcer, site);
	match_adopted_mems(enforcer, site, false, nullptr);
	if (cy_site_is_in_idle_branch(enforcer, site))
		cy_masks_match_adopted(enforcer, site->dir[0], CY_CPUS, nullptr);
	cy_homes_return(enforcer, site);
	cy_realtime_release(enforcer);
	cy_adopted_release(enforcer, site);
	for (enum cy_dimension dimension = CY_CPUS; dimension <= CY_MEMS; dimension++)
		if (!cy_cg_exists(site->dir[0]))
			cy_return_control(enforcer, site->dir[0], cy_mask_file(dimension), nullptr);
}

static void give_back_own(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	cy_homes_return(enforcer, site);
	/* One that was expected, and has not come, has lost its affinity already. */
	cy_for_each_note(note, &enforcer->notes, CY_HELD_NOTES(site->key))
		cy_affinity_leave(enforcer, site->key, cy_note_pid(note), true);
}

static void discard_unused(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	/* A cgroup that is removed holds on to its real-time budget for a while. */
	if (site->shared & 1U << enforcer->mounts.of[CY_CPU])
		cy_realtime_release(enforcer);
	cy_for_each_joined(h, enforcer)
		if (site->dir[h] && !cy_dir_is_in_use(enforcer, h, site->dir[h]))
			cy_discard(enforcer, site->dir[h]);
}

void cy_site_retire(struct cy_enforcer *enforcer, const struct cy_site *old)
{
	const struct cy_site *heir = cy_site_find(enforcer, old->key);
	bool over = !(heir && heir->in_force) && is_taken(enforcer, old->key);

	if (over && old->adopted)
		give_back_adopted(enforcer, old);
	else if (over)
		give_back_own(enforcer, old);
	if (!old->adopted && old != heir)
		discard_unused(enforcer, old);
	if (over || !heir)
		drop_notes(enforcer, old->key, !heir);
}

/* A change of mode that was cut short leaves a container in two branches. */
static void retire_leaf(struct cy_enforcer *enforcer, const char *key, enum cy_branch branch)
{
	struct cy_site *heir = cy_site_find(enforcer, key);
	struct cy_site *stray = cy_site_of_key(enforcer, key, branch);

	if (!stray)
		return;
	if (heir && heir->in_force)
		cy_gather(enforcer, heir, stray, nullptr);
	else
		cy_homes_return(enforcer, stray);
	discard_unused(enforcer, stray);
	cy_site_free(stray);
}

static void retire_strays_in(struct cy_enforcer *enforcer, unsigned int h, enum cy_branch branch)
{
	const struct cy_path dir = cy_path("%s", CY_BRANCH_DIR(enforcer, h, branch));
	CY_AUTO_BUF struct cy_buf names = {};

	cy_cg_children(dir.text, &names);
	cy_for_each_name(name, &names) {
		if (cy_dir_is_in_use(enforcer, h, CY_JOIN(dir.text, name)))
			continue;
		if (cy_skip_prefix(name, CY_LEAF_PREFIX))
			retire_leaf(enforcer, name, branch);
		else if (branch == CY_MAIN_BRANCH)
			cy_discard(enforcer, CY_JOIN(dir.text, name));
	}
}

/* Those that have notes, and no container. */
static void for_each_stray(struct cy_enforcer *enforcer,
			   void (*visit)(struct cy_enforcer *enforcer, const struct cy_site *site))
{
	for (const struct cy_note *note = cy_note_first(&enforcer->notes, CY_SITE_NOTES); note;) {
		const char *key = note->key + strlen(CY_SITE_NOTES);
		const struct cy_path name = cy_path("%.*s", (int)strcspn(key, "\n"), key);
		const struct cy_note *last =
			cy_note_last(&enforcer->notes, CY_SITE_NOTE(name.text, ""));
		struct cy_site *site = nullptr;

		note = cy_note_next(last ?: note, CY_SITE_NOTES);
		if (!cy_site_find(enforcer, name.text) &&
		    (site = cy_site_of_key(enforcer, name.text, CY_MAIN_BRANCH)))
			visit(enforcer, site);
		cy_site_free(site);
	}
}

static void lower_stray(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	if (site->adopted)
		cy_realtime_end(enforcer, site, nullptr);
}

void cy_sites_lower_strays(struct cy_enforcer *enforcer)
{
	for_each_stray(enforcer, lower_stray);
}

void cy_sites_retire_strays(struct cy_enforcer *enforcer)
{
	for (unsigned int h = enforcer->mounts.n_joined; h--;)
		for (enum cy_branch branch = 0; branch < CY_BRANCHES; branch++)
			retire_strays_in(enforcer, h, branch);
	for_each_stray(enforcer, cy_site_retire);
}

#include "enforce/masks.h"

#include "enforce/blockers.h"
#include "enforce/rest.h"
#include "enforce/site.h"
#include "enforce/steps.h"
#include "enforce/watcher.h"

struct walk {
	struct cy_enforcer *enforcer;
	enum cy_dimension dimension;
	bool shields; /* it also sweeps and watches the junctions that it finds */
	struct cy_error *err;
};

/* A cpuset on the way down. */
struct level {
	struct cy_control control;
	const struct level *parent;
	cy_set *was;	  /* its mask when the walk came to it */
	cy_set *original; /* the mask that its own manager gave it */
	cy_set *own;	  /* what its tasks could use, but for cpuyard */
	cy_set *keep;	  /* what they may use now */
	cy_set *mask;	  /* that, and what the containers below it need */
	cy_set *scratch;
	bool inside; /* it is a container's, or inside one */
	bool junction;
	bool evicted; /* all its own CPUs are shielded */
	bool returns; /* its original mask will do */
};

#define AUTO_LEVEL CY_AUTO(level_close)
#define SETS_OF(level)                                       \
	{ &(level)->was,  &(level)->original, &(level)->own, \
	  &(level)->keep, &(level)->mask,     &(level)->scratch }

static int visit(struct walk *walk, const char *dir, const struct level *parent);
static int visit_children(struct walk *walk, const struct level *level);

static void level_close(struct level *level)
{
	cy_set **sets[] = SETS_OF(level);

	for (size_t i = 0; i < CY_COUNT(sets); i++)
		hwloc_bitmap_free(*sets[i]);
	cy_control_close(&level->control);
}

static int level_open(const struct walk *walk, struct level *level, const char *dir,
		      enum cy_tenure tenure)
{
	struct cy_control *control = &level->control;
	cy_set **sets[] = SETS_OF(level);

	*control =
		(struct cy_control){ walk->enforcer, dir, cy_mask_file(walk->dimension), tenure };
	for (size_t i = 0; i < CY_COUNT(sets); i++)
		if (!(*sets[i] = cy_set_new()))
			return -ENOMEM;
	return cy_control_open(control) ?: cy_cg_parse_set(cy_buf_text(&control->current), level->was)
		       ?: cy_cg_parse_set(cy_buf_text(&control->original), level->original);
}

static const char *path_of(const struct walk *walk, const struct level *level)
{
	return cy_path_of(&walk->enforcer->mounts, 0, level->control.dir);
}

/* What is in both, or all of the second if nothing is, as the kernel has it on v2. */
static void narrow(cy_set *result, const cy_set *wish, const cy_set *bound)
{
	hwloc_bitmap_and(result, hwloc_bitmap_intersects(wish, bound) ? wish : bound, bound);
}

static void subtract_shielded(const struct walk *walk, struct level *level)
{
	const struct cy_layout *layout = walk->enforcer->pass.layout;

	hwloc_bitmap_copy(level->keep, level->own);
	if (walk->dimension == CY_CPUS && layout->shield)
		hwloc_bitmap_andnot(level->keep, level->own, layout->held);
}

/* Stores what the container that adopted this path was granted. Returns false if there is none. */
static bool find_grant(const struct walk *walk, const char *path, cy_set *grant)
{
	const struct cy_site *site = cy_site_find(walk->enforcer, path);

	if (!site || !site->in_force || (walk->dimension == CY_MEMS && !site->record->grant.mems))
		return false;
	(walk->dimension == CY_CPUS ? cy_layout_cpus : cy_layout_mems)(walk->enforcer->pass.layout,
								       site->record, grant);
	return true;
}

static int set_text(struct cy_buf *text, const cy_set *set, struct cy_error *err)
{
	cy_buf_truncate(text, 0);
	cy_buf_set(text, set);
	return text->failed ? cy_fail_oom(err) : 0;
}

static int find_original(const struct walk *walk, struct level *level, bool adopted)
{
	const struct cy_enforcer *enforcer = walk->enforcer;
	const struct level *parent = level->parent;
	bool strict = enforcer->backend->strict_nesting;
	bool lost_cpus = strict && enforcer->pass.hotplug &&
			 hwloc_bitmap_isincluded(level->was, level->original);

	/* What its own manager sets in the meantime is what it gets back. */
	if (level->control.overwritten && !adopted && !parent->inside && !lost_cpus)
		hwloc_bitmap_copy(level->original, level->was);
	/* A new v1 cpuset is given a copy of its parent's mask, which we may have changed. */
	else if (strict && !level->control.on_loan && hwloc_bitmap_isequal(level->was, parent->was))
		hwloc_bitmap_copy(level->original, parent->original);
	narrow(level->own, level->original, parent->own);
	return set_text(&level->control.original, level->original, walk->err);
}

static int choose_keep(const struct walk *walk, struct level *level)
{
	const struct level *parent = level->parent;
	bool has_all = hwloc_bitmap_isequal(level->own, parent->own);
	int r;

	if (parent->inside) {
		narrow(level->keep, has_all ? parent->mask : level->original, parent->mask);
		return 0;
	}
	subtract_shielded(walk, level);
	if (!hwloc_bitmap_iszero(level->keep))
		return 0;
	r = has_all ? 0 : cy_blocker_found(walk->enforcer, &level->control, level->own, walk->err);
	hwloc_bitmap_copy(level->keep, parent->keep);
	level->evicted = !has_all;
	return r;
}

static void choose_mask(const struct walk *walk, struct level *level)
{
	const struct cy_enforcer *enforcer = walk->enforcer;
	const struct level *parent = level->parent;

	hwloc_bitmap_copy(level->mask, level->keep);
	cy_for_each_site_below(site, enforcer, path_of(walk, level)) {
		if (site->in_force && walk->dimension == CY_CPUS) {
			cy_layout_cpus(enforcer->pass.layout, site->record, level->scratch);
			hwloc_bitmap_or(level->mask, level->mask, level->scratch);
		}
	}
	level->junction = !parent->inside && !hwloc_bitmap_isequal(level->mask, level->keep);
	if (level->junction)
		hwloc_bitmap_or(level->mask, level->mask, level->own);
	if (enforcer->backend->strict_nesting) {
		/* Below a changed parent, only the lack of a note tells a new child from an old. */
		level->returns = hwloc_bitmap_isequal(level->mask, level->own) && parent->returns;
	} else {
		narrow(level->scratch, level->original, parent->mask);
		level->returns =
			hwloc_bitmap_isequal(level->mask, level->scratch) && !level->evicted;
	}
}

static int write_mask(const struct walk *walk, struct level *level, const cy_set *mask)
{
	CY_AUTO_BUF struct cy_buf text = {};

	return set_text(&text, mask, walk->err)
		       ?: cy_control_set(&level->control, cy_buf_text(&text), walk->err);
}

static int write_final(const struct walk *walk, struct level *level)
{
	int r = 0;

	if (!level->returns)
		return write_mask(walk, level, level->mask);
	/* The original may name CPUs that have since gone offline. */
	if (walk->enforcer->backend->strict_nesting)
		r = set_text(&level->control.original, level->mask, walk->err);
	return r ?: cy_control_return(&level->control, walk->err);
}

/* It has every CPU, so whatever others put there is shielded as it would be beside it. */
static int visit_main_branch(struct walk *walk, const char *dir, const struct level *root)
{
	const struct cy_enforcer *enforcer = walk->enforcer;
	struct level level = *root;

	level.control.dir = dir;
	if (!level.junction && !cy_is_made(enforcer, cy_rest_of(enforcer, dir).text) &&
	    !cy_note_first(&enforcer->notes,
			   CY_PATH("%s%s/", CY_LOANS_OF(level.control.file), dir)))
		return 0;
	return visit_children(walk, &level);
}

static int visit_child(struct walk *walk, const struct level *level, const char *name)
{
	struct cy_enforcer *enforcer = walk->enforcer;
	const struct cy_path dir = cy_path("%s/%s", level->control.dir, name);
	const char *path = cy_path_of(&enforcer->mounts, 0, dir.text);

	if (cy_streq(dir.text, cy_rest_of(enforcer, level->control.dir).text) && !level->inside) {
		if (walk->dimension == CY_MEMS ||
		    access(CY_JOIN(dir.text, level->control.file), F_OK) < 0 ||
		    (!level->junction && cy_rest_dissolve(enforcer, level->control.dir)))
			return 0;
		return cy_mask_match(enforcer, dir.text, CY_CPUS, level->keep, CY_OURS, walk->err);
	}
	if (cy_streq(path, enforcer->branch[CY_MAIN_BRANCH]))
		return visit_main_branch(walk, dir.text, level);
	if (cy_streq(name, CY_PIN_NAME) || cy_path_is_for_containers(enforcer, path))
		return 0;
	if (level->junction && walk->shields)
		cy_watch(enforcer, nullptr, dir.text, cy_mask_file(CY_CPUS));
	return visit(walk, dir.text, level);
}

static int visit_children(struct walk *walk, const struct level *level)
{
	struct cy_enforcer *enforcer = walk->enforcer;
	const char *dir = level->control.dir;
	CY_AUTO_BUF struct cy_buf names = {};
	int failure = 0;
	int r = 0;

	if (level->junction && walk->shields) {
		cy_watch(enforcer, nullptr, dir, nullptr);
		r = cy_rest_sweep(enforcer, dir, level->keep, walk->err);
		enforcer->shield_cost += MAX(r, 0);
		failure = MIN(r, 0);
	}
	r = cy_cg_children(dir, &names);
	if (r < 0)
		return cy_refused(walk->err, r, "list the cgroups in %s", dir);
	cy_for_each_name(name, &names)
		if (!failure || !enforcer->pass.undoable)
			failure = visit_child(walk, level, name) ?: failure;
	return failure;
}

/* On v1 a parent grows first and shrinks last. On v2 a junction's children would grow with it. */
static int descend(struct walk *walk, struct level *level)
{
	bool strict = walk->enforcer->backend->strict_nesting;
	int r = 0;

	if (!strict && !level->junction)
		return write_final(walk, level) ?: visit_children(walk, level);
	if (strict && !hwloc_bitmap_isincluded(level->mask, level->was)) {
		hwloc_bitmap_or(level->scratch, level->mask, level->was);
		r = write_mask(walk, level, level->scratch);
	}
	return r ?: visit_children(walk, level) ?: write_final(walk, level);
}

static int visit(struct walk *walk, const char *dir, const struct level *parent)
{
	AUTO_LEVEL struct level level = { .parent = parent, .inside = parent->inside };
	struct cy_enforcer *enforcer = walk->enforcer;
	int r = level_open(walk, &level, dir, CY_BORROWED);
	bool adopted;

	enforcer->shield_cost += walk->shields;
	if (r < 0)
		return cy_is_gone(r) ? 0 : cy_refused(walk->err, r, "read the cpuset %s", dir);
	adopted = find_grant(walk, path_of(walk, &level), level.keep);
	/* Nothing can run in a v1 cpuset until its maker has given it a mask. */
	if (enforcer->backend->strict_nesting && hwloc_bitmap_iszero(level.original) && !adopted &&
	    !cy_site_first_below(enforcer, path_of(walk, &level)))
		return 0;
	r = find_original(walk, &level, adopted);
	if (r == 0 && adopted) {
		hwloc_bitmap_copy(level.mask, level.keep);
		level.inside = true;
	} else if (r == 0 && (r = choose_keep(walk, &level)) == 0) {
		choose_mask(walk, &level);
	}
	r = r ?: descend(walk, &level);
	return r < 0 && !cy_cg_exists(dir) ? 0 : r;
}

int cy_mask_match(struct cy_enforcer *enforcer, const char *dir, enum cy_dimension dimension,
		  const cy_set *mask, enum cy_tenure tenure, struct cy_error *err)
{
	const cy_set *all = cy_layout_all(enforcer->pass.layout, dimension);
	const char *path = cy_path_of(&enforcer->mounts, 0, dir);
	struct walk walk = { enforcer, dimension, .err = err };
	AUTO_LEVEL struct level level = { .inside = true };
	bool strict = enforcer->backend->strict_nesting;
	int r = level_open(&walk, &level, dir, tenure);
	CY_AUTO_BUF struct cy_buf children = {};

	if (r < 0)
		return cy_refused(err, r, "read the cpuset %s", dir);
	if (!cy_site_first_below(enforcer, path)) {
		if (hwloc_bitmap_isequal(level.was, mask) ||
		    (!strict && hwloc_bitmap_iszero(level.was) &&
		     hwloc_bitmap_isincluded(all, mask)))
			return 0;
		if (!strict || tenure == CY_FRESH ||
		    (cy_cg_children(dir, &children) == 0 && !children.length))
			return write_mask(&walk, &level, mask);
	}
	hwloc_bitmap_copy(level.original, all);
	hwloc_bitmap_copy(level.own, all);
	hwloc_bitmap_copy(level.keep, mask);
	hwloc_bitmap_copy(level.mask, mask);
	return descend(&walk, &level);
}

/* The level above the one at which a walk starts, as the kernel has it. */
static int open_start(const struct walk *walk, struct level *level, const char *dir)
{
	const struct cy_enforcer *enforcer = walk->enforcer;
	int r = level_open(walk, level, dir, CY_BORROWED);

	/* The topmost cgroup of v2 has only the effective mask. */
	if (r == 0 || r == -ENOENT)
		r = cy_read_effective(enforcer->backend, dir, walk->dimension, level->mask);
	if (r < 0)
		return cy_refused(walk->err, r, "read the cpuset %s", dir);
	level->inside = walk->dimension == CY_CPUS &&
			cy_path_within(path_of(walk, level), enforcer->branch[CY_IDLE_BRANCH]);
	if (cy_streq(path_of(walk, level), enforcer->branch[CY_IDLE_BRANCH]))
		hwloc_bitmap_copy(level->original,
				  cy_layout_all(enforcer->pass.layout, walk->dimension));
	level->returns = !level->control.on_loan && !level->inside;
	hwloc_bitmap_copy(level->own, level->returns || hwloc_bitmap_iszero(level->original)
					      ? level->mask
					      : level->original);
	subtract_shielded(walk, level);
	return 0;
}

int cy_masks_match_adopted(struct cy_enforcer *enforcer, const char *dir,
			   enum cy_dimension dimension, struct cy_error *err)
{
	const struct cy_path above = cy_path_parent(dir);
	struct walk walk = { enforcer, dimension, .err = err };
	AUTO_LEVEL struct level parent = {};
	int r;

	if (!cy_cg_exists(dir))
		return 0;
	r = open_start(&walk, &parent, above.text);
	if (r < 0)
		return r;
	if (!find_grant(&walk, cy_path_of(&enforcer->mounts, 0, dir), parent.scratch) ||
	    hwloc_bitmap_isincluded(parent.scratch, parent.mask))
		return visit(&walk, dir, &parent);
	if (dimension == CY_CPUS)
		return 1;
	return cy_fail(err, EOPNOTSUPP,
		       "%s may use only memory nodes %s, and not %s; membind=no would fit",
		       above.text, CY_SET_STR(parent.mask), CY_SET_STR(parent.scratch));
}

int cy_masks_match_child(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	const struct cy_path above = cy_path_parent(dir);
	struct walk walk = { enforcer, CY_CPUS, true, err };
	AUTO_LEVEL struct level junction = { .junction = true };
	unsigned int cost = enforcer->shield_cost;
	int r;

	if (!cy_cg_exists(dir))
		return 0;
	r = open_start(&walk, &junction, above.text);
	if (r < 0 || hwloc_bitmap_iszero(junction.keep))
		return r ?: 1;
	r = visit_child(&walk, &junction, dir + strlen(above.text) + 1);
	enforcer->shield_cost = cost;
	return MIN(r, 0);
}

int cy_masks_match_all(struct cy_enforcer *enforcer, struct cy_error *err)
{
	const struct cy_path dir = cy_path("%s", CY_ROOT_DIR(enforcer, 0));
	struct walk walk = { enforcer, CY_CPUS, true, err };
	AUTO_LEVEL struct level root = {};
	int r = open_start(&walk, &root, dir.text);

	cy_watch_start_over(enforcer);
	enforcer->shield_cost = 0;
	enforcer->shield_broken = false;
	root.junction = cy_layout_shields(enforcer->pass.layout);
	r = r ?: visit_children(&walk, &root);
	cy_watch_sweep(enforcer, nullptr);
	return r;
}

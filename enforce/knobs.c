#include "enforce/knobs.h"

#include "enforce/site.h"
#include "enforce/steps.h"

/* As the value of a knob: what the cgroup's own manager set. */
enum { ORIGINAL = -1 };
/* In microseconds. The kernel takes no quota that is shorter. */
enum { USUAL_PERIOD = 100000, LONG_PERIOD = 1'000'000, LEAST_QUOTA = 1000 };

#define LIMIT_NOTE(site, knob) CY_SITE_NOTE((site)->key, "limit %d", knob)

struct target {
	struct cy_enforcer *enforcer;
	char *const *dir;
	unsigned int fresh;
	enum cy_tenure tenure;
	int64_t value[CY_KNOBS];
};

static void set_defaults(const struct cy_backend *backend, int64_t *values)
{
	for (enum cy_knob knob = 0; knob < CY_KNOBS; knob++)
		values[knob] = CY_UNLIMITED;
	values[CY_IDLE] = 0;
	values[CY_WEIGHT_KNOB] = backend->default_weight;
	values[CY_PERIOD] = USUAL_PERIOD;
}

static const char *dir_for(const struct target *target, enum cy_knob knob)
{
	unsigned int h =
		target->enforcer->mounts.of[target->enforcer->backend->knobs[knob].controller];

	return h < target->enforcer->mounts.n_joined ? target->dir[h] : nullptr;
}

static int turn(const struct target *target, enum cy_knob knob, struct cy_error *err)
{
	struct cy_enforcer *enforcer = target->enforcer;
	const struct cy_backend *backend = enforcer->backend;
	const struct cy_cgroup_file *file = &backend->knobs[knob];
	bool fresh = target->fresh & 1U << enforcer->mounts.of[file->controller];
	CY_AUTO_CONTROL struct cy_control control = { enforcer, dir_for(target, knob), file->name,
						      fresh ? CY_FRESH : target->tenure };
	int64_t defaults[CY_KNOBS];
	struct cy_path text;
	int r;

	set_defaults(backend, defaults);
	bool is_default = target->value[knob] == defaults[knob];

	if (!file->name || !control.dir || (fresh && is_default))
		return 0;
	if (target->value[knob] == ORIGINAL)
		return cy_return_control(enforcer, control.dir, file->name, err);
	text = backend->print(knob, target->value);
	r = cy_control_open(&control);
	if (r < 0)
		return cy_is_gone(r) && (is_default || !cy_cg_exists(control.dir))
			       ? 0
			       : cy_refused(err, r, "set %s/%s to \"%s\"", control.dir, file->name,
					    text.text);
	/* systemd may set a unit's quota only after we have met its cgroup. */
	if (knob == CY_QUOTA || knob == CY_PERIOD)
		r = cy_control_accept_change(&control);
	if (knob == CY_MEMORY_MAX && !fresh && !cy_streq(control.current.data, text.text))
		r = backend->check_memory(control.dir, target->value[knob], err);
	return r ?: cy_control_set(&control, text.text, err);
}

static bool is_idle(const struct cy_backend *backend, const char *dir)
{
	int64_t idle;

	return cy_cg_read_int(dir, backend->knobs[CY_IDLE].name, &idle) == 0 && idle;
}

/* v1 weighs quota against period, and memory against its sum with swap, after each write. */
static int turn_with_partner(const struct target *target, enum cy_knob knob, struct cy_error *err)
{
	enum cy_knob partner = knob == CY_PERIOD ? CY_QUOTA : CY_SWAP_MAX;
	struct target lifted = *target;
	int r = turn(target, knob, err);

	if (r != -EOPNOTSUPP || (knob != CY_PERIOD && knob != CY_MEMORY_MAX))
		return r;
	lifted.value[partner] = CY_UNLIMITED;
	return turn(&lifted, partner, err) ?: turn(target, knob, err);
}

/* An idle cgroup takes no weight, and has the default once it is no longer idle. */
static int turn_all(struct target *target, struct cy_error *err)
{
	const struct cy_backend *backend = target->enforcer->backend;
	const char *dir = dir_for(target, CY_IDLE);
	bool idles = target->value[CY_IDLE] == 1;
	int r = 0;

	if (idles && dir && !is_idle(backend, dir)) {
		target->value[CY_WEIGHT_KNOB] = backend->default_weight;
		r = turn(target, CY_WEIGHT_KNOB, err);
	}
	for (enum cy_knob knob = 0; r == 0 && knob < CY_KNOBS; knob++)
		if (knob != CY_WEIGHT_KNOB || !idles)
			r = turn_with_partner(target, knob, err);
	return r;
}

/*
 * A vcore weighs as much as an ordinary cgroup. Where the machine's would then add up to more
 * than the kernel takes, ours are all scaled down alike, so that they keep their proportions.
 */
static int64_t weight_of(const struct cy_enforcer *enforcer, cy_vcores vcores, bool scaled)
{
	const struct cy_backend *backend = enforcer->backend;
	int64_t cpus = scaled ? MAX(hwloc_bitmap_weight(enforcer->pass.layout->managed), 1) : 1;
	int64_t whole = MIN(backend->default_weight * cpus, backend->most_weight);

	return MIN(MAX(vcores * whole / (cpus * CY_VCORE), backend->least_weight),
		   backend->most_weight);
}

static int64_t inherited(const struct cy_enforcer *enforcer, const struct cy_site *site,
			 enum cy_knob knob)
{
	const char *noted = cy_note_get(&enforcer->notes, LIMIT_NOTE(site, knob));

	return noted ? strtoll(noted, nullptr, 10) : CY_UNLIMITED;
}

static void choose_for_cpu(const struct cy_enforcer *enforcer, const struct cy_site *site,
			   int64_t *values)
{
	const struct cy_record *record = site->record;
	const struct cy_spec *spec = record->spec;
	const cy_set *owned = record->grant.held ? record->grant.cpus : nullptr;
	bool yields = record->state == CY_PREEMPTED ||
		      (spec->mode == CY_MODE_ANY && !cy_site_is_in_idle_branch(enforcer, site));

	/* An idle task among busy ones takes seconds even to die. */
	values[CY_IDLE] = yields && !record->notice.killed;
	if (!owned)
		values[CY_WEIGHT_KNOB] = weight_of(enforcer, spec->vcores, !site->adopted);
	else if (!site->adopted)
		values[CY_WEIGHT_KNOB] =
			weight_of(enforcer, hwloc_bitmap_weight(owned) * CY_VCORE, true);
	if (spec->limit) {
		bool tiny = spec->limit * USUAL_PERIOD / CY_VCORE < LEAST_QUOTA;

		values[CY_PERIOD] = tiny ? LONG_PERIOD : USUAL_PERIOD;
		values[CY_QUOTA] = spec->limit * values[CY_PERIOD] / CY_VCORE;
	} else if (owned) {
		values[CY_QUOTA] = CY_UNLIMITED;
	}
}

static int check_enforceable(const struct cy_enforcer *enforcer, const struct cy_site *site,
			     struct cy_error *err)
{
	if (site->record->spec->memory && !site->adopted &&
	    enforcer->mounts.of[CY_MEMORY] == CY_NO_HIERARCHY)
		return cy_fail(err, EOPNOTSUPP,
			       "memory=%s needs the memory cgroup controller, which is not mounted",
			       CY_SIZE_STR(site->record->spec->memory));
	return 0;
}

int cy_knobs_match(struct cy_enforcer *enforcer, const struct cy_site *site, unsigned int fresh,
		   struct cy_error *err)
{
	char *own[CY_CONTROLLERS] = {};
	struct target target = { enforcer, own, fresh, site->adopted ? CY_BORROWED : CY_OURS };
	int64_t *values = target.value;
	cy_mib memory = site->record->spec->memory;

	cy_for_each_joined(h, enforcer)
		own[h] = cy_site_owns(site, h) ? site->dir[h] : nullptr;
	set_defaults(enforcer->backend, values);
	for (enum cy_knob knob = 0; knob < CY_KNOBS; knob++) {
		if (site->adopted)
			values[knob] = ORIGINAL;
		else if (knob >= CY_MEMORY_MAX)
			values[knob] = inherited(enforcer, site, knob);
	}
	if (memory && !site->adopted)
		values[CY_MEMORY_MAX] = MIN(values[CY_MEMORY_MAX], memory << 20);
	choose_for_cpu(enforcer, site, values);
	return check_enforceable(enforcer, site, err) ?: turn_all(&target, err);
}

int cy_knobs_match_branch(struct cy_enforcer *enforcer, enum cy_branch branch, struct cy_error *err)
{
	const struct cy_layout *layout = enforcer->pass.layout;
	const struct cy_path dir =
		cy_path("%s", CY_BRANCH_DIR(enforcer, enforcer->mounts.of[CY_CPU], branch));
	const struct cy_backend *backend = enforcer->backend;
	int64_t values[CY_KNOBS] = { [CY_IDLE] = 1 };
	enum cy_knob knob = branch == CY_IDLE_BRANCH ? CY_IDLE : CY_WEIGHT_KNOB;

	values[CY_WEIGHT_KNOB] = weight_of(
		enforcer,
		branch == CY_SHARE_BRANCH ? layout->shared ?: CY_VCORE
					  : hwloc_bitmap_weight(layout->managed) * CY_VCORE,
		true);
	return cy_set_control(enforcer, dir.text, backend->knobs[knob].name, CY_OURS,
			      backend->print(knob, values).text, err);
}

/* The tightest limit between a cgroup and the first ancestor that it shares with another. */
static int tightest(const char *dir, const char *other, const char *file, int64_t *limit)
{
	for (struct cy_path level = cy_path("%s", dir); !cy_path_within(other, level.text);
	     level = cy_path_parent(level.text)) {
		int64_t here = CY_UNLIMITED;
		int r = cy_cg_read_int(level.text, file, &here);

		if (r < 0 && !cy_is_gone(r) && r != -EOPNOTSUPP)
			return r;
		*limit = MIN(*limit, here);
	}
	return 0;
}

int cy_knobs_inherit(struct cy_enforcer *enforcer, const struct cy_site *site,
		     const struct cy_location *home, const struct cy_site *from, bool first,
		     struct cy_error *err)
{
	bool changed = false;

	for (enum cy_knob knob = CY_MEMORY_MAX; knob < CY_KNOBS; knob++) {
		const struct cy_cgroup_file *file = &enforcer->backend->knobs[knob];
		unsigned int h = enforcer->mounts.of[file->controller];
		int64_t limit = from ? inherited(enforcer, from, knob) : CY_UNLIMITED;
		int64_t so_far = inherited(enforcer, site, knob);
		int r;

		if (!file->name || h >= enforcer->mounts.n_joined || !*home->dir[h].text)
			continue;
		r = tightest(home->dir[h].text, site->dir[h], file->name, &limit);
		if (r < 0)
			return cy_refused(err, r, "read %s above %s", file->name,
					  home->dir[h].text);
		if (limit == so_far || (limit > so_far && !first))
			continue;
		r = cy_step_note(enforcer, LIMIT_NOTE(site, knob), CY_PATH("%jd", (intmax_t)limit),
				 err);
		if (r < 0)
			return r;
		changed = true;
	}
	return changed ? cy_knobs_match(enforcer, site, 0, err) : 0;
}

int cy_knobs_lift_quota(struct cy_enforcer *enforcer, const char *path, bool lift,
			struct cy_error *err)
{
	const struct cy_path dir =
		cy_path("%s", CY_DIR_OF(&enforcer->mounts, enforcer->mounts.of[CY_CPU], path));
	const char *file = enforcer->backend->knobs[CY_QUOTA].name;
	CY_AUTO_CONTROL struct cy_control control = { enforcer, dir.text, file, CY_BORROWED };
	int64_t values[CY_KNOBS] = { [CY_QUOTA] = CY_UNLIMITED };
	int r;

	if (!lift && !cy_control_is_noted(&control))
		return 0;
	r = cy_control_open(&control) ?: cy_control_accept_change(&control);
	if (r < 0 && !cy_is_gone(r) && lift)
		return cy_refused(err, r, "read %s/%s", dir.text, file);
	if (lift)
		return r < 0 || cy_cg_parse_int(control.current.data) == CY_UNLIMITED
			       ? 0
			       : cy_control_set(&control,
						enforcer->backend->print(CY_QUOTA, values).text,
						err);
	if (r == 0 && control.overwritten)
		return cy_control_return(&control, err);
	if (enforcer->pass.undoable)
		return cy_return_control(enforcer, dir.text, file, err);
	cy_give_back_control(enforcer, dir.text, file);
	return 0;
}

void cy_knob_give_back(struct cy_enforcer *enforcer, const char *dir, const char *file)
{
	const struct cy_cgroup_file *files = enforcer->backend->knobs;
	char *dirs[CY_CONTROLLERS] = {};
	const struct target target = { enforcer, dirs, 0, CY_BORROWED,
				       .value[CY_PERIOD] = ORIGINAL };
	bool lent = cy_note_get(&enforcer->notes, CY_LOAN_NOTE(dir, file));

	dirs[enforcer->mounts.of[CY_CPU]] = (char *)dir;
	/* A cgroup that is idle of its own has no weight to get back. */
	if (lent && cy_streq(file, files[CY_WEIGHT_KNOB].name) &&
	    !cy_note_get(&enforcer->notes, CY_LOAN_NOTE(dir, files[CY_IDLE].name)) &&
	    is_idle(enforcer->backend, dir))
		cy_note_put(&enforcer->notes, CY_LOAN_NOTE(dir, file), nullptr);
	if (lent && cy_streq(file, files[CY_PERIOD].name)) {
		turn_with_partner(&target, CY_PERIOD, nullptr);
		cy_give_back_control(enforcer, dir, files[CY_QUOTA].name);
	}
	cy_give_back_control(enforcer, dir, file);
}

void cy_knobs_give_back(struct cy_enforcer *enforcer, const struct cy_site *site)
{
	for (enum cy_knob knob = 0; knob <= CY_QUOTA; knob++)
		if (enforcer->backend->knobs[knob].name)
			cy_knob_give_back(enforcer, site->dir[enforcer->mounts.of[CY_CPU]],
					  enforcer->backend->knobs[knob].name);
}

/* Decides a write to a placement. */
#include "partitioner/admit.h"
#include "partitioner/advice.h"
#include "partitioner/fit.h"
#include "partitioner/line.h"
#include "partitioner/names.h"
#include "partitioner/preempt.h"
#include "partitioner/shares.h"

#define KEY(name) CY_KEY_BIT(CY_KEY_##name)

static int find_leaf(const struct cy_model *model, const char *path, struct cy_queue **leaf,
		     struct cy_error *err)
{
	struct cy_queue *named = cy_model_queue(model, path ?: CY_DEFAULT_QUEUE);
	struct cy_queue *queue = named && !named->ending ? named : nullptr;
	const struct cy_queue *example = queue ?: model->root;
	int r;

	if (queue && cy_queue_is_leaf(queue)) {
		*leaf = queue;
		return 0;
	}
	if (queue)
		r = cy_fail(err, EINVAL, "queue=%s is not a leaf, and only leaves hold containers",
			    queue->path);
	else
		r = cy_fail(err, ENOENT, "queue=%s does not exist", path ?: CY_DEFAULT_QUEUE);
	while (example->children.root)
		example = cy_queue_child_after(example, 0);
	if (example->parent)
		cy_error_append(err, "; queue=%s would do", example->path);
	return r;
}

/* Only what the write changes is checked, since the parent may have changed under the rest. */
static int check_member(const struct cy_spec *spec, const struct cy_record *parent,
			uint32_t changed, struct cy_error *err)
{
	const struct cy_spec *above = parent->spec;

	if (changed & KEY(WITHIN))
		changed = UINT32_MAX;
	if (changed & KEY(OWNER) && !cy_streq(above->owner, spec->owner))
		return cy_fail(err, EACCES, "belongs to %s, and so must its members",
			       above->owner ?: "root");
	if (spec->keep && !above->keep)
		return cy_fail(err, EINVAL,
			       "is not a standing placement, so keep=yes cannot outlast it");
	if (changed && parent->notice.kill)
		return cy_fail(err, EBUSY, "is being killed");
	if (changed & KEY(VCORES) && spec->vcores > above->vcores)
		return cy_fail(err, ERANGE, "has fewer than %s; vcores=%s would fit",
			       CY_AMOUNT_STR(CY_VCORES, spec->vcores),
			       CY_VCORES_STR(above->vcores));
	if (changed & KEY(MEMORY) && above->memory && spec->memory > above->memory)
		return cy_fail(err, ERANGE, "has less than memory=%s; memory=%s would fit",
			       CY_SIZE_STR(spec->memory), CY_SIZE_STR(above->memory));
	return 0;
}

/* Finds the container that a member is within, and gives the member that one's queue. */
static int find_parent(const struct cy_model *model, const struct cy_placing *placing,
		       const struct cy_record *was, struct cy_spec *spec,
		       const struct cy_record **found, struct cy_error *err)
{
	const struct cy_container *container = cy_model_container(model, spec->within);
	const struct cy_record *parent = container ? container->record : nullptr;

	if (!parent)
		return cy_fail(err, ENOENT, "does not exist");
	if (!cy_spec_owns_cores(parent->spec) || cy_streq(container->id, placing->id))
		return cy_fail(err, EINVAL, "must be another placement that owns cores");
	if (spec->queue && cy_ask_names(placing->ask, CY_KEY_QUEUE) &&
	    !cy_streq(spec->queue, parent->spec->queue))
		return cy_fail(err, EINVAL, "is in queue %s, which contradicts queue=%s",
			       parent->queue->path, spec->queue);
	free(CY_TAKE(spec->queue));
	if (parent->spec->queue && !(spec->queue = strdup(parent->spec->queue)))
		return cy_fail_oom(err);
	*found = parent;
	return placing->standing
		       ? 0
		       : check_member(spec, parent,
				      cy_spec_difference(was ? was->spec : nullptr, spec), err);
}

static int check_change(const struct cy_record *was, const struct cy_spec *spec, uint32_t changed,
			struct cy_error *err)
{
	struct cy_container *container = was->container;
	struct cy_container *member = cy_member_after(container, 0);

	if (was->state == CY_PREEMPTING &&
	    (cy_asks_for_other_room(changed) || changed & (KEY(QUEUE) | KEY(PREEMPTIBLE))))
		return cy_fail(err, EBUSY,
			       "it is being preempted, so its queue and size cannot change now");
	if (was->state == CY_PREEMPTED &&
	    changed & (KEY(QUEUE) | KEY(MEMORY) | KEY(MEMBIND) | KEY(WITHIN)))
		return cy_fail(
			err, EBUSY,
			"it is preempted, so its queue and memory cannot change until it runs again");
	if (member && (changed & KEY(QUEUE) || !cy_spec_owns_cores(spec)))
		return cy_fail(err, EBUSY,
			       "%s is within it, so it must stay in its queue and own cores",
			       member->id);
	for (; member && changed & KEY(KEEP); member = cy_member_after(container, member->serial))
		if (member->record->spec->keep)
			return cy_fail(err, EBUSY, "%s stands within it, so it must stay keep=yes",
				       member->id);
	return 0;
}

static struct cy_record *wish_for(struct cy_model *model, const struct cy_placing *placing,
				  const struct cy_record *was, struct cy_queue *leaf,
				  struct cy_spec *spec)
{
	struct cy_record *wish = cy_record_new(model, was ? was->container : nullptr, leaf, spec);
	bool joins = placing->ask->n_pids || placing->ask->values.cgroup;

	if (!wish)
		return nullptr;
	wish->has_processes = joins || (was && was->has_processes);
	wish->exited = !joins && was && was->exited;
	if (!was || was->parent || was->state == CY_PENDING || was->state == CY_RUNNING)
		return wish;
	/* A write does not lift a preemption. */
	wish->state = was->state;
	wish->preemptible = true;
	if (!cy_grant_copy(&wish->grant, &was->grant) || !cy_record_set_notice(wish, &was->notice))
		cy_record_free(model, CY_TAKE(wish));
	return wish;
}

/* Takes the wish. */
static int enter_wish(struct cy_plan *plan, const struct cy_placing *placing,
		      struct cy_record *wish, struct cy_error *err)
{
	int r;

	if (!wish)
		return cy_fail_oom(err);
	if (wish->container)
		r = cy_plan_set_record(plan, wish, nullptr, err);
	else
		r = cy_plan_add_container(plan, placing->id, 0, wish, err);
	if (r == 0)
		plan->subject = wish->container;
	return r;
}

static int place_member(struct cy_plan *plan, const struct cy_placing *placing,
			const struct cy_record *was, const struct cy_record *parent,
			struct cy_record *wish, struct cy_error *err)
{
	struct cy_attempt attempt;
	int r;

	if (!cy_member_follow(wish, parent))
		cy_record_free(plan->model, CY_TAKE(wish));
	r = enter_wish(plan, placing, wish, err);
	if (r < 0 || placing->standing)
		return r;
	if (was && was->state != CY_PENDING && parent->state == CY_PENDING)
		return cy_fail(err, ENOSPC,
			       "within=%s is still pending, and this placement is running",
			       parent->container->id);
	attempt = cy_attempt_for(plan, wish);
	return cy_check_access(wish, was, placing, err) ?: cy_check_limits(&attempt, was, err);
}

/* One that runs is refused rather than sent back to wait, unless it is still being written. */
static bool may_wait(const struct cy_attempt *attempt, const struct cy_placing *placing,
		     const struct cy_record *was)
{
	if (was && was->state == CY_RUNNING)
		return attempt->spec->wait && attempt->had && attempt->tie == CY_AFRESH;
	return attempt->spec->wait || placing->standing ||
	       (was && (was->state == CY_PREEMPTED || was->spec->keep));
}

static int find_room(struct cy_attempt *attempt, const struct cy_placing *placing,
		     const struct cy_record *was, const struct cy_hold *hold, struct cy_error *err)
{
	bool waits = may_wait(attempt, placing, was);
	int refusal, r;

	if ((!was || was->state == CY_PENDING) && !cy_is_in_line(attempt->wish, attempt->plan->now))
		return 0;
	refusal = cy_try(attempt, nullptr, nullptr);
	if (!cy_is_lack_of_room(refusal))
		return refusal ? cy_fail_oom(err) : 0;
	r = cy_preempt(attempt, waits, err);
	if (r != -ENOSPC || waits)
		return r == -ENOSPC ? 0 : r;
	refusal = cy_try(attempt, nullptr, err);
	cy_advise(attempt, was, hold, err);
	if (!was || was->state != CY_RUNNING)
		cy_error_append(err, "; wait=yes would wait for room");
	return refusal;
}

static int place(struct cy_plan *plan, const struct cy_placing *placing,
		 const struct cy_record *was, uint32_t changed, struct cy_record *wish,
		 struct cy_error *err)
{
	bool resized = !was || cy_asks_for_other_room(changed);
	int impossible = resized ? cy_measure(plan->model, wish->spec, wish->size, err) : 0;
	/* A running container's room is not free, so the first in line holds none of it. */
	bool running = was && was->state == CY_RUNNING;
	const struct cy_hold *hold = running ? cy_line_hold(plan) : nullptr;
	struct cy_attempt attempt;
	int r;

	if (!resized)
		memcpy(wish->size, was->size, sizeof(wish->size));
	r = enter_wish(plan, placing, wish, err);
	plan->model->rebooted |= placing->standing;
	if (r < 0 || placing->standing)
		return r;
	r = cy_check_access(wish, was, placing, err);
	if (r < 0 || impossible == -EINVAL)
		return r ?: impossible;
	attempt = cy_attempt_for(plan, wish);
	attempt.afresh = placing->afresh;
	cy_attempt_tie(&attempt, was);
	r = cy_check_limits(&attempt, was, err) ?: impossible;
	if (r < 0)
		cy_advise(&attempt, was, hold, err);
	if (r < 0 || wish->state == CY_PREEMPTING)
		return r;
	if (!running && plan->model->n_waiting > 1)
		hold = cy_line_hold(plan);
	attempt.hold = cy_hold_against(&attempt, hold);
	return find_room(&attempt, placing, was, hold, err);
}

static int hand_over(struct cy_plan *plan, const struct cy_record *record, const char *owner,
		     struct cy_error *err)
{
	const struct cy_ask ask = { CY_KEY_BIT(CY_KEY_OWNER), { .owner = (char *)owner } };
	CY_AUTO_SPEC struct cy_spec *spec = nullptr;

	return cy_spec_merge(record->spec, &ask, &spec, err)
		       ?: cy_plan_set_record(plan, cy_record_with_spec(plan->model, record, spec),
					     nullptr, err);
}

/* A parent and its members have one owner, so they change hands together. */
static int hand_over_family(struct cy_plan *plan, const struct cy_record *was,
			    const struct cy_spec *spec, struct cy_error *err)
{
	const struct cy_container *head = was->parent ?: was->container, *member;
	int r = 0;

	if (cy_streq(was->spec->owner, spec->owner) || !cy_streq(was->spec->within, spec->within))
		return 0;
	if (head != was->container)
		r = hand_over(plan, head->record, spec->owner, err);
	for (uint64_t serial = 0; r == 0 && (member = cy_member_after(head, serial));
	     serial = member->serial)
		if (member != was->container)
			r = hand_over(plan, member->record, spec->owner, err);
	return r;
}

int cy_decide_place(struct cy_plan *plan, const struct cy_placing *placing, struct cy_error *err)
{
	struct cy_model *model = plan->model;
	struct cy_container *container = cy_model_container(model, placing->id);
	const struct cy_record *was = placing->vacated ?: container ? container->record : nullptr;
	CY_AUTO_SPEC struct cy_spec *spec = nullptr;
	const struct cy_record *parent = nullptr;
	struct cy_queue *leaf = nullptr;
	struct cy_record *wish;
	uint32_t changed;
	int r;

	if (!was && model->n_containers >= CY_MAX_PLACEMENTS)
		return cy_fail(err, EFBIG,
			       "there are %d placements already, the most that there can be",
			       CY_MAX_PLACEMENTS);
	/* A config names every key, and must mean the same whatever came before it. */
	r = cy_spec_merge(was && !placing->listed ? was->spec : nullptr, placing->ask, &spec, err);
	/* A config names the parent's owner too, and a member must agree with that. */
	if (r == 0 && was && !(placing->listed && spec->within))
		r = hand_over_family(plan, was, spec, err);
	if (r == 0 && spec->within &&
	    (r = find_parent(model, placing, was, spec, &parent, err)) < 0)
		cy_error_prefix(err, "within=%s ", spec->within);
	if (r == 0)
		r = find_leaf(model, spec->queue, &leaf, err);
	if (r)
		return r;
	plan->asked_of = leaf->serial;
	changed = was ? cy_spec_difference(was->spec, spec) : 0;
	r = was ? check_change(was, spec, changed, err) : 0;
	if (r < 0)
		return r;
	if (was && !changed && !cy_ask_names(placing->ask, CY_KEY_PID)) {
		plan->subject = container;
		return 0;
	}
	wish = wish_for(model, placing, was, leaf, spec);
	if (!wish)
		return cy_fail_oom(err);
	r = parent ? place_member(plan, placing, was, parent, wish, err)
		   : place(plan, placing, was, changed, wish, err);
	return r == 0 && changed & KEY(WITHIN) ? cy_decide_parting(plan, was->parent, err) : r;
}

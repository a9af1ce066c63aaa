#include "partitioner/objects.h"

#include "partitioner/names.h"

static bool copy_set(cy_set **to, const cy_set *from)
{
	*to = hwloc_bitmap_dup(from);
	return *to || !from;
}

bool cy_grant_copy(struct cy_grant *to, const struct cy_grant *from)
{
	*to = (struct cy_grant){};
	if (from->n_charges) {
		to->charges = calloc(from->n_charges, sizeof(*to->charges));
		if (!to->charges)
			return false;
	}
	for (const struct cy_charge *charge = from->charges; to->n_charges < from->n_charges;
	     charge++)
		to->charges[to->n_charges++] =
			(struct cy_charge){ charge->node, charge->vcores, charge->memory };
	return copy_set(&to->cpus, from->cpus) && copy_set(&to->held, from->held) &&
	       copy_set(&to->mems, from->mems);
}

void cy_grant_clear(struct cy_grant *grant)
{
	hwloc_bitmap_free(grant->cpus);
	hwloc_bitmap_free(grant->held);
	hwloc_bitmap_free(grant->mems);
	free(grant->charges);
	*grant = (struct cy_grant){};
}

static void holding_unref(struct cy_model *model, struct cy_holding *holding)
{
	while (holding && --holding->references == 0) {
		struct cy_holding *parent = holding->parent;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table */
		HASH_DEL(model->holdings, holding);
		free(holding);
		holding = parent;
	}
}

static struct cy_holding *holding_ref(struct cy_model *model, const struct cy_queue *queue,
				      const char *owner)
{
	size_t length = strlen(owner);
	CY_AUTO_FREE struct cy_holding *fresh = calloc(1, sizeof(*fresh) + length + 1);
	struct cy_holding *known;

	if (!fresh)
		return nullptr;
	fresh->references = 1;
	fresh->queue = queue->serial;
	memcpy(fresh->owner, owner, length + 1);
	HASH_FIND(hh, model->holdings, &fresh->queue, sizeof(fresh->queue) + length, known);
	if (known) {
		known->references++;
		return known;
	}
	if (queue->parent && !(fresh->parent = holding_ref(model, queue->parent, owner)))
		return nullptr;
	HASH_ADD(hh, model->holdings, queue, sizeof(fresh->queue) + length, fresh);
	if (fresh->hh.tbl)
		return CY_TAKE(fresh);
	holding_unref(model, fresh->parent);
	return nullptr;
}

/* cpu.idle counts only among siblings, so a cgroup elsewhere would not yield. */
static bool can_borrow(const struct cy_model *model, const struct cy_spec *spec)
{
	const char *rest = spec->cgroup && model->idle_branch
				   ? cy_skip_prefix(spec->cgroup, model->idle_branch)
				   : nullptr;

	return spec->mode == CY_MODE_ANY && !spec->within &&
	       (!spec->cgroup || (rest && *rest == '/'));
}

struct cy_record *cy_record_new(struct cy_model *model, struct cy_container *container,
				struct cy_queue *queue, struct cy_spec *spec)
{
	CY_AUTO_FREE struct cy_record *record = calloc(1, sizeof(*record));

	if (!record || (spec->owner && !(record->holding = holding_ref(model, queue, spec->owner))))
		return nullptr;
	record->container = container;
	record->queue = queue;
	record->spec = cy_spec_ref(spec);
	record->borrows = can_borrow(model, spec);
	record->on_exclusive = spec->mode == CY_MODE_EXCLUSIVE;
	record->preemptible = spec->preemptible != CY_NO;
	return CY_TAKE(record);
}

bool cy_record_set_notice(struct cy_record *record, const struct cy_notice *notice)
{
	char *cause = notice && notice->cause ? strdup(notice->cause) : nullptr;

	if (notice && notice->cause && !cause)
		return false;
	free(record->notice.cause);
	record->notice = notice ? *notice : (struct cy_notice){};
	record->notice.cause = cause;
	return true;
}

struct cy_record *cy_record_next(const struct cy_record *record, const struct cy_grant *grant)
{
	CY_AUTO_FREE struct cy_record *next = malloc(sizeof(*next));

	if (!next)
		return nullptr;
	*next = *record;
	next->grant = (struct cy_grant){};
	next->promise = nullptr;
	next->notice.cause = nullptr;
	if ((grant && !cy_grant_copy(&next->grant, grant)) ||
	    !cy_record_set_notice(next, &record->notice)) {
		cy_grant_clear(&next->grant);
		return nullptr;
	}
	cy_spec_ref(next->spec);
	if (next->holding)
		next->holding->references++;
	return CY_TAKE(next);
}

struct cy_record *cy_record_with_spec(struct cy_model *model, const struct cy_record *record,
				      struct cy_spec *spec)
{
	struct cy_record *next = cy_record_next(record, &record->grant);

	if (!next)
		return nullptr;
	holding_unref(model, CY_TAKE(next->holding));
	cy_spec_unref(next->spec);
	next->spec = cy_spec_ref(spec);
	if (spec->owner && !(next->holding = holding_ref(model, next->queue, spec->owner)))
		cy_record_free(model, CY_TAKE(next));
	return next;
}

void cy_record_free(struct cy_model *model, struct cy_record *record)
{
	if (!record)
		return;
	if (record->promise)
		cy_grant_clear(record->promise);
	free(record->promise);
	cy_grant_clear(&record->grant);
	free(record->notice.cause);
	holding_unref(model, record->holding);
	cy_spec_unref(record->spec);
	free(record);
}

struct cy_container *cy_container_new(struct cy_model *model, const char *id, uint64_t serial)
{
	size_t length = strlen(id);
	CY_AUTO_FREE struct cy_container *container = calloc(1, sizeof(*container) + length + 1);

	if (!container)
		return nullptr;
	container->serial = serial ?: ++model->last_serial;
	memcpy(container->id, id, length + 1);
	HASH_ADD_KEYPTR(hh, model->by_id, container->id, length, container);
	return container->hh.tbl ? CY_TAKE(container) : nullptr;
}

void cy_container_free(struct cy_model *model, struct cy_container *container)
{
	HASH_DEL(model->by_id, container);
	free(container->obstacle);
	free(container);
}

struct cy_queue *cy_queue_new(struct cy_model *model, struct cy_queue *parent, const char *name)
{
	size_t prefix = parent && parent->parent ? strlen(parent->path) + 1 : 0;
	size_t size = strlen(name) + 1;
	struct cy_queue *queue = calloc(1, sizeof(*queue) + prefix + size);

	if (!queue)
		return nullptr;
	if (prefix)
		*stpcpy(queue->path, parent->path) = '/';
	queue->name = memcpy(queue->path + prefix, name, size);
	queue->serial = ++model->last_serial;
	queue->parent = parent;
	queue->depth = parent ? parent->depth + 1 : 0;
	return queue;
}

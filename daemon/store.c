#include "daemon/store.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/requests.h"
#include "partitioner/decide.h"
#include "partitioner/names.h"
#include "partitioner/node.h"
#include "partitioner/outcome.h"

#define NODE "node"
#define CONFIG_FILE "config-file"
#define QUEUE "queue/"
#define STANDING "standing/"
#define PLACEMENT "placement/"

/* No value deletes the key. The value is emptied for the next use. */
static void store(struct cy_batch *batch, enum cy_lifetime lifetime, const char *prefix,
		  const char *name, struct cy_buf *value)
{
	char key[CY_MAX_QUEUE_PATH + 16];

	stpcpy(stpcpy(key, prefix), name);
	if (value->length)
		cy_batch_put(batch, lifetime, key, value->data);
	else
		cy_batch_delete(batch, lifetime, key);
	batch->text.failed = batch->text.failed || value->failed;
	cy_buf_truncate(value, 0);
}

static void store_container(const struct cy_change *change, struct cy_batch *batch,
			    struct cy_buf *value)
{
	const struct cy_record *after = change->container.after;
	const char *id = change->container.object->id;

	if (after)
		cy_outcome_show(after, value);
	store(batch, CY_THIS_BOOT, PLACEMENT, id, value);
	if (!cy_change_is_setting(change))
		return;
	if (after && after->spec->keep)
		cy_spec_show_given(after->spec, ' ', value);
	store(batch, CY_FOREVER, STANDING, id, value);
}

void cy_store_plan(const struct cy_plan *plan, struct cy_batch *batch)
{
	CY_AUTO_BUF struct cy_buf value = {};

	for (size_t i = 0; i < plan->n_changes; i++) {
		const struct cy_change *change = &plan->changes[i];

		if (cy_change_is_restored(change))
			continue;
		if (change->kind == CY_CHANGE_CONTAINER) {
			store_container(change, batch, &value);
		} else if (change->kind == CY_CHANGE_QUEUE) {
			if (change->queue.after)
				cy_settings_show(cy_queue_setting_table, change->queue.after,
						 &value);
			store(batch, CY_FOREVER, QUEUE, change->queue.object->path, &value);
		} else if (cy_change_is_setting(change)) {
			cy_settings_show(cy_node_setting_table, change->node.after->settings,
					 &value);
			store(batch, CY_FOREVER, NODE, "", &value);
		}
	}
}

void cy_store_config_digest(uint64_t digest, struct cy_batch *batch)
{
	char text[24];

	snprintf(text, sizeof(text), "%016" PRIx64, digest);
	cy_batch_put(batch, CY_FOREVER, CONFIG_FILE, text);
}

struct restoring;

typedef int restore_step(struct restoring *restoring, const char *name, const char *value,
			 struct cy_error *err);

struct restoring {
	struct cy_engine *engine;
	struct cy_plan *plan;
	const char *prefix;
	restore_step *step;
	bool members; /* these come in a pass of their own, after their parents */
	bool has_root;
};

static int restore_serial(struct restoring *restoring, const char *id, const char *value,
			  struct cy_error *err)
{
	uint64_t serial;
	bool member;

	if (cy_outcome_peek(value, &serial, &member))
		cy_model_skip_serials(restoring->plan->model, serial);
	return 0;
}

static int restore_digest(struct restoring *restoring, const char *name, const char *value,
			  struct cy_error *err)
{
	restoring->engine->config_digest = strtoull(value, nullptr, 16);
	return 0;
}

static int restore_node(struct restoring *restoring, const char *name, const char *value,
			struct cy_error *err)
{
	return cy_node_restore(restoring->plan, value, err);
}

static int restore_queue(struct restoring *restoring, const char *path, const char *value,
			 struct cy_error *err)
{
	restoring->has_root = restoring->has_root || cy_streq(path, CY_ROOT_QUEUE);
	return cy_queue_restore(restoring->plan, path, value, err);
}

static int restore_placement(struct restoring *restoring, const char *id, const char *value,
			     struct cy_error *err)
{
	bool member = false;

	cy_outcome_peek(value, &(uint64_t){}, &member);
	return member == restoring->members ? cy_outcome_restore(restoring->plan, id, value, err)
					    : 0;
}

/* After a reboot only the request is left, and it waits for its room like any other. */
static int restore_standing(struct restoring *restoring, const char *id, const char *value,
			    struct cy_error *err)
{
	CY_AUTO(cy_ask_clear) struct cy_ask ask = {};
	struct cy_placing placing = { id, &ask, .standing = true };
	struct cy_queue *leaf;
	int r;

	if (cy_model_container(restoring->plan->model, id))
		return 0;
	r = cy_check_id(id, err) ?: cy_ask_parse(&ask, value, strlen(value), err);
	if (r < 0 || (bool)ask.values.within != restoring->members)
		return MIN(r, 0);
	if (cy_find_device(restoring->engine, &ask.values, err) < 0)
		cy_engine_report(restoring->engine, LOG_WARNING, "%s may be placed anywhere: %s",
				 id, err->text);
	return cy_queue_ensure(restoring->plan, ask.values.queue ?: CY_DEFAULT_QUEUE, &leaf, err)
		       ?: cy_decide_place(restoring->plan, &placing, err);
}

/* An entry that makes no sense costs that entry, never the start. */
static int visit(const char *key, const char *value, void *context, struct cy_error *err)
{
	struct restoring *restoring = context;
	size_t mark = restoring->plan->n_changes;
	int r = restoring->step(restoring, key + strlen(restoring->prefix), value, err);

	if (r >= 0 || r == -ENOMEM)
		return MIN(r, 0);
	cy_plan_rewind(restoring->plan, mark);
	cy_engine_report(restoring->engine, LOG_ERR, "could not restore %s: %s", key, err->text);
	cy_batch_delete(&restoring->engine->batch, CY_THIS_BOOT, key);
	return 0;
}

int cy_store_restore(struct cy_engine *engine, struct cy_error *err)
{
	static const struct {
		const char *prefix;
		restore_step *step;
		bool members;
	} passes[] = {
		{ PLACEMENT, restore_serial },
		{ CONFIG_FILE, restore_digest },
		{ NODE, restore_node },
		{ QUEUE, restore_queue },
		{ PLACEMENT, restore_placement },
		{ STANDING, restore_standing },
		{ PLACEMENT, restore_placement, true },
		{ STANDING, restore_standing, true },
	};
	struct cy_plan *plan = engine->plan;
	struct restoring restoring = { engine, plan };
	struct cy_queue *queue, *root = plan->model->root;
	int r = 0;

	for (size_t i = 0; r == 0 && engine->journal && i < CY_COUNT(passes); i++) {
		restoring.prefix = passes[i].prefix;
		restoring.step = passes[i].step;
		restoring.members = passes[i].members;
		r = cy_journal_replay(engine->journal, restoring.prefix, visit, &restoring, err);
	}
	/* The root is stored at the first start, so that having no other queue can be told from
	 * that. */
	if (r == 0 && !restoring.has_root) {
		r = cy_plan_set_queue(plan, root, cy_root_settings_new(), err);
		if (r == 0 && !root->children.root)
			r = cy_queue_ensure(plan, CY_DEFAULT_QUEUE, &queue, err);
	}
	plan->subject = nullptr;
	return r ?: cy_mend_containers(plan, err);
}

static int forget(const char *key, const char *value, void *batch, struct cy_error *err)
{
	cy_batch_delete(batch, CY_THIS_BOOT, key);
	return 0;
}

int cy_store_forget_placements(struct cy_journal *journal, struct cy_error *err)
{
	CY_AUTO_BATCH struct cy_batch batch = {};

	return cy_journal_replay(journal, PLACEMENT, forget, &batch, err)
		       ?: cy_journal_append(journal, &batch, err);
}

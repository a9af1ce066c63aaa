#include "daemon/requests.h"

#include "common/reader.h"
#include "partitioner/config.h"

/* What `explain` calls a placement that has no name. No real one can be called this. */
#define UNNAMED "(new)"

int cy_find_device(const struct cy_engine *engine, struct cy_spec *values, struct cy_error *err)
{
	CY_AUTO_SET cy_set *nodes = values->near ? cy_set_new() : nullptr;
	int r;

	if (!values->near)
		return 0;
	r = nodes ? cy_device_nodes(engine->options.simulate, values->near, nodes, err)
		  : cy_fail_oom(err);
	if (r < 0) {
		cy_error_prefix(err, "near=%s: ", values->near);
		return r;
	}
	values->near_nodes = hwloc_bitmap_dup(nodes);
	return values->near_nodes ? 0 : cy_fail_oom(err);
}

/* An ask as the partitioner takes it. It borrows from the writer's all that is not listed here. */
struct resolved {
	struct cy_ask ask;
	char *cgroup;
};

static void resolved_clear(struct resolved *resolved)
{
	hwloc_bitmap_free(resolved->ask.values.near_nodes);
	free(resolved->cgroup);
}

static int resolve(struct cy_engine *engine, const struct cy_ask *ask,
		   const struct cy_caller *caller, const struct cy_submitter *submitter,
		   struct resolved *resolved, struct cy_error *err)
{
	struct cy_spec *values = &resolved->ask.values;
	int r = 0;

	resolved->ask = *ask;
	if (values->cgroup)
		r = cy_enforcer_resolve_cgroup(engine->enforcer, values->cgroup, caller,
					       &resolved->cgroup, err);
	if (resolved->cgroup && !engine->tries)
		cy_engine_learn_unownable(engine, resolved->cgroup);
	resolved->ask.named |= CY_KEY_BIT(CY_KEY_OWNER);
	values->owner = submitter->name;
	values->cgroup = resolved->cgroup;
	return r ?: cy_find_device(engine, values, err);
}

static int check_own(struct cy_engine *engine, const struct cy_container *container, uid_t uid,
		     struct cy_error *err)
{
	const struct cy_spec *spec = container->record->spec;

	if (cy_engine_is_admin(engine, uid))
		return 0;
	if (cy_engine_owner_uid(engine, spec->owner) != uid)
		return cy_fail(err, EACCES, "it belongs to %s", spec->owner ?: "root");
	return spec->keep ? cy_fail(err, EACCES,
				    "it is a standing placement, and only root changes settings")
			  : 0;
}

/* A submitter may write back what their placement shows, even keys that only root can set. */
static int check_submitted(struct cy_engine *engine, const struct cy_request *request,
			   const struct cy_container *container, struct cy_error *err)
{
	const struct cy_spec *values = &request->ask->values;
	uid_t uid = request->caller.uid;

	if (cy_engine_is_admin(engine, uid))
		return 0;
	if (values->keep)
		return cy_fail(err, EACCES, "keep=yes is for root only");
	if (values->cgroup &&
	    !(container && cy_streq(container->record->spec->cgroup, values->cgroup)))
		return cy_fail(err, EACCES,
			       "cgroup=%s is for root only; pid= places your own processes",
			       values->cgroup);
	if (cy_ask_names(request->ask, CY_KEY_OWNER) &&
	    !cy_submitter_is(&request->submitter, values->owner))
		return cy_fail(err, EACCES, "owner=%s is for root only", values->owner ?: "root");
	return container ? check_own(engine, container, uid, err) : 0;
}

static int find_container(const struct cy_engine *engine, const struct cy_request *request,
			  struct cy_container **container, struct cy_error *err)
{
	*container = request->name && *request->name
			     ? cy_model_container(engine->model, request->name)
			     : nullptr;
	if (request->serial && (!*container || (*container)->serial != request->serial))
		return cy_fail(err, ESTALE, "the placement has ended since it was opened");
	return 0;
}

static int plan_place(struct cy_engine *engine, const struct cy_request *request,
		      struct cy_error *err)
{
	CY_AUTO(resolved_clear) struct resolved resolved = {};
	const struct cy_ask *ask = request->ask;
	bool unnamed = request->explanation && !(request->name && *request->name);
	struct cy_container *container;
	int r = unnamed ? 0 : cy_check_id(request->name, err);

	r = r ?: find_container(engine, request, &container, err);
	if (r == 0 && container && request->exclusive)
		r = cy_fail(err, EEXIST, "there is such a placement already");
	if (r == 0 && request->result < 0)
		r = cy_fail(err, -request->result, "%s", request->error.text);
	r = r ?: check_submitted(engine, request, container, err);
	r = r ?: resolve(engine, ask, &request->caller, &request->submitter, &resolved, err);
	if (r == 0 && ask->n_pids && !engine->entrants)
		r = cy_entrants_new(engine->enforcer, ask->pids, ask->n_pids, &request->caller,
				    request->submitter.uid, &engine->entrants, err);
	if (r < 0)
		return r;
	engine->plan->entrants = engine->entrants;
	return cy_decide_place(engine->plan,
			       &(struct cy_placing){
				       .id = unnamed ? UNNAMED : request->name,
				       .ask = &resolved.ask,
				       .aliases = (const char *const *)request->submitter.aliases,
				       .afresh = request->afresh,
			       },
			       err);
}

static int plan_release(struct cy_engine *engine, const struct cy_request *request,
			struct cy_error *err)
{
	struct cy_container *container;
	int r = find_container(engine, request, &container, err);

	if (request->if_unused && (r < 0 || !container || container->record->has_processes))
		return 0;
	if (r == 0 && !container)
		r = cy_fail(err, ENOENT, "there is no such placement");
	return r ?: check_own(engine, container, request->caller.uid, err) ?: cy_decide_release(engine->plan, container, err);
}

/* Each standing placement is resolved just as a write of it would be, and then replaces its ask. */
static int resolve_standing(struct cy_engine *engine, const struct cy_request *request,
			    struct cy_config_placement *placement, struct cy_submitter *submitter,
			    struct cy_error *err)
{
	CY_AUTO(resolved_clear) struct resolved resolved = {};
	struct cy_spec *values = &placement->ask.values;
	int r = cy_submitter_named(submitter, values->owner, err);

	r = r ?: resolve(engine, &placement->ask, &request->caller, submitter, &resolved, err);
	if (r < 0) {
		cy_error_prefix(err, "line %u: [placement %s]: ", placement->line, placement->id);
		return r;
	}
	free(values->cgroup);
	free(values->owner);
	values->cgroup = CY_TAKE(resolved.cgroup);
	values->near_nodes = CY_TAKE(resolved.ask.values.near_nodes);
	values->owner = submitter->name ? strdup(submitter->name) : nullptr;
	placement->aliases = (const char *const *)submitter->aliases;
	return submitter->name && !values->owner ? cy_fail_oom(err) : 0;
}

static int plan_config(struct cy_engine *engine, const struct cy_request *request,
		       struct cy_error *err)
{
	CY_AUTO_CONFIG struct cy_config config = {};
	CY_AUTO_FREE struct cy_submitter *submitters = nullptr;
	size_t n = 0;
	int r = cy_config_parse(&config, request->text ?: "", request->length, err);

	if (r == 0 &&
	    !(submitters = calloc(HASH_COUNT(config.placements) + 1, sizeof(*submitters))))
		r = cy_fail_oom(err);
	for (struct cy_config_placement *placement = config.placements; r == 0 && placement;
	     placement = placement->hh.next)
		r = resolve_standing(engine, request, placement, &submitters[n++], err);
	r = r ?: cy_decide_config(engine->plan, &config, err);
	while (n)
		cy_submitter_clear(&submitters[--n]);
	return r;
}

static int plan_setting(struct cy_engine *engine, const struct cy_request *request,
			struct cy_queue *queue, struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	const char *key = request->setting->name;
	const char *value;
	int r = cy_reader_open(&reader, request->text ?: "", request->length, err)
			?: cy_read_value(&reader, &value, err);
	if (r)
		return r;
	return queue ? cy_decide_set_queue(engine->plan, queue, key, value, err)
		     : cy_decide_set_node(engine->plan, key, value, err);
}

static int plan_queue(struct cy_engine *engine, const struct cy_request *request,
		      struct cy_error *err)
{
	struct cy_queue *queue = cy_model_queue(engine->model, request->name);

	if (!queue || (request->serial && queue->serial != request->serial))
		return cy_fail(err, ENOENT, "queue %s has been removed", request->name);
	if (request->kind == CY_REMOVE_QUEUE)
		return cy_decide_remove_queue(engine->plan, queue, err);
	return plan_setting(engine, request, queue, err);
}

int cy_plan_request(struct cy_engine *engine, const struct cy_request *request,
		    struct cy_error *err)
{
	if (request->kind == CY_PLACE)
		return plan_place(engine, request, err);
	if (request->kind == CY_RELEASE)
		return plan_release(engine, request, err);
	if (!cy_engine_is_admin(engine, request->caller.uid))
		return cy_fail(err, EACCES,
			       "only root, or the user who runs the daemon, changes settings");
	if (request->kind == CY_CONFIGURE)
		return plan_config(engine, request, err);
	if (request->kind == CY_MAKE_QUEUE)
		return cy_decide_make_queue(engine->plan, request->name, err);
	return request->kind == CY_SET_NODE ? plan_setting(engine, request, nullptr, err)
					    : plan_queue(engine, request, err);
}

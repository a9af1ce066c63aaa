/* What the mount reads from the engine, and tells it, without a request. */
#include "daemon/state.h"

void cy_engine_refuse(struct cy_engine *engine, uid_t uid, const char *file, struct cy_error *err)
{
	cy_error_prefix(err, "%s: ", file);
	cy_events_refuse(&engine->events, uid, err);
	cy_engine_tell_observer(engine);
}

struct cy_model *cy_engine_model(const struct cy_engine *engine)
{
	return engine->model;
}

struct cy_enforcer *cy_engine_enforcer(const struct cy_engine *engine)
{
	return engine->enforcer;
}

bool cy_engine_is_simulating(const struct cy_engine *engine)
{
	return engine->options.simulate;
}

bool cy_engine_is_admin(const struct cy_engine *engine, uid_t uid)
{
	return uid == 0 || uid == engine->uid;
}

uid_t cy_engine_owner_uid(struct cy_engine *engine, const char *owner)
{
	return cy_clerk_owner_uid(engine->clerk, owner, engine->uid);
}

const char *cy_engine_last_error(const struct cy_engine *engine, uid_t uid)
{
	return cy_events_last_error(&engine->events, uid);
}

struct cy_event_window cy_engine_events(const struct cy_engine *engine)
{
	return cy_events_window(&engine->events);
}

void cy_engine_observe(struct cy_engine *engine, const struct cy_observer *observer)
{
	engine->observer = observer ? *observer : (struct cy_observer){};
}

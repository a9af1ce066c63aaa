/* Starting and stopping the engine, for cpuyardd's main. */
#pragma once

#include <event2/event.h>

#include "daemon/engine.h"

struct cy_engine_options {
	const char *cgroup;
	const char *simulate; /* a machine's description; nullptr for the real one */
	const char *state;    /* nullptr: keep none */
	const char *config;   /* nullptr: read none */
	bool config_may_be_missing;
};

/* Takes the state folder and the subtree for itself, and changes no container. */
int cy_engine_new(const struct cy_engine_options *options, struct event_base *loop,
		  struct cy_engine **engine, struct cy_error *err);
/* Only while it is idle. */
void cy_engine_free(struct cy_engine *engine);

/* Picks up what the last daemon left, and applies the config file if that has changed. */
int cy_engine_start(struct cy_engine *engine, struct cy_error *err);
/* In place of starting: gives everything back, and keeps only the settings. */
int cy_engine_reset(struct cy_engine *engine, struct cy_error *err);

/* Applies the config file, whether or not it has changed. */
void cy_engine_reload(struct cy_engine *engine);
/* Whether it has nothing in hand, and nothing that it could do now. */
bool cy_engine_is_idle(const struct cy_engine *engine);

/* What has happened, as numbered lines, and each user's last refusal. Both are bounded. */
#pragma once

#include "daemon/engine.h"

struct cy_events {
	struct cy_buf text;
	uint64_t dropped; /* bytes before the text */
	int64_t count;
	time_t stamped;
	char stamp[24];
	struct cy_last_error *last_errors;
};

void cy_events_clear(struct cy_events *events);
void cy_events_add(struct cy_events *events, const char *line);
struct cy_event_window cy_events_window(const struct cy_events *events);

void cy_events_refuse(struct cy_events *events, uid_t uid, const struct cy_error *err);
const char *cy_events_last_error(const struct cy_events *events, uid_t uid);

/*
 * The settings of queues and of the node, and their text. Each is a row of a table, from which
 * its file, its line in `config` and its place in the journal are all drawn.
 */
#pragma once

#include "partitioner/portion.h"
#include "partitioner/spec.h"

/* In a numeric setting: inherit, none or auto, whichever that setting has. */
enum { CY_UNSET = -1 };

enum cy_preemption { CY_PREEMPT_INHERIT, CY_PREEMPT_DEMOTE, CY_PREEMPT_KILL, CY_PREEMPT_OFF };

struct cy_queue_settings {
	struct cy_portion capacity[CY_RESOURCES], max_capacity[CY_RESOURCES];
	cy_amount max_allocation[CY_RESOURCES], max_per_user[CY_RESOURCES];
	int64_t max_containers, max_rt_priority;
	int64_t modes; /* a bit for each cy_mode */
	cy_usec grace;
	enum cy_preemption preemption;
	bool stopped;
	char *submitters; /* comma-separated; nullptr: inherit; empty: nobody */
};

struct cy_node_settings {
	cy_set *cpus, *housekeeping; /* nullptr: auto */
	cy_mib memory;
	bool observe, shield, steer_irqs;
};

struct cy_setting {
	const char *name;
	const char *help;
	enum cy_resource resource;
	/* `settings` is the struct that the table is for. Both deal in the value as it was set. */
	int (*parse)(void *settings, enum cy_resource resource, const char *value,
		     struct cy_error *err);
	void (*show)(const void *settings, enum cy_resource resource, struct cy_buf *buf);
};

/* Defines parse_NAME and show_NAME. In both expressions `s` is the settings, `r` the resource. */
#define CY_DEFINE_SETTING(type, name, parse, show)                                            \
	static int parse_##name(void *settings, enum cy_resource r, const char *value,        \
				struct cy_error *err)                                         \
	{                                                                                     \
		struct type *s = settings;                                                    \
		return parse;                                                                 \
	}                                                                                     \
	static void show_##name(const void *settings, enum cy_resource r, struct cy_buf *buf) \
	{                                                                                     \
		const struct type *s = settings;                                              \
		show;                                                                         \
	}

/* Each ends with a row that has no name. */
extern const struct cy_setting cy_queue_setting_table[], cy_node_setting_table[];

/* Parses the value into the settings, naming key and value in an error. The key is in any case. */
int cy_settings_set(const struct cy_setting *table, void *settings, const char *key,
		    const char *value, struct cy_error *err);
/* Appends a "key = value" line for each row. */
void cy_settings_show(const struct cy_setting *table, const void *settings, struct cy_buf *buf);

/* Appends key=value, with a blank in front, for each row that differs. Returns whether any does. */
bool cy_settings_show_changes(const struct cy_setting *table, const void *before, const void *after,
			      struct cy_buf *buf);

/* A copy, or with nullptr the defaults. nullptr if memory ran out. */
struct cy_queue_settings *cy_queue_settings_new(const struct cy_queue_settings *from);
struct cy_queue_settings *cy_root_settings_new(void);
/* The root has nothing to inherit from, so there `inherit` means the default. */
bool cy_root_settings_complete(struct cy_queue_settings *settings);
void cy_queue_settings_free(struct cy_queue_settings *settings);
struct cy_node_settings *cy_node_settings_new(const struct cy_node_settings *from);
void cy_node_settings_free(struct cy_node_settings *settings);

/*
 * A file is a row in a table. The mount, a queue's `stat`, snapshot.json and metrics.prom are all
 * drawn from these rows, and from the partitioner's tables of settings.
 */
#pragma once

#include "fusefs/fs.h"

enum cy_place {
	CY_AT_TOP,
	CY_AT_NODE,
	CY_AT_QUEUE,
	CY_AT_PLACEMENTS,
	CY_AT_PLACEMENT,
	CY_AT_CONTAINERS,
	CY_AT_CONTAINER,
	CY_AT_POOLS,
	CY_AT_POOL,
	CY_AT_PRIVATE,
	CY_PLACES
};

/* A pool goes by the number of its NUMA node, or by this. */
enum { CY_POOL_ANY = CY_NO_NODE + 1 };

/* One file or folder as one caller sees it. It lasts until the model next changes. */
struct cy_view {
	struct cy_fs *fs;
	struct cy_caller caller;
	fuse_ino_t ino; /* what the kernel calls it */
	pid_t viewer;	/* the process that this inode is for, or 0 if it is everyone's */
	enum cy_place place;
	const struct cy_attr *attr; /* nullptr for a folder */
	const struct cy_setting *setting;
	struct cy_queue *queue;
	struct cy_container *container;
	struct cy_private *private_file;
	int pool;
};

enum cy_form {
	CY_FORM_WORD,  /* one value, which `show` appends without a newline */
	CY_FORM_LINES, /* whole lines */
	/* The rest are numbers, from `measure`. */
	CY_FORM_AMOUNT, /* of the row's resource */
	CY_FORM_COUNT,
	CY_FORM_SECONDS, /* measured in microseconds */
	CY_FORM_RATIO,	 /* measured in thousandths; negative if unknown */
};

/* What a write means. */
enum cy_input {
	CY_INPUT_NONE,
	CY_INPUT_SETTING,
	CY_INPUT_PLACEMENT,
	CY_INPUT_PROCS,
	CY_INPUT_CONFIG,
	CY_INPUT_CHECK,
	CY_INPUT_EXPLAIN,
	CY_INPUT_SCRATCH,
};

/* What poll(2) waits for. */
enum cy_watch {
	CY_WATCH_NONE,
	CY_WATCH_RECORD, /* a change to this container */
	CY_WATCH_POOLS,	 /* that, or a change to the pools that alters the text */
	CY_WATCH_EVENTS,
};

enum cy_attr_flag {
	CY_NO_FILE = 1 << 0,
	CY_NO_SNAPSHOT = 1 << 1,
	CY_METRIC_ONLY = CY_NO_FILE | CY_NO_SNAPSHOT,
	CY_IN_OVERVIEW = 1 << 2,
	CY_LABEL = 1 << 3,  /* a word that labels the `info` metric */
	CY_COSTLY = 1 << 4, /* long, and the same for every reader */
};

/* Roughly how many nanoseconds a text takes to render, for each of these that it goes through. */
struct cy_cost {
	unsigned int container, queue, cpu;
};

struct cy_attr {
	const char *name;
	enum cy_form form;
	int64_t (*measure)(const struct cy_view *view);
	const char *help; /* of a number's metric */
	int which;	  /* for a `measure` that serves several rows */
	enum cy_resource resource;
	void (*show)(const struct cy_view *view, struct cy_buf *buf);
	unsigned int flags;
	enum cy_input input;
	enum cy_watch watch;
	struct cy_cost cost;
};

/* The two rows of a figure that is kept for each resource. More fields may follow the help. */
#define CY_AMOUNT_ROWS(name, measure, ...)                                               \
	{ name ".vcores", CY_FORM_AMOUNT, measure, __VA_ARGS__, .resource = CY_VCORES }, \
	{                                                                                \
		name ".mb", CY_FORM_AMOUNT, measure, __VA_ARGS__, .resource = CY_MB      \
	}

/* Each ends with a row that has no name. */
extern const struct cy_attr cy_top_attrs[], cy_node_attrs[], cy_queue_attrs[], cy_pool_attrs[],
	cy_container_attrs[];
/* The rows of files that take their names from elsewhere. */
extern const struct cy_attr cy_setting_attr, cy_placement_attr, cy_scratch_attr;

#define cy_for_each_row(view, table) \
	for ((view)->attr = (table); (view)->attr->name; (view)->attr++)

static inline bool cy_attr_is_number(const struct cy_attr *attr)
{
	return attr->form >= CY_FORM_AMOUNT;
}

/* The value of the view's row, bare. */
void cy_attr_show(const struct cy_view *view, struct cy_buf *buf);
void cy_attr_show_number(const struct cy_attr *attr, int64_t number, struct cy_buf *buf);
/* The content of its file. */
void cy_attr_show_file(const struct cy_view *view, struct cy_buf *buf);
/* About how long that takes. */
cy_usec cy_attr_cost(const struct cy_view *view);
/* Makes what was appended from `start` on fit between double quotes, in JSON and metrics alike. */
void cy_escape_from(struct cy_buf *buf, size_t start);

/* Pools in rising order, CY_POOL_ANY last: -1 asks for the first, and marks the end. */
int cy_pool_after(const struct cy_model *model, int pool);
struct cy_short_text cy_pool_name(int pool);
void cy_pool_show_cpus(const struct cy_view *view, struct cy_buf *buf);
cy_vcores cy_pool_allocated(const struct cy_view *view);
cy_vcores cy_pool_utilization(const struct cy_view *view);

void cy_container_show_cpus(const struct cy_view *view, struct cy_buf *buf);

void cy_show_status(const struct cy_view *top, struct cy_buf *buf);
void cy_show_snapshot(const struct cy_view *top, struct cy_buf *buf);
void cy_show_overview(const struct cy_view *top, struct cy_buf *buf);
void cy_show_metrics(const struct cy_view *top, struct cy_buf *buf);

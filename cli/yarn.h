/*
 * A YARN scheduler's queues, on their way to becoming settings. The two readers fill in the tree
 * through tables of rules, with YARN's meanings; cy_yarn_print() turns those into ours.
 */
#pragma once

#include <uthash.h>

#include "cli/xml.h"
#include "common/limits.h"
#include "common/quantity.h"

struct cy_yarn_amount {
	enum {
		CY_YARN_UNSET,
		CY_YARN_ABSOLUTE, /* vcores or MiB */
		CY_YARN_PERCENT,
		CY_YARN_WEIGHT,
		CY_YARN_OF_CLUSTER, /* from 0 to 1 */
	} unit;
	double value;
};

struct cy_yarn_name {
	char text[CY_MAX_QUEUE_NAME];
};

struct cy_yarn_queue {
	char *path; /* a/b, or root */
	const char *name;
	int depth;
	struct cy_yarn_queue *parent, *children;
	struct cy_yarn_queue *in_any_case; /* its children again, by `folded` */
	struct cy_yarn_name folded;
	struct cy_yarn_amount capacity[CY_RESOURCES], max_capacity[CY_RESOURCES];
	struct cy_yarn_amount max_allocation[CY_RESOURCES];
	int64_t max_containers;
	bool has_max_containers, stopped;
	enum { CY_YARN_INHERITED, CY_YARN_PROTECTED, CY_YARN_PREEMPTIBLE } preemption;
	struct cy_buf submitters; /* its own, each with a comma in front */
	UT_hash_handle hh, by_folded;
};

struct cy_yarn {
	cy_amount cluster[CY_RESOURCES], node[CY_RESOURCES]; /* 0: not known */
	struct cy_yarn_queue *root;
	int n_queues;
	bool counts_vcores;  /* YARN's default is to divide memory alone */
	struct cy_buf notes; /* a line for each setting that is dropped or changed */
};

/* One setting in the file. */
struct cy_yarn_entry {
	struct cy_yarn *yarn;
	struct cy_yarn_queue *queue;
	unsigned long line;
	const char *label; /* for messages */
	const char *key;
	char *value; /* without the blanks around it */
	bool began_with_blank;
};

struct cy_yarn_rule {
	const char *key;
	/* An error says only what is wrong with the value. */
	int (*read)(const struct cy_yarn_entry *entry, struct cy_error *err);
	const char *why_dropped; /* without `read` */
};

int cy_yarn_read_capacity_scheduler(struct cy_yarn *yarn, const struct cy_xml *configuration,
				    struct cy_error *err);
int cy_yarn_read_fair_scheduler(struct cy_yarn *yarn, const struct cy_xml *allocations,
				struct cy_error *err);
int cy_yarn_print(struct cy_yarn *yarn, struct cy_buf *out, struct cy_error *err);
void cy_yarn_free(struct cy_yarn *yarn);

/* Finds or adds a child; with no parent, the root. */
int cy_yarn_add_queue(struct cy_yarn *yarn, struct cy_yarn_queue *parent, const char *name,
		      struct cy_yarn_queue **queue, struct cy_error *err);
/* By exactly this name if there is one, and otherwise by the name in any case. */
struct cy_yarn_queue *cy_yarn_find_child(const struct cy_yarn_queue *parent, const char *name,
					 size_t length);
/* Cuts the white space off both ends. */
char *cy_yarn_trim(char *text);
void cy_yarn_set_value(struct cy_yarn_entry *entry, char *text);
/* Reads the entry by its rule, or drops it. The rules end with a row that has no key. */
int cy_yarn_apply(const struct cy_yarn_rule *rules, const struct cy_yarn_entry *entry,
		  struct cy_error *err);
/* Notes that the entry, or just `part` of it, is dropped. Returns 0. */
int cy_yarn_drop(const struct cy_yarn_entry *entry, const char *part, const char *why);

/* Reads "50", "2w", "50%", "[memory=4Gi,vcores=2w]", "4096 mb, 2 vcores" and "50% cpu". */
int cy_yarn_read_amounts(const struct cy_yarn_entry *entry,
			 struct cy_yarn_amount amounts[CY_RESOURCES], struct cy_error *err);
/* Turns those that are absolute into parts of the cluster. */
int cy_yarn_relate(const struct cy_yarn *yarn, struct cy_yarn_amount amounts[CY_RESOURCES],
		   struct cy_error *err);
int cy_yarn_read_ceiling(const struct cy_yarn_entry *entry,
			 struct cy_yarn_amount ceiling[CY_RESOURCES], struct cy_error *err);
int cy_yarn_read_number(const char *text, double *number, struct cy_error *err);

/* Rules that both schedulers have. */
int cy_yarn_read_max_allocation(const struct cy_yarn_entry *entry, struct cy_error *err);
int cy_yarn_read_submitters(const struct cy_yarn_entry *entry, struct cy_error *err);

/* A model that is driven as the engine drives it, but with no kernel. Misuse aborts. */
#pragma once

#include "partitioner/decide.h"

/* Two nodes of 8 CPUs and 16 GiB, with siblings adjacent. */
#define TWO_SOCKETS "pack:2 [numa(memory=17179869184)] l3:1 core:4 pu:2"
/* The settings of a first start. */
#define DEFAULTS "[node]\n"

struct yard {
	struct cy_model *model;
	struct cy_plan *plan;
	struct cy_error error;
	cy_usec now;
	struct cy_buf *events; /* gets a line for each change that is committed; or nullptr */
};

#define AUTO_YARD CY_AUTO(yard_clear)

/* The settings are the text of `config`; nullptr leaves only the root queue. */
struct yard yard_new(const char *machine, const char *settings);
/* The same, and it takes the machine. */
struct yard yard_on(struct cy_machine *machine, const char *settings);
void yard_clear(struct yard *yard);

struct cy_plan *yard_begin(struct yard *yard);
/* Adds a write to the plan in hand. */
int yard_decide(struct yard *yard, const char *id, const char *text);
/* Commits or drops the plan as the result says, settles the node, and returns the result. */
int yard_conclude(struct yard *yard, int result);

/* Each is one whole request. */
CY_PRINTF(3, 4) int yard_place(struct yard *yard, const char *id, const char *format, ...);
int yard_release(struct yard *yard, const char *id);
int yard_exit(struct yard *yard, const char *id);
int yard_configure(struct yard *yard, const char *settings);
/* A path of nullptr stands for the node. */
int yard_set(struct yard *yard, const char *path, const char *key, const char *value);
void yard_pass(struct yard *yard, cy_usec time);

/* "gone" if there is no such container. */
const char *yard_state(const struct yard *yard, const char *id);
struct cy_set_text yard_cpus(const struct yard *yard, const char *id);
cy_amount yard_figure(const struct yard *yard, const char *path, enum cy_figure figure,
		      enum cy_resource resource);

/*
 * What a placement asks for, and its text. Each key is a row of one table, from which it is
 * parsed, merged, compared and printed.
 */
#pragma once

#include <sys/types.h>

#include "partitioner/cores.h"

enum cy_mode { CY_MODE_SHARE, CY_MODE_EXCLUSIVE, CY_MODE_RESERVED, CY_MODE_ANY, CY_MODES };
enum cy_choice { CY_AUTOMATIC, CY_YES, CY_NO };
enum cy_kind { CY_KIND_AUTO, CY_KIND_PERFORMANCE, CY_KIND_EFFICIENCY };

extern const char *const cy_mode_names[];

enum cy_key {
	CY_KEY_QUEUE,
	CY_KEY_MODE,
	CY_KEY_VCORES,
	CY_KEY_MEMORY,
	CY_KEY_MEMBIND,
	CY_KEY_PID,
	CY_KEY_CGROUP,
	CY_KEY_KEEP,
	CY_KEY_WAIT,
	CY_KEY_NUMA,
	CY_KEY_SMT,
	CY_KEY_NEAR,
	CY_KEY_KIND,
	CY_KEY_CPUS,
	CY_KEY_ISOLATED,
	CY_KEY_WITHIN,
	CY_KEY_LIMIT,
	CY_KEY_PRIORITY,
	CY_KEY_PREEMPTIBLE,
	CY_KEY_RT_PRIORITY,
	CY_KEY_OWNER,
	CY_KEYS
};

#define CY_KEY_BIT(key) (UINT32_C(1) << (key))

/* What a key bears on. Its row in the table says which of these it has. */
enum cy_key_trait {
	CY_SAYS_HOW_MUCH = 1 << 0,  /* changing it asks for another amount of room */
	CY_SAYS_WHERE = 1 << 1,	    /* changing it asks for another place */
	CY_NARROWS = 1 << 2,	    /* a value can rule CPUs out, so a refusal names it */
	CY_SAYS_WHETHER = 1 << 3,   /* it bears on whether the room may be had */
	CY_IS_THE_PARENTS = 1 << 4, /* a member cannot choose it */
	CY_LAPSES = 1 << 5,	    /* a change to a mode that cannot use it drops it */
};

/* Immutable once a record holds it. Text and sets that were not given are nullptr. */
struct cy_spec {
	unsigned int references;
	uint64_t shape; /* the same for all that need the same room; 0 if it names a place */
	enum cy_mode mode;
	cy_vcores vcores;
	cy_vcores limit; /* 0: none */
	cy_mib memory;
	char *queue; /* a/b; nullptr: default */
	char *cgroup;
	char *near;
	char *within;
	char *owner;	    /* a user's name or number, or ns:NAME; nullptr: root */
	cy_set *nodes;	    /* numa=LIST */
	cy_set *near_nodes; /* where the device is, as the engine found it */
	cy_set *cpus;
	enum cy_choice membind, preemptible;
	enum cy_smt smt;
	enum cy_kind kind;
	int priority, rt_priority;
	bool any_numa, keep, wait, isolated;
};

/* In place of a process id: the writer, which will enter its cgroups by itself. */
enum { CY_ENTERING = -1 };

/* One or more writes, parsed: the keys that they name, and the values of those. Zeroed is empty. */
struct cy_ask {
	uint32_t named; /* of CY_KEY_BIT() */
	struct cy_spec values;
	pid_t *pids; /* as the writer sees them */
	size_t n_pids;
};

/* Adds the text's pairs, checking each by itself. Returns how many there were. */
int cy_ask_parse(struct cy_ask *ask, const char *text, size_t length, struct cy_error *err);
int cy_ask_set(struct cy_ask *ask, const char *key, const char *value, struct cy_error *err);
/* Names every other key with its default, so that the ask replaces a spec as a whole. */
void cy_ask_complete(struct cy_ask *ask);
void cy_ask_clear(struct cy_ask *ask);

static inline bool cy_ask_names(const struct cy_ask *ask, enum cy_key key)
{
	return ask->named & CY_KEY_BIT(key);
}

/* The ask laid over a spec, or over the defaults if that is nullptr. Refuses contradictions. */
int cy_spec_merge(const struct cy_spec *base, const struct cy_ask *ask, struct cy_spec **merged,
		  struct cy_error *err);
struct cy_spec *cy_spec_ref(struct cy_spec *spec);
void cy_spec_unref(struct cy_spec *spec);

#define CY_AUTO_SPEC CY_AUTO(cy_spec_unrefp)

static inline void cy_spec_unrefp(struct cy_spec **spec)
{
	cy_spec_unref(*spec);
}

/* The keys whose values differ, as CY_KEY_BIT()s. nullptr stands for the defaults. */
uint32_t cy_spec_difference(const struct cy_spec *a, const struct cy_spec *b);

/* The keys that have any of these traits, as CY_KEY_BIT()s. */
uint32_t cy_keys_that(unsigned int traits);

static inline bool cy_asks_for_another_place(uint32_t changed)
{
	return changed & cy_keys_that(CY_SAYS_WHERE);
}

static inline bool cy_asks_for_other_room(uint32_t changed)
{
	return changed & cy_keys_that(CY_SAYS_WHERE | CY_SAYS_HOW_MUCH);
}

/* Appends key=value and the separator for each of these keys that has a value. */
void cy_spec_show(const struct cy_spec *spec, uint32_t keys, char separator, struct cy_buf *buf);

/* The same for queue, mode, vcores, and those that are not at their defaults. */
void cy_spec_show_given(const struct cy_spec *spec, char separator, struct cy_buf *buf);

int cy_check_id(const char *id, struct cy_error *err);

static inline bool cy_spec_owns_cores(const struct cy_spec *spec)
{
	return spec->mode == CY_MODE_EXCLUSIVE || spec->mode == CY_MODE_RESERVED;
}

static inline bool cy_spec_binds_memory(const struct cy_spec *spec)
{
	return spec->membind == CY_YES ||
	       (spec->membind == CY_AUTOMATIC && cy_spec_owns_cores(spec) && spec->memory);
}

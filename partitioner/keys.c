#include "partitioner/keys.h"

#include <limits.h>
#include <strings.h>

#include "common/reader.h"
#include "partitioner/names.h"

const char *const cy_mode_names[] = { "share", "exclusive", "reserved", "any", nullptr };
static const char *const choice_names[] = { "auto", "yes", "no", nullptr };
static const char *const smt_names[] = { "whole", "off", "split", nullptr };
static const char *const kind_names[] = { "auto", "performance", "efficiency", nullptr };

static bool is_word(const char *value, const char *word)
{
	return strcasecmp(value, word) == 0;
}

static int store_text(char **field, const char *value, struct cy_error *err)
{
	*field = strdup(value);
	return *field ? 0 : cy_fail_oom(err);
}

static bool show_text(const char *text, struct cy_buf *buf)
{
	if (text)
		cy_buf_puts(buf, text);
	return text;
}

static int store_set(cy_set **field, const char *value, int bound, struct cy_error *err)
{
	int r = cy_parse_set(value, bound, field, err);

	if (r == 0 && hwloc_bitmap_iszero(*field))
		return cy_fail(err, EINVAL, "is an empty list");
	return r;
}

static int store_choice(enum cy_choice *field, const char *value, struct cy_error *err)
{
	bool yes;

	if (is_word(value, "auto"))
		*field = CY_AUTOMATIC;
	else if (cy_parse_bool(value, &yes, nullptr) == 0)
		*field = yes ? CY_YES : CY_NO;
	else
		return cy_fail(err, EINVAL, "must be auto, yes or no");
	return 0;
}

static int store_int(int *field, const char *value, int least, int most, struct cy_error *err)
{
	int64_t number;
	int r = cy_parse_int(value, least, most, &number, err);

	if (r == 0)
		*field = (int)number;
	return r;
}

static int store_vcores(cy_vcores *field, const char *value, struct cy_error *err)
{
	int r = cy_parse_vcores(value, field, err);

	return r == 0 && !*field ? cy_fail(err, EINVAL, "must be above 0") : r;
}

/* Most keys differ only in their field, and in how it is read and written. */
#define PARSER(key, expression)                                                               \
	static int parse_##key(struct cy_spec *spec, const char *value, struct cy_error *err) \
	{                                                                                     \
		return expression;                                                            \
	}

#define SHOWER(key, statement)                                                 \
	static bool show_##key(const struct cy_spec *spec, struct cy_buf *buf) \
	{                                                                      \
		statement;                                                     \
		return true;                                                   \
	}

#define KEYWORD(key, names)                                                                   \
	static int parse_##key(struct cy_spec *spec, const char *value, struct cy_error *err) \
	{                                                                                     \
		int index = cy_parse_keyword(value, names, err);                              \
		spec->key = MAX(index, 0);                                                    \
		return MIN(index, 0);                                                         \
	}                                                                                     \
	SHOWER(key, cy_buf_puts(buf, (names)[spec->key]))

#define BOOLEAN(key)                                       \
	PARSER(key, cy_parse_bool(value, &spec->key, err)) \
	SHOWER(key, cy_buf_puts(buf, spec->key ? "yes" : "no"))

#define CHOICE(key)                                       \
	PARSER(key, store_choice(&spec->key, value, err)) \
	SHOWER(key, cy_buf_puts(buf, choice_names[spec->key]))

#define INTEGER(key, least, most)                                   \
	PARSER(key, store_int(&spec->key, value, least, most, err)) \
	SHOWER(key, cy_buf_int(buf, spec->key))

KEYWORD(mode, cy_mode_names)
KEYWORD(smt, smt_names)
KEYWORD(kind, kind_names)
BOOLEAN(keep)
BOOLEAN(wait)
BOOLEAN(isolated)
CHOICE(membind)
CHOICE(preemptible)
INTEGER(priority, INT_MIN, INT_MAX)
INTEGER(rt_priority, 0, 99)
PARSER(vcores, store_vcores(&spec->vcores, value, err))
SHOWER(vcores, cy_buf_amount(buf, CY_VCORES, spec->vcores))
PARSER(memory, cy_parse_size(value, false, &spec->memory, err))
SHOWER(memory, cy_buf_puts(buf, CY_SIZE_STR(spec->memory)))
PARSER(limit, is_word(value, "none") ? 0 : store_vcores(&spec->limit, value, err))
SHOWER(limit, cy_buf_puts(buf, spec->limit ? CY_VCORES_STR(spec->limit) : "none"))
PARSER(cpus, is_word(value, "auto") ? 0 : store_set(&spec->cpus, value, CY_MAX_CPUS, err))
SHOWER(cpus, spec->cpus ? cy_buf_set(buf, spec->cpus) : cy_buf_puts(buf, "auto"))
SHOWER(queue, cy_buf_puts(buf, spec->queue ?: CY_DEFAULT_QUEUE))

static int parse_queue(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	char path[CY_MAX_QUEUE_PATH];
	int r = cy_parse_queue_path(value, path, err);

	if (r < 0 || cy_streq(path, CY_DEFAULT_QUEUE))
		return r;
	return store_text(&spec->queue, path, err);
}

static int parse_cgroup(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	if (strlen(value) >= PATH_MAX)
		return cy_fail(err, EFBIG, "is longer than a path may be");
	if (!cy_value_is_writable(value))
		return cy_fail(err, EINVAL, "holds a control character, or both kinds of quote");
	return store_text(&spec->cgroup, is_word(value, "self") ? "self" : value, err);
}

static bool show_cgroup(const struct cy_spec *spec, struct cy_buf *buf)
{
	return show_text(spec->cgroup, buf);
}

static int parse_numa(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	int r;

	spec->any_numa = is_word(value, "any");
	if (spec->any_numa || is_word(value, "local"))
		return 0;
	r = store_set(&spec->nodes, value, CY_MAX_NODES, err);
	return r == -EINVAL
		       ? cy_fail(err, EINVAL, "must be local, any or a list of nodes such as 0-1,4")
		       : r;
}

static bool show_numa(const struct cy_spec *spec, struct cy_buf *buf)
{
	if (spec->nodes)
		cy_buf_set(buf, spec->nodes);
	else
		cy_buf_puts(buf, spec->any_numa ? "any" : "local");
	return true;
}

static int parse_near(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	value = cy_skip_prefix(value, "/dev/") ?: value;
	if (cy_parse_id(value, nullptr) < 0)
		return cy_fail(err, EINVAL,
			       "is not a device such as eth0, nvme0n1 or 0000:3b:00.0");
	return is_word(value, "none") ? 0 : store_text(&spec->near, value, err);
}

static bool show_near(const struct cy_spec *spec, struct cy_buf *buf)
{
	return show_text(spec->near, buf);
}

static int parse_within(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	if (is_word(value, "none"))
		return 0;
	return cy_parse_id(value, err) ?: store_text(&spec->within, value, err);
}

static bool show_within(const struct cy_spec *spec, struct cy_buf *buf)
{
	return show_text(spec->within, buf);
}

static int parse_owner(struct cy_spec *spec, const char *value, struct cy_error *err)
{
	if (cy_streq(value, "root") || cy_streq(value, "0"))
		return 0;
	return cy_parse_submitter(value, strlen(value), err)
		       ?: store_text(&spec->owner, value, err);
}

static bool show_owner(const struct cy_spec *spec, struct cy_buf *buf)
{
	return show_text(spec->owner, buf);
}

#define ROW(key) #key, parse_##key, show_##key
#define NUMBER(field)                              \
	.number = offsetof(struct cy_spec, field), \
	.number_size = sizeof(((struct cy_spec *)0)->field)
#define TEXT(field) .text = offsetof(struct cy_spec, field)
#define SET(field) .set = offsetof(struct cy_spec, field)

enum {
	OWNERS = 1 << CY_MODE_EXCLUSIVE | 1 << CY_MODE_RESERVED,
	POOLED = 1 << CY_MODE_SHARE | 1 << CY_MODE_ANY,
	NODE_BOUND = OWNERS | 1 << CY_MODE_SHARE,
	WHERE_CPUS = CY_SAYS_WHERE | CY_NARROWS,
};

const struct cy_key_row cy_key_table[CY_KEYS] = {
	[CY_KEY_QUEUE] = { ROW(queue), TEXT(queue) },
	[CY_KEY_MODE] = { ROW(mode), NUMBER(mode), .traits = CY_SAYS_HOW_MUCH },
	[CY_KEY_VCORES] = { ROW(vcores), NUMBER(vcores), .traits = CY_SAYS_HOW_MUCH },
	[CY_KEY_MEMORY] = { ROW(memory), NUMBER(memory), .traits = CY_SAYS_HOW_MUCH },
	[CY_KEY_MEMBIND] = { ROW(membind), NUMBER(membind),
			     .traits = CY_SAYS_WHERE | CY_IS_THE_PARENTS },
	[CY_KEY_PID] = { "pid" },
	[CY_KEY_CGROUP] = { ROW(cgroup), TEXT(cgroup) },
	[CY_KEY_KEEP] = { ROW(keep), NUMBER(keep) },
	[CY_KEY_WAIT] = { ROW(wait), NUMBER(wait) },
	[CY_KEY_NUMA] = { ROW(numa), NUMBER(any_numa), SET(nodes),
			  .traits = WHERE_CPUS | CY_IS_THE_PARENTS },
	[CY_KEY_SMT] = { ROW(smt), NUMBER(smt), .modes = OWNERS, .traits = WHERE_CPUS | CY_LAPSES },
	[CY_KEY_NEAR] = { ROW(near), TEXT(near), SET(near_nodes), .modes = NODE_BOUND,
			  .traits = WHERE_CPUS | CY_IS_THE_PARENTS },
	[CY_KEY_KIND] = { ROW(kind), NUMBER(kind), .modes = OWNERS,
			  .traits = WHERE_CPUS | CY_LAPSES },
	[CY_KEY_CPUS] = { ROW(cpus), SET(cpus), .modes = OWNERS, .traits = WHERE_CPUS },
	[CY_KEY_ISOLATED] = { ROW(isolated), NUMBER(isolated), .modes = OWNERS,
			      .traits = WHERE_CPUS },
	[CY_KEY_WITHIN] = { ROW(within), TEXT(within), .modes = POOLED, .traits = CY_SAYS_WHERE },
	[CY_KEY_LIMIT] = { ROW(limit), NUMBER(limit), .modes = POOLED },
	[CY_KEY_PRIORITY] = { ROW(priority), NUMBER(priority) },
	[CY_KEY_PREEMPTIBLE] = { ROW(preemptible), NUMBER(preemptible),
				 .traits = CY_SAYS_WHETHER | CY_IS_THE_PARENTS },
	[CY_KEY_RT_PRIORITY] = { ROW(rt_priority), NUMBER(rt_priority) },
	[CY_KEY_OWNER] = { ROW(owner), TEXT(owner) },
};

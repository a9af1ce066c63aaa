#include "partitioner/spec.h"

#include <limits.h>
#include <strings.h>

#include "common/hash.h"
#include "common/reader.h"
#include "partitioner/keys.h"
#include "partitioner/names.h"

#define for_each_key(key) for (enum cy_key key = 0; (key) < CY_KEYS; (key)++)

static const struct cy_spec defaults = { .vcores = CY_VCORE };

static void *field(const struct cy_spec *spec, size_t offset)
{
	return (char *)spec + offset;
}

static char **text_of(const struct cy_spec *spec, const struct cy_key_row *row)
{
	return field(spec, row->text);
}

static cy_set **set_of(const struct cy_spec *spec, const struct cy_key_row *row)
{
	return field(spec, row->set);
}

static void clear_value(struct cy_spec *spec, const struct cy_key_row *row)
{
	if (row->text)
		free(CY_TAKE(*text_of(spec, row)));
	if (row->set)
		hwloc_bitmap_free(CY_TAKE(*set_of(spec, row)));
}

static bool copy_value(struct cy_spec *to, const struct cy_spec *from, const struct cy_key_row *row)
{
	clear_value(to, row);
	memcpy(field(to, row->number), field(from, row->number), row->number_size);
	if (row->text && *text_of(from, row) && !(*text_of(to, row) = strdup(*text_of(from, row))))
		return false;
	return !row->set || !*set_of(from, row) ||
	       (*set_of(to, row) = hwloc_bitmap_dup(*set_of(from, row)));
}

static bool same_value(const struct cy_spec *a, const struct cy_spec *b,
		       const struct cy_key_row *row)
{
	return memcmp(field(a, row->number), field(b, row->number), row->number_size) == 0 &&
	       (!row->text || cy_streq(*text_of(a, row), *text_of(b, row))) &&
	       (!row->set || cy_set_equal(*set_of(a, row), *set_of(b, row)));
}

static void clear_values(struct cy_spec *spec)
{
	for_each_key(key)
		clear_value(spec, &cy_key_table[key]);
}

uint32_t cy_spec_difference(const struct cy_spec *a, const struct cy_spec *b)
{
	uint32_t keys = 0;

	for_each_key(key)
		if (a != b && !same_value(a ?: &defaults, b ?: &defaults, &cy_key_table[key]))
			keys |= CY_KEY_BIT(key);
	return keys;
}

struct cy_spec *cy_spec_ref(struct cy_spec *spec)
{
	spec->references++;
	return spec;
}

void cy_spec_unref(struct cy_spec *spec)
{
	if (!spec || --spec->references)
		return;
	clear_values(spec);
	free(spec);
}

uint32_t cy_keys_that(unsigned int traits)
{
	uint32_t keys = 0;

	for_each_key(key)
		keys |= cy_key_table[key].traits & traits ? CY_KEY_BIT(key) : 0;
	return keys;
}

static uint64_t shape_of(const struct cy_spec *spec)
{
	char numbers[sizeof(*spec)], *end = numbers;

	for_each_key(key) {
		const struct cy_key_row *row = &cy_key_table[key];

		if (!(row->traits & (CY_SAYS_HOW_MUCH | CY_SAYS_WHERE | CY_SAYS_WHETHER)))
			continue;
		if ((row->text && *text_of(spec, row)) || (row->set && *set_of(spec, row)))
			return 0;
		end = mempcpy(end, field(spec, row->number), row->number_size);
	}
	return cy_hash(numbers, end - numbers);
}

static const char *name_of(enum cy_key key)
{
	return cy_key_table[key].name;
}

static int add_pids(struct cy_ask *ask, const char *value, struct cy_error *err)
{
	size_t n = ask->n_pids;
	pid_t *pids = reallocarray(ask->pids, n + strlen(value) / 2 + 1, sizeof(*pids));

	if (!pids)
		return cy_fail_oom(err);
	ask->pids = pids;
	if (strcasecmp(value, "entering") == 0) {
		pids[ask->n_pids++] = CY_ENTERING;
		return 0;
	}
	while (*value) {
		char *end;
		long pid = strtol(value, &end, 10);

		if (pid < 1 || pid > INT_MAX || !strchr(", ", *end))
			return cy_fail(err, EINVAL, "is not a list of process ids");
		pids[n++] = (pid_t)pid;
		value = end + strspn(end, ", ");
	}
	ask->n_pids = n;
	return 0;
}

/* Within one text, `seen` has the keys so far: a second value for one is a contradiction. */
static int set_value(struct cy_ask *ask, enum cy_key key, const char *value, uint32_t seen,
		     struct cy_error *err)
{
	const struct cy_key_row *row = &cy_key_table[key];
	CY_AUTO(clear_values) struct cy_spec parsed = defaults;
	int r;

	if (key == CY_KEY_PID)
		return add_pids(ask, value, err);
	r = row->parse(&parsed, value, err);
	if (r < 0)
		return r;
	if (seen & CY_KEY_BIT(key) && !same_value(&parsed, &ask->values, row))
		return cy_fail(err, EINVAL, "contradicts an earlier %s=", row->name);
	return copy_value(&ask->values, &parsed, row) ? 0 : cy_fail_oom(err);
}

static int refuse_key(const char *name, const char *value, struct cy_error *err)
{
	cy_error_set(err, EINVAL, "%.80s=%.80s has an unknown key; the keys are", name, value);
	for_each_key(key)
		cy_error_append(err, "%s %s", key ? "," : "", name_of(key));
	return -EINVAL;
}

static int set_pair(struct cy_ask *ask, const char *name, const char *value, uint32_t *seen,
		    struct cy_error *err)
{
	enum cy_key key = 0;
	int r;

	while (key < CY_KEYS && strcasecmp(name, name_of(key)) != 0)
		key++;
	if (key == CY_KEYS)
		return refuse_key(name, value, err);
	r = *value ? set_value(ask, key, value, *seen, err) : cy_fail(err, EINVAL, "has no value");
	if (r < 0) {
		cy_error_prefix(err, "%s=%.80s ", name_of(key), value);
		return r;
	}
	ask->named |= CY_KEY_BIT(key);
	*seen |= CY_KEY_BIT(key);
	return 0;
}

int cy_ask_set(struct cy_ask *ask, const char *key, const char *value, struct cy_error *err)
{
	return set_pair(ask, key, value, &(uint32_t){}, err);
}

int cy_ask_parse(struct cy_ask *ask, const char *text, size_t length, struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_pair pair;
	uint32_t seen = 0;
	int r = cy_reader_open(&reader, text, length, err);

	if (length > CY_MAX_PLACEMENT_BYTES)
		return cy_fail(err, EFBIG, "a placement is at most %d KiB",
			       CY_MAX_PLACEMENT_BYTES >> 10);
	for (int count = 0; r == 0; count++) {
		r = cy_read_pair(&reader, &pair, err);
		if (r <= 0)
			return r ?: count;
		r = set_pair(ask, pair.key, pair.value, &seen, err);
	}
	return r;
}

void cy_ask_complete(struct cy_ask *ask)
{
	const cy_set *cpus = ask->values.cpus;

	if (!cy_ask_names(ask, CY_KEY_VCORES))
		ask->values.vcores = cpus ? hwloc_bitmap_weight(cpus) * CY_VCORE : defaults.vcores;
	ask->named |= (CY_KEY_BIT(CY_KEYS) - 1) & ~CY_KEY_BIT(CY_KEY_PID);
}

void cy_ask_clear(struct cy_ask *ask)
{
	clear_values(&ask->values);
	free(ask->pids);
	*ask = (struct cy_ask){};
}

/* Appends one value, bare. Returns false, and appends nothing, if the key has none. */
static bool show_value(const struct cy_spec *spec, enum cy_key key, struct cy_buf *buf)
{
	return cy_key_table[key].show && cy_key_table[key].show(spec, buf);
}

static bool suits_mode(const struct cy_spec *spec, enum cy_key key)
{
	return !cy_key_table[key].modes || cy_key_table[key].modes & 1U << spec->mode;
}

/* "KEY=VALUE does not go with ...", and the pair that would. */
static int refuse_pairing(const struct cy_spec *spec, enum cy_key key, enum cy_key other,
			  struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};

	cy_buf_printf(&text, "%s=", name_of(key));
	show_value(spec, key, &text);
	cy_buf_printf(&text, " does not go with %s=", name_of(other));
	show_value(spec, other, &text);
	cy_buf_printf(&text, "; %s=", name_of(key));
	if (!show_value(&defaults, key, &text))
		cy_buf_puts(&text, "none");
	cy_buf_puts(&text, " would");
	return cy_fail(err, EINVAL, "%s", cy_buf_text(&text));
}

static int check_pairings(const struct cy_spec *spec, struct cy_error *err)
{
	uint32_t given = cy_spec_difference(spec, nullptr);

	for_each_key(key) {
		uint32_t bit = CY_KEY_BIT(key);

		if (given & bit && !suits_mode(spec, key))
			return refuse_pairing(spec, key, CY_KEY_MODE, err);
		if (given & bit && spec->within && cy_key_table[key].traits & CY_IS_THE_PARENTS)
			return refuse_pairing(spec, key, CY_KEY_WITHIN, err);
	}
	if (spec->mode == CY_MODE_ANY && spec->nodes)
		return refuse_pairing(spec, CY_KEY_NUMA, CY_KEY_MODE, err);
	if (spec->mode == CY_MODE_ANY && spec->membind == CY_YES)
		return refuse_pairing(spec, CY_KEY_MEMBIND, CY_KEY_MODE, err);
	if (spec->rt_priority && !cy_spec_owns_cores(spec) &&
	    !(spec->within && spec->mode == CY_MODE_SHARE))
		return refuse_pairing(spec, CY_KEY_RT_PRIORITY, CY_KEY_MODE, err);
	if (cy_spec_owns_cores(spec) && spec->vcores % CY_VCORE)
		return cy_fail(err, EINVAL,
			       "vcores=%s must be whole for mode=%s; vcores=%s would be",
			       CY_VCORES_STR(spec->vcores), cy_mode_names[spec->mode],
			       CY_VCORES_STR(roundup(spec->vcores, CY_VCORE)));
	return 0;
}

/* An edited copy of the file still names the old count beside the new list, and that is fine. */
static int count_cpus(struct cy_spec *spec, bool count_is_new, struct cy_error *err)
{
	cy_vcores listed;

	if (!spec->cpus)
		return 0;
	listed = hwloc_bitmap_weight(spec->cpus) * CY_VCORE;
	if (count_is_new && spec->vcores != listed)
		return cy_fail(err, EINVAL,
			       "vcores=%s contradicts cpus=%s; cpus=auto or vcores=%s would not",
			       CY_VCORES_STR(spec->vcores), CY_SET_STR(spec->cpus),
			       CY_VCORES_STR(listed));
	spec->vcores = listed;
	return 0;
}

static void drop_what_lapses(struct cy_spec *spec, const struct cy_spec *base)
{
	for_each_key(key) {
		const struct cy_key_row *row = &cy_key_table[key];

		if (row->traits & CY_LAPSES && !suits_mode(spec, key) &&
		    same_value(spec, base, row))
			copy_value(spec, &defaults, row);
	}
}

int cy_spec_merge(const struct cy_spec *base, const struct cy_ask *ask, struct cy_spec **merged,
		  struct cy_error *err)
{
	CY_AUTO_SPEC struct cy_spec *spec = calloc(1, sizeof(*spec));
	int r;

	if (!spec)
		return cy_fail_oom(err);
	spec->references = 1;
	for_each_key(key) {
		const struct cy_spec *from = cy_ask_names(ask, key) ? &ask->values : base;

		if (!copy_value(spec, from ?: &defaults, &cy_key_table[key]))
			return cy_fail_oom(err);
	}
	if (base)
		drop_what_lapses(spec, base);
	r = count_cpus(spec,
		       cy_ask_names(ask, CY_KEY_VCORES) && (!base || base->vcores != spec->vcores),
		       err);
	if (r == 0)
		r = check_pairings(spec, err);
	if (r < 0)
		return r;
	spec->shape = shape_of(spec);
	*merged = CY_TAKE(spec);
	return 0;
}

void cy_spec_show(const struct cy_spec *spec, uint32_t keys, char separator, struct cy_buf *buf)
{
	for_each_key(key) {
		size_t start = buf->length;

		if (!(keys & CY_KEY_BIT(key)) || !suits_mode(spec, key))
			continue;
		cy_buf_puts(buf, name_of(key));
		cy_buf_putc(buf, '=');
		if (key == CY_KEY_CGROUP && spec->cgroup) {
			cy_buf_value(buf, spec->cgroup);
		} else if (!show_value(spec, key, buf)) {
			cy_buf_truncate(buf, start);
			continue;
		}
		cy_buf_putc(buf, separator);
	}
}

void cy_spec_show_given(const struct cy_spec *spec, char separator, struct cy_buf *buf)
{
	const uint32_t essential =
		CY_KEY_BIT(CY_KEY_QUEUE) | CY_KEY_BIT(CY_KEY_MODE) | CY_KEY_BIT(CY_KEY_VCORES);

	cy_spec_show(spec, cy_spec_difference(spec, nullptr) | essential, separator, buf);
}

int cy_check_id(const char *id, struct cy_error *err)
{
	int r = cy_parse_id(id, err);

	if (r < 0)
		cy_error_prefix(err, "the ID '%.80s' ", id);
	return r;
}

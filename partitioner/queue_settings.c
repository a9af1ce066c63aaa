/* The table of a queue's settings. */
#include <strings.h>

#include "partitioner/names.h"
#include "partitioner/settings.h"

#define INHERIT "inherit"
#define NONE "none"
#define NOBODY "nobody"
#define ALL_MODES ((1 << CY_MODES) - 1)

static const char *const preemption_names[] = { INHERIT, "demote", "kill", "off", nullptr };
static const char *const state_names[] = { "running", "stopped", nullptr };

static bool unset_by(const char *word, const char *value, int64_t *field)
{
	if (strcasecmp(value, word) != 0)
		return false;
	*field = CY_UNSET;
	return true;
}

static bool shown_as(const char *word, int64_t value, struct cy_buf *buf)
{
	if (value == CY_UNSET)
		cy_buf_puts(buf, word);
	return value == CY_UNSET;
}

/* Items of a list are parted by commas or blanks. Returns the next one's length, or 0. */
static size_t next_item(const char **list)
{
	*list += strspn(*list, ", ");
	return strcspn(*list, ", ");
}

static int parse_mode_list(const char *list, int64_t *modes, struct cy_error *err)
{
	int64_t parsed = 0;

	for (size_t length; (length = next_item(&list)); list += length) {
		char word[16] = "";
		int mode;

		memcpy(word, list, MIN(length, sizeof(word) - 1));
		mode = cy_parse_keyword(word, cy_mode_names, nullptr);
		if (mode < 0)
			return cy_fail(
				err, EINVAL,
				"must be inherit, or a list of share, exclusive, reserved and any");
		parsed |= 1 << mode;
	}
	if (!parsed)
		return cy_fail(err, EINVAL, "names no mode; to admit nothing, stop the queue");
	*modes = parsed;
	return 0;
}

static void show_mode_list(struct cy_buf *buf, int64_t modes)
{
	for (enum cy_mode mode = 0; mode < CY_MODES; mode++)
		if (modes & 1 << mode)
			cy_buf_printf(buf, "%s%s", modes & ((1 << mode) - 1) ? "," : "",
				      cy_mode_names[mode]);
}

static int parse_submitter_list(const char *list, char **submitters, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf parsed = {};

	if (strlen(list) > CY_MAX_PLACEMENT_BYTES)
		return cy_fail(err, EFBIG, "is longer than %d KiB; name a group",
			       CY_MAX_PLACEMENT_BYTES >> 10);
	if (strcasecmp(list, NOBODY) == 0 || strcasecmp(list, NONE) == 0)
		list = "";
	cy_buf_puts(&parsed, "");
	for (size_t length; (length = next_item(&list)); list += length) {
		size_t mark = *list == '@';

		if ((*list != '*' || length > 1) &&
		    cy_parse_submitter(list + mark, length - mark, nullptr) < 0)
			return cy_fail(
				err, EINVAL,
				"must be inherit, nobody, * or a list such as alice,@ops,ns:prod");
		cy_buf_printf(&parsed, "%s%.*s", parsed.length ? "," : "", (int)length, list);
	}
	if (parsed.failed)
		return cy_fail_oom(err);
	free(*submitters);
	/* Spelled with a stray comma, a keyword is still that keyword. */
	if (strcasecmp(parsed.data, NOBODY) == 0 || strcasecmp(parsed.data, NONE) == 0)
		*parsed.data = '\0';
	*submitters = strcasecmp(parsed.data, INHERIT) == 0 ? nullptr : CY_TAKE(parsed.data);
	return 0;
}

static int parse_preemption_word(const char *value, enum cy_preemption *preemption,
				 struct cy_error *err)
{
	int index = cy_parse_keyword(value, preemption_names, err);
	bool on;

	if (index < 0 && cy_parse_bool(value, &on, nullptr) == 0 && !on)
		index = CY_PREEMPT_OFF;
	if (index >= 0)
		*preemption = index;
	return MIN(index, 0);
}

static int parse_state_word(const char *value, bool *stopped, struct cy_error *err)
{
	int index = cy_parse_keyword(value, state_names, err);

	if (index >= 0)
		*stopped = index;
	return MIN(index, 0);
}

#define SETTING(name, parse, show) CY_DEFINE_SETTING(cy_queue_settings, name, parse, show)

/* A number, or the word that stands for CY_UNSET. */
#define OPTIONAL(name, field, word, parse, show)                      \
	SETTING(name, unset_by(word, value, &s->field) ? 0 : (parse), \
		if (!shown_as(word, s->field, buf))(show))

SETTING(capacity, cy_parse_portions(value, true, s->capacity, err),
	cy_buf_portions(buf, s->capacity))
SETTING(max_capacity, cy_parse_portions(value, false, s->max_capacity, err),
	cy_buf_portions(buf, s->max_capacity))
SETTING(preemption, parse_preemption_word(value, &s->preemption, err),
	cy_buf_puts(buf, preemption_names[s->preemption]))
SETTING(state, parse_state_word(value, &s->stopped, err), cy_buf_puts(buf, state_names[s->stopped]))
SETTING(submitters, parse_submitter_list(value, &s->submitters, err),
	cy_buf_puts(buf, !s->submitters	  ? INHERIT
			 : *s->submitters ? s->submitters
					  : NOBODY))
OPTIONAL(max_allocation, max_allocation[r], INHERIT,
	 cy_parse_amount(value, r, &s->max_allocation[r], err),
	 cy_buf_amount(buf, r, s->max_allocation[r]))
OPTIONAL(max_per_user, max_per_user[r], NONE, cy_parse_amount(value, r, &s->max_per_user[r], err),
	 cy_buf_amount(buf, r, s->max_per_user[r]))
OPTIONAL(max_containers, max_containers, NONE,
	 cy_parse_int(value, 0, INT32_MAX, &s->max_containers, err),
	 cy_buf_int(buf, s->max_containers))
OPTIONAL(grace, grace, INHERIT, cy_parse_duration(value, &s->grace, err),
	 cy_buf_puts(buf, CY_DURATION_STR(s->grace)))
OPTIONAL(modes, modes, INHERIT, parse_mode_list(value, &s->modes, err),
	 show_mode_list(buf, s->modes))
OPTIONAL(max_rt_priority, max_rt_priority, INHERIT,
	 cy_parse_int(value, 0, 99, &s->max_rt_priority, err), cy_buf_int(buf, s->max_rt_priority))

/* clang-format off */
#define ROW(name, help) { #name, help, CY_VCORES, parse_##name, show_##name }
#define ROWS(name, help) \
	{ #name ".vcores", help, CY_VCORES, parse_##name, show_##name }, \
	{ #name ".mb", help, CY_MB, parse_##name, show_##name }
/* clang-format on */

const struct cy_setting cy_queue_setting_table[] = {
	ROW(capacity, "The guarantee, out of the parent's"),
	ROW(max_capacity, "The ceiling, out of the parent's"),
	ROWS(max_allocation, "The largest single container"),
	ROW(max_containers, "The most containers here and below, waiting ones too"),
	ROWS(max_per_user, "What one submitter other than root may hold here"),
	ROW(preemption, "What may happen to its containers while it is in surplus"),
	ROW(grace, "Notice before a container is preempted"),
	ROW(state, "Whether it admits anything new"),
	ROW(submitters, "Who besides root may place their own processes here"),
	ROW(modes, "The modes that a placement here may ask for"),
	ROW(max_rt_priority, "The highest rt_priority that a placement here may ask for"),
	{},
};

struct cy_queue_settings *cy_queue_settings_new(const struct cy_queue_settings *from)
{
	static const struct cy_queue_settings defaults = {
		.capacity = { { CY_WEIGHT, CY_PORTION_ONE }, { CY_WEIGHT, CY_PORTION_ONE } },
		.max_capacity = { { CY_PERCENT, CY_ALL_PERCENT }, { CY_PERCENT, CY_ALL_PERCENT } },
		.max_allocation = { CY_UNSET, CY_UNSET },
		.max_per_user = { CY_UNSET, CY_UNSET },
		.max_containers = CY_UNSET,
		.max_rt_priority = CY_UNSET,
		.modes = CY_UNSET,
		.grace = CY_UNSET,
	};
	CY_AUTO_FREE struct cy_queue_settings *settings = malloc(sizeof(*settings));

	if (!settings)
		return nullptr;
	*settings = from ? *from : defaults;
	if (settings->submitters && !(settings->submitters = strdup(settings->submitters)))
		return nullptr;
	return CY_TAKE(settings);
}

bool cy_root_settings_complete(struct cy_queue_settings *settings)
{
	settings->preemption = settings->preemption ?: CY_PREEMPT_DEMOTE;
	settings->grace = MAX(settings->grace, 0);
	settings->max_rt_priority = MAX(settings->max_rt_priority, 0);
	settings->modes &= ALL_MODES;
	settings->submitters = settings->submitters ?: strdup("");
	return settings->submitters;
}

struct cy_queue_settings *cy_root_settings_new(void)
{
	CY_AUTO_FREE struct cy_queue_settings *settings = cy_queue_settings_new(nullptr);

	if (!settings || !cy_root_settings_complete(settings))
		return nullptr;
	memcpy(settings->capacity, settings->max_capacity, sizeof(settings->capacity));
	return CY_TAKE(settings);
}

void cy_queue_settings_free(struct cy_queue_settings *settings)
{
	if (settings)
		free(settings->submitters);
	free(settings);
}

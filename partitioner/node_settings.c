/* The table of the node's settings. */
#include <strings.h>

#include "partitioner/settings.h"

#define AUTO "auto"

static int parse_cpu_list(const char *value, cy_set **cpus, struct cy_error *err)
{
	CY_AUTO_SET cy_set *parsed = nullptr;

	if (strcasecmp(value, AUTO) != 0) {
		int r = cy_parse_set(value, CY_MAX_CPUS, &parsed, err);

		if (r < 0)
			return r;
		if (hwloc_bitmap_iszero(parsed))
			return cy_fail(err, EINVAL, "must name at least one CPU, or be auto");
	}
	hwloc_bitmap_free(*cpus);
	*cpus = CY_TAKE(parsed);
	return 0;
}

static void show_cpu_list(struct cy_buf *buf, const cy_set *cpus)
{
	if (cpus)
		cy_buf_set(buf, cpus);
	else
		cy_buf_puts(buf, AUTO);
}

static int parse_memory_size(const char *value, cy_mib *memory, struct cy_error *err)
{
	if (strcasecmp(value, AUTO) != 0)
		return cy_parse_size(value, true, memory, err);
	*memory = CY_UNSET;
	return 0;
}

/* One of two words. Where a word is `on`, any spelling of a boolean will do for it. */
static int parse_switch(const char *value, const char *const words[3], bool *field,
			struct cy_error *err)
{
	bool yes;
	int index;

	if (cy_parse_bool(value, &yes, nullptr) == 0 &&
	    cy_parse_keyword(yes ? "on" : "off", words, nullptr) >= 0)
		value = yes ? "on" : "off";
	index = cy_parse_keyword(value, words, err);
	if (index >= 0)
		*field = index;
	return MIN(index, 0);
}

#define SETTING(name, parse, show) CY_DEFINE_SETTING(cy_node_settings, name, parse, show)

#define SWITCH(name, field, unset, set)                                    \
	static const char *const name##_words[] = { unset, set, nullptr }; \
	SETTING(name, parse_switch(value, name##_words, &s->field, err),   \
		cy_buf_puts(buf, name##_words[s->field]))

SETTING(cpus, parse_cpu_list(strcasecmp(value, "all") ? value : AUTO, &s->cpus, err),
	show_cpu_list(buf, s->cpus))
SETTING(housekeeping, parse_cpu_list(value, &s->housekeeping, err),
	show_cpu_list(buf, s->housekeeping))
SETTING(memory, parse_memory_size(value, &s->memory, err),
	s->memory == CY_UNSET ? cy_buf_puts(buf, AUTO) : cy_buf_int(buf, s->memory))
SWITCH(preemption, observe, "on", "observe")
SWITCH(shield, shield, "off", "on")
SWITCH(irqs, steer_irqs, "leave", "steer")

const struct cy_setting cy_node_setting_table[] = {
	{ "cpus", "The CPUs that cpuyard manages", CY_VCORES, parse_cpus, show_cpus },
	{ "housekeeping", "CPUs that are always in a pool, and never owned", CY_VCORES,
	  parse_housekeeping, show_housekeeping },
	{ "capacity.mb", "The memory that the root queue holds", CY_MB, parse_memory, show_memory },
	{ "preemption", "Whether what is owed is taken, or only worked out", CY_VCORES,
	  parse_preemption, show_preemption },
	{ "shield", "Whether every other user task is kept off owned cores", CY_VCORES,
	  parse_shield, show_shield },
	{ "irqs", "Whether interrupts are kept off exclusive cores", CY_VCORES, parse_irqs,
	  show_irqs },
	{},
};

struct cy_node_settings *cy_node_settings_new(const struct cy_node_settings *from)
{
	static const struct cy_node_settings defaults = { .memory = CY_UNSET, .shield = true };
	struct cy_node_settings *settings = malloc(sizeof(*settings));

	if (!settings)
		return nullptr;
	from = from ?: &defaults;
	*settings = *from;
	settings->cpus = hwloc_bitmap_dup(from->cpus);
	settings->housekeeping = hwloc_bitmap_dup(from->housekeeping);
	if (!settings->cpus == !from->cpus && !settings->housekeeping == !from->housekeeping)
		return settings;
	cy_node_settings_free(settings);
	return nullptr;
}

void cy_node_settings_free(struct cy_node_settings *settings)
{
	if (!settings)
		return;
	hwloc_bitmap_free(settings->cpus);
	hwloc_bitmap_free(settings->housekeeping);
	free(settings);
}

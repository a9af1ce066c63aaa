#include "partitioner/portion.h"

#include <ctype.h>
#include <strings.h>

#include "common/reader.h"

constexpr int64_t HEAVIEST = 1'000'000'000'000 * CY_PORTION_ONE;

static const char *const keys[CY_RESOURCES] = { "vcores", "memory" };

static bool is_relative(const char *text)
{
	return *text && strchr("%wW", text[strlen(text) - 1]);
}

static int parse_relative(const char *text, bool with_weights, struct cy_portion *portion,
			  struct cy_error *err)
{
	int r = cy_scan_decimal(&text, 6, &portion->value, err);

	if (r < 0)
		return r;
	if (!is_relative(text) || text[1])
		return cy_fail(
			err, EINVAL,
			"is ambiguous; write a percentage (40%%)%s or amounts (vcores=8 memory=16G)",
			with_weights ? ", a weight (2w)" : "");
	portion->unit = *text == '%' ? CY_PERCENT : CY_WEIGHT;
	if (portion->unit == CY_WEIGHT && !with_weights)
		return cy_fail(err, EINVAL, "cannot be a weight; write a percentage or amounts");
	if (portion->unit == CY_PERCENT && portion->value > CY_ALL_PERCENT)
		return cy_fail(err, ERANGE, "is above 100%% of the parent's");
	if (portion->value > HEAVIEST)
		return cy_fail(err, ERANGE, "is above the largest weight (1000000000000w)");
	return 0;
}

static int parse_pair(const struct cy_pair *pair, bool with_weights, struct cy_portion *portions,
		      unsigned int *seen, struct cy_error *err)
{
	enum cy_resource resource = strcasecmp(pair->key, keys[CY_VCORES]) == 0 ? CY_VCORES : CY_MB;
	struct cy_portion *portion = &portions[resource];
	const char *value = pair->value;

	if (strcasecmp(pair->key, keys[resource]) != 0)
		return cy_fail(err, EINVAL, "names %.40s, which is neither vcores nor memory",
			       pair->key);
	if (*seen & 1U << resource)
		return cy_fail(err, EINVAL, "names %s twice", keys[resource]);
	*seen |= 1U << resource;
	if (is_relative(value))
		return parse_relative(value, with_weights, portion, err);
	portion->unit = CY_ABSOLUTE;
	if (resource == CY_VCORES)
		return cy_parse_vcores(value, &portion->value, err);
	return cy_parse_size(value, false, &portion->value, err);
}

static int parse_pairs(const char *text, bool with_weights, struct cy_portion *portions,
		       struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader = {};
	CY_AUTO_FREE char *copy = strdup(text);
	struct cy_pair pair;
	unsigned int seen = 0;
	int r;

	if (!copy)
		return cy_fail_oom(err);
	/* People put a comma between the two. One inside a number is still refused. */
	for (char *comma = copy; (comma = strchr(comma, ',')); comma++)
		if (!isdigit((unsigned char)comma[1]))
			*comma = ' ';
	r = cy_reader_open(&reader, copy, strlen(copy), err);

	while (r == 0 && (r = cy_read_pair(&reader, &pair, err)) > 0)
		r = parse_pair(&pair, with_weights, portions, &seen, err);
	return r;
}

int cy_parse_portions(const char *text, bool with_weights, struct cy_portion portions[CY_RESOURCES],
		      struct cy_error *err)
{
	struct cy_portion parsed[CY_RESOURCES] = { portions[CY_VCORES], portions[CY_MB] };
	int r;

	if (strchr(text, '=')) {
		r = parse_pairs(text, with_weights, parsed, err);
	} else {
		r = parse_relative(text, with_weights, &parsed[CY_VCORES], err);
		parsed[CY_MB] = parsed[CY_VCORES];
	}
	if (r == 0)
		memcpy(portions, parsed, sizeof(parsed));
	return r;
}

static void show_portion(struct cy_buf *buf, enum cy_resource resource,
			 const struct cy_portion *portion)
{
	if (portion->unit != CY_ABSOLUTE) {
		cy_buf_decimal(buf, portion->value, 6);
		cy_buf_putc(buf, portion->unit == CY_PERCENT ? '%' : 'w');
	} else {
		cy_buf_puts(buf, resource == CY_VCORES ? CY_VCORES_STR(portion->value)
						       : CY_SIZE_STR(portion->value));
	}
}

void cy_buf_portions(struct cy_buf *buf, const struct cy_portion portions[CY_RESOURCES])
{
	if (portions->unit != CY_ABSOLUTE &&
	    cy_portion_equal(&portions[CY_VCORES], &portions[CY_MB])) {
		show_portion(buf, CY_VCORES, portions);
		return;
	}
	cy_for_each_resource(r) {
		cy_buf_printf(buf, "%s%s=", r ? " " : "", keys[r]);
		show_portion(buf, r, &portions[r]);
	}
}

/* Amounts of resources, in each of the ways that YARN's two schedulers spell them. */
#include <ctype.h>
#include <math.h>

#include "cli/yarn.h"

#define BLANKS " \t\r\n"
constexpr double MIB = 1024.0 * 1024;

enum { EVERY_RESOURCE = CY_RESOURCES, OTHER_RESOURCE };

struct word {
	char text[64];
};

static struct word scan_word(const char **at)
{
	struct word word = {};
	size_t length;

	*at += strspn(*at, BLANKS);
	length = isalpha((unsigned char)**at) ? strcspn(*at, BLANKS ",=]") : 0;
	memcpy(word.text, *at, MIN(length, sizeof(word.text) - 1));
	*at += length;
	*at += strspn(*at, BLANKS);
	return word;
}

static int scan_number(const char **at, double *number, struct cy_error *err)
{
	char *end;

	*number = strtod(*at, &end);
	if (end == *at || !isfinite(*number))
		return cy_fail(err, EINVAL, "has no number where one belongs");
	if (*number < 0)
		return cy_fail(err, EINVAL, "must not be negative");
	*at = end + strspn(end, BLANKS);
	return 0;
}

int cy_yarn_read_number(const char *text, double *number, struct cy_error *err)
{
	int r = scan_number(&text, number, err);

	return r == 0 && *text ? cy_fail(err, EINVAL, "is not a number") : r;
}

static int resource_called(const char *name)
{
	static const char *const names[] = { "vcores", "vcore",	    "cpu",  "memory",
					     "mb",     "memory-mb", nullptr };
	int index = cy_parse_keyword(name, names, nullptr);

	if (index < 0)
		return *name ? OTHER_RESOURCE : EVERY_RESOURCE;
	return index < 3 ? CY_VCORES : CY_MB;
}

/* To YARN, G is a power of 1000 and Gi one of 1024. */
static int apply_unit(const char *unit, int resource, struct cy_yarn_amount *amount,
		      struct cy_error *err)
{
	static const char *const units[] = { "k",  "m",	 "g",  "t",  "ki", "mi",   "gi",
					     "ti", "kb", "mb", "gb", "tb", nullptr };
	int index = cy_parse_keyword(unit, units, nullptr);

	if (strcasecmp(unit, "w") == 0) {
		amount->unit = CY_YARN_WEIGHT;
	} else if (*unit && resource != OTHER_RESOURCE) {
		if (index < 0 || resource != CY_MB)
			return cy_fail(err, EINVAL, "has the unknown unit %s", unit);
		for (int i = 0; i <= index % 4; i++)
			amount->value *= index < 4 ? 1000 : 1024;
		amount->value /= MIB;
	}
	return 0;
}

/* NAME=NUMBER[UNIT] or NUMBER[%] [NAME]. Returns the resource. */
static int scan_amount(const char **at, struct word *name, struct cy_yarn_amount *amount,
		       struct cy_error *err)
{
	struct word unit = {};
	int r;

	*name = scan_word(at);
	if (*name->text && *(*at)++ != '=')
		return cy_fail(err, EINVAL, "is not an amount");
	r = scan_number(at, &amount->value, err);
	if (r < 0)
		return r;
	amount->unit = **at == '%' ? CY_YARN_PERCENT : CY_YARN_ABSOLUTE;
	*at += **at == '%';
	if (*name->text || (tolower((unsigned char)**at) == 'w' && !(*at)[1])) {
		const char *start = *at;

		unit = scan_word(at);
		if (**at == '=') { /* it was the next name */
			*at = start;
			unit = (struct word){};
		}
	} else {
		*name = scan_word(at);
		if (*name->text && resource_called(name->text) == OTHER_RESOURCE)
			return cy_fail(err, EINVAL, "has the unknown unit %s", name->text);
	}
	r = apply_unit(unit.text, resource_called(name->text), amount, err);
	return r < 0 ? r : resource_called(name->text);
}

int cy_yarn_read_amounts(const struct cy_yarn_entry *entry,
			 struct cy_yarn_amount amounts[CY_RESOURCES], struct cy_error *err)
{
	const char *at = entry->value;

	amounts[CY_VCORES] = amounts[CY_MB] = (struct cy_yarn_amount){};
	while (*(at += strspn(at, BLANKS ",[]"))) {
		bool first = at == entry->value;
		struct cy_yarn_amount amount;
		struct word name;
		int resource = scan_amount(&at, &name, &amount, err);

		if (resource < 0)
			return resource;
		if (resource == OTHER_RESOURCE) {
			cy_yarn_drop(entry, name.text, "only vcores and memory are shared out");
		} else if (resource != EVERY_RESOURCE) {
			amounts[resource] = amount;
		} else if (first && !*at) {
			if (amount.unit == CY_YARN_ABSOLUTE)
				amount.unit = CY_YARN_PERCENT;
			amounts[CY_VCORES] = amounts[CY_MB] = amount;
		} else {
			return cy_fail(err, EINVAL, "has a number that is not of vcores or memory");
		}
		if (amount.unit == CY_YARN_PERCENT && amount.value > 100)
			return cy_fail(err, ERANGE, "is above 100%%");
	}
	return 0;
}

int cy_yarn_relate(const struct cy_yarn *yarn, struct cy_yarn_amount amounts[CY_RESOURCES],
		   struct cy_error *err)
{
	cy_for_each_resource(r) {
		double whole = (double)yarn->cluster[r] / (r == CY_VCORES ? CY_VCORE : 1);

		if (amounts[r].unit != CY_YARN_ABSOLUTE)
			continue;
		if (!yarn->cluster[r] && amounts[r].value > 0)
			return cy_fail(
				err, EINVAL,
				"is an amount of the whole cluster; say how large that is, with --cluster vcores=N,memory=SIZE");
		amounts[r].unit = CY_YARN_OF_CLUSTER;
		if (amounts[r].value > 0)
			amounts[r].value /= whole;
	}
	return 0;
}

int cy_yarn_read_ceiling(const struct cy_yarn_entry *entry,
			 struct cy_yarn_amount ceiling[CY_RESOURCES], struct cy_error *err)
{
	int r = cy_yarn_read_amounts(entry, ceiling, err);

	if (r < 0)
		return r;
	if (ceiling[CY_VCORES].unit == CY_YARN_WEIGHT || ceiling[CY_MB].unit == CY_YARN_WEIGHT)
		return cy_fail(err, EINVAL, "has a weight, which a maximum cannot");
	/* "90000 mb, 0 vcores" is how YARN's manual limits memory alone. */
	if (ceiling[CY_VCORES].unit == CY_YARN_ABSOLUTE && ceiling[CY_VCORES].value == 0 &&
	    ceiling[CY_MB].value > 0) {
		ceiling[CY_VCORES].unit = CY_YARN_UNSET;
		cy_yarn_drop(entry, "0 vcores", "nothing could run");
	}
	return cy_yarn_relate(entry->yarn, ceiling, err);
}

int cy_yarn_read_max_allocation(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	struct cy_yarn_amount *largest = entry->queue->max_allocation;
	int r = cy_yarn_read_amounts(entry, largest, err);

	if (r == 0 &&
	    (largest[CY_VCORES].unit > CY_YARN_ABSOLUTE || largest[CY_MB].unit > CY_YARN_ABSOLUTE))
		return cy_fail(err, EINVAL, "must be amounts, such as vcores=4,memory-mb=8192");
	return r;
}

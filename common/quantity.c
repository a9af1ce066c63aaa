#include "common/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdckdint.h>
#include <strings.h>

/* Far above any machine, and small enough that sums over all placements fit 63 bits. */
constexpr cy_amount LARGEST_AMOUNT = INT64_C(1) << 40;
constexpr cy_usec LONGEST_DURATION = CY_SECOND * 86400 * 365;

const char *const cy_resource_names[CY_RESOURCES] = { "vcores", "mb" };

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool push_digit(int64_t *number, int digit)
{
	return !ckd_mul(number, *number, 10) && !ckd_add(number, *number, digit);
}

int cy_scan_decimal(const char **text, unsigned int places, int64_t *scaled, struct cy_error *err)
{
	const char *at = *text + (**text == '+');
	int64_t number = 0;
	bool fits = true;

	if (*at == '-')
		return cy_fail(err, EINVAL, "must not be negative");
	if (!is_digit(at[*at == '.']))
		return cy_fail(err, EINVAL, "is not a number");
	for (; is_digit(*at); at++)
		fits = fits && push_digit(&number, *at - '0');
	at += *at == '.';
	for (unsigned int i = 0; i < places; i++) {
		int digit = is_digit(*at) ? *at++ - '0' : 0;

		fits = fits && push_digit(&number, digit);
	}
	at += strspn(at, "0");
	if (is_digit(*at))
		return cy_fail(err, EINVAL, "has more than %u decimal places", places);
	if (*at == ',' && is_digit(at[1]))
		return cy_fail(err, EINVAL, "has a comma; write 1.5 or 1500");
	if (!fits)
		return cy_fail(err, ERANGE, "is too large");
	*text = skip_blanks(at);
	*scaled = number;
	return 0;
}

int cy_parse_int(const char *text, int64_t least, int64_t most, int64_t *number,
		 struct cy_error *err)
{
	char *end;
	int64_t value;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (end == text || *end || errno || value < least || value > most)
		return cy_fail(err, EINVAL, "is not a whole number from %" PRId64 " to %" PRId64,
			       least, most);
	*number = value;
	return 0;
}

int cy_parse_vcores(const char *text, cy_vcores *vcores, struct cy_error *err)
{
	int64_t value;
	int r = cy_scan_decimal(&text, 3, &value, err);

	if (r < 0)
		return r;
	if (cy_streq(text, "m")) {
		if (value % 1000)
			return cy_fail(err, EINVAL, "is finer than a thousandth of a vcore");
		value /= 1000;
	} else if (*text) {
		return cy_fail(err, EINVAL, "is not a count of vcores, such as 2, 0.5 or 500m");
	}
	if (value > LARGEST_AMOUNT)
		return cy_fail(err, ERANGE, "is too large");
	*vcores = value;
	return 0;
}

int cy_parse_size(const char *text, bool bare_is_mib, cy_mib *mib, struct cy_error *err)
{
	static const char units[] = "kmgt";
	const int64_t millionths_per_mib = INT64_C(1'024'000'000);
	const char *unit = units + 1;
	__int128 size;
	int64_t millionths;
	int r = cy_scan_decimal(&text, 6, &millionths, err);

	if (r < 0)
		return r;
	if (*text) {
		unit = strchr(units, tolower((unsigned char)*text++));
		text += *text == 'i' || *text == 'I';
		text += *text == 'b' || *text == 'B';
		if (!unit || *text)
			return cy_fail(err, EINVAL, "is not a size, such as 512M or 4G");
	} else if (millionths && !bare_is_mib) {
		return cy_fail(err, EINVAL, "is ambiguous without a unit; add K, M, G or T");
	}
	size = (((__int128)millionths << (10 * (unit - units))) + millionths_per_mib - 1) /
	       millionths_per_mib;
	if (size > LARGEST_AMOUNT)
		return cy_fail(err, ERANGE, "is too large");
	*mib = (cy_mib)size;
	return 0;
}

int cy_parse_amount(const char *text, enum cy_resource resource, cy_amount *amount,
		    struct cy_error *err)
{
	return resource == CY_VCORES ? cy_parse_vcores(text, amount, err)
				     : cy_parse_size(text, true, amount, err);
}

int cy_parse_duration(const char *text, cy_usec *duration, struct cy_error *err)
{
	static const struct {
		const char *name;
		int64_t milliseconds;
	} units[] = { { "ms", 1 },    { "s", 1000 },	{ "sec", 1000 },
		      { "m", 60000 }, { "min", 60000 }, { "h", 3600000 } };
	int64_t thousandths;
	int r = cy_scan_decimal(&text, 3, &thousandths, err);

	if (r < 0)
		return r;
	for (size_t i = 0; i < CY_COUNT(units); i++) {
		if (strcasecmp(text, units[i].name) != 0 && (*text || thousandths))
			continue;
		if (thousandths > LONGEST_DURATION / units[i].milliseconds)
			return cy_fail(err, ERANGE, "is longer than a year");
		*duration = thousandths * units[i].milliseconds;
		return 0;
	}
	return cy_fail(err, EINVAL, "is not a time with a unit, such as 500ms, 30s or 5m");
}

int cy_parse_keyword(const char *text, const char *const *words, struct cy_error *err)
{
	for (int i = 0; words[i]; i++)
		if (strcasecmp(text, words[i]) == 0)
			return i;
	cy_error_set(err, EINVAL, "must be %s", words[0]);
	for (int i = 1; words[i]; i++)
		cy_error_append(err, "%s%s", words[i + 1] ? ", " : " or ", words[i]);
	return -EINVAL;
}

int cy_parse_bool(const char *text, bool *value, struct cy_error *err)
{
	static const char *const words[] = { "no",   "yes", "off", "on",   "false",
					     "true", "0",   "1",   nullptr };
	int index = cy_parse_keyword(text, words, nullptr);

	if (index < 0)
		return cy_fail(err, EINVAL, "must be yes or no");
	*value = index % 2;
	return 0;
}

enum { LONGEST_DECIMAL = 23 };

/* Writes the digits and a NUL, and returns where that is. Large files are mostly made here. */
static char *print_decimal(char *to, int64_t scaled, unsigned int places)
{
	uint64_t rest = MAX(scaled, 0);
	char reversed[LONGEST_DECIMAL];
	size_t length = 0;

	if (!rest)
		places = 0;
	for (; places && rest % 10 == 0; places--)
		rest /= 10;
	for (unsigned int i = 0; rest || i <= places; i++, rest /= 10) {
		if (places && i == places)
			reversed[length++] = '.';
		reversed[length++] = (char)('0' + rest % 10);
	}
	while (length)
		*to++ = reversed[--length];
	*to = '\0';
	return to;
}

struct cy_short_text cy_decimal_text(int64_t scaled, unsigned int places, const char *unit)
{
	struct cy_short_text out;

	*stpncpy(print_decimal(out.text, scaled, places), unit,
		 sizeof(out.text) - LONGEST_DECIMAL - 1) = '\0';
	return out;
}

struct cy_short_text cy_size_text(cy_mib mib)
{
	if (mib % 1024)
		return cy_decimal_text(mib, 0, "M");
	return cy_decimal_text(mib / 1024, 0, mib ? "G" : "");
}

struct cy_short_text cy_duration_text(cy_usec duration)
{
	return duration % CY_SECOND ? cy_decimal_text(duration, 3, "ms")
				    : cy_decimal_text(duration, 6, "s");
}

struct cy_short_text cy_amount_text(enum cy_resource resource, cy_amount amount)
{
	if (resource == CY_MB)
		return cy_decimal_text(amount, 0, " MiB");
	return cy_decimal_text(amount, 3, amount == CY_VCORE ? " vcore" : " vcores");
}

void cy_buf_decimal(struct cy_buf *buf, int64_t scaled, unsigned int places)
{
	if (cy_buf_reserve(buf, LONGEST_DECIMAL))
		buf->length = print_decimal(buf->data + buf->length, scaled, places) - buf->data;
}

void cy_buf_amount(struct cy_buf *buf, enum cy_resource resource, cy_amount amount)
{
	cy_buf_decimal(buf, amount, resource == CY_VCORES ? 3 : 0);
}

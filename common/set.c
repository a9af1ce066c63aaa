#include "common/set.h"

#include "common/limits.h"

cy_set *cy_set_new(void)
{
	CY_AUTO_SET cy_set *set = hwloc_bitmap_alloc();

	/* A bitmap never gives back storage that it once needed. */
	if (!set || hwloc_bitmap_only(set, CY_MAX_CPUS - 1) < 0)
		return nullptr;
	hwloc_bitmap_zero(set);
	return CY_TAKE(set);
}

bool cy_set_equal(const cy_set *a, const cy_set *b)
{
	return a && b ? hwloc_bitmap_isequal(a, b) : a == b;
}

static bool scan_number(const char **text, long *number)
{
	const char *at = *text + strspn(*text, " ");
	char *end;

	if (*at < '0' || *at > '9')
		return false;
	*number = strtol(at, &end, 10);
	*text = end + strspn(end, " \n");
	return true;
}

static bool scan_range(const char **text, long *first, long *last)
{
	if (!scan_number(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return scan_number(text, last) && *first <= *last;
}

/* hwloc's own reader takes "3-" as endless, "5-2" as empty and "010" as octal. */
int cy_parse_set(const char *text, int bound, cy_set **set, struct cy_error *err)
{
	CY_AUTO_SET cy_set *parsed = hwloc_bitmap_alloc();
	long first, last;

	if (!parsed)
		return cy_fail_oom(err);
	for (text += strspn(text, " \n"); *text; text += *text == ',') {
		if (!scan_range(&text, &first, &last))
			return cy_fail(err, EINVAL,
				       "is not a list of numbers and rising ranges, such as 0-3,8");
		if (last >= bound)
			return cy_fail(err, ERANGE, "names a number above %d", bound - 1);
		if (hwloc_bitmap_set_range(parsed, first, (int)last) < 0)
			return cy_fail_oom(err);
	}
	*set = CY_TAKE(parsed);
	return 0;
}

void cy_buf_set(struct cy_buf *buf, const cy_set *set)
{
	for (int first = hwloc_bitmap_first(set); first >= 0;) {
		int last = hwloc_bitmap_next_unset(set, first) - 1;

		cy_buf_int(buf, first);
		if (last > first) {
			cy_buf_putc(buf, '-');
			cy_buf_int(buf, last);
		}
		first = hwloc_bitmap_next(set, last);
		if (first >= 0)
			cy_buf_putc(buf, ',');
	}
}

struct cy_set_text cy_set_text(const cy_set *set)
{
	struct cy_set_text out;
	const int room = sizeof(out.text) - sizeof("...");

	if (hwloc_bitmap_list_snprintf(out.text, room, set) >= room)
		memcpy(strrchr(out.text, ',') + 1, "...", sizeof("..."));
	return out;
}

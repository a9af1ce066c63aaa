#include "partitioner/names.h"

#include "partitioner/settings.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

int cy_parse_id(const char *text, struct cy_error *err)
{
	size_t length = strspn(text, ALPHANUMERIC "_.:@-");

	if (text[length] || !strspn(text, ALPHANUMERIC))
		return cy_fail(
			err, EINVAL,
			"must start with a letter or digit, and hold only those and _ . : @ -");
	if (length > CY_MAX_ID)
		return cy_fail(err, EFBIG, "is longer than %d bytes", CY_MAX_ID);
	return 0;
}

static int check_part(const char *name, size_t length, struct cy_error *err)
{
	if (!length || strspn(name, ALPHANUMERIC "_-") < length)
		return cy_fail(err, EINVAL,
			       "is not a queue's name: those hold only letters, digits, _ and -");
	if (length > CY_MAX_QUEUE_NAME)
		return cy_fail(err, EFBIG, "is longer than a queue's name may be (%d bytes)",
			       CY_MAX_QUEUE_NAME);
	return 0;
}

int cy_parse_queue_path(const char *text, char path[CY_MAX_QUEUE_PATH], struct cy_error *err)
{
	const char *below_root;
	char *at = path;

	text += *text == '/';
	below_root = cy_skip_prefix(text, CY_ROOT_QUEUE);
	if (below_root && strchr("./", *below_root))
		text = below_root + (*below_root != '\0');
	memcpy(path, CY_ROOT_QUEUE, sizeof(CY_ROOT_QUEUE));
	for (unsigned int depth = 1; *text; depth++) {
		size_t length = strcspn(text, "./");
		int r = check_part(text, length, err);

		if (r < 0)
			return r;
		if (depth > CY_MAX_QUEUE_DEPTH)
			return cy_fail(err, EFBIG, "is nested more than %d deep",
				       CY_MAX_QUEUE_DEPTH);
		if (depth > 1)
			*at++ = '/';
		at = mempcpy(at, text, length);
		*at = '\0';
		text += length + (text[length] != '\0');
	}
	return 0;
}

int cy_parse_queue_name(const char *name, struct cy_error *err)
{
	bool is_a_file = cy_streq(name, "containers") || cy_streq(name, "stat");

	for (const struct cy_setting *row = cy_queue_setting_table; row->name; row++)
		is_a_file = is_a_file || cy_streq(name, row->name);
	if (is_a_file)
		return cy_fail(err, EINVAL, "is the name of a file that every queue has");
	if (cy_streq(name, CY_ROOT_QUEUE))
		return cy_fail(err, EINVAL, "is the name of the root queue");
	return check_part(name, strlen(name), err);
}

int cy_parse_submitter(const char *name, size_t length, struct cy_error *err)
{
	size_t start = cy_skip_prefix(name, "ns:") ? 3 : 0;

	if (length <= start || length > CY_MAX_SUBMITTER ||
	    start + strspn(name + start, ALPHANUMERIC "_.@$\\-") < length)
		return cy_fail(err, EINVAL, "is not a user's name or number, or ns:NAME");
	return 0;
}

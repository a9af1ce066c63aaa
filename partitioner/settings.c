/* What is done alike with any table of settings. */
#include "partitioner/settings.h"

#include <strings.h>

int cy_settings_set(const struct cy_setting *table, void *settings, const char *key,
		    const char *value, struct cy_error *err)
{
	const struct cy_setting *row = table;
	int r;

	while (row->name && strcasecmp(row->name, key) != 0)
		row++;
	if (!row->name) {
		cy_error_set(err, EINVAL, "%.80s is not a setting here; those are", key);
		for (row = table; row->name; row++)
			cy_error_append(err, "%s %s", row == table ? "" : ",", row->name);
		return -EINVAL;
	}
	r = row->parse(settings, row->resource, value, err);
	if (r < 0)
		cy_error_prefix(err, "%s '%.80s' ", row->name, value);
	return r;
}

void cy_settings_show(const struct cy_setting *table, const void *settings, struct cy_buf *buf)
{
	for (const struct cy_setting *row = table; row->name; row++) {
		cy_buf_puts(buf, row->name);
		cy_buf_puts(buf, " = ");
		row->show(settings, row->resource, buf);
		cy_buf_putc(buf, '\n');
	}
}

bool cy_settings_show_changes(const struct cy_setting *table, const void *before, const void *after,
			      struct cy_buf *buf)
{
	CY_AUTO_BUF struct cy_buf was = {};
	CY_AUTO_BUF struct cy_buf is = {};
	bool changed = false;

	for (const struct cy_setting *row = table; row->name; row++) {
		cy_buf_truncate(&was, 0);
		cy_buf_truncate(&is, 0);
		row->show(before, row->resource, &was);
		row->show(after, row->resource, &is);
		if (!was.failed && !is.failed && cy_streq(was.data, is.data))
			continue;
		changed = true;
		if (buf)
			cy_buf_printf(buf, strchr(cy_buf_text(&is), ' ') ? " %s=\"%s\"" : " %s=%s",
				      row->name, cy_buf_text(&is));
	}
	return changed;
}

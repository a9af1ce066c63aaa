#include "daemon/events.h"

#include <time.h>

enum { BYTES_KEPT = 1 << 20, USERS_KEPT = 4096 };

struct cy_last_error {
	uid_t uid;
	struct cy_error error;
	UT_hash_handle hh;
};

static void drop_oldest_lines(struct cy_events *events)
{
	struct cy_buf *text = &events->text;
	const char *kept = strchr(text->data + text->length / 4, '\n') + 1;
	size_t dropped = kept - text->data;

	memmove(text->data, kept, text->length - dropped);
	cy_buf_truncate(text, text->length - dropped);
	events->dropped += dropped;
}

static void add_time(struct cy_events *events)
{
	struct timespec now;
	struct tm utc;

	clock_gettime(CLOCK_REALTIME, &now);
	if (now.tv_sec != events->stamped && gmtime_r(&now.tv_sec, &utc))
		strftime(events->stamp, sizeof(events->stamp), "%FT%T", &utc);
	events->stamped = now.tv_sec;
	cy_buf_printf(&events->text, " %s.%03ldZ ", events->stamp, now.tv_nsec / 1000000);
}

void cy_events_add(struct cy_events *events, const char *line)
{
	struct cy_buf *text = &events->text;
	size_t most = strlen(line) + 128;
	size_t start;

	if (text->length && text->length + most >= BYTES_KEPT)
		drop_oldest_lines(events);
	/* A line that there is no memory for leaves a gap in the numbers. */
	events->count++;
	if (!cy_buf_reserve(text, most))
		return;
	cy_buf_int(text, events->count);
	add_time(events);
	start = text->length;
	cy_buf_puts(text, line);
	cy_make_printable(text->data + start);
	cy_buf_putc(text, '\n');
}

struct cy_event_window cy_events_window(const struct cy_events *events)
{
	return (struct cy_event_window){ cy_buf_text(&events->text), events->dropped,
					 events->dropped + events->text.length };
}

static struct cy_last_error *find(const struct cy_events *events, uid_t uid)
{
	struct cy_last_error *found;

	HASH_FIND(hh, events->last_errors, &uid, sizeof(uid), found);
	return found;
}

void cy_events_refuse(struct cy_events *events, uid_t uid, const struct cy_error *err)
{
	struct cy_last_error *last = find(events, uid);
	CY_AUTO_BUF struct cy_buf line = {};

	cy_buf_printf(&line, "refused %s (%s, uid %u)", err->text,
		      strerrorname_np(err->code) ?: "error", uid);
	cy_events_add(events, cy_buf_text(&line));
	/* The table is in order of use, and the user who was refused longest ago makes room. */
	if (!last && HASH_COUNT(events->last_errors) >= USERS_KEPT)
		last = events->last_errors;
	if (last)
		HASH_DEL(events->last_errors, last);
	else if (!(last = malloc(sizeof(*last))))
		return;
	*last = (struct cy_last_error){ uid, *err };
	HASH_ADD(hh, events->last_errors, uid, sizeof(uid), last);
	if (!last->hh.tbl)
		free(last);
}

const char *cy_events_last_error(const struct cy_events *events, uid_t uid)
{
	const struct cy_last_error *last = find(events, uid);

	return last ? last->error.text : "";
}

void cy_events_clear(struct cy_events *events)
{
	struct cy_last_error *last = events->last_errors;

	HASH_CLEAR(hh, events->last_errors);
	while (last) {
		CY_AUTO_FREE struct cy_last_error *gone = last;

		last = gone->hh.next;
	}
	cy_buf_free(&events->text);
}

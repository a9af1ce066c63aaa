#include "enforce/notes.h"

#include <signal.h>

#include "enforce/cgroupfs.h"

#define JOURNAL_PREFIX "note/"

static struct cy_note *note_of(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct cy_note, link) : nullptr;
}

static int compare(const struct cy_link *a, const struct cy_link *b)
{
	return strcmp(note_of(a)->key, note_of(b)->key);
}

static struct cy_note *if_prefixed(const struct cy_link *link, const char *prefix)
{
	return link && cy_skip_prefix(note_of(link)->key, prefix) ? note_of(link) : nullptr;
}

/* The first or the last note whose key starts with so many bytes of this one. */
static struct cy_note *search(const struct cy_notes *notes, const char *key, size_t length,
			      bool last)
{
	struct cy_note *found = nullptr;

	for (const struct cy_link *link = notes->all.root; link;) {
		int order = strncmp(key, note_of(link)->key, length);

		if (order == 0)
			found = note_of(link);
		link = link->child[order ? order > 0 : last];
	}
	return found;
}

static struct cy_note *find(const struct cy_notes *notes, const char *key)
{
	return search(notes, key, strlen(key) + 1, false);
}

struct cy_note *cy_note_first(const struct cy_notes *notes, const char *prefix)
{
	return search(notes, prefix, strlen(prefix), false);
}

struct cy_note *cy_note_last(const struct cy_notes *notes, const char *prefix)
{
	return search(notes, prefix, strlen(prefix), true);
}

struct cy_note *cy_note_next(const struct cy_note *note, const char *prefix)
{
	return if_prefixed(cy_tree_next(&note->link), prefix);
}

struct cy_note *cy_note_previous(const struct cy_note *note, const char *prefix)
{
	return if_prefixed(cy_tree_previous(&note->link), prefix);
}

const char *cy_note_get(const struct cy_notes *notes, const char *key)
{
	const struct cy_note *note = find(notes, key);

	return note ? note->value : nullptr;
}

static int remember(struct cy_notes *notes, const char *key, const char *value)
{
	struct cy_note *note = malloc(sizeof(*note) + strlen(key) + strlen(value) + 2);
	char *text;

	if (!note)
		return -ENOMEM;
	note->key = text = (char *)(note + 1);
	note->value = text = stpcpy(text, key) + 1;
	stpcpy(text, value);
	cy_tree_add(&notes->all, &note->link, compare);
	return 0;
}

static void forget(struct cy_notes *notes, struct cy_note *note)
{
	cy_tree_remove(&notes->all, &note->link);
	free(note);
}

/* Running out of memory costs this one change, and not those that are in the batch already. */
static bool add_to_batch(struct cy_notes *notes, const char *key, const char *value)
{
	struct cy_buf *text = &notes->unwritten.text;
	size_t length = text->length;

	if (value)
		cy_batch_put(&notes->unwritten, CY_THIS_BOOT, CY_PATH(JOURNAL_PREFIX "%s", key),
			     value);
	else
		cy_batch_delete(&notes->unwritten, CY_THIS_BOOT, CY_PATH(JOURNAL_PREFIX "%s", key));
	return !cy_buf_undo_failure(text, length);
}

int cy_note_put(struct cy_notes *notes, const char *key, const char *value)
{
	struct cy_note *old = find(notes, key);
	size_t length = notes->unwritten.text.length;

	if (cy_streq(old ? old->value : nullptr, value))
		return 0;
	if (!value) {
		add_to_batch(notes, key, nullptr);
	} else if (!add_to_batch(notes, key, value) || remember(notes, key, value) < 0) {
		cy_buf_truncate(&notes->unwritten.text, length);
		return -ENOMEM;
	}
	if (old)
		forget(notes, old);
	else
		notes->grew = true;
	return 0;
}

void cy_note_hide(struct cy_notes *notes, const char *key)
{
	struct cy_note *note = find(notes, key);

	if (note)
		forget(notes, note);
}

void cy_note_drop_hidden(struct cy_notes *notes, const char *key)
{
	if (!find(notes, key))
		add_to_batch(notes, key, nullptr);
}

void cy_notes_drop(struct cy_notes *notes, const char *prefix)
{
	cy_for_each_note(note, notes, prefix)
		cy_note_put(notes, note->key, nullptr);
}

void cy_notes_drop_in(const struct cy_notes *notes, const char *prefix, struct cy_batch *batch)
{
	cy_for_each_note(note, notes, prefix)
		cy_batch_delete(batch, CY_THIS_BOOT, CY_PATH(JOURNAL_PREFIX "%s", note->key));
}

pid_t cy_note_pid(const struct cy_note *note)
{
	return (pid_t)strtol(strrchr(note->key, ' ') ?: "", nullptr, 10);
}

void cy_notes_drop_dead(struct cy_notes *notes, const char *prefix)
{
	cy_for_each_note(note, notes, prefix)
		if (cy_note_pid(note) > 0 && kill(cy_note_pid(note), 0) < 0 && errno == ESRCH)
			cy_note_put(notes, note->key, nullptr);
}

int cy_note_split(const char *value, struct cy_buf *copy, const char **lines, size_t n)
{
	char *rest;

	cy_buf_truncate(copy, 0);
	cy_buf_puts(copy, value ?: "");
	rest = copy->data;
	for (size_t i = 0; i < n; i++)
		lines[i] = strsep(&rest, "\n") ?: "";
	return copy->failed ? -ENOMEM : 0;
}

static int load_one(const char *key, const char *value, void *notes, struct cy_error *err)
{
	return remember(notes, key + strlen(JOURNAL_PREFIX), value) < 0 ? cy_fail_oom(err) : 0;
}

int cy_notes_load(struct cy_notes *notes, struct cy_journal *journal, struct cy_error *err)
{
	notes->journal = journal;
	return cy_journal_replay(journal, JOURNAL_PREFIX, load_one, notes, err);
}

void cy_notes_clear(struct cy_notes *notes)
{
	while (notes->all.root)
		forget(notes, note_of(notes->all.root));
	cy_batch_free(&notes->unwritten);
}

static void start_afresh(struct cy_notes *notes)
{
	cy_batch_free(&notes->unwritten);
	notes->grew = false;
}

int cy_notes_flush(struct cy_notes *notes, struct cy_error *err)
{
	int r = 0;

	if (!notes->grew)
		cy_notes_flush_eventually(notes);
	else if ((r = cy_journal_append(notes->journal, &notes->unwritten, err)) == 0)
		start_afresh(notes);
	return r;
}

void cy_notes_flush_eventually(struct cy_notes *notes)
{
	if (!notes->unwritten.text.length ||
	    cy_journal_append_eventually(notes->journal, &notes->unwritten))
		start_afresh(notes);
}

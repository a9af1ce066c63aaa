/*
 * What giving back needs: a sorted map from keys to text, with a copy in the journal. A note is
 * flushed before the change that it describes, and dropped after that change was taken back.
 * docs/cgroups.md lists the keys.
 */
#pragma once

#include "common/tree.h"
#include "journal/journal.h"

struct cy_note {
	struct cy_link link;
	const char *key, *value;
};

struct cy_notes {
	struct cy_tree all;
	struct cy_journal *journal;
	struct cy_batch unwritten;
	bool grew; /* the batch has a new key, so it may not be put off */
};

int cy_notes_load(struct cy_notes *notes, struct cy_journal *journal, struct cy_error *err);
void cy_notes_clear(struct cy_notes *notes);
/* Fails only if something that was never noted before cannot be written. */
int cy_notes_flush(struct cy_notes *notes, struct cy_error *err);
/* For what goes ahead whatever the disk says. */
void cy_notes_flush_eventually(struct cy_notes *notes);

/* The value lives until the note is changed. */
const char *cy_note_get(const struct cy_notes *notes, const char *key);
/* A nullptr value drops the note. Fails only for lack of memory. */
int cy_note_put(struct cy_notes *notes, const char *key, const char *value);
/* Drops a note in two halves: from memory, and then, unless it has been put again, the journal. */
void cy_note_hide(struct cy_notes *notes, const char *key);
void cy_note_drop_hidden(struct cy_notes *notes, const char *key);
void cy_notes_drop(struct cy_notes *notes, const char *prefix);
/* Adds the removal of these notes to somebody else's batch. */
void cy_notes_drop_in(const struct cy_notes *notes, const char *prefix, struct cy_batch *batch);

/* The notes with a prefix, in order. Each returns nullptr at the end. */
struct cy_note *cy_note_first(const struct cy_notes *notes, const char *prefix);
struct cy_note *cy_note_last(const struct cy_notes *notes, const char *prefix);
struct cy_note *cy_note_next(const struct cy_note *note, const char *prefix);
struct cy_note *cy_note_previous(const struct cy_note *note, const char *prefix);

/* The body may change or drop the note that it is given, and no other with the prefix. */
#define cy_for_each_note(note, notes, prefix)                             \
	for (struct cy_note *note = cy_note_first(notes, prefix), *then_; \
	     (note) && (then_ = cy_note_next(note, prefix), true); (note) = then_)
#define cy_for_each_note_reverse(note, notes, prefix)                    \
	for (struct cy_note *note = cy_note_last(notes, prefix), *then_; \
	     (note) && (then_ = cy_note_previous(note, prefix), true); (note) = then_)

/* For notes whose key ends in the id of a process or thread, and whose value starts with its start.
 */
pid_t cy_note_pid(const struct cy_note *note);
void cy_notes_drop_dead(struct cy_notes *notes, const char *prefix);

/* Splits a copy of a value at its newlines. Lines that it lacks are empty. */
int cy_note_split(const char *value, struct cy_buf *copy, const char **lines, size_t n);

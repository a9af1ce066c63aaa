/*
 * The journal's text, without its file: framing batches, and reading a whole journal into the map
 * that it stands for. Private to journal/ and its tests. docs/state.md has the format.
 */
#pragma once

#include <uthash.h>

#include "journal/journal.h"

struct cy_journal_entry {
	const char *key, *value, *boot_id;
	enum cy_lifetime lifetime;
	UT_hash_handle hh;
};

/* Zeroed is empty. */
struct cy_journal_map {
	struct cy_journal_entry *entries; /* in the order in which they were first put */
	size_t sound_length;		  /* of the text without a torn tail */
	size_t damaged_bytes, first_damage;
};

void cy_journal_add_header(struct cy_buf *out);
/* Appends the batch between its begin and commit lines. */
void cy_journal_add_batch(struct cy_buf *out, const char *boot_id, const struct cy_batch *batch);

/*
 * Fills the map with what is live in this boot. The text is decoded in place, and the entries
 * point into it. Fails only for a newer format or for lack of memory; clear the map either way.
 */
int cy_journal_parse(char *text, size_t length, const char *boot_id, struct cy_journal_map *map,
		     struct cy_error *err);
void cy_journal_map_clear(struct cy_journal_map *map);
/* About the size of a journal that holds just these entries. */
size_t cy_journal_map_bytes(const struct cy_journal_map *map);

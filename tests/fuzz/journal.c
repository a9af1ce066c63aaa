/* Each piece of the input becomes raw bytes, the body of a sealed batch, or a key and its value. */
#include "journal/format.h"
#include "tests/fuzz/fuzz.h"

#define BOOT "now"

/* The map as a compacted journal. The text is copied to its exact size, for the sanitizer. */
static int compact(const struct cy_buf *text, struct cy_buf *out, struct cy_journal_map *sizes)
{
	CY_AUTO(cy_journal_map_clear) struct cy_journal_map map = {};
	CY_AUTO_FREE char *copy = memcpy(malloc(text->length), text->data, text->length);
	int r = cy_journal_parse(copy, text->length, BOOT, &map, nullptr);

	cy_journal_add_header(out);
	for (const struct cy_journal_entry *entry = map.entries; entry; entry = entry->hh.next) {
		CY_AUTO_BATCH struct cy_batch batch = {};

		require(entry->lifetime == CY_FOREVER || cy_streq(entry->boot_id, BOOT));
		cy_batch_put(&batch, entry->lifetime, entry->key, entry->value);
		cy_journal_add_batch(out, entry->boot_id, &batch);
	}
	require(map.sound_length <= text->length && map.damaged_bytes <= text->length);
	*sizes = map;
	sizes->entries = nullptr;
	return r;
}

static void add_piece(struct cy_buf *text, const struct pieces *piece)
{
	CY_AUTO_BATCH struct cy_batch batch = {};

	if (!piece->length) {
		cy_journal_add_header(text);
	} else if (*piece->text == '+' || *piece->text == '-') {
		cy_buf_add(&batch.text, piece->text + 1, piece->length - 1);
		cy_journal_add_batch(text, *piece->text == '+' ? BOOT : "earlier", &batch);
	} else {
		cy_buf_add(text, piece->text, piece->length);
	}
}

/* Whatever came before an intact batch, and whatever it holds, it is read as it was written. */
static void require_found_after(struct cy_buf *text, const char *word)
{
	CY_AUTO(cy_journal_map_clear) struct cy_journal_map map = {};
	CY_AUTO_BATCH struct cy_batch batch = {};
	struct cy_journal_entry *entry;

	cy_batch_put(&batch, CY_THIS_BOOT, word, word);
	cy_journal_add_batch(text, BOOT, &batch);
	require(cy_journal_parse(text->data, text->length, BOOT, &map, nullptr) == 0);
	require(map.sound_length == text->length);
	HASH_FIND_STR(map.entries, word, entry);
	require(entry);
	require_same(entry->value, word);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CY_AUTO_BUF struct cy_buf text = {}, once = {}, twice = {};
	CY_AUTO_FREE char *word = strndup((const char *)data, size);
	struct cy_journal_map sizes;
	int r;

	for (struct pieces pieces = PIECES(data, size); next_piece(&pieces);)
		add_piece(&text, &pieces);
	r = compact(&text, &once, &sizes);
	require(r == 0 || r == -EPROTONOSUPPORT);
	if (r < 0)
		return 0;
	require(compact(&once, &twice, &sizes) == 0);
	require(sizes.sound_length == once.length && !sizes.damaged_bytes);
	require_same(once.data, twice.data);
	require_found_after(&text, word);
	return 0;
}

/*
 * The journal: a map from keys to text, kept as one append-only file of checksummed batches. It
 * knows nothing of what it stores, and holds none of it in memory. docs/state.md has the format.
 * One thread at a time may use it.
 */
#pragma once

#include "common/buf.h"
#include "common/error.h"

struct cy_journal;

enum cy_lifetime {
	CY_THIS_BOOT, /* survives a crash of the daemon, and is dropped after a reboot */
	CY_FOREVER,   /* survives a power loss: a batch with such an entry is synced */
};

/*
 * Keys and values are any text without NUL. The entries take effect together or not at all. A key
 * has the lifetime of its last put. Zeroed is empty, and appending an empty batch does nothing.
 */
struct cy_batch {
	struct cy_buf text;
	bool durable;
};

#define CY_AUTO_BATCH CY_AUTO(cy_batch_free)

void cy_batch_put(struct cy_batch *batch, enum cy_lifetime lifetime, const char *key,
		  const char *value);
void cy_batch_delete(struct cy_batch *batch, enum cy_lifetime lifetime, const char *key);
void cy_batch_free(struct cy_batch *batch);

/*
 * Creates the folder if need be and locks it: EBUSY if another daemon has it. A journal from a
 * newer release is refused. A damaged one is set aside, and what can be read of it is used.
 * A full disk does not prevent this, provided that the folder exists.
 */
int cy_journal_open(const char *folder, const char *boot_id, struct cy_journal **journal,
		    struct cy_error *err);
void cy_journal_close(struct cy_journal *journal);
/* What was wrong with the file when it was opened and where it was set aside, or nullptr. */
const char *cy_journal_damage(const struct cy_journal *journal);

typedef int cy_journal_visitor(const char *key, const char *value, void *context,
			       struct cy_error *err);

/*
 * Visits what the journal held when it was opened: the keys with this prefix, in the order in
 * which they were first put since their last delete. Stops at a negative result. The visitor may
 * append. Keys and values live until cy_journal_forget(), which gives their memory back.
 */
int cy_journal_replay(struct cy_journal *journal, const char *prefix, cy_journal_visitor *visit,
		      void *context, struct cy_error *err);
void cy_journal_forget(struct cy_journal *journal);

/* On failure, a full disk included, the journal is as it was. */
int cy_journal_append(struct cy_journal *journal, const struct cy_batch *batch,
		      struct cy_error *err);
/*
 * For what has happened regardless: if the batch cannot be written now, it precedes the next.
 * False if there was no memory to take it in.
 */
bool cy_journal_append_eventually(struct cy_journal *journal, const struct cy_batch *batch);

/*
 * Compaction keeps the file within a constant factor of what is live. Its slow part is done
 * beforehand on a thread of the journal's own, and what is left takes two syncs. One that fails
 * changes nothing, and is not wanted again until the file has grown.
 */
bool cy_journal_wants_compaction(const struct cy_journal *journal);
int cy_journal_compact(struct cy_journal *journal, struct cy_error *err);

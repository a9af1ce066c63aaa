/*
 * The slow part of a compaction, on a thread of its own while appends go on: a new file with what
 * is live in the journal so far. Private to journal/.
 */
#pragma once

#include "common/macro.h"

struct cy_draft;

/* Borrows the descriptors and the ID until it is finished. nullptr if no thread can be had. */
struct cy_draft *cy_draft_start(int folder_fd, int journal_fd, size_t length, const char *boot_id);
bool cy_draft_is_ready(const struct cy_draft *draft);
/*
 * Waits for it, adds what has been appended up to this length, and frees it. Returns the descriptor
 * of CY_JOURNAL_NEW_NAME. After any trouble, damage included, there is no such file.
 */
int cy_draft_finish(struct cy_draft *draft, size_t length);

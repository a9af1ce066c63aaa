/* The journal's file in memory, and a new file with what is live in it. Private to journal/. */
#pragma once

#include "journal/format.h"

#define CY_JOURNAL_NAME "journal"
#define CY_JOURNAL_NEW_NAME CY_JOURNAL_NAME ".new"

enum { CY_JOURNAL_BUFFER_BYTES = 32 << 10 };

/* Zeroed is empty. The text has a mapping of its own, which malloc cannot hold on to afterwards. */
struct cy_image {
	char *text;
	size_t length;
	struct cy_journal_map map; /* for cy_journal_parse() to fill */
};

#define CY_AUTO_IMAGE CY_AUTO(cy_image_clear)

/* Clear the image even if this fails. */
int cy_image_read(int fd, size_t offset, size_t length, struct cy_image *image);
void cy_image_clear(struct cy_image *image);
/* Creates CY_JOURNAL_NEW_NAME with these entries, not yet synced, and returns its descriptor. */
int cy_image_save(int folder_fd, const struct cy_journal_map *map);

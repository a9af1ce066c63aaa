/* The content of a file at one instant, which several open files may share. */
#pragma once

#include "fusefs/attr.h"

/* Every change forgets the recent texts, so only figures of use can be this much older. */
constexpr cy_usec CY_RECENT = CY_SECOND / 4;

struct cy_text {
	unsigned int references;
	struct cy_buf buf;
	bool mapped; /* the buffer is a mapped file, with no NUL at its end */

	/* While it is among the mount's recent texts. */
	fuse_ino_t ino;
	cy_usec made_at;
};

#define CY_AUTO_TEXT CY_AUTO(cy_text_unrefp)

/* Empties the buffer into a new text. nullptr if memory ran out, now or while filling the buffer.
 */
struct cy_text *cy_text_take(struct cy_buf *buf);
/* The content of a file in memory, or nullptr. */
struct cy_text *cy_text_map(int fd);
/* What a file holds now. EINPROGRESS if the call that needs it will be served again later. */
int cy_text_of(const struct cy_view *view, struct cy_text **text);
struct cy_text *cy_text_ref(struct cy_text *text);
void cy_text_unref(struct cy_text *text);

static inline void cy_text_unrefp(struct cy_text **text)
{
	cy_text_unref(*text);
}

/* Drops a reader's reference, and with the last reader's the mount's own. */
void cy_text_release(struct cy_fs *fs, struct cy_text *text);
/* Puts a text, which may be nullptr, among the recent ones. Takes the reference. */
void cy_texts_keep(struct cy_fs *fs, fuse_ino_t ino, struct cy_text *text);
/* Forgets the recent texts that were made before this time. */
void cy_texts_expire(struct cy_fs *fs, cy_usec before);

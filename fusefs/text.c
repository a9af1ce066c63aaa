#include "fusefs/text.h"

#include <sys/mman.h>

#include "common/background.h"
#include "common/clock.h"
#include "fusefs/forked.h"
#include "fusefs/tree.h"

enum { LARGE_TEXT = 16 << 20 }; /* giving its pages back takes about 2 ms */

struct cy_text *cy_text_take(struct cy_buf *buf)
{
	struct cy_text *text = buf->failed ? nullptr : malloc(sizeof(*text));

	if (!text) {
		cy_buf_free(buf);
		return nullptr;
	}
	*text = (struct cy_text){ .references = 1, .buf = cy_buf_take(buf) };
	return text;
}

struct cy_text *cy_text_map(int fd)
{
	struct cy_text *text = cy_text_take(&(struct cy_buf){});
	off_t size = lseek(fd, 0, SEEK_END);
	void *bytes;

	if (!text || size == 0)
		return text;
	bytes = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED) {
		cy_text_unref(text);
		return nullptr;
	}
	text->buf = (struct cy_buf){ .data = bytes, .length = size };
	text->mapped = true;
	return text;
}

struct cy_text *cy_text_ref(struct cy_text *text)
{
	if (text)
		text->references++;
	return text;
}

static void *free_text(void *context)
{
	struct cy_text *text = context;

	if (text->mapped)
		munmap(text->buf.data, text->buf.length);
	else
		cy_buf_free(&text->buf);
	free(text);
	return nullptr;
}

void cy_text_unref(struct cy_text *text)
{
	if (!text || --text->references)
		return;
	if (text->buf.length > LARGE_TEXT)
		cy_in_background(free_text, text);
	else
		free_text(text);
}

void cy_text_release(struct cy_fs *fs, struct cy_text *text)
{
	for (size_t i = 0; text && i < CY_COUNT(fs->recent); i++)
		if (fs->recent[i] == text && text->references == 2) {
			fs->recent[i] = nullptr;
			text->references--;
		}
	cy_text_unref(text);
}

void cy_texts_expire(struct cy_fs *fs, cy_usec before)
{
	for (size_t i = 0; i < CY_COUNT(fs->recent); i++)
		if (fs->recent[i] && fs->recent[i]->made_at < before)
			cy_text_unref(CY_TAKE(fs->recent[i]));
}

void cy_texts_keep(struct cy_fs *fs, fuse_ino_t ino, struct cy_text *text)
{
	size_t last = CY_COUNT(fs->recent) - 1;

	if (!text)
		return;
	text->ino = ino;
	text->made_at = cy_now();
	cy_text_unref(fs->recent[last]);
	for (size_t i = last; i > 0; i--)
		fs->recent[i] = fs->recent[i - 1];
	fs->recent[0] = text;
}

static struct cy_text *find_recent(struct cy_fs *fs, fuse_ino_t ino)
{
	cy_texts_expire(fs, cy_now() - CY_RECENT);
	for (size_t i = 0; i < CY_COUNT(fs->recent); i++)
		if (fs->recent[i] && fs->recent[i]->ino == ino)
			return fs->recent[i];
	return nullptr;
}

int cy_text_of(const struct cy_view *view, struct cy_text **text)
{
	fuse_ino_t ino = cy_view_identity(view);
	bool costly = view->attr->flags & CY_COSTLY;
	struct cy_text *found = costly ? cy_text_ref(find_recent(view->fs, ino)) : nullptr;
	struct cy_buf buf = {};

	if (!found) {
		if (cy_forked_takes_call(view->fs->forked, view))
			return -EINPROGRESS;
		cy_attr_show_file(view, &buf);
		found = cy_text_take(&buf);
		if (!found)
			return -ENOMEM;
		if (costly)
			cy_texts_keep(view->fs, ino, cy_text_ref(found));
	}
	*text = found;
	return 0;
}

#include "fusefs/text.h"

#include "common/clock.h"

/* Every change forgets the recent texts, so only figures of use can be this much older. */
#define RECENT (CY_SECOND / 4)

struct cy_text *cy_text_take(struct cy_buf *buf)
{
	struct cy_text *text = buf->failed ? NULL : malloc(sizeof(*text));

	if (!text) {
		cy_buf_free(buf);
		return NULL;
	}
	*text = (struct cy_text){ 1, *buf };
	*buf = (struct cy_buf){ 0 };
	return text;
}

struct cy_text *cy_text_ref(struct cy_text *text)
{
	if (text)
		text->references++;
	return text;
}

void cy_text_unref(struct cy_text *text)
{
	if (!text || --text->references)
		return;
	cy_buf_free(&text->buf);
	free(text);
}

void cy_text_release(struct cy_fs *fs, struct cy_text *text)
{
	for (size_t i = 0; text && i < CY_COUNT(fs->recent); i++)
		if (fs->recent[i] == text && text->references == 2) {
			fs->recent[i] = NULL;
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

static struct cy_text *render(const struct cy_view *view)
{
	struct cy_buf buf = { 0 };

	cy_attr_show_file(view, &buf);
	return cy_text_take(&buf);
}

struct cy_text *cy_text_of(const struct cy_view *view)
{
	struct cy_fs *fs = view->fs;
	struct cy_text **oldest = fs->recent, *text;

	if (!(view->attr->flags & CY_COSTLY))
		return render(view);
	cy_texts_expire(fs, cy_now() - RECENT);
	for (struct cy_text **slot = fs->recent; slot < fs->recent + CY_COUNT(fs->recent); slot++) {
		if (*slot && (*slot)->ino == view->ino)
			return cy_text_ref(*slot);
		if (!*slot || (*oldest && (*slot)->made_at < (*oldest)->made_at))
			oldest = slot;
	}
	text = render(view);
	if (!text)
		return NULL;
	text->ino = view->ino;
	text->made_at = cy_now();
	cy_text_unref(*oldest);
	*oldest = text;
	return cy_text_ref(text);
}

#include "fusefs/watch.h"

#include <poll.h>
#include <utlist.h>

#include "fusefs/tree.h"

static void set_poll(struct cy_handle *handle, struct fuse_pollhandle *poll)
{
	bool listed = handle->attr->watch != CY_WATCH_RECORD;

	if (handle->poll) {
		fuse_pollhandle_destroy(handle->poll);
		if (listed)
			DL_DELETE(handle->fs->watchers, handle);
	}
	handle->poll = poll;
	if (poll && listed)
		DL_APPEND(handle->fs->watchers, handle);
}

void cy_watch_end(struct cy_handle *handle)
{
	set_poll(handle, NULL);
}

/* The events that say the file has changed since its text was taken. */
static unsigned int news(const struct cy_handle *handle)
{
	const unsigned int changed = POLLIN | POLLRDNORM | POLLPRI;
	CY_AUTO_TEXT struct cy_text *now = NULL;
	struct cy_view view;

	if (handle->attr->watch == CY_WATCH_EVENTS)
		return cy_handle_has_new_events(handle) ? changed : 0;
	if (cy_view_of(handle->fs, &handle->opener, handle->ino, &view) < 0)
		return changed | POLLHUP;
	if (cy_text_of(&view, &now) < 0)
		return changed;
	return cy_streq(cy_buf_text(&now->buf), cy_buf_text(&handle->text->buf)) ? 0 : changed;
}

unsigned int cy_watch_poll(struct cy_handle *handle, struct fuse_pollhandle *poll)
{
	unsigned int ready;

	if (handle->attr->watch == CY_WATCH_NONE) {
		if (poll)
			fuse_pollhandle_destroy(poll);
		return POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM;
	}
	if (poll)
		set_poll(handle, poll);
	ready = news(handle);
	handle->spent |= ready != 0;
	handle->pieces = 0;
	return cy_handle_has_unread_text(handle) ? ready | POLLIN | POLLRDNORM : ready;
}

/* The kernel then polls again, and asks to be woken again if there was nothing. */
static void wake(struct cy_handle *handle)
{
	if (handle->poll)
		fuse_lowlevel_notify_poll(handle->poll);
	set_poll(handle, NULL);
}

void cy_watch_wake_container(struct cy_fs *fs, const struct cy_container *container)
{
	fuse_ino_t first = cy_ino(CY_AT_CONTAINER, container->serial, 0);
	fuse_ino_t end = cy_ino(CY_AT_CONTAINER + 1, container->serial, 0);

	for (struct cy_handle *handle = cy_handle_from(fs, first, 0); handle && handle->ino < end;
	     handle = cy_handle_next(handle))
		if (handle->attr->watch == CY_WATCH_RECORD)
			wake(handle);
}

void cy_watch_wake_changed(struct cy_fs *fs)
{
	struct cy_handle *handle, *next;

	DL_FOREACH_SAFE(fs->watchers, handle, next)
		if (news(handle))
			wake(handle);
}

#include "fusefs/watch.h"

#include <poll.h>
#include <utlist.h>

#include "fusefs/tree.h"

/* nullptr for those that are found through their container alone. */
static struct cy_handle **list_of(const struct cy_handle *handle)
{
	if (handle->attr->watch == CY_WATCH_EVENTS)
		return &handle->fs->event_watchers;
	return handle->attr->watch == CY_WATCH_POOLS ? &handle->fs->pool_watchers : nullptr;
}

static void set_poll(struct cy_handle *handle, struct fuse_pollhandle *poll)
{
	struct cy_handle **list = list_of(handle);

	if (handle->poll) {
		fuse_pollhandle_destroy(handle->poll);
		if (list)
			DL_DELETE(*list, handle);
	}
	handle->poll = poll;
	if (poll && list)
		DL_APPEND(*list, handle);
}

void cy_watch_end(struct cy_handle *handle)
{
	set_poll(handle, nullptr);
}

/* The events that say the file has changed since its text was taken. */
static unsigned int news(const struct cy_handle *handle)
{
	const unsigned int changed = POLLIN | POLLRDNORM | POLLPRI;
	CY_AUTO_TEXT struct cy_text *now = nullptr;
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
	set_poll(handle, nullptr);
}

static void wake_container(struct cy_fs *fs, const struct cy_container *container)
{
	fuse_ino_t first = cy_ino(CY_AT_CONTAINER, container->serial, 0);
	fuse_ino_t end = cy_ino(CY_AT_CONTAINER + 1, container->serial, 0);

	for (struct cy_handle *handle = cy_handle_from(fs, first, 0); handle && handle->ino < end;
	     handle = cy_handle_next(handle))
		wake(handle);
}

static bool holds_cores(const struct cy_record *record)
{
	return record && record->grant.held;
}

void cy_watch_note(struct cy_fs *fs, const struct cy_change *change)
{
	if (change->kind == CY_CHANGE_NODE) {
		fs->pools_changed = true;
	} else if (change->kind == CY_CHANGE_CONTAINER) {
		wake_container(fs, change->container.object);
		fs->pools_changed |= holds_cores(change->container.before) ||
				     holds_cores(change->container.after);
	}
}

static void wake_those_with_news(struct cy_handle *watchers)
{
	struct cy_handle *handle, *next;

	DL_FOREACH_SAFE(watchers, handle, next)
		if (news(handle))
			wake(handle);
}

void cy_watch_wake(struct cy_fs *fs)
{
	wake_those_with_news(fs->event_watchers);
	if (fs->pools_changed)
		wake_those_with_news(fs->pool_watchers);
	fs->pools_changed = false;
}

#include "fusefs/handle.h"

#include "fusefs/private.h"
#include "fusefs/tree.h"
#include "fusefs/watch.h"
#include "fusefs/writer.h"

enum {
	SMALL_TEXT = 1024, /* bounded by the number of open files alone */
	MAX_PIECES = 64,   /* of `events` before an end of file, so that a slow cat ends too */
};

static struct cy_handle *handle_at(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct cy_handle, by_file) : nullptr;
}

/* By file, then by process, then newest first. */
static int compare_handles(const struct cy_link *first, const struct cy_link *second)
{
	const struct cy_handle *a = handle_at(first), *b = handle_at(second);

	if (a->ino != b->ino)
		return CY_COMPARE(a->ino, b->ino);
	if (a->opener.pid != b->opener.pid)
		return CY_COMPARE(a->opener.pid, b->opener.pid);
	return CY_COMPARE(b->number, a->number);
}

struct cy_handle *cy_handle_from(struct cy_fs *fs, fuse_ino_t ino, pid_t pid)
{
	const struct cy_handle probe = { .ino = ino, .opener.pid = pid, .number = UINT64_MAX };

	return handle_at(cy_tree_after(&fs->handles, &probe.by_file, compare_handles));
}

struct cy_handle *cy_handle_next(const struct cy_handle *handle)
{
	return handle_at(cy_tree_next(&handle->by_file));
}

bool cy_handle_is_alone(const struct cy_handle *handle)
{
	const struct cy_handle *before = handle_at(cy_tree_previous(&handle->by_file));
	const struct cy_handle *after = cy_handle_next(handle);

	return !(before && before->ino == handle->ino) && !(after && after->ino == handle->ino);
}

static off_t text_end(const struct cy_handle *handle)
{
	return MAX(handle->origin, 0) + (off_t)handle->text->buf.length;
}

void cy_handle_account(struct cy_handle *handle)
{
	size_t cost = (handle->text ? handle->text->buf.length : 0) +
		      (handle->writer ? cy_writer_size(handle->writer) : 0);

	handle->user->held += cost - handle->charged;
	handle->charged = cost;
}

static void set_text(struct cy_handle *handle, struct cy_text *text, off_t origin)
{
	cy_text_release(handle->fs, handle->text);
	handle->text = text;
	handle->origin = origin;
	handle->position = MAX(origin, 0);
	handle->spent = false;
	cy_handle_account(handle);
}

/* A user who holds too much must still be able to learn why they are refused. */
static bool is_affordable(const struct cy_handle *handle, const struct cy_text *text)
{
	return text->buf.length <= MAX(handle->charged, SMALL_TEXT) ||
	       cy_user_check(handle->user, nullptr) == 0;
}

static int take_text(struct cy_handle *handle, const struct cy_view *view, off_t origin,
		     struct cy_error *err)
{
	CY_AUTO_TEXT struct cy_text *text = nullptr;
	int r = cy_text_of(view, &text);

	if (r < 0)
		return cy_fail(err, -r, "%s", strerror(-r));
	if (!is_affordable(handle, text))
		return cy_user_check(handle->user, err);
	set_text(handle, CY_TAKE(text), origin);
	if (handle->attr->watch == CY_WATCH_EVENTS)
		handle->at_event = cy_engine_events(handle->fs->engine).start;
	return 0;
}

int cy_handle_new(const struct cy_view *view, int flags, struct cy_handle **handle,
		  struct cy_error *err)
{
	struct cy_fs *fs = view->fs;
	struct cy_user *user = cy_user_get(fs, view->caller.uid);
	struct cy_handle *made;
	int r = 0;

	if (!user)
		return cy_fail_oom(err);
	if (!user->admin && user->n_handles >= CY_MAX_OPEN_FILES)
		return cy_fail(err, EFBIG, "user %u has %d files open, the most that one user may",
			       user->uid, CY_MAX_OPEN_FILES);
	made = malloc(sizeof(*made));
	if (!made)
		return cy_fail_oom(err);
	*made = (struct cy_handle){
		.fs = fs,
		.user = user,
		.opener = view->caller,
		.ino = view->ino,
		.number = ++fs->last_number,
		.attr = view->attr,
		.private_file = cy_private_ref(view->private_file),
	};
	user->n_handles++;
	cy_tree_add(&fs->handles, &made->by_file, compare_handles);
	if ((flags & O_ACCMODE) != O_RDONLY)
		r = cy_writer_new(view, flags, &made->writer, err);
	else if (view->attr != &cy_scratch_attr)
		r = take_text(made, view, 0, err);
	if (r < 0) {
		cy_handle_free(made);
		return r;
	}
	cy_handle_account(made);
	*handle = made;
	return 0;
}

void cy_handle_free(struct cy_handle *handle)
{
	struct cy_fs *fs = handle->fs;

	if (handle->creator)
		cy_private_unlink(fs, handle->private_file);
	cy_private_unref(fs, handle->private_file);
	cy_writer_free(handle->writer);
	cy_watch_end(handle);
	cy_text_release(fs, handle->text);
	cy_tree_remove(&fs->handles, &handle->by_file);
	handle->user->held -= handle->charged;
	handle->user->n_handles--;
	free(handle);
}

void cy_handles_free(struct cy_fs *fs)
{
	while (fs->handles.root)
		cy_handle_free(handle_at(fs->handles.root));
}

/* A write has moved the file's position by an amount that means nothing to the reader. */
void cy_handle_answer(struct cy_handle *handle, struct cy_text *answer)
{
	set_text(handle, answer, -1);
	handle->answer = answer;
}

/*
 * Takes the piece of `events` that begins at this offset, if there is one. Pieces end with a line,
 * so a reader that falls behind what is kept loses whole lines.
 */
static int follow_events(struct cy_handle *handle, off_t offset)
{
	struct cy_event_window events = cy_engine_events(handle->fs->engine);
	int64_t wanted = (int64_t)handle->at_event + MIN(offset - handle->origin, INT64_MAX / 2);
	uint64_t from = MAX(wanted, (int64_t)events.start);
	CY_AUTO_TEXT struct cy_text *piece = nullptr;
	struct cy_buf buf = {};

	if (from >= events.end || ++handle->pieces > MAX_PIECES) {
		handle->pieces = 0;
		return 0;
	}
	cy_buf_add(&buf, events.text + (from - events.start), events.end - from);
	piece = cy_text_take(&buf);
	if (!piece)
		return -ENOMEM;
	if (!is_affordable(handle, piece))
		return -EFBIG;
	set_text(handle, CY_TAKE(piece), offset);
	handle->at_event = from;
	return 0;
}

static int prepare_read(struct cy_handle *handle, off_t offset)
{
	struct cy_view view;
	int r;

	if (handle->attr->watch == CY_WATCH_EVENTS)
		return offset >= handle->origin && offset < text_end(handle)
			       ? 0
			       : follow_events(handle, offset);
	if (!handle->text || (offset == 0 && handle->spent && !handle->answer)) {
		r = cy_view_of(handle->fs, &handle->opener, handle->ino, &view);
		if (r == 0)
			r = take_text(handle, &view, handle->origin, nullptr);
		if (r < 0)
			return r;
	}
	if (handle->origin < 0)
		handle->origin = offset;
	else if (offset < handle->origin)
		handle->origin = 0;
	return 0;
}

static size_t reply_part(fuse_req_t req, const struct cy_buf *buf, size_t size, off_t from)
{
	size = from >= 0 && from < (off_t)buf->length ? MIN(size, buf->length - from) : 0;
	fuse_reply_buf(req, size ? buf->data + from : nullptr, size);
	return size;
}

void cy_handle_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset)
{
	int r;

	if (handle->attr == &cy_scratch_attr) {
		reply_part(req, &handle->private_file->content, size, offset);
		return;
	}
	r = prepare_read(handle, offset);
	if (r < 0) {
		cy_reply_failure(req, r);
		return;
	}
	size = reply_part(req, &handle->text->buf, size, offset - handle->origin);
	handle->position = offset + (off_t)size;
	handle->spent = true;
}

/* To one descriptor `events` only ever grows, or tail -f would start over. */
static off_t events_size(const struct cy_handle *handle)
{
	struct cy_event_window events = cy_engine_events(handle->fs->engine);

	return text_end(handle) +
	       (off_t)(events.end - MAX(handle->at_event + handle->text->buf.length, events.start));
}

bool cy_handle_has_unread_text(const struct cy_handle *handle)
{
	return handle->position < text_end(handle);
}

bool cy_handle_has_new_events(const struct cy_handle *handle)
{
	return events_size(handle) > MAX(handle->position, text_end(handle));
}

/* fstat(2) does not say which descriptor it means, so the process's newest stands in. */
static const struct cy_handle *newest_handle(const struct cy_view *view)
{
	pid_t pid = view->viewer ?: view->caller.pid;
	const struct cy_handle *handle = cy_handle_from(view->fs, view->ino, pid);

	return handle && handle->ino == view->ino && handle->opener.pid == pid &&
			       handle->opener.uid == view->caller.uid
		       ? handle
		       : nullptr;
}

bool cy_view_is_open(const struct cy_view *view)
{
	return newest_handle(view);
}

off_t cy_view_size(const struct cy_view *view)
{
	const struct cy_handle *open = newest_handle(view);
	CY_AUTO_TEXT struct cy_text *text = nullptr;

	if (!view->attr)
		return 0;
	if (view->attr == &cy_scratch_attr)
		return (off_t)view->private_file->content.length;
	if (open && view->attr->watch == CY_WATCH_EVENTS)
		return events_size(open);
	if (open && open->text && (!open->spent || cy_handle_has_unread_text(open)))
		return (off_t)open->text->buf.length;
	return cy_text_of(view, &text) ?: (off_t)text->buf.length;
}

off_t cy_handle_seek_end(struct cy_handle *handle, const struct cy_view *view)
{
	if (!handle->text)
		return cy_view_size(view);
	handle->position =
		handle->attr->watch == CY_WATCH_EVENTS ? events_size(handle) : text_end(handle);
	return handle->position;
}

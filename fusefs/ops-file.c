/* Calls on an inode or an open file. */
#include "fusefs/ops.h"
#include "fusefs/pagecache.h"
#include "fusefs/private.h"
#include "fusefs/tree.h"
#include "fusefs/watch.h"
#include "fusefs/writer.h"

static struct cy_handle *handle_of(const struct fuse_file_info *info)
{
	return (struct cy_handle *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void reply_attr(fuse_req_t req, const struct cy_view *view, off_t size)
{
	struct stat st;
	int r = cy_op_stat(view, size, &st);

	if (r < 0)
		cy_reply_failure(req, r);
	else
		fuse_reply_attr(req, &st, 0);
}

/* With direct I/O, only a seek from the end names its descriptor. */
void cy_op_getattr(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	struct cy_view view;

	if (cy_op_view(req, ino, &view))
		reply_attr(req, &view,
			   info && view.attr ? cy_handle_seek_end(handle_of(info), &view)
					     : cy_view_size(&view));
}

static bool owns(const struct cy_view *view)
{
	return cy_engine_is_admin(view->fs->engine, view->caller.uid) ||
	       cy_view_owner(view) == view->caller.uid;
}

static bool may_write(const struct cy_view *view)
{
	return cy_view_mode(view) & (owns(view) ? S_IWUSR : S_IWOTH);
}

/* Nothing changes but the size of a scratch file. */
void cy_op_setattr(fuse_req_t req, fuse_ino_t ino, struct stat *wanted, int fields,
		   struct fuse_file_info *info)
{
	bool resizes = fields & FUSE_SET_ATTR_SIZE;
	struct cy_error err;
	struct cy_view view;

	if (!cy_op_view(req, ino, &view))
		return;
	if (resizes ? !info && !may_write(&view) : !owns(&view))
		fuse_reply_err(req, resizes ? EACCES : EPERM);
	else if (resizes && view.attr == &cy_scratch_attr &&
		 cy_scratch_resize(view.private_file, wanted->st_size, &err) < 0)
		cy_op_refuse(req, &view, nullptr, &err);
	else
		reply_attr(req, &view, cy_view_size(&view));
}

void cy_op_access(fuse_req_t req, fuse_ino_t ino, int mask)
{
	struct cy_view view;

	if (cy_op_view(req, ino, &view))
		fuse_reply_err(req, (mask & W_OK && !may_write(&view)) || (mask & X_OK && view.attr)
					    ? EACCES
					    : 0);
}

void cy_op_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	struct cy_handle *handle;
	struct cy_error err;
	struct cy_view view;

	if (!cy_op_view_to_open(req, ino, &view))
		return;
	if (cy_op_open_view(&view, info, &handle, &err) < 0) {
		cy_op_refuse(req, &view, nullptr, &err);
		return;
	}
	if (cy_page_cache_raise_size(view.fs->page_cache, handle) < 0) {
		/* Keeps a costly text among the recent ones, for the second try. */
		struct cy_text *text = cy_text_ref(handle->text);

		cy_handle_free(handle);
		cy_text_unref(text);
		fuse_reply_err(req, ESTALE);
	} else if (fuse_reply_open(req, info) < 0) {
		cy_handle_free(handle);
	}
}

/* Only a read that goes straight to a process says whose it is. */
void cy_op_read(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
		struct fuse_file_info *info)
{
	struct cy_handle *handle = handle_of(info);

	if (handle->writer)
		cy_writer_read(handle, req, size, offset);
	else if (info->lock_owner)
		cy_handle_read(handle, req, size, offset);
	else
		cy_page_cache_read(handle, req, size, offset);
}

void cy_op_write(fuse_req_t req, fuse_ino_t ino, const char *bytes, size_t length, off_t offset,
		 struct fuse_file_info *info)
{
	cy_writer_write(handle_of(info), req, bytes, length, offset, info->lock_owner);
}

void cy_op_flush(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	if (handle_of(info)->writer)
		cy_writer_flush(handle_of(info), req, info->lock_owner);
	else
		fuse_reply_err(req, 0);
}

void cy_op_fsync(fuse_req_t req, fuse_ino_t ino, int data_only, struct fuse_file_info *info)
{
	info->lock_owner = 0;
	cy_op_flush(req, ino, info);
}

void cy_op_release(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	cy_handle_free(handle_of(info));
	fuse_reply_err(req, 0);
}

void cy_op_poll(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info,
		struct fuse_pollhandle *poll)
{
	fuse_reply_poll(req, cy_watch_poll(handle_of(info), poll));
}

#include "fusefs/ops.h"
#include "fusefs/pagecache.h"
#include "fusefs/tree.h"
#include "fusefs/user.h"
#include "fusefs/writer.h"

static struct cy_handle *handle_of(const struct fuse_file_info *info)
{
	return (struct cy_handle *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

/*
 * tar and find, which walk from an open folder, forgive only ENOENT. But an open may be meant to
 * create a placement, which the kernel does only after ESTALE.
 */
static bool find_view(fuse_req_t req, fuse_ino_t ino, bool to_open, struct cy_view *view)
{
	struct cy_caller caller = cy_caller_of(req);
	struct cy_fs *fs = fuse_req_userdata(req);
	bool may_create;

	if (cy_view_of(fs, &caller, ino, view) == 0)
		return true;
	may_create = to_open && view->place == CY_AT_PLACEMENT;
	fuse_reply_err(req, !may_create && cy_ino_is_gone(fs, ino) ? ENOENT : ESTALE);
	return false;
}

bool cy_op_view(fuse_req_t req, fuse_ino_t ino, struct cy_view *view)
{
	return find_view(req, ino, false, view);
}

void cy_op_refuse(fuse_req_t req, const struct cy_view *view, const char *name,
		  struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf path = { 0 };

	cy_view_path(view, name, &path);
	if (err->code != EINPROGRESS)
		cy_engine_refuse(view->fs->engine, view->caller.uid, cy_buf_text(&path), err);
	cy_reply_failure(req, -err->code);
}

int cy_op_stat(const struct cy_view *view, off_t size, struct stat *st)
{
	if (size < 0)
		return (int)size;
	if (view->attr)
		cy_page_cache_note_size(view->fs->page_cache, view->ino, size);
	*st = (struct stat){
		.st_ino = cy_view_identity(view),
		.st_mode = cy_view_mode(view),
		.st_nlink = 1,
		.st_uid = cy_view_owner(view),
		.st_gid = view->fs->gid,
		.st_size = size,
		.st_blocks = howmany(size, 512), /* with fewer, cp and tar would look for holes */
		.st_atim = view->fs->changed_at,
		.st_mtim = view->fs->changed_at,
		.st_ctim = view->fs->mounted_at,
	};
	return 0;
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
		cy_op_refuse(req, &view, NULL, &err);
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

/* Who may write is for the engine to say, when there is something to decide. */
int cy_op_open_view(const struct cy_view *view, struct fuse_file_info *info,
		    struct cy_handle **handle, struct cy_error *err)
{
	int r;

	if (view->private_file && view->private_file->user->uid != view->caller.uid)
		return cy_fail(err, EACCES, "this file is private to another user");
	if (view->attr == &cy_scratch_attr && info->flags & O_TRUNC) {
		r = cy_scratch_resize(view->private_file, 0, err);
		if (r < 0)
			return r;
	}
	r = cy_handle_new(view, info->flags, handle, err);
	if (r < 0)
		return r;
	info->fh = (uintptr_t)*handle;
	info->direct_io = true;
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 11)
	info->noflush = !(*handle)->writer || view->attr == &cy_scratch_attr;
#endif
	return 0;
}

void cy_op_open(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	struct cy_handle *handle;
	struct cy_error err;
	struct cy_view view;

	if (!find_view(req, ino, true, &view))
		return;
	if (cy_op_open_view(&view, info, &handle, &err) < 0) {
		cy_op_refuse(req, &view, NULL, &err);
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
	fuse_reply_poll(req, cy_handle_poll(handle_of(info), poll));
}

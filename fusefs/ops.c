#include "fusefs/ops.h"

#include "fusefs/pagecache.h"
#include "fusefs/private.h"
#include "fusefs/tree.h"

constexpr double FOR_EVER = 1e9; /* seconds */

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

bool cy_op_view_to_open(fuse_req_t req, fuse_ino_t ino, struct cy_view *view)
{
	return find_view(req, ino, true, view);
}

bool cy_op_find_name(fuse_req_t req, fuse_ino_t parent, const char *name, struct cy_view *folder,
		     struct cy_view *child)
{
	if (!cy_op_view(req, parent, folder))
		return false;
	if (cy_view_child(folder, name, child) == 0)
		return true;
	fuse_reply_err(req, ENOENT);
	return false;
}

void cy_op_refuse(fuse_req_t req, const struct cy_view *view, const char *name,
		  struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf path = {};

	cy_view_path(view, name, &path);
	if (err->code != EINPROGRESS)
		cy_engine_refuse(view->fs->engine, view->caller.uid, cy_buf_text(&path), err);
	cy_reply_failure(req, -err->code);
}

void cy_op_refuse_name(fuse_req_t req, const struct cy_view *folder, const char *name, int code,
		       const char *why)
{
	struct cy_error err;

	cy_error_set(&err, code, "%s", why);
	cy_op_refuse(req, folder, name, &err);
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

/*
 * What is one user's or one process's is looked up every time, since the next caller may be
 * another. A process's own inode needs no size yet: stat(2) asks again, and open(2) sets it.
 */
int cy_op_entry(const struct cy_view *view, struct fuse_entry_param *entry)
{
	bool shared = cy_ino_is_shared(view->ino);
	off_t size = view->viewer && !cy_view_is_open(view) ? 0 : cy_view_size(view);

	*entry = (struct fuse_entry_param){ .ino = view->ino,
					    .entry_timeout = shared ? FOR_EVER : 0 };
	return cy_op_stat(view, size, &entry->attr);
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

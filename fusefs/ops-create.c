/* The two ways in which a file comes into being: it is created, or a scratch file is renamed. */
#include <fnmatch.h>
#include <stdio.h>
#include <utlist.h>

#include "fusefs/ops.h"
#include "fusefs/private.h"
#include "fusefs/tree.h"
#include "fusefs/writer.h"

#define RANDOM "[[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]]"

/* busybox's sed -i puts six characters after the name of the file that it edits. */
static bool extends_a_name(const struct cy_view *folder, const char *name)
{
	CY_AUTO_FREE char *stem = strndup(name, MAX(strlen(name), 6) - 6);
	struct cy_view original;

	return stem && fnmatch("?*" RANDOM, name, 0) == 0 &&
	       cy_view_child(folder, stem, &original) == 0 && original.attr;
}

/* Any of these names could be an ID, so it must also be opened as mkstemp(3) does. */
static bool is_temporary(const struct cy_view *folder, const char *name, mode_t mode, int flags)
{
	static const char *const patterns[] = {
		"sed" RANDOM,	   /* sed -i */
		"XX" RANDOM,	   /* perl -i */
		"tmp.????" RANDOM, /* mktemp(1) */
		"tmp????????",	   /* Python's tempfile */
	};

	if ((flags & (O_ACCMODE | O_EXCL)) != (O_RDWR | O_EXCL) || (mode & ALLPERMS) != 0600)
		return false;
	for (size_t i = 0; i < CY_COUNT(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return extends_a_name(folder, name);
}

/* Scratch files go with the queue that they were in, but are only cleared away here. */
static void drop_orphans(const struct cy_view *view)
{
	struct cy_user *user = cy_user_find(view->fs, view->caller.uid);
	struct cy_private *file, *next;
	struct cy_view folder;

	if (!user)
		return;
	DL_FOREACH_SAFE(user->files, file, next)
		if (cy_view_of(view->fs, &view->caller, file->folder, &folder) < 0)
			cy_private_unlink(view->fs, file);
}

static int make_private(const struct cy_view *folder, const char *name, bool scratch,
			struct cy_view *view, struct cy_error *err)
{
	struct cy_private *file;
	int r = 0;

	if (!cy_view_takes_scratch(folder))
		return cy_fail(err, EACCES, "this folder is read-only");
	if (!scratch && folder->place != CY_AT_PLACEMENTS)
		return cy_fail(
			err, EACCES,
			"there is no such file; only scratch files (.*, *.tmp, *~) can be made here");
	if (scratch)
		drop_orphans(folder);
	else
		r = cy_check_id(name, err);
	if (r >= 0)
		r = cy_private_new(folder->fs, folder->caller.uid, folder->ino, name, scratch,
				   &file, err);
	if (r < 0)
		return r;
	return cy_view_of(folder->fs, &folder->caller, cy_ino(CY_AT_PRIVATE, file->number, 0),
			  view);
}

static int make_file(const struct cy_view *folder, const char *name, mode_t mode, int flags,
		     struct cy_view *view, struct cy_error *err)
{
	bool scratch = cy_is_scratch_name(name) || is_temporary(folder, name, mode, flags);

	if (!scratch && folder->place == CY_AT_PLACEMENTS && flags & O_APPEND)
		return cy_fail(err, ENOENT,
			       "there is no such placement; >> only changes, > creates");
	return make_private(folder, name, scratch, view, err);
}

/* The name may have appeared since the kernel looked, and is then opened instead. */
void cy_op_create(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode,
		  struct fuse_file_info *info)
{
	struct fuse_entry_param entry;
	struct cy_view folder, view;
	struct cy_handle *handle;
	struct cy_error err;
	bool is_new;
	int r;

	if (!cy_op_view(req, parent, &folder))
		return;
	is_new = cy_view_child(&folder, name, &view) < 0;
	if (!is_new && (info->flags & O_EXCL || !view.attr)) {
		fuse_reply_err(req, view.attr ? EEXIST : EISDIR);
		return;
	}
	if (is_new && make_file(&folder, name, mode, info->flags, &view, &err) < 0) {
		cy_op_refuse(req, &folder, name, &err);
		return;
	}
	r = cy_op_entry(&view, &entry);
	if (r < 0)
		cy_error_set(&err, -r, "%s", strerror(-r));
	else
		r = cy_op_open_view(&view, info, &handle, &err);
	if (r < 0) {
		if (is_new)
			cy_private_unlink(folder.fs, view.private_file);
		cy_op_refuse(req, &folder, name, &err);
		return;
	}
	handle->creator = is_new && !view.private_file->scratch;
	if (fuse_reply_create(req, &entry, info) < 0)
		cy_handle_free(handle);
}

static int move_scratch(struct cy_private *scratch, const struct cy_view *folder, const char *name,
			struct cy_error *err)
{
	if (!cy_view_takes_scratch(folder))
		return cy_fail(err, EACCES, "this folder is read-only");
	return cy_private_move(folder->fs, scratch, folder->ino, name, err);
}

/* Opens a real name for the one write of a rename, creating a placement if need be. */
static int open_target(const struct cy_view *folder, const char *name, int flags,
		       struct cy_handle **handle, struct cy_error *err)
{
	struct cy_view view;
	bool is_new = cy_view_child(folder, name, &view) < 0;
	int r = is_new ? make_private(folder, name, false, &view, err) : 0;

	if (r < 0)
		return r;
	if (!view.attr || view.attr == &cy_scratch_attr)
		return cy_fail(err, EEXIST, "this name is taken");
	r = cy_handle_new(&view, flags, handle, err);
	/* The handle keeps the file, and nobody else need see it. */
	if (is_new)
		cy_private_unlink(folder->fs, view.private_file);
	return r;
}

/* The kernel moves the scratch file's entry, which is never cached, over the real one. */
void cy_op_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
		  const char *new_name, unsigned int flags)
{
	struct cy_view folder, source, new_folder;
	struct cy_handle *handle = nullptr;
	struct cy_error err;
	int r;

	if (!cy_op_find_name(req, parent, name, &folder, &source) ||
	    !cy_op_view(req, new_parent, &new_folder))
		return;
	if (source.attr != &cy_scratch_attr) {
		cy_op_refuse_name(req, &folder, name, EPERM, "only scratch files can be renamed");
		return;
	}
	if (flags & ~RENAME_NOREPLACE)
		r = cy_fail(&err, EINVAL, "files cannot be exchanged");
	else if (cy_is_scratch_name(new_name))
		r = move_scratch(source.private_file, &new_folder, new_name, &err);
	else
		r = open_target(&new_folder, new_name, O_WRONLY | (flags ? O_EXCL : 0), &handle,
				&err);
	if (r < 0)
		cy_op_refuse(req, &new_folder, new_name, &err);
	else if (handle)
		cy_writer_replace(handle, req, source.private_file);
	else
		fuse_reply_err(req, 0);
}

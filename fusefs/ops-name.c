#include <ctype.h>
#include <stdio.h>
#include <utlist.h>

#include "fusefs/call.h"
#include "fusefs/ops.h"
#include "fusefs/tree.h"
#include "fusefs/user.h"
#include "fusefs/writer.h"

#define FOR_EVER 1e9 /* seconds */

/*
 * What is one user's or one process's is looked up every time, since the next caller may be
 * another. A process's own inode needs no size yet: stat(2) asks again, and open(2) sets it.
 */
static int fill_entry(const struct cy_view *view, struct fuse_entry_param *entry)
{
	bool shared = cy_ino_is_shared(view->ino);
	off_t size = view->viewer && !cy_view_is_open(view) ? 0 : cy_view_size(view);

	*entry = (struct fuse_entry_param){ .ino = view->ino,
					    .entry_timeout = shared ? FOR_EVER : 0 };
	return cy_op_stat(view, size, &entry->attr);
}

void cy_op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct fuse_entry_param entry;
	struct cy_view folder, child;
	int r;

	if (!cy_op_view(req, parent, &folder))
		return;
	r = cy_view_child(&folder, name, &child);
	if (r == 0)
		r = fill_entry(&child, &entry);
	if (r < 0)
		cy_reply_failure(req, r);
	else
		fuse_reply_entry(req, &entry);
}

void cy_op_opendir(fuse_req_t req, fuse_ino_t ino, struct fuse_file_info *info)
{
	struct cy_view folder;

	if (cy_op_view(req, ino, &folder))
		fuse_reply_open(req, info);
}

struct page {
	fuse_req_t req;
	char *bytes;
	size_t length, size;
};

static bool add_entry(const char *name, fuse_ino_t ino, bool is_folder, off_t resume, void *context)
{
	const struct stat st = { .st_ino = ino, .st_mode = is_folder ? S_IFDIR : S_IFREG };
	struct page *page = context;
	size_t room = page->size - page->length;
	size_t needed =
		fuse_add_direntry(page->req, page->bytes + page->length, room, name, &st, resume);

	if (needed > room)
		return false;
	page->length += needed;
	return true;
}

/* A folder that has ended since it was opened is empty. */
void cy_op_readdir(fuse_req_t req, fuse_ino_t ino, size_t size, off_t offset,
		   struct fuse_file_info *info)
{
	CY_AUTO_FREE char *bytes = malloc(size);
	struct page page = { req, bytes, 0, size };
	struct cy_caller caller = cy_caller_of(req);
	struct cy_view folder;

	if (!bytes) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	if (cy_view_of(fuse_req_userdata(req), &caller, ino, &folder) == 0)
		cy_view_list(&folder, offset, add_entry, &page);
	fuse_reply_buf(req, bytes, page.length);
}

/*
 * sed -i calls mkstemp(3) on "sedXXXXXX", or in busybox on the file's own name and "XXXXXX".
 * Either could be an ID, so the way in which it is opened must match as well.
 */
static bool is_made_by_sed(const struct cy_view *folder, const char *name, mode_t mode, int flags)
{
	const size_t random = sizeof("XXXXXX") - 1;
	size_t length = strlen(name);
	CY_AUTO_FREE char *stem = NULL;
	struct cy_view original;

	if ((flags & (O_ACCMODE | O_EXCL)) != (O_RDWR | O_EXCL) || (mode & ALLPERMS) != 0600 ||
	    length <= random)
		return false;
	for (size_t i = length - random; i < length; i++)
		if (!isalnum((unsigned char)name[i]))
			return false;
	stem = strndup(name, length - random);
	return stem && (cy_streq(stem, "sed") ||
			(cy_view_child(folder, stem, &original) == 0 && original.attr));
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
	bool scratch = cy_is_scratch_name(name) || is_made_by_sed(folder, name, mode, flags);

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
	r = fill_entry(&view, &entry);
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

/* A request that needs only a name: rm, mkdir or rmdir. */
struct errand {
	struct cy_fs_call call;
	fuse_ino_t folder;
	struct cy_buf file;
};

static void errand_done(struct cy_request *request)
{
	struct errand *errand = cy_container_of(request, struct errand, call.request);

	if (request->result == 0 && request->kind == CY_MAKE_QUEUE)
		cy_op_lookup(errand->call.req, errand->folder, strrchr(request->file, '/') + 1);
	else
		fuse_reply_err(errand->call.req, -request->result);
	cy_buf_free(&errand->file);
	free(errand);
}

static void run_errand(fuse_req_t req, const struct cy_view *folder, const char *name,
		       enum cy_request_kind kind)
{
	CY_AUTO_BUF struct cy_buf file = { 0 };
	struct errand *errand;

	cy_view_path(folder, name, &file);
	errand = file.failed ? NULL : malloc(sizeof(*errand));
	if (!errand) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*errand = (struct errand){ { .fs = folder->fs, .req = req }, folder->ino, file };
	errand->call.request =
		(struct cy_request){ kind, folder->caller, file.data, strchr(file.data, '/') + 1,
				     .done = errand_done };
	file = (struct cy_buf){ 0 };
	cy_fs_call_submit(&errand->call);
}

static void refuse_name(fuse_req_t req, const struct cy_view *folder, const char *name, int code,
			const char *why)
{
	struct cy_error err;

	cy_error_set(&err, code, "%s", why);
	cy_op_refuse(req, folder, name, &err);
}

/* Replies, and returns false, if there is no such name. */
static bool find_name(fuse_req_t req, fuse_ino_t parent, const char *name, struct cy_view *folder,
		      struct cy_view *child)
{
	if (!cy_op_view(req, parent, folder))
		return false;
	if (cy_view_child(folder, name, child) == 0)
		return true;
	fuse_reply_err(req, ENOENT);
	return false;
}

void cy_op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct cy_view folder, file;

	if (!find_name(req, parent, name, &folder, &file))
		return;
	if (file.private_file) {
		cy_private_unlink(folder.fs, file.private_file);
		fuse_reply_err(req, 0);
	} else if (file.place == CY_AT_PLACEMENT) {
		run_errand(req, &folder, name, CY_RELEASE);
	} else {
		refuse_name(req, &folder, name, EACCES,
			    "only placements and scratch files can be removed");
	}
}

void cy_op_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode)
{
	struct cy_view folder;

	if (!cy_op_view(req, parent, &folder))
		return;
	if (folder.place == CY_AT_QUEUE)
		run_errand(req, &folder, name, CY_MAKE_QUEUE);
	else
		refuse_name(req, &folder, name, EACCES, "folders can be made only under queues/");
}

void cy_op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct cy_view folder, child;

	if (!find_name(req, parent, name, &folder, &child))
		return;
	if (folder.place == CY_AT_QUEUE)
		run_errand(req, &folder, name, CY_REMOVE_QUEUE);
	else
		refuse_name(req, &folder, name, EACCES,
			    "only queues can be removed; a container ends with rm placements/ID");
}

static int move_scratch(struct cy_private *scratch, const struct cy_view *folder, const char *name,
			struct cy_error *err)
{
	struct cy_private *replaced =
		cy_private_find(folder->fs, folder->caller.uid, folder->ino, name);
	char *copy;

	if (!cy_view_takes_scratch(folder))
		return cy_fail(err, EACCES, "this folder is read-only");
	copy = strdup(name);
	if (!copy)
		return cy_fail_oom(err);
	if (replaced != scratch)
		cy_private_unlink(folder->fs, replaced);
	free(scratch->name);
	scratch->name = copy;
	scratch->folder = folder->ino;
	return 0;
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
	struct cy_handle *handle = NULL;
	struct cy_error err;
	int r;

	if (!find_name(req, parent, name, &folder, &source) ||
	    !cy_op_view(req, new_parent, &new_folder))
		return;
	if (source.attr != &cy_scratch_attr) {
		refuse_name(req, &folder, name, EPERM, "only scratch files can be renamed");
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

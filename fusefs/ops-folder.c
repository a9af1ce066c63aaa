/* Calls on a folder: finding, listing and removing its names, and making a queue. */
#include "fusefs/call.h"
#include "fusefs/ops.h"
#include "fusefs/private.h"
#include "fusefs/tree.h"

void cy_op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct fuse_entry_param entry;
	struct cy_view folder, child;
	int r;

	if (!cy_op_view(req, parent, &folder))
		return;
	r = cy_view_child(&folder, name, &child);
	if (r == 0)
		r = cy_op_entry(&child, &entry);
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
	CY_AUTO_BUF struct cy_buf file = {};
	struct errand *errand;

	cy_view_path(folder, name, &file);
	errand = file.failed ? nullptr : malloc(sizeof(*errand));
	if (!errand) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*errand = (struct errand){
		.call = { .fs = folder->fs, .req = req },
		.folder = folder->ino,
		.file = cy_buf_take(&file),
	};
	errand->call.request = (struct cy_request){
		.kind = kind,
		.caller = folder->caller,
		.file = errand->file.data,
		.name = strchr(errand->file.data, '/') + 1, /* past "queues/" or "placements/" */
		.done = errand_done,
	};
	cy_fs_call_submit(&errand->call);
}

void cy_op_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct cy_view folder, file;

	if (!cy_op_find_name(req, parent, name, &folder, &file))
		return;
	if (file.private_file) {
		cy_private_unlink(folder.fs, file.private_file);
		fuse_reply_err(req, 0);
	} else if (file.place == CY_AT_PLACEMENT) {
		run_errand(req, &folder, name, CY_RELEASE);
	} else {
		cy_op_refuse_name(req, &folder, name, EACCES,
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
		cy_op_refuse_name(req, &folder, name, EACCES,
				  "folders can be made only under queues/");
}

void cy_op_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	struct cy_view folder, child;

	if (!cy_op_find_name(req, parent, name, &folder, &child))
		return;
	if (folder.place == CY_AT_QUEUE)
		run_errand(req, &folder, name, CY_REMOVE_QUEUE);
	else
		cy_op_refuse_name(
			req, &folder, name, EACCES,
			"only queues can be removed; a container ends with rm placements/ID");
}

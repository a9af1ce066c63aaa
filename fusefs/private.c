#include "fusefs/private.h"

#include <fnmatch.h>
#include <utlist.h>

enum {
	MAX_FILES = 256,
	MAX_ADMIN_FILES = 4096, /* they are searched one by one */
};

int cy_private_new(struct cy_fs *fs, uid_t uid, fuse_ino_t folder, const char *name, bool scratch,
		   struct cy_private **made, struct cy_error *err)
{
	struct cy_user *user = cy_user_get(fs, uid);
	CY_AUTO_FREE struct cy_private *file = malloc(sizeof(*file));
	CY_AUTO_FREE char *copy = strdup(name);

	if (!user || !file || !copy)
		return cy_fail_oom(err);
	if (user->n_files >= (user->admin ? MAX_ADMIN_FILES : MAX_FILES))
		return cy_fail(
			err, EFBIG,
			"user %u has %u scratch files and unfinished placements, the most that they may; remove some",
			uid, user->n_files);
	*file = (struct cy_private){
		.number = ++fs->last_number,
		.user = user,
		.folder = folder,
		.references = 1,
		.named = true,
		.scratch = scratch,
	};
	HASH_ADD(hh, fs->privates, number, sizeof(file->number), file);
	if (!file->hh.tbl)
		return cy_fail_oom(err);
	file->name = CY_TAKE(copy);
	DL_APPEND(user->files, file);
	user->n_files++;
	*made = CY_TAKE(file);
	return 0;
}

struct cy_private *cy_private_find(struct cy_fs *fs, uid_t uid, fuse_ino_t folder, const char *name)
{
	struct cy_user *user = cy_user_find(fs, uid);

	for (struct cy_private *file = user ? user->files : nullptr; file; file = file->next)
		if (file->folder == folder && cy_streq(file->name, name))
			return file;
	return nullptr;
}

struct cy_private *cy_private_by_number(struct cy_fs *fs, uint64_t number)
{
	struct cy_private *file;

	HASH_FIND(hh, fs->privates, &number, sizeof(number), file);
	return file;
}

struct cy_private *cy_private_ref(struct cy_private *file)
{
	if (file)
		file->references++;
	return file;
}

void cy_private_unref(struct cy_fs *fs, struct cy_private *file)
{
	if (!file || --file->references)
		return;
	HASH_DEL(fs->privates, file); /* NOLINT(clang-analyzer-core.NullDereference) */
	file->user->held -= file->content.length;
	cy_buf_free(&file->content);
	free(file->name);
	free(file);
}

void cy_private_unlink(struct cy_fs *fs, struct cy_private *file)
{
	if (!file || !file->named)
		return;
	file->named = false;
	DL_DELETE(file->user->files, file);
	file->user->n_files--;
	cy_private_unref(fs, file);
}

int cy_private_move(struct cy_fs *fs, struct cy_private *file, fuse_ino_t folder, const char *name,
		    struct cy_error *err)
{
	struct cy_private *replaced = cy_private_find(fs, file->user->uid, folder, name);
	char *copy = strdup(name);

	if (!copy)
		return cy_fail_oom(err);
	if (replaced != file)
		cy_private_unlink(fs, replaced);
	free(file->name);
	file->name = copy;
	file->folder = folder;
	return 0;
}

bool cy_is_scratch_name(const char *name)
{
	return fnmatch(".*", name, 0) == 0 || fnmatch("*.tmp", name, 0) == 0 ||
	       fnmatch("*~", name, 0) == 0;
}

/* Memory goes back at once, since only the length is counted. */
static int shrink(struct cy_buf *content, size_t length, struct cy_error *err)
{
	struct cy_buf shorter = {};

	cy_buf_add(&shorter, content->data, length);
	if (shorter.failed)
		return cy_fail_oom(err);
	cy_buf_free(content);
	*content = shorter;
	return 0;
}

static int grow(struct cy_private *scratch, off_t size, struct cy_error *err)
{
	struct cy_buf *content = &scratch->content;
	size_t more = size - content->length;
	int r = cy_user_check(scratch->user, err);

	if (size > CY_MAX_CONFIG_BYTES)
		return cy_fail(err, EFBIG, "a scratch file holds at most %d MiB",
			       CY_MAX_CONFIG_BYTES >> 20);
	if (r < 0)
		return r;
	if (!cy_buf_reserve(content, more))
		return cy_fail_oom(err);
	memset(content->data + content->length, 0, more + 1);
	content->length = size;
	return 0;
}

int cy_scratch_resize(struct cy_private *scratch, off_t size, struct cy_error *err)
{
	size_t before = scratch->content.length;
	int r = 0;

	if (size > (off_t)before)
		r = grow(scratch, size, err);
	else if (size < (off_t)before)
		r = shrink(&scratch->content, size, err);
	scratch->user->held += scratch->content.length - before;
	if (r == 0 && size == 0)
		scratch->incomplete = false;
	return r;
}

int cy_scratch_write(struct cy_private *scratch, const char *bytes, size_t length, off_t offset,
		     struct cy_error *err)
{
	off_t end = MIN(offset, CY_MAX_CONFIG_BYTES) + (off_t)length;
	int r = end > (off_t)scratch->content.length ? cy_scratch_resize(scratch, end, err) : 0;

	if (r < 0)
		scratch->incomplete = true;
	else if (length)
		memcpy(scratch->content.data + offset, bytes, length);
	return r;
}

static void show_scratch(const struct cy_view *view, struct cy_buf *buf)
{
	cy_buf_add(buf, cy_buf_text(&view->private_file->content),
		   view->private_file->content.length);
}

const struct cy_attr cy_scratch_attr = {
	.form = CY_FORM_LINES,
	.show = show_scratch,
	.input = CY_INPUT_SCRATCH,
};

#include "fusefs/user.h"

#include <fnmatch.h>
#include <utlist.h>

#include "fusefs/text.h"

enum {
	MAX_HELD_MIB = 64,
	MAX_FILES = 256,
	MAX_ADMIN_FILES = 4096, /* they are searched one by one */
};

struct cy_user *cy_user_find(struct cy_fs *fs, uid_t uid)
{
	struct cy_user *user;

	HASH_FIND(hh, fs->users, &uid, sizeof(uid), user);
	return user;
}

struct cy_user *cy_user_get(struct cy_fs *fs, uid_t uid)
{
	struct cy_user *known = cy_user_find(fs, uid);
	CY_AUTO_FREE struct cy_user *user = NULL;

	if (known)
		return known;
	user = calloc(1, sizeof(*user));
	if (!user)
		return NULL;
	user->uid = uid;
	user->admin = cy_engine_is_admin(fs->engine, uid);
	HASH_ADD(hh, fs->users, uid, sizeof(uid), user);
	return user->hh.tbl ? CY_TAKE(user) : NULL;
}

int cy_user_check(const struct cy_user *user, struct cy_error *err)
{
	if (user->admin || user->held < (size_t)MAX_HELD_MIB << 20)
		return 0;
	return cy_fail(
		err, EFBIG,
		"the open files and scratch files of user %u take %d MiB, the most that one user's may; close or remove some",
		user->uid, MAX_HELD_MIB);
}

struct cy_text **cy_user_answer(struct cy_user *user, enum cy_input input)
{
	return input == CY_INPUT_EXPLAIN ? &user->explained : &user->checked;
}

void cy_users_free(struct cy_fs *fs)
{
	struct cy_user *user = fs->users, *next;

	HASH_CLEAR(hh, fs->users);
	for (; user; user = next) {
		next = user->hh.next;
		while (user->files)
			cy_private_unlink(fs, user->files);
		cy_text_unref(user->explained);
		cy_text_unref(user->checked);
		free(user);
	}
}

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
	*file = (struct cy_private){ ++fs->last_number, user, folder, 1, true, scratch };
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

	for (struct cy_private *file = user ? user->files : NULL; file; file = file->next)
		if (file->folder == folder && cy_streq(file->name, name))
			return file;
	return NULL;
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

bool cy_is_scratch_name(const char *name)
{
	return fnmatch(".*", name, 0) == 0 || fnmatch("*.tmp", name, 0) == 0 ||
	       fnmatch("*~", name, 0) == 0;
}

/* Memory goes back at once, since only the length is counted. */
static int shrink(struct cy_buf *content, size_t length, struct cy_error *err)
{
	struct cy_buf shorter = { 0 };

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

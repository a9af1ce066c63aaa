#include "fusefs/user.h"

#include "fusefs/private.h"
#include "fusefs/text.h"

enum { MAX_HELD_MIB = 64 };

struct cy_user *cy_user_find(struct cy_fs *fs, uid_t uid)
{
	struct cy_user *user;

	HASH_FIND(hh, fs->users, &uid, sizeof(uid), user);
	return user;
}

struct cy_user *cy_user_get(struct cy_fs *fs, uid_t uid)
{
	struct cy_user *known = cy_user_find(fs, uid);
	CY_AUTO_FREE struct cy_user *user = nullptr;

	if (known)
		return known;
	user = calloc(1, sizeof(*user));
	if (!user)
		return nullptr;
	user->uid = uid;
	user->admin = cy_engine_is_admin(fs->engine, uid);
	HASH_ADD(hh, fs->users, uid, sizeof(uid), user);
	return user->hh.tbl ? CY_TAKE(user) : nullptr;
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

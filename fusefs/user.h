/* What the mount holds for one user, and the bounds on it. */
#pragma once

#include "fusefs/attr.h"

/* Two for each placement that a user may have. */
enum { CY_MAX_OPEN_FILES = 2 * CY_MAX_PLACEMENTS_PER_USER };

struct cy_user {
	uid_t uid;
	bool admin;
	size_t held; /* bytes, in open files and scratch files */
	unsigned int n_handles, n_files;
	struct cy_private *files; /* those with a name, oldest first */
	struct cy_text *explained, *checked;
	UT_hash_handle hh;
};

struct cy_user *cy_user_find(struct cy_fs *fs, uid_t uid);
/* Finds or adds. nullptr if memory ran out. */
struct cy_user *cy_user_get(struct cy_fs *fs, uid_t uid);
/* EFBIG if this user may make the mount hold no more. One text may take them past the bound. */
int cy_user_check(const struct cy_user *user, struct cy_error *err);
/* The last answer of `explain` or `config.check`. */
struct cy_text **cy_user_answer(struct cy_user *user, enum cy_input input);
void cy_users_free(struct cy_fs *fs);

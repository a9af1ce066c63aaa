/*
 * What the mount holds for one user, and the bounds on it. A private file is one that only its
 * user sees: a scratch file, or a placement that has been created but not yet decided.
 */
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

struct cy_private {
	uint64_t number;
	struct cy_user *user;
	fuse_ino_t folder;
	unsigned int references; /* its name is one */
	bool named;
	bool scratch;
	bool incomplete; /* a write to it was refused */
	struct cy_buf content;
	uint64_t serial; /* of the container that it has become */
	struct cy_private *prev, *next;
	UT_hash_handle hh;
	char *name;
};

struct cy_user *cy_user_find(struct cy_fs *fs, uid_t uid);
/* Finds or adds. NULL if memory ran out. */
struct cy_user *cy_user_get(struct cy_fs *fs, uid_t uid);
/* EFBIG if this user may make the mount hold no more. One text may take them past the bound. */
int cy_user_check(const struct cy_user *user, struct cy_error *err);
/* The last answer of `explain` or `config.check`. */
struct cy_text **cy_user_answer(struct cy_user *user, enum cy_input input);
void cy_users_free(struct cy_fs *fs);

/* The new file belongs to its name. */
int cy_private_new(struct cy_fs *fs, uid_t uid, fuse_ino_t folder, const char *name, bool scratch,
		   struct cy_private **made, struct cy_error *err);
struct cy_private *cy_private_find(struct cy_fs *fs, uid_t uid, fuse_ino_t folder,
				   const char *name);
struct cy_private *cy_private_by_number(struct cy_fs *fs, uint64_t number);
struct cy_private *cy_private_ref(struct cy_private *file);
void cy_private_unref(struct cy_fs *fs, struct cy_private *file);
/* Takes its name away, if it still has one. */
void cy_private_unlink(struct cy_fs *fs, struct cy_private *file);

/* Whether a file of this name does nothing until it is renamed, whoever made it and however. */
bool cy_is_scratch_name(const char *name);
int cy_scratch_resize(struct cy_private *scratch, off_t size, struct cy_error *err);
int cy_scratch_write(struct cy_private *scratch, const char *bytes, size_t length, off_t offset,
		     struct cy_error *err);

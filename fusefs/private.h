/*
 * A private file is one that only its user sees: a scratch file, or a placement that has been
 * created but not yet decided.
 */
#pragma once

#include "fusefs/user.h"

struct cy_private {
	uint64_t number;
	struct cy_user *user;
	fuse_ino_t folder;
	unsigned int references; /* its name is one */
	bool named;		 /* it has not been unlinked */
	bool scratch;
	bool incomplete; /* a write to it was refused */
	struct cy_buf content;
	uint64_t serial; /* of the container that it has become */
	struct cy_private *prev, *next;
	UT_hash_handle hh;
	char *name;
};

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
/* Gives it another name, in place of any private file that has that. */
int cy_private_move(struct cy_fs *fs, struct cy_private *file, fuse_ino_t folder, const char *name,
		    struct cy_error *err);

/* Whether a file of this name does nothing until it is renamed, whoever made it and however. */
bool cy_is_scratch_name(const char *name);
int cy_scratch_resize(struct cy_private *scratch, off_t size, struct cy_error *err);
int cy_scratch_write(struct cy_private *scratch, const char *bytes, size_t length, off_t offset,
		     struct cy_error *err);

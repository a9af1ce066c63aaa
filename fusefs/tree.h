/*
 * The tree of names. An inode's number spells out what it is: a place, the serial of the object
 * there, and a row. So nothing is kept per inode, and the kernel may cache names for ever: once an
 * object has ended its numbers give ESTALE, on which the kernel looks the path up afresh.
 *
 * The files at the top are the exception: each process gets an inode of its own for them. An inode
 * has one size and one page cache, and readers that use sendfile(2) would mix up their texts.
 */
#pragma once

#include "fusefs/attr.h"

/* Row 0 is the folder or file itself. */
fuse_ino_t cy_ino(enum cy_place place, uint64_t serial, unsigned int row);

/* Whether all processes use this inode, rather than one process or one user. */
bool cy_ino_is_shared(fuse_ino_t ino);
/* The number that is the same for every process. */
fuse_ino_t cy_view_identity(const struct cy_view *view);

/* ESTALE if it has ended. */
int cy_view_of(struct cy_fs *fs, const struct cy_caller *caller, fuse_ino_t ino,
	       struct cy_view *view);
/* Whether the inode is of a container that ended lately, and whose ID nobody has taken since. */
bool cy_ino_is_gone(const struct cy_fs *fs, fuse_ino_t ino);
void cy_note_ended(struct cy_fs *fs, const struct cy_container *container);
/* ENOENT if the folder has no such name for this caller. */
int cy_view_child(const struct cy_view *folder, const char *name, struct cy_view *child);

/* Returns false to end the listing. A listing from `resume` goes on after this entry. */
typedef bool cy_visitor(const char *name, fuse_ino_t ino, bool is_folder, off_t resume,
			void *context);
void cy_view_list(const struct cy_view *folder, off_t from, cy_visitor *visit, void *context);

/* Appends the path from the top of the mount, and below it `name` unless that is nullptr. */
void cy_view_path(const struct cy_view *view, const char *name, struct cy_buf *buf);
uid_t cy_view_owner(const struct cy_view *view);
mode_t cy_view_mode(const struct cy_view *view);
/* Whether the folder has anything that a scratch file could be renamed to. */
bool cy_view_takes_scratch(const struct cy_view *folder);

/*
 * An open file, and the text that it reads. That is taken at open, and again whenever reading
 * starts over from offset 0, as in sysfs.
 */
#pragma once

#include "fusefs/text.h"

struct cy_handle {
	struct cy_fs *fs;
	struct cy_user *user;
	struct cy_caller opener;
	fuse_ino_t ino;
	uint64_t number;
	const struct cy_attr *attr;
	struct cy_private *private_file; /* or nullptr */
	struct cy_writer *writer;	 /* or nullptr */
	bool creator;	/* it made this placement's file, whose name goes with it */
	size_t charged; /* to the user */

	struct cy_text *text;
	off_t origin;	/* the offset at which the text begins; -1: wherever the next read does */
	off_t position; /* where the last read ended */
	bool spent;	/* a read from offset 0 takes a new text */
	bool answer;	/* the text answers a write, and stays until the next */
	uint64_t at_event;	    /* where in the endless text of `events` this piece begins */
	unsigned int pieces;	    /* of `events`, since the last end of file */
	unsigned int pages_refused; /* in a row */

	struct fuse_pollhandle *poll;
	struct cy_handle *prev, *next; /* among the watchers */
	struct cy_link by_file;
};

int cy_handle_new(const struct cy_view *view, int flags, struct cy_handle **handle,
		  struct cy_error *err);
void cy_handle_free(struct cy_handle *handle);
/* Whether nothing else has the file open. */
bool cy_handle_is_alone(const struct cy_handle *handle);
/* Brings up to date what the user is charged for it. */
void cy_handle_account(struct cy_handle *handle);
/* After a write, the next read gives this text, or with nullptr the file's. Takes the reference. */
void cy_handle_answer(struct cy_handle *handle, struct cy_text *answer);

void cy_handle_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset);
bool cy_handle_has_unread_text(const struct cy_handle *handle);
/* Of `events`: whether there are lines beyond both its text and its position. */
bool cy_handle_has_new_events(const struct cy_handle *handle);

/* Whether this caller has it open. */
bool cy_view_is_open(const struct cy_view *view);
/* The size of what this caller is reading or would read, or a negative errno. */
off_t cy_view_size(const struct cy_view *view);
/* The same for lseek(2) to the end, after which nothing is left to be read. */
off_t cy_handle_seek_end(struct cy_handle *handle, const struct cy_view *view);

/* All handles are in order of inode, then process. These return nullptr at the end. */
struct cy_handle *cy_handle_from(struct cy_fs *fs, fuse_ino_t ino, pid_t pid);
struct cy_handle *cy_handle_next(const struct cy_handle *handle);
void cy_handles_free(struct cy_fs *fs);

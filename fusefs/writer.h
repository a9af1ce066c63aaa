/*
 * The writing side of an open file. Programs cut one text into writes in many ways: a writer puts
 * the pieces together, and turns them into a request as soon as they make one.
 */
#pragma once

#include "fusefs/handle.h"

int cy_writer_new(const struct cy_view *view, int flags, struct cy_writer **writer,
		  struct cy_error *err);
void cy_writer_free(struct cy_writer *writer);
/* The bytes that it holds. */
size_t cy_writer_size(const struct cy_writer *writer);

/* Each of these replies, at once or when the engine is done. */
void cy_writer_write(struct cy_handle *handle, fuse_req_t req, const char *bytes, size_t length,
		     off_t offset, uint64_t process);
/* `process` is the kernel's token for who closes, or 0 if that does not matter. */
void cy_writer_flush(struct cy_handle *handle, fuse_req_t req, uint64_t process);
void cy_writer_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset);
/* Writes all of a scratch file, removes that if the write succeeds, and frees the handle. */
void cy_writer_replace(struct cy_handle *handle, fuse_req_t req, struct cy_private *scratch);

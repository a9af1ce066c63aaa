/*
 * sendfile(2), splice(2) and mmap(2) go through the kernel's page cache in spite of direct I/O.
 * That holds one text and one size for each inode, while we have one for each open file.
 *
 * Each process has its own inode for a file at the top, so there the cache is safe. For the others
 * that would make every read a third slower. They refuse to fill the cache instead, as much of
 * /proc does, and programs fall back on read(2).
 *
 * Either way the kernel stops at the size that it was last told, without asking.
 */
#pragma once

#include "fusefs/handle.h"

struct cy_page_cache *cy_page_cache_new(void);
/* The kernel is about to be told this. */
void cy_page_cache_note_size(struct cy_page_cache *cache, fuse_ino_t ino, off_t size);
/* Before the reply to an open. ESTALE makes the kernel look the file up, and open it again. */
int cy_page_cache_raise_size(struct cy_page_cache *cache, const struct cy_handle *handle);
/* Replies to a read that the kernel makes to fill its cache. */
void cy_page_cache_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset);

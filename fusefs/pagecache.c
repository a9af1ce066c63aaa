#include "fusefs/pagecache.h"

#include "common/clock.h"
#include "fusefs/tree.h"

enum {
	SLOTS = 509,
	REFUSALS = 2, /* sendfile(2) then gives up; a page fault asks once more before its SIGBUS */
};

struct cy_page_cache {
	/* The kernel's size is at least this. To have forgotten a file only costs time. */
	struct slot {
		fuse_ino_t ino;
		off_t size;
	} slots[SLOTS];
	/* The kernel tries an open only twice, so whoever was sent back must be let in next. */
	pid_t sent_back;
	cy_usec expected_until;
};

struct cy_page_cache *cy_page_cache_new(void)
{
	return calloc(1, sizeof(struct cy_page_cache));
}

void cy_page_cache_note_size(struct cy_page_cache *cache, fuse_ino_t ino, off_t size)
{
	cache->slots[ino % SLOTS] = (struct slot){ ino, size };
}

/* This locks a page, so it would deadlock if another descriptor were waiting for us to fill it. */
static void store_last_byte(const struct cy_handle *handle)
{
	const struct cy_buf *text = &handle->text->buf;
	struct fuse_bufvec byte = FUSE_BUFVEC_INIT(1);

	byte.buf[0].mem = text->data + text->length - 1;
	fuse_lowlevel_notify_store(handle->fs->session, handle->ino, (off_t)text->length - 1, &byte,
				   FUSE_BUF_NO_SPLICE);
}

int cy_page_cache_raise_size(struct cy_page_cache *cache, const struct cy_handle *handle)
{
	const struct slot *slot = &cache->slots[handle->ino % SLOTS];
	off_t size = handle->text ? (off_t)handle->text->buf.length : 0;
	bool is_back = cache->expected_until && cache->sent_back == handle->opener.pid;

	/* To be refused, the kernel need only know that there is something to read. */
	if (cy_ino_is_shared(handle->ino))
		size = MIN(size, 1);
	if (is_back)
		cache->expected_until = 0;
	if (size && size > (slot->ino == handle->ino ? slot->size : 0)) {
		if (cy_handle_is_alone(handle)) {
			store_last_byte(handle);
		} else if (is_back || cy_now() < cache->expected_until) {
			return 0;
		} else {
			cache->sent_back = handle->opener.pid;
			cache->expected_until = cy_now() + CY_SECOND;
			return -ESTALE;
		}
	}
	/* Reading to the end lowers it to the text's, and opening to write may lower it to 0. */
	cy_page_cache_note_size(cache, handle->ino, size);
	return 0;
}

void cy_page_cache_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset)
{
	if (cy_ino_is_shared(handle->ino) && handle->pages_refused++ < REFUSALS) {
		fuse_reply_err(req, EINVAL);
		return;
	}
	handle->pages_refused = 0;
	/* A page is read from its start however far into it the reader is, which is no rewind. */
	handle->spent = false;
	cy_handle_read(handle, req, size, offset);
}

#include "fusefs/sizes.h"

#include "common/clock.h"

enum { SLOTS = 509 };

struct cy_sizes {
	/* The kernel's size is at least this. To have forgotten a file only costs time. */
	struct slot {
		fuse_ino_t ino;
		off_t size;
	} slots[SLOTS];
	/* The kernel tries an open only twice, so whoever was sent back must be let in next. */
	pid_t sent_back;
	cy_usec expected_until;
};

struct cy_sizes *cy_sizes_new(void)
{
	return calloc(1, sizeof(struct cy_sizes));
}

void cy_sizes_note(struct cy_sizes *sizes, fuse_ino_t ino, off_t size)
{
	sizes->slots[ino % SLOTS] = (struct slot){ ino, size };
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

int cy_sizes_raise(struct cy_sizes *sizes, const struct cy_handle *handle)
{
	const struct slot *slot = &sizes->slots[handle->ino % SLOTS];
	off_t size = handle->text ? (off_t)handle->text->buf.length : 0;
	bool is_back = sizes->expected_until && sizes->sent_back == handle->opener.pid;

	if (is_back)
		sizes->expected_until = 0;
	if (size && size > (slot->ino == handle->ino ? slot->size : 0)) {
		if (cy_handle_is_alone(handle)) {
			store_last_byte(handle);
		} else if (is_back || cy_now() < sizes->expected_until) {
			return 0;
		} else {
			sizes->sent_back = handle->opener.pid;
			sizes->expected_until = cy_now() + CY_SECOND;
			return -ESTALE;
		}
	}
	/* Reading to the end lowers it to the text's, and opening to write may lower it to 0. */
	cy_sizes_note(sizes, handle->ino, size);
	return 0;
}

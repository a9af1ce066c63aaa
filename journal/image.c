#include "journal/image.h"

#include <malloc.h>
#include <sys/mman.h>

#include "common/file.h"

/* A mapping of the file itself would turn a disk's error into SIGBUS. */
int cy_image_read(int fd, size_t offset, size_t length, struct cy_image *image)
{
	char *text;

	if (!length)
		return 0;
	text = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (text == MAP_FAILED)
		return -errno;
	*image = (struct cy_image){ .text = text, .length = length };
	for (ssize_t done = 0, got = 1; got; done += got) {
		got = TEMP_FAILURE_RETRY(pread(fd, text + done, length - done, offset + done));
		if (got < 0)
			return -errno;
	}
	return 0;
}

void cy_image_clear(struct cy_image *image)
{
	bool had_entries = image->map.entries;

	if (!image->text)
		return;
	cy_journal_map_clear(&image->map);
	munmap(image->text, image->length);
	*image = (struct cy_image){};
	if (had_entries)
		malloc_trim(0);
}

static int flush(int fd, struct cy_buf *out)
{
	int r = out->failed ? -ENOMEM : cy_write_fd(fd, out->data, out->length);

	cy_buf_truncate(out, 0);
	return r;
}

/* Each entry gets a batch of its own, so that damage to one costs no other. */
static int write_map(int fd, const struct cy_journal_map *map)
{
	CY_AUTO_BATCH struct cy_batch batch = {};
	CY_AUTO_BUF struct cy_buf out = {};

	cy_journal_add_header(&out);
	for (const struct cy_journal_entry *entry = map->entries; entry; entry = entry->hh.next) {
		int r;

		cy_buf_truncate(&batch.text, 0);
		cy_batch_put(&batch, entry->lifetime, entry->key, entry->value);
		cy_journal_add_batch(&out, entry->boot_id, &batch);
		r = out.length < CY_JOURNAL_BUFFER_BYTES ? 0 : flush(fd, &out);
		if (r < 0)
			return r;
	}
	return flush(fd, &out);
}

int cy_image_save(int folder_fd, const struct cy_journal_map *map)
{
	CY_AUTO_CLOSE int fd = openat(folder_fd, CY_JOURNAL_NEW_NAME,
				      O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int r = fd < 0 ? -errno : write_map(fd, map);

	if (r == 0)
		return cy_take_fd(&fd);
	unlinkat(folder_fd, CY_JOURNAL_NEW_NAME, 0);
	return r;
}

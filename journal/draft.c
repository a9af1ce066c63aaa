#include "journal/draft.h"

#include <pthread.h>
#include <stdatomic.h>

#include "common/file.h"
#include "journal/image.h"

struct cy_draft {
	int folder_fd, journal_fd;
	size_t length; /* of the journal when this was started */
	const char *boot_id;
	pthread_t thread;
	int result; /* the new file's descriptor, or a negative errno */
	atomic_bool ready;
};

static int abandon(const struct cy_draft *draft, int fd, int r)
{
	close(fd);
	unlinkat(draft->folder_fd, CY_JOURNAL_NEW_NAME, 0);
	return r;
}

static int write_draft(const struct cy_draft *draft)
{
	CY_AUTO_IMAGE struct cy_image image = {};
	int fd, r = cy_image_read(draft->journal_fd, 0, draft->length, &image);

	if (r == 0)
		r = cy_journal_parse(image.text, image.length, draft->boot_id, &image.map, nullptr);
	if (r < 0)
		return r;
	if (image.map.damaged_bytes || image.map.sound_length != draft->length)
		return -EBADMSG;
	fd = cy_image_save(draft->folder_fd, &image.map);
	return fd >= 0 && fdatasync(fd) < 0 ? abandon(draft, fd, -errno) : fd;
}

static void *work(void *context)
{
	struct cy_draft *draft = context;

	draft->result = write_draft(draft);
	draft->ready = true;
	return nullptr;
}

struct cy_draft *cy_draft_start(int folder_fd, int journal_fd, size_t length, const char *boot_id)
{
	CY_AUTO_FREE struct cy_draft *draft = malloc(sizeof(*draft));

	if (!draft)
		return nullptr;
	*draft = (struct cy_draft){
		.folder_fd = folder_fd,
		.journal_fd = journal_fd,
		.length = length,
		.boot_id = boot_id,
	};
	return pthread_create(&draft->thread, nullptr, work, draft) == 0 ? CY_TAKE(draft) : nullptr;
}

bool cy_draft_is_ready(const struct cy_draft *draft)
{
	return draft->ready;
}

static int catch_up(const struct cy_draft *draft, int fd, size_t length)
{
	CY_AUTO_IMAGE struct cy_image rest = {};
	int r = cy_image_read(draft->journal_fd, draft->length, length - draft->length, &rest);

	if (r == 0)
		r = cy_write_fd(fd, rest.text, rest.length);
	return r < 0 ? abandon(draft, fd, r) : fd;
}

int cy_draft_finish(struct cy_draft *draft, size_t length)
{
	int r;

	pthread_join(draft->thread, nullptr);
	r = draft->result < 0 ? draft->result : catch_up(draft, draft->result, length);
	free(draft);
	return r;
}

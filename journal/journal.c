#include "journal/journal.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/file.h"
#include "common/log.h"
#include "journal/format.h"

#define FILE_NAME "journal"
#define NEW_NAME FILE_NAME ".new"
#define ASIDE_NAME FILE_NAME ".damaged.%u"

enum {
	COMPACTION_SLACK = 1 << 20, /* so that a small journal is not synced over and over */
	BUFFER_BYTES = 32 << 10,
};

/* The file in memory. It has a mapping of its own, which malloc cannot hold on to afterwards. */
struct image {
	char *text;
	size_t length;
	struct cy_journal_map map;
};

struct cy_journal {
	char *folder, *boot_id;
	int folder_fd; /* holds the lock */
	int fd;	       /* -1 until there is a file */
	size_t size;   /* what lies beyond is not part of the journal */
	size_t compact_at;
	bool unfit; /* nothing may be appended until the file has been written anew */
	struct cy_buf unwritten;
	bool unwritten_durable;
	struct image opened;
	struct cy_buf damage;
};

static int fail(const struct cy_journal *journal, int r, const char *action, struct cy_error *err)
{
	errno = -r;
	return cy_fail(err, -r, "cannot %s %s/" FILE_NAME ": %m", action, journal->folder);
}

static void image_clear(struct image *image)
{
	if (!image->text)
		return;
	cy_journal_map_clear(&image->map);
	munmap(image->text, image->length);
	*image = (struct image){ 0 };
	malloc_trim(0);
}

/* A mapping of the file itself would turn a disk's error into SIGBUS. */
static int image_load(const struct cy_journal *journal, struct image *image, struct cy_error *err)
{
	char *text;
	int r;

	if (!journal->size)
		return 0;
	text = mmap(NULL, journal->size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (text == MAP_FAILED)
		return fail(journal, -errno, "read", err);
	*image = (struct image){ .text = text, .length = journal->size };
	for (ssize_t done = 0, got = 1; got; done += got) {
		got = TEMP_FAILURE_RETRY(
			pread(journal->fd, text + done, journal->size - done, done));
		if (got < 0)
			return fail(journal, -errno, "read", err);
	}
	r = cy_journal_parse(text, journal->size, journal->boot_id, &image->map, err);
	if (r < 0)
		cy_error_prefix(err, "%s/" FILE_NAME ": ", journal->folder);
	return r;
}

/* A link takes no room, replaces nothing, and leaves the journal in place until it is replaced. */
static int set_aside(const struct cy_journal *journal, unsigned int *number)
{
	struct stat ours, other;
	char name[40];

	if (fstat(journal->fd, &ours) < 0)
		return -errno;
	for (*number = 1;; ++*number) {
		snprintf(name, sizeof(name), ASIDE_NAME, *number);
		if (fstatat(journal->folder_fd, name, &other, AT_SYMLINK_NOFOLLOW) < 0)
			break;
		if (other.st_ino == ours.st_ino)
			return 0;
	}
	/* A journal that somebody has removed cannot be kept. */
	if (linkat(journal->folder_fd, FILE_NAME, journal->folder_fd, name, 0) < 0)
		return errno == ENOENT ? 0 : -errno;
	return 0;
}

static int handle_damage(const struct cy_journal *journal, const struct cy_journal_map *map,
			 struct cy_buf *report)
{
	unsigned int number = 0;
	int r = set_aside(journal, &number);

	cy_buf_printf(report,
		      "%s/" FILE_NAME " is damaged: %zu bytes cannot be read, the first at offset "
		      "%zu. The rest is used, and the file ",
		      journal->folder, map->damaged_bytes, map->first_damage);
	if (r < 0)
		cy_buf_printf(report, "cannot be set aside yet: %s", strerror(-r));
	else
		cy_buf_printf(report, "is kept as " ASIDE_NAME, number);
	return r;
}

static int flush(int fd, struct cy_buf *out, size_t *size)
{
	int r = out->failed ? -ENOMEM : cy_write_fd(fd, out->data, out->length);

	*size += out->length;
	cy_buf_truncate(out, 0);
	return r;
}

/* Each entry gets a batch of its own, so that damage to one costs no other. */
static int write_map(int fd, const struct cy_journal_map *map, size_t *size)
{
	CY_AUTO_BATCH struct cy_batch batch = { 0 };
	CY_AUTO_BUF struct cy_buf out = { 0 };
	int r;

	cy_journal_add_header(&out);
	for (const struct cy_journal_entry *entry = map->entries; entry; entry = entry->hh.next) {
		cy_buf_truncate(&batch.text, 0);
		cy_batch_put(&batch, entry->lifetime, entry->key, entry->value);
		cy_journal_add_batch(&out, entry->boot_id, &batch);
		r = out.length < BUFFER_BYTES ? 0 : flush(fd, &out, size);
		if (r < 0)
			return r;
	}
	r = flush(fd, &out, size);
	return r == 0 && fdatasync(fd) < 0 ? -errno : r;
}

static int replace_file(struct cy_journal *journal, const struct cy_journal_map *map)
{
	CY_AUTO_CLOSE int fd = openat(journal->folder_fd, NEW_NAME,
				      O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	size_t size = 0;
	int r = fd < 0 ? -errno : write_map(fd, map, &size);

	if (r == 0 && renameat(journal->folder_fd, NEW_NAME, journal->folder_fd, FILE_NAME) < 0)
		r = -errno;
	if (r < 0) {
		unlinkat(journal->folder_fd, NEW_NAME, 0);
		return r;
	}
	cy_closep(&journal->fd);
	journal->fd = cy_take_fd(&fd);
	journal->size = size;
	journal->compact_at = 2 * size + COMPACTION_SLACK;
	/* Until the rename is on the disk, a power loss would bring back the old file. */
	journal->unfit = fsync(journal->folder_fd) < 0;
	return journal->unfit ? -errno : 0;
}

static int rewrite(struct cy_journal *journal, struct cy_error *err)
{
	CY_AUTO(image_clear) struct image image = { 0 };
	CY_AUTO_BUF struct cy_buf report = { 0 };
	int r = image_load(journal, &image, err);

	if (r < 0)
		return r;
	if (image.map.damaged_bytes)
		r = handle_damage(journal, &image.map, &report);
	if (r == 0)
		r = replace_file(journal, &image.map);
	if (r < 0)
		return fail(journal, r, "write", err);
	if (report.length)
		cy_log(LOG_WARNING, "%s", report.data);
	return 0;
}

static int write_unwritten(struct cy_journal *journal, bool durable, struct cy_error *err)
{
	struct cy_buf *out = &journal->unwritten;
	int r = journal->unfit ? rewrite(journal, err) : 0;

	if (r < 0)
		return r;
	r = cy_write_fd(journal->fd, out->data, out->length);
	if (r == 0 && (durable || journal->unwritten_durable) && fdatasync(journal->fd) < 0) {
		r = -errno;
		/* The kernel now takes the pages for clean, and a second sync would skip them. */
		journal->unfit = true;
	}
	if (r < 0) {
		journal->unfit |= ftruncate(journal->fd, (off_t)journal->size) < 0;
		return fail(journal, r, "write", err);
	}
	journal->size += out->length;
	journal->unwritten_durable = false;
	cy_buf_truncate(out, 0);
	if (out->capacity > BUFFER_BYTES)
		cy_buf_free(out);
	return 0;
}

static void try_unwritten(struct cy_journal *journal)
{
	if (journal->unwritten.length)
		write_unwritten(journal, false, NULL);
}

static bool is_empty(const struct cy_batch *batch)
{
	return !batch->text.length && !batch->text.failed;
}

static int stage(struct cy_journal *journal, const struct cy_batch *batch, struct cy_error *err)
{
	size_t before = journal->unwritten.length;

	cy_journal_add_batch(&journal->unwritten, journal->boot_id, batch);
	if (!journal->unwritten.failed)
		return 0;
	cy_buf_truncate(&journal->unwritten, before);
	journal->unwritten.failed = false;
	return cy_fail_oom(err);
}

int cy_journal_append(struct cy_journal *journal, const struct cy_batch *batch,
		      struct cy_error *err)
{
	size_t before = journal->unwritten.length;
	int r;

	if (is_empty(batch))
		return 0;
	r = stage(journal, batch, err);
	if (r == 0)
		r = write_unwritten(journal, batch->durable, err);
	if (r < 0)
		cy_buf_truncate(&journal->unwritten, before);
	return r;
}

void cy_journal_append_eventually(struct cy_journal *journal, const struct cy_batch *batch)
{
	if (!is_empty(batch) && stage(journal, batch, NULL) < 0)
		cy_log(LOG_ERR, "out of memory: a change is missing from the journal");
	journal->unwritten_durable |= batch->durable;
	try_unwritten(journal);
}

bool cy_journal_wants_compaction(const struct cy_journal *journal)
{
	return journal->size > journal->compact_at;
}

int cy_journal_compact(struct cy_journal *journal, struct cy_error *err)
{
	int r = rewrite(journal, err);

	if (r < 0)
		journal->compact_at = journal->size + journal->size / 4;
	else
		try_unwritten(journal);
	return r;
}

static int lock_folder(struct cy_journal *journal, struct cy_error *err)
{
	int r = cy_make_folders(journal->folder, 0700);

	if (r < 0)
		return cy_fail(err, -r, "cannot create %s: %s", journal->folder, strerror(-r));
	journal->folder_fd = open(journal->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (journal->folder_fd < 0)
		return cy_fail(err, errno, "cannot open %s: %m", journal->folder);
	if (flock(journal->folder_fd, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno == EWOULDBLOCK)
		return cy_fail(err, EBUSY, "another cpuyardd keeps its state in %s",
			       journal->folder);
	return cy_fail(err, errno, "cannot lock %s: %m", journal->folder);
}

/* The folder may be as new as its journal. */
static void sync_parent(const struct cy_journal *journal)
{
	CY_AUTO_CLOSE int fd = openat(journal->folder_fd, "..", O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		fsync(fd);
}

static int open_file(struct cy_journal *journal, struct cy_error *err)
{
	struct stat status;

	journal->fd = openat(journal->folder_fd, FILE_NAME, O_RDWR | O_APPEND | O_CLOEXEC);
	if (journal->fd < 0 && errno == ENOENT) {
		sync_parent(journal);
		return 0;
	}
	if (journal->fd < 0 || fstat(journal->fd, &status) < 0)
		return fail(journal, -errno, "open", err);
	if (!S_ISREG(status.st_mode))
		return cy_fail(err, EINVAL, "%s/" FILE_NAME " is not a file", journal->folder);
	journal->size = status.st_size;
	return image_load(journal, &journal->opened, err);
}

static bool is_full(int r)
{
	return r == -ENOSPC || r == -EDQUOT || r == -EFBIG;
}

/* What a full disk prevents here is done before the first append that finds room. */
static int mend_file(struct cy_journal *journal, struct cy_error *err)
{
	const struct cy_journal_map *map = &journal->opened.map;
	int r = 0;

	unlinkat(journal->folder_fd, NEW_NAME, 0);
	journal->compact_at = 2 * cy_journal_map_bytes(map) + COMPACTION_SLACK;
	if (map->damaged_bytes) {
		r = handle_damage(journal, map, &journal->damage);
	} else if (map->sound_length) {
		journal->size = map->sound_length;
		if (journal->size == journal->opened.length ||
		    ftruncate(journal->fd, (off_t)journal->size) == 0)
			return 0;
	}
	journal->unfit = true;
	if (r == 0)
		r = replace_file(journal, map);
	return r == 0 || is_full(r) ? 0 : fail(journal, r, "write", err);
}

int cy_journal_open(const char *folder, const char *boot_id, struct cy_journal **journal,
		    struct cy_error *err)
{
	struct cy_journal *opened = malloc(sizeof(*opened));
	int r;

	if (!opened)
		return cy_fail_oom(err);
	*opened = (struct cy_journal){
		.folder = strdup(folder), .boot_id = strdup(boot_id), .folder_fd = -1, .fd = -1
	};
	r = opened->folder && opened->boot_id ? lock_folder(opened, err) : cy_fail_oom(err);
	if (r == 0)
		r = open_file(opened, err);
	if (r == 0)
		r = mend_file(opened, err);
	if (r < 0) {
		cy_journal_close(opened);
		return r;
	}
	*journal = opened;
	return 0;
}

void cy_journal_close(struct cy_journal *journal)
{
	if (!journal)
		return;
	try_unwritten(journal);
	image_clear(&journal->opened);
	cy_closep(&journal->fd);
	cy_closep(&journal->folder_fd);
	cy_buf_free(&journal->unwritten);
	cy_buf_free(&journal->damage);
	free(journal->folder);
	free(journal->boot_id);
	free(journal);
}

const char *cy_journal_damage(const struct cy_journal *journal)
{
	return journal->damage.data;
}

int cy_journal_replay(struct cy_journal *journal, const char *prefix, cy_journal_visitor *visit,
		      void *context, struct cy_error *err)
{
	const struct cy_journal_entry *entry = journal->opened.map.entries;

	for (; entry; entry = entry->hh.next) {
		int r = 0;

		if (cy_skip_prefix(entry->key, prefix))
			r = visit(entry->key, entry->value, context, err);
		if (r < 0)
			return r;
	}
	return 0;
}

void cy_journal_forget(struct cy_journal *journal)
{
	image_clear(&journal->opened);
}

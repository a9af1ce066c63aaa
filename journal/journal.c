#include "journal/journal.h"

#include <stdio.h>
#include <sys/file.h>

#include "common/background.h"
#include "common/file.h"
#include "common/log.h"
#include "journal/draft.h"
#include "journal/image.h"

#define ASIDE_NAME CY_JOURNAL_NAME ".damaged.%u"

enum { COMPACTION_SLACK = 1 << 20 }; /* so that a small journal is not synced over and over */

struct cy_journal {
	char *folder, *boot_id;
	int folder_fd; /* holds the lock */
	int fd;	       /* -1 until there is a file */
	size_t size;   /* what lies beyond is not part of the journal */
	size_t compact_at;
	struct cy_draft *draft; /* of the next compaction; or nullptr */
	size_t drafted;		/* the size when that was started */
	bool unfit;		/* nothing may be appended until the file has been written anew */
	struct cy_buf unwritten;
	bool unwritten_durable;
	struct cy_image opened;
	struct cy_buf damage;
};

static int fail(const struct cy_journal *journal, int r, const char *action, struct cy_error *err)
{
	errno = -r;
	return cy_fail(err, -r, "cannot %s %s/" CY_JOURNAL_NAME ": %m", action, journal->folder);
}

static int load(const struct cy_journal *journal, struct cy_image *image, struct cy_error *err)
{
	int r = cy_image_read(journal->fd, 0, journal->size, image);

	if (r < 0)
		return fail(journal, r, "read", err);
	if (image->length)
		r = cy_journal_parse(image->text, image->length, journal->boot_id, &image->map,
				     err);
	if (r < 0)
		cy_error_prefix(err, "%s/" CY_JOURNAL_NAME ": ", journal->folder);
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
	if (linkat(journal->folder_fd, CY_JOURNAL_NAME, journal->folder_fd, name, 0) < 0)
		return errno == ENOENT ? 0 : -errno;
	return 0;
}

static int handle_damage(const struct cy_journal *journal, const struct cy_journal_map *map,
			 struct cy_buf *report)
{
	unsigned int number = 0;
	int r = set_aside(journal, &number);

	cy_buf_printf(report,
		      "%s/" CY_JOURNAL_NAME
		      " is damaged: %zu bytes cannot be read, the first at offset "
		      "%zu. The rest is used, and the file ",
		      journal->folder, map->damaged_bytes, map->first_damage);
	if (r < 0)
		cy_buf_printf(report, "cannot be set aside yet: %s", strerror(-r));
	else
		cy_buf_printf(report, "is kept as " ASIDE_NAME, number);
	return r;
}

/*
 * Makes the new file the journal. Takes its descriptor, which may be a negative errno. The bytes
 * at its end that are not compacted do not count as live.
 */
static int replace_file(struct cy_journal *journal, int new_fd, size_t uncompacted)
{
	CY_AUTO_CLOSE int fd = new_fd;
	struct stat status;

	if (fd < 0)
		return fd;
	if (fdatasync(fd) < 0 || fstat(fd, &status) < 0 ||
	    renameat(journal->folder_fd, CY_JOURNAL_NEW_NAME, journal->folder_fd, CY_JOURNAL_NAME) <
		    0) {
		int r = -errno;

		unlinkat(journal->folder_fd, CY_JOURNAL_NEW_NAME, 0);
		return r;
	}
	cy_closep(&journal->fd);
	journal->fd = cy_take_fd(&fd);
	journal->size = status.st_size;
	journal->compact_at = 2 * (journal->size - uncompacted) + COMPACTION_SLACK;
	/* Until the rename is on the disk, a power loss would bring back the old file. */
	journal->unfit = fsync(journal->folder_fd) < 0;
	return journal->unfit ? -errno : 0;
}

static int rewrite_from_scratch(struct cy_journal *journal, struct cy_error *err)
{
	CY_AUTO_IMAGE struct cy_image image = {};
	CY_AUTO_BUF struct cy_buf report = {};
	int r = load(journal, &image, err);

	if (r < 0)
		return r;
	if (image.map.damaged_bytes)
		r = handle_damage(journal, &image.map, &report);
	if (r == 0)
		r = replace_file(journal, cy_image_save(journal->folder_fd, &image.map), 0);
	if (r < 0)
		return fail(journal, r, "write", err);
	if (report.length)
		cy_log(LOG_WARNING, "%s", report.data);
	return 0;
}

static void *close_file(void *fd)
{
	close((int)(intptr_t)fd);
	return nullptr;
}

/* Whatever spoiled a draft is met again here, where it can be dealt with. */
static int rewrite(struct cy_journal *journal, struct cy_error *err)
{
	int r = journal->draft ? cy_draft_finish(CY_TAKE(journal->draft), journal->size) : -ENOENT;
	intptr_t old;

	if (r < 0)
		return rewrite_from_scratch(journal, err);
	/* The last close frees the old file's blocks, at about a millisecond for each MiB. */
	old = fcntl(journal->fd, F_DUPFD_CLOEXEC, 0);
	r = replace_file(journal, r, journal->size - journal->drafted);
	if (old >= 0)
		cy_in_background(close_file, (void *)old); /* NOLINT(performance-no-int-to-ptr) */
	return r < 0 ? fail(journal, r, "write", err) : 0;
}

static void start_draft(struct cy_journal *journal)
{
	journal->drafted = journal->size;
	journal->draft =
		cy_draft_start(journal->folder_fd, journal->fd, journal->size, journal->boot_id);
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
	if (out->capacity > CY_JOURNAL_BUFFER_BYTES)
		cy_buf_free(out);
	if (journal->size > journal->compact_at && !journal->draft)
		start_draft(journal);
	return 0;
}

static void try_unwritten(struct cy_journal *journal)
{
	if (journal->unwritten.length)
		write_unwritten(journal, false, nullptr);
}

static bool is_empty(const struct cy_batch *batch)
{
	return !batch->text.length && !batch->text.failed;
}

static int stage(struct cy_journal *journal, const struct cy_batch *batch, struct cy_error *err)
{
	size_t before = journal->unwritten.length;

	cy_journal_add_batch(&journal->unwritten, journal->boot_id, batch);
	return cy_buf_undo_failure(&journal->unwritten, before) ? cy_fail_oom(err) : 0;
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

bool cy_journal_append_eventually(struct cy_journal *journal, const struct cy_batch *batch)
{
	bool taken = is_empty(batch) || stage(journal, batch, nullptr) == 0;

	if (!taken)
		cy_log(LOG_ERR, "out of memory: a change is missing from the journal");
	journal->unwritten_durable |= batch->durable;
	try_unwritten(journal);
	return taken;
}

bool cy_journal_wants_compaction(const struct cy_journal *journal)
{
	if (journal->draft)
		return cy_draft_is_ready(journal->draft) || journal->size > 2 * journal->compact_at;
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

	journal->fd = openat(journal->folder_fd, CY_JOURNAL_NAME, O_RDWR | O_APPEND | O_CLOEXEC);
	if (journal->fd < 0 && errno == ENOENT) {
		sync_parent(journal);
		return 0;
	}
	if (journal->fd < 0 || fstat(journal->fd, &status) < 0)
		return fail(journal, -errno, "open", err);
	if (!S_ISREG(status.st_mode))
		return cy_fail(err, EINVAL, "%s/" CY_JOURNAL_NAME " is not a file",
			       journal->folder);
	journal->size = status.st_size;
	return load(journal, &journal->opened, err);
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

	unlinkat(journal->folder_fd, CY_JOURNAL_NEW_NAME, 0);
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
		r = replace_file(journal, cy_image_save(journal->folder_fd, map), 0);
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
	if (journal->draft)
		rewrite(journal, nullptr);
	cy_image_clear(&journal->opened);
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
	cy_image_clear(&journal->opened);
}

#include "tests/unit/journal_rig.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>

struct cy_journal *journal;
struct cy_error err;
char calls[64];
int syncs_to_fail;

static char folder[PATH_MAX];
static struct cy_buf seen;

static void log_call(const char *name)
{
	size_t length = strlen(calls);

	snprintf(calls + length, sizeof(calls) - length, "%s ", name);
}

static int log_sync(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	log_call(S_ISDIR(status.st_mode) ? "folder" : "file");
	if (!syncs_to_fail)
		return 0;
	syncs_to_fail--;
	errno = EIO;
	return -1;
}

int fsync(int fd)
{
	return log_sync(fd);
}

int fdatasync(int fd)
{
	return log_sync(fd);
}

int renameat(int from_fd, const char *from, int to_fd, const char *to)
{
	log_call("rename");
	return (int)syscall(SYS_renameat2, from_fd, from, to_fd, to, 0);
}

void limit_files(rlim_t bytes)
{
	struct rlimit limit = { bytes, RLIM_INFINITY };

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int set_up(void **state)
{
	snprintf(folder, sizeof(folder), "%s/cpuyard-journal.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(folder) && chdir(folder) == 0 ? mkdir("state", 0700) : -1;
}

int tear_down(void **state)
{
	limit_files(RLIM_INFINITY);
	cy_journal_close(CY_TAKE(journal));
	cy_buf_free(&seen);
	umount2("state", MNT_DETACH);
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int note(const char *key, const char *value, void *context, struct cy_error *error)
{
	cy_buf_printf(context, "%s=%s;", key, value);
	return 0;
}

const char *replay(const char *prefix)
{
	cy_buf_truncate(&seen, 0);
	assert_int_equal(cy_journal_replay(journal, prefix, note, &seen, &err), 0);
	return cy_buf_text(&seen);
}

const char *restart(const char *boot_id)
{
	cy_journal_close(CY_TAKE(journal));
	if (cy_journal_open("state", boot_id, &journal, &err) < 0)
		fail_msg("%s", err.text);
	return replay("");
}

int try_put(enum cy_lifetime lifetime, const char *key, const char *value)
{
	CY_AUTO_BATCH struct cy_batch batch = {};

	if (value)
		cy_batch_put(&batch, lifetime, key, value);
	else
		cy_batch_delete(&batch, lifetime, key);
	return cy_journal_append(journal, &batch, &err);
}

struct cy_buf content(const char *path)
{
	struct cy_buf buf = {};

	assert_int_equal(cy_read_file(AT_FDCWD, path, SIZE_MAX, &buf), 0);
	return buf;
}

size_t file_size(void)
{
	struct stat status;

	assert_int_equal(stat(PATH, &status), 0);
	return status.st_size;
}

void plant(const char *bytes, size_t length)
{
	CY_AUTO_CLOSE int fd = -1;

	cy_journal_close(CY_TAKE(journal));
	unlink(PATH);
	fd = open(PATH, O_WRONLY | O_CREAT | O_EXCL, 0600);
	assert_int_equal(cy_write_fd(fd, bytes, length), 0);
}

void assert_content(const char *path, const char *bytes, size_t length)
{
	CY_AUTO_BUF struct cy_buf found = content(path);

	assert_int_equal(found.length, length);
	assert_memory_equal(cy_buf_text(&found), bytes, length);
}

struct cy_buf write_batches(size_t bounds[BATCHES + 1])
{
	restart(BOOT);
	bounds[0] = file_size();
	for (int i = 0; i < BATCHES; i++) {
		CY_AUTO_BATCH struct cy_batch batch = {};

		cy_batch_put(&batch, CY_FOREVER, (char[]){ (char)('a' + i), '\0' }, "x\ny");
		cy_batch_delete(&batch, CY_THIS_BOOT, "absent");
		cy_batch_put(&batch, CY_THIS_BOOT, (char[]){ (char)('A' + i), '\0' }, "");
		assert_int_equal(cy_journal_append(journal, &batch, &err), 0);
		bounds[i + 1] = file_size();
	}
	return content(PATH);
}

#include "journal/journal.h"

#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/file.h"
#include "tests/unit/seeded.h"

#define BOOT "first-boot"
#define NEXT_BOOT "second-boot"
#define PATH "state/journal"

/* Each test runs in a folder of its own. */
static char folder[PATH_MAX];
static struct cy_journal *journal;
static struct cy_error err;
static struct cy_buf seen;

/* A power loss cannot be staged, so the journal's syncs and renames are logged here instead. */
static char calls[64];
static int syncs_to_fail;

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

static void limit_files(rlim_t bytes)
{
	struct rlimit limit = { bytes, RLIM_INFINITY };

	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static int set_up(void **state)
{
	snprintf(folder, sizeof(folder), "%s/cpuyard-journal.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return mkdtemp(folder) && chdir(folder) == 0 ? mkdir("state", 0700) : -1;
}

static int tear_down(void **state)
{
	limit_files(RLIM_INFINITY);
	cy_journal_close(CY_TAKE(journal));
	cy_buf_free(&seen);
	umount2("state", MNT_DETACH);
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static int note(const char *key, const char *value, void *context, struct cy_error *error)
{
	cy_buf_printf(context, "%s=%s;", key, value);
	return 0;
}

static const char *replay(const char *prefix)
{
	cy_buf_truncate(&seen, 0);
	assert_int_equal(cy_journal_replay(journal, prefix, note, &seen, &err), 0);
	return cy_buf_text(&seen);
}

/* Opens the journal afresh, and returns all that it holds. */
static const char *restart(const char *boot_id)
{
	cy_journal_close(CY_TAKE(journal));
	if (cy_journal_open("state", boot_id, &journal, &err) < 0)
		fail_msg("%s", err.text);
	return replay("");
}

/* A NULL value deletes. */
static int try_put(enum cy_lifetime lifetime, const char *key, const char *value)
{
	CY_AUTO_BATCH struct cy_batch batch = { 0 };

	if (value)
		cy_batch_put(&batch, lifetime, key, value);
	else
		cy_batch_delete(&batch, lifetime, key);
	return cy_journal_append(journal, &batch, &err);
}

#define put(lifetime, key, value) assert_int_equal(try_put(lifetime, key, value), 0)

static struct cy_buf content(const char *path)
{
	struct cy_buf buf = { 0 };

	assert_int_equal(cy_read_file(AT_FDCWD, path, SIZE_MAX, &buf), 0);
	return buf;
}

static size_t file_size(void)
{
	struct stat status;

	assert_int_equal(stat(PATH, &status), 0);
	return status.st_size;
}

static void plant(const char *bytes, size_t length)
{
	CY_AUTO_CLOSE int fd = -1;

	cy_journal_close(CY_TAKE(journal));
	unlink(PATH);
	fd = open(PATH, O_WRONLY | O_CREAT | O_EXCL, 0600);
	assert_int_equal(cy_write_fd(fd, bytes, length), 0);
}

static void assert_content(const char *path, const char *bytes, size_t length)
{
	CY_AUTO_BUF struct cy_buf found = content(path);

	assert_int_equal(found.length, length);
	assert_memory_equal(cy_buf_text(&found), bytes, length);
}

static void keys_come_back_in_the_order_of_their_first_put(void **state)
{
	assert_string_equal(restart(BOOT), "");
	put(CY_THIS_BOOT, "c/b", "1");
	put(CY_FOREVER, "q/a", "2");
	put(CY_THIS_BOOT, "c/a", "3");
	put(CY_THIS_BOOT, "c/b", "4");
	assert_string_equal(restart(BOOT), "c/b=4;q/a=2;c/a=3;");
	assert_string_equal(replay("c/"), "c/b=4;c/a=3;");
	put(CY_THIS_BOOT, "c/b", NULL);
	put(CY_THIS_BOOT, "c/b", "5");
	assert_string_equal(restart(BOOT), "q/a=2;c/a=3;c/b=5;");
}

static void a_key_has_the_lifetime_of_its_last_put(void **state)
{
	restart(BOOT);
	put(CY_FOREVER, "lapses", "1");
	put(CY_THIS_BOOT, "lapses", "2");
	put(CY_THIS_BOOT, "stays", "3");
	put(CY_FOREVER, "stays", "4");
	put(CY_FOREVER, "deleted", "5");
	put(CY_THIS_BOOT, "deleted", NULL);
	assert_string_equal(restart(NEXT_BOOT), "stays=4;");
	put(CY_THIS_BOOT, "lapses", "6");
	assert_string_equal(restart(NEXT_BOOT), "stays=4;lapses=6;");
}

static void any_text_is_kept_and_none_can_forge_a_batch(void **state)
{
	CY_AUTO_BUF struct cy_buf text = { 0 }, expected = { 0 };

	restart(BOOT);
	put(CY_FOREVER, "inner", "1");
	text = content(PATH);
	for (int c = 1; c < 256; c++)
		cy_buf_putc(&text, (char)c);
	cy_buf_puts(&text, "\\n\\x41\\");
	put(CY_FOREVER, "inner", NULL);
	put(CY_FOREVER, text.data, text.data);
	put(CY_FOREVER, "", "");
	cy_buf_printf(&expected, "%s=%s;=;", text.data, text.data);
	assert_string_equal(restart(BOOT), expected.data);
	assert_null(cy_journal_damage(journal));
}

/* The sample is never edited: every later release must go on reading it. */
static void the_sample_of_format_1_is_read(void **state)
{
	CY_AUTO_BUF struct cy_buf sample = content(SAMPLE);

	plant(sample.data, sample.length);
	assert_string_equal(
		restart("0b7c5d1e-52f3-4a86-9c41-6d0e8f2a7b35"),
		"setting=capacity = 60%\nstate = running\n;odd\tkey=C:\\caf\xc3\xa9;new=;");
	assert_null(cy_journal_damage(journal));
}

enum { BATCHES = 4 };

/* Batches of two entries each, and the offsets at which they start and end. */
static struct cy_buf write_batches(size_t bounds[BATCHES + 1])
{
	restart(BOOT);
	bounds[0] = file_size();
	for (int i = 0; i < BATCHES; i++) {
		CY_AUTO_BATCH struct cy_batch batch = { 0 };

		cy_batch_put(&batch, CY_FOREVER, (char[]){ (char)('a' + i), '\0' }, "x\ny");
		cy_batch_delete(&batch, CY_THIS_BOOT, "absent");
		cy_batch_put(&batch, CY_THIS_BOOT, (char[]){ (char)('A' + i), '\0' }, "");
		assert_int_equal(cy_journal_append(journal, &batch, &err), 0);
		bounds[i + 1] = file_size();
	}
	return content(PATH);
}

static void expect_batch(struct cy_buf *expected, int i)
{
	cy_buf_printf(expected, "%c=x\ny;%c=;", 'a' + i, 'A' + i);
}

static void assert_goes_on_from(struct cy_buf *expected)
{
	put(CY_THIS_BOOT, "later", "1");
	cy_buf_puts(expected, "later=1;");
	assert_string_equal(restart(BOOT), expected->data);
	assert_null(cy_journal_damage(journal));
}

static void a_tail_torn_at_any_byte_is_dropped_quietly(void **state)
{
	size_t bounds[BATCHES + 1];
	CY_AUTO_BUF struct cy_buf whole = write_batches(bounds);

	for (size_t i = 0; i < 2 * whole.length; i++) {
		CY_AUTO_BUF struct cy_buf expected = { 0 };
		size_t cut = i / 2;
		bool zeros_follow = i % 2 && cut >= bounds[0];

		plant(whole.data, cut);
		assert_int_equal(truncate(PATH, (off_t)(zeros_follow ? whole.length : cut)), 0);
		for (int batch = 0; batch < BATCHES && bounds[batch + 1] <= cut; batch++)
			expect_batch(&expected, batch);
		assert_string_equal(restart(BOOT), cy_buf_text(&expected));
		assert_null(cy_journal_damage(journal));
		assert_goes_on_from(&expected);
	}
}

static void a_changed_byte_costs_its_own_batch_and_is_reported(void **state)
{
	size_t bounds[BATCHES + 1];
	CY_AUTO_BUF struct cy_buf whole = write_batches(bounds);
	struct dice dice = dice_new();

	for (size_t i = 0; i < 4 * whole.length; i++) {
		CY_AUTO_BUF struct cy_buf expected = { 0 };
		size_t at = i / 4;
		char was = whole.data[at];
		char changed = (char[]){ '\n', '\\', '2', (char)(1 + roll(&dice, 255)) }[i % 4];

		if (changed == was)
			continue;
		whole.data[at] = changed;
		plant(whole.data, whole.length);
		for (int batch = 0; batch < BATCHES; batch++)
			if (at < bounds[batch] || at >= bounds[batch + 1])
				expect_batch(&expected, batch);
		assert_string_equal(restart(BOOT), expected.data);
		assert_non_null(strstr(cy_journal_damage(journal) ?: "", "journal.damaged.1"));
		assert_goes_on_from(&expected);
		assert_content(PATH ".damaged.1", whole.data, whole.length);
		unlink(PATH ".damaged.1");
		whole.data[at] = was;
	}
}

static void a_file_that_was_set_aside_is_never_overwritten(void **state)
{
	plant("junk", 4);
	assert_string_equal(restart(BOOT), "");
	plant("\0\0\0", 3);
	assert_string_equal(restart(BOOT), "");
	assert_content(PATH ".damaged.1", "junk", 4);
	assert_content(PATH ".damaged.2", "\0\0\0", 3);
}

static void damage_that_compaction_finds_is_set_aside_too(void **state)
{
	restart(BOOT);
	put(CY_FOREVER, "a", "1");
	assert_int_equal(cy_write_file(AT_FDCWD, PATH, "junk"), 0);
	assert_int_equal(cy_journal_compact(journal, &err), 0);
	assert_int_equal(access(PATH ".damaged.1", F_OK), 0);
	assert_string_equal(restart(BOOT), "a=1;");
}

static void a_newer_format_is_refused_by_name_and_left_alone(void **state)
{
	static const char *const newer[] = { "cpuyard journal 12\n",
					     "cpuyard journal 12 0123456789abcdef\nanything" };

	for (size_t i = 0; i < CY_COUNT(newer); i++) {
		plant(newer[i], strlen(newer[i]));
		assert_int_equal(cy_journal_open("state", BOOT, &journal, &err), -EPROTONOSUPPORT);
		assert_non_null(strstr(err.text, PATH ": format 12 is from a newer release"));
		assert_content(PATH, newer[i], strlen(newer[i]));
	}
}

static void one_folder_has_one_daemon(void **state)
{
	struct cy_journal *second;

	restart(BOOT);
	assert_int_equal(cy_journal_compact(journal, &err), 0);
	assert_int_equal(cy_journal_open("./state", BOOT, &second, &err), -EBUSY);
	assert_int_equal(cy_journal_open("new/deep/state", BOOT, &second, &err), 0);
	cy_journal_close(second);
}

static void only_what_lasts_forever_is_synced(void **state)
{
	restart(BOOT);
	*calls = '\0';
	put(CY_THIS_BOOT, "a", "1");
	put(CY_THIS_BOOT, "a", NULL);
	assert_string_equal(calls, "");
	put(CY_FOREVER, "b", "2");
	put(CY_FOREVER, "b", NULL);
	assert_string_equal(calls, "file file ");
	*calls = '\0';
	assert_int_equal(cy_journal_compact(journal, &err), 0);
	assert_string_equal(calls, "file rename folder ");
}

static void after_a_failed_sync_the_file_is_written_anew(void **state)
{
	restart(BOOT);
	put(CY_THIS_BOOT, "a", "1");
	syncs_to_fail = 1;
	assert_int_equal(try_put(CY_FOREVER, "b", "2"), -EIO);
	*calls = '\0';
	put(CY_FOREVER, "c", "3");
	assert_string_equal(calls, "file rename folder file ");
	assert_string_equal(restart(BOOT), "a=1;c=3;");
}

static void an_append_cut_short_leaves_the_file_as_it_was(void **state)
{
	size_t bounds[BATCHES + 1];
	CY_AUTO_BUF struct cy_buf whole = write_batches(bounds);

	for (size_t room = 0; room < 50; room++) {
		limit_files(whole.length + room);
		assert_int_equal(try_put(CY_FOREVER, "refused", "1"), -EFBIG);
		assert_content(PATH, whole.data, whole.length);
	}
	limit_files(RLIM_INFINITY);
	put(CY_FOREVER, "z", "1");
	restart(BOOT);
	assert_string_equal(replay("refused"), "");
	assert_string_equal(replay("z"), "z=1;");
}

static void what_has_happened_regardless_precedes_the_next_batch(void **state)
{
	CY_AUTO_BATCH struct cy_batch ended = { 0 };

	restart(BOOT);
	put(CY_THIS_BOOT, "a", "1");
	put(CY_THIS_BOOT, "b", "2");
	limit_files(file_size());
	cy_batch_delete(&ended, CY_THIS_BOOT, "a");
	cy_journal_append_eventually(journal, &ended);
	assert_int_equal(try_put(CY_THIS_BOOT, "refused", "3"), -EFBIG);
	limit_files(RLIM_INFINITY);
	put(CY_THIS_BOOT, "a", "4");
	assert_string_equal(restart(BOOT), "b=2;a=4;");
}

static void fill_disk(void)
{
	CY_AUTO_CLOSE int fd = open("state/ballast", O_WRONLY | O_CREAT, 0600);

	while (write(fd, folder, sizeof(folder)) > 0)
		continue;
	assert_int_equal(errno, ENOSPC);
}

static void a_full_disk_refuses_writes_but_not_a_start(void **state)
{
	CY_AUTO_BUF struct cy_buf whole = { 0 };

	if (unshare(CLONE_NEWNS) < 0 || mount("", "/", "", MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("tmpfs", "state", "tmpfs", 0, "size=256k") < 0) {
		print_message("mounting a small file system needs root\n");
		skip();
	}
	fill_disk();
	assert_string_equal(restart(BOOT), "");
	assert_int_equal(try_put(CY_FOREVER, "a", "1"), -ENOSPC);
	assert_string_equal(err.text, "cannot write " PATH ": No space left on device");
	unlink("state/ballast");
	put(CY_FOREVER, "b", "2");

	assert_int_equal(cy_write_file(AT_FDCWD, PATH, "junk"), 0);
	whole = content(PATH);
	fill_disk();
	assert_string_equal(restart(BOOT), "b=2;");
	assert_int_equal(try_put(CY_FOREVER, "c", "3"), -ENOSPC);
	assert_int_equal(cy_journal_compact(journal, &err), -ENOSPC);
	assert_string_equal(restart(BOOT), "b=2;");
	unlink("state/ballast");
	put(CY_FOREVER, "d", "4");
	assert_string_equal(restart(BOOT), "b=2;d=4;");
	assert_content(PATH ".damaged.1", whole.data, whole.length);
	assert_int_equal(access(PATH ".damaged.2", F_OK), -1);
}

static void churn_keeps_the_file_small(void **state)
{
	int compactions = 0;

	restart(BOOT);
	put(CY_FOREVER, "setting", "1");
	for (int i = 0; i < 50000; i++) {
		put(CY_THIS_BOOT, "c", i % 2 ? NULL : "queue=web mode=exclusive vcores=2");
		if (cy_journal_wants_compaction(journal)) {
			assert_in_range(file_size(), 1 << 20, (1 << 20) + 1000);
			assert_int_equal(cy_journal_compact(journal, &err), 0);
			compactions++;
		}
	}
	assert_in_range(compactions, 2, 4);
	assert_string_equal(restart(BOOT), "setting=1;");
}

static void a_failed_compaction_harms_nothing_and_is_not_retried_at_once(void **state)
{
	restart(BOOT);
	while (!cy_journal_wants_compaction(journal))
		put(CY_THIS_BOOT, "a", "1");
	syncs_to_fail = 1;
	assert_int_equal(cy_journal_compact(journal, &err), -EIO);
	assert_false(cy_journal_wants_compaction(journal));
	assert_int_equal(access(PATH ".new", F_OK), -1);
	put(CY_THIS_BOOT, "b", "2");
	assert_string_equal(restart(BOOT), "a=1;b=2;");
}

static void a_kill_at_any_moment_loses_nothing_acknowledged(void **state)
{
	volatile long *acknowledged =
		mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct dice dice = dice_new();

	for (int round = 0; round < 50; round++) {
		pid_t child;

		restart(BOOT);
		child = fork();
		for (char text[24]; child == 0; ++*acknowledged) {
			snprintf(text, sizeof(text), "%ld", *acknowledged + 1);
			if (try_put(CY_THIS_BOOT, "n", text) < 0 ||
			    (*acknowledged % 20 == 0 && cy_journal_compact(journal, &err) < 0))
				_exit(1);
		}
		for (long goal = *acknowledged + 1 + roll(&dice, 60); *acknowledged < goal;)
			assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
		assert_in_range(strtol(restart(BOOT) + 2, NULL, 10), *acknowledged,
				*acknowledged + 1);
		assert_null(cy_journal_damage(journal));
	}
}

struct model {
	struct {
		char key[2], value[12];
		enum cy_lifetime lifetime;
	} rows[26];
	size_t n;
};

static void model_remove(struct model *model, size_t i)
{
	memmove(model->rows + i, model->rows + i + 1, (--model->n - i) * sizeof(*model->rows));
}

static void add_random_entry(struct model *model, struct cy_batch *batch, struct dice *dice)
{
	const char key[] = { (char)('a' + roll(dice, 8)), '\0' };
	enum cy_lifetime lifetime = roll(dice, 2);
	size_t i = 0;

	while (i < model->n && !cy_streq(model->rows[i].key, key))
		i++;
	model->n += i == model->n;
	if (roll(dice, 3) == 0) {
		cy_batch_delete(batch, lifetime, key);
		model_remove(model, i);
		return;
	}
	memcpy(model->rows[i].key, key, sizeof(key));
	snprintf(model->rows[i].value, sizeof(model->rows[i].value), "%u", roll(dice, 1000));
	model->rows[i].lifetime = lifetime;
	cy_batch_put(batch, lifetime, key, model->rows[i].value);
}

static void any_history_gives_what_a_plain_map_would(void **state)
{
	struct dice dice = dice_new();
	struct model model = { 0 };
	char boot_id[16] = BOOT;

	restart(boot_id);
	for (int step = 0; step < 3000; step++) {
		CY_AUTO_BATCH struct cy_batch batch = { 0 };
		CY_AUTO_BUF struct cy_buf expected = { 0 };

		for (unsigned int n = roll(&dice, 4); n; n--)
			add_random_entry(&model, &batch, &dice);
		assert_int_equal(cy_journal_append(journal, &batch, &err), 0);
		if (roll(&dice, 40) == 0)
			assert_int_equal(cy_journal_compact(journal, &err), 0);
		if (roll(&dice, 2))
			continue;
		if (roll(&dice, 8) == 0) {
			snprintf(boot_id, sizeof(boot_id), "%d", step);
			for (size_t i = model.n; i--;)
				if (model.rows[i].lifetime == CY_THIS_BOOT)
					model_remove(&model, i);
		}
		for (size_t i = 0; i < model.n; i++)
			note(model.rows[i].key, model.rows[i].value, &expected, NULL);
		assert_string_equal(restart(boot_id), cy_buf_text(&expected));
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(keys_come_back_in_the_order_of_their_first_put),
		TEST(a_key_has_the_lifetime_of_its_last_put),
		TEST(any_text_is_kept_and_none_can_forge_a_batch),
		TEST(the_sample_of_format_1_is_read),
		TEST(a_tail_torn_at_any_byte_is_dropped_quietly),
		TEST(a_changed_byte_costs_its_own_batch_and_is_reported),
		TEST(a_file_that_was_set_aside_is_never_overwritten),
		TEST(damage_that_compaction_finds_is_set_aside_too),
		TEST(a_newer_format_is_refused_by_name_and_left_alone),
		TEST(one_folder_has_one_daemon),
		TEST(only_what_lasts_forever_is_synced),
		TEST(after_a_failed_sync_the_file_is_written_anew),
		TEST(an_append_cut_short_leaves_the_file_as_it_was),
		TEST(what_has_happened_regardless_precedes_the_next_batch),
		TEST(a_full_disk_refuses_writes_but_not_a_start),
		TEST(churn_keeps_the_file_small),
		TEST(a_failed_compaction_harms_nothing_and_is_not_retried_at_once),
		TEST(a_kill_at_any_moment_loses_nothing_acknowledged),
		TEST(any_history_gives_what_a_plain_map_would),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

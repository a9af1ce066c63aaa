/* Writing when syncs fail, the disk is full or the daemon is killed. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "tests/unit/journal_rig.h"

static void only_what_lasts_forever_is_synced(void **state)
{
	restart(BOOT);
	*calls = '\0';
	put(CY_THIS_BOOT, "a", "1");
	put(CY_THIS_BOOT, "a", nullptr);
	assert_string_equal(calls, "");
	put(CY_FOREVER, "b", "2");
	put(CY_FOREVER, "b", nullptr);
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
	CY_AUTO_BATCH struct cy_batch ended = {};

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
	static const char block[4096];

	while (write(fd, block, sizeof(block)) > 0)
		continue;
	assert_int_equal(errno, ENOSPC);
}

static void a_full_disk_refuses_writes_but_not_a_start(void **state)
{
	CY_AUTO_BUF struct cy_buf whole = {};

	if (unshare(CLONE_NEWNS) < 0 || mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) < 0 ||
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

/* Past the size at which a draft is begun. */
static void outgrow(void)
{
	while (file_size() < (1 << 20) + 1000)
		put(CY_THIS_BOOT, "a", "1");
}

static void await_draft(void)
{
	for (int patience = 60000; !cy_journal_wants_compaction(journal); usleep(1000))
		assert_true(patience--);
}

static void what_is_appended_during_a_compaction_is_kept(void **state)
{
	restart(BOOT);
	put(CY_FOREVER, "ends", "1");
	put(CY_FOREVER, "changes", "1");
	outgrow();
	put(CY_THIS_BOOT, "ends", nullptr);
	await_draft();
	assert_int_equal(access(PATH ".new", F_OK), 0);
	put(CY_THIS_BOOT, "changes", "2");
	put(CY_THIS_BOOT, "begins", "3");
	*calls = '\0';
	assert_int_equal(cy_journal_compact(journal, &err), 0);
	assert_string_equal(calls, "file rename folder ");
	assert_in_range(file_size(), 1, 4000);
	put(CY_THIS_BOOT, "later", "4");
	assert_string_equal(restart(BOOT), "changes=2;a=1;begins=3;later=4;");
	assert_null(cy_journal_damage(journal));
}

static void damage_that_a_draft_meets_is_set_aside(void **state)
{
	restart(BOOT);
	assert_int_equal(cy_write_file(AT_FDCWD, PATH, "junk"), 0);
	outgrow();
	await_draft();
	assert_int_equal(cy_journal_compact(journal, &err), 0);
	assert_int_equal(access(PATH ".damaged.1", F_OK), 0);
	assert_string_equal(restart(BOOT), "a=1;");
}

static void a_failed_compaction_harms_nothing_and_is_not_retried_at_once(void **state)
{
	restart(BOOT);
	outgrow();
	await_draft();
	syncs_to_fail = 1;
	assert_int_equal(cy_journal_compact(journal, &err), -EIO);
	assert_false(cy_journal_wants_compaction(journal));
	assert_int_equal(access(PATH ".new", F_OK), -1);
	put(CY_THIS_BOOT, "b", "2");
	assert_string_equal(restart(BOOT), "a=1;b=2;");
}

static void a_kill_at_any_moment_loses_nothing_acknowledged(void **state)
{
	volatile long *acknowledged = mmap(nullptr, sizeof(long), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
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
			assert_int_equal(waitpid(child, nullptr, WNOHANG), 0);
		kill(child, SIGKILL);
		waitpid(child, nullptr, 0);
		assert_in_range(strtol(restart(BOOT) + 2, nullptr, 10), *acknowledged,
				*acknowledged + 1);
		assert_null(cy_journal_damage(journal));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_what_lasts_forever_is_synced),
		TEST(after_a_failed_sync_the_file_is_written_anew),
		TEST(an_append_cut_short_leaves_the_file_as_it_was),
		TEST(what_has_happened_regardless_precedes_the_next_batch),
		TEST(a_full_disk_refuses_writes_but_not_a_start),
		TEST(what_is_appended_during_a_compaction_is_kept),
		TEST(damage_that_a_draft_meets_is_set_aside),
		TEST(a_failed_compaction_harms_nothing_and_is_not_retried_at_once),
		TEST(a_kill_at_any_moment_loses_nothing_acknowledged),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

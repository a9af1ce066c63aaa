/* Buffers, errors, the log and small files. */
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <wchar.h>

#include "common/error.h"
#include "common/file.h"
#include "common/log.h"
#include "tests/unit/seeded.h"

static void a_buffer_holds_all_that_was_added_at_any_length(void **state)
{
	for (int width = 1; width < 300; width++) {
		CY_AUTO_BUF struct cy_buf buf = {};
		char expected[1000];

		assert_string_equal(cy_buf_text(&buf), "");
		cy_buf_printf(&buf, "%*s", width, "a");
		cy_buf_putc(&buf, 'b');
		cy_buf_printf(&buf, "%*s", width, "c");
		cy_buf_puts(&buf, "dropped");
		cy_buf_truncate(&buf, buf.length - strlen("ropped"));
		cy_buf_truncate(&buf, buf.length + 1);
		assert_int_equal(buf.length, sprintf(expected, "%*sb%*sd", width, "a", width, "c"));
		assert_string_equal(buf.data, expected);
	}
}

static void integers_print_at_their_extremes(void **state)
{
	CY_AUTO_BUF struct cy_buf buf = {};

	cy_buf_int(&buf, 0);
	cy_buf_int(&buf, INT64_MIN);
	cy_buf_int(&buf, -1);
	cy_buf_putc(&buf, ' ');
	cy_buf_int(&buf, INT64_MAX);
	assert_string_equal(buf.data, "0-9223372036854775808-1 9223372036854775807");
}

static void a_buffer_that_cannot_grow_says_so_and_keeps_its_text(void **state)
{
	CY_AUTO_BUF struct cy_buf buf = {};

	cy_buf_puts(&buf, "kept");
	assert_false(cy_buf_reserve(&buf, SIZE_MAX - 1));
	assert_true(buf.failed);
	buf.failed = false;
	cy_buf_printf(&buf, "printf fails on a lone surrogate: %ls", (wchar_t[]){ 0xd800, 0 });
	assert_true(buf.failed);
	assert_string_equal(buf.data, "kept");
}

static void assert_printable_as(const char *text, const char *expected)
{
	CY_AUTO_FREE char *copy = strdup(text);

	cy_make_printable(copy);
	assert_string_equal(copy, expected);
}

static void only_control_characters_and_broken_utf8_are_replaced(void **state)
{
	assert_printable_as("é 核 🙂 %s\\", "é 核 🙂 %s\\");
	assert_printable_as("a\nb\r\t\x1b[0m\x7f", "a?b???[0m?");
	assert_printable_as("C1 \xc2\x9b", "C1 ??");
	assert_printable_as("overlong \xc0\xaf \xe0\x80\xaf", "overlong ?? ???");
	assert_printable_as("surrogate \xed\xa0\x80", "surrogate ???");
	assert_printable_as("too high \xf4\x90\x80\x80", "too high ????");
	assert_printable_as("cut \xe6\xa0", "cut ??");
}

static void an_error_of_any_bytes_and_length_is_one_line_of_utf8(void **state)
{
	static const char *const pieces[] = { "a", "\n", "é", "核", "🙂", "\xe6", "\x80", "\xff" };
	struct dice dice = dice_new();

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int i = 0; i < 2000; i++) {
		CY_AUTO_BUF struct cy_buf text = {};
		struct cy_error err;

		for (unsigned int n = 1 + roll(&dice, 400); n; n--)
			cy_buf_puts(&text, pieces[roll(&dice, CY_COUNT(pieces))]);
		cy_error_set(&err, EINVAL, "%s", text.data);
		cy_error_append(&err, "%s", text.data);
		cy_error_prefix(&err, "%s", text.data);
		assert_in_range(mbstowcs(nullptr, err.text, 0), 1, sizeof(err.text) - 1);
		assert_null(strchr(err.text, '\n'));
	}
}

static void context_goes_around_the_cause(void **state)
{
	struct cy_error err;

	errno = ENOENT;
	assert_int_equal(cy_fail(&err, errno, "x: %m"), -ENOENT);
	cy_error_prefix(&err, "line %d: ", 3);
	cy_error_append(&err, "; try %s", "y");
	assert_int_equal(err.code, ENOENT);
	assert_string_equal(err.text, "line 3: x: No such file or directory; try y");
	assert_int_equal(cy_fail(nullptr, EBUSY, "unseen"), -EBUSY);
	assert_int_equal(cy_fail(nullptr, 0, "a failure is never a success"), -EIO);
}

static void a_long_value_does_not_push_out_the_cause(void **state)
{
	struct cy_error err;

	cy_error_set(&err, EINVAL, "is not a number");
	cy_error_prefix(&err, "vcores=%05000d ", 0);
	assert_non_null(cy_skip_prefix(err.text, "vcores=000"));
	assert_non_null(strstr(err.text, "000...: is not a number"));
}

static void log_lines_carry_a_priority_only_into_the_journal(void **state)
{
	CY_AUTO_CLOSE int fd = memfd_create("log", 0);
	CY_AUTO_CLOSE int saved = dup(STDERR_FILENO);
	CY_AUTO_BUF struct cy_buf stream = {}, lines = {};
	struct stat status;

	if (saved < 0) {
		fail_msg("no descriptor for stderr");
		return;
	}
	fstat(fd, &status);
	cy_buf_printf(&stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	dup2(fd, STDERR_FILENO);
	setenv("JOURNAL_STREAM", stream.data, 1);
	cy_log(LOG_WARNING, "a\n<0>b");
	setenv("JOURNAL_STREAM", "0:0", 1);
	cy_log(LOG_WARNING, "c");
	dup2(saved, STDERR_FILENO);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(cy_read_fd(fd, 100, &lines), 0);
	assert_string_equal(lines.data, "<4>a?<0>b\ntest-text: c\n");
}

static void a_file_is_read_up_to_its_limit_and_no_further(void **state)
{
	CY_AUTO_CLOSE int fd = memfd_create("file", 0);
	CY_AUTO_BUF struct cy_buf buf = {};

	assert_int_equal(ftruncate(fd, 10000), 0);
	cy_buf_puts(&buf, "before");
	assert_int_equal(cy_read_fd(fd, 10000, &buf), 0);
	assert_int_equal(buf.length, 10006);
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(cy_read_fd(fd, 9999, &buf), -EFBIG);
	assert_int_equal(cy_read_file(AT_FDCWD, "/dev/zero", 100, &buf), -EFBIG);
	assert_int_equal(cy_write_file(AT_FDCWD, "/dev/full", "x"), -ENOSPC);
}

static void a_folder_gets_its_mode_even_with_a_slash_at_the_end(void **state)
{
	char top[] = "/tmp/cpuyard-text.XXXXXX";
	struct stat status;

	assert_non_null(mkdtemp(top));
	assert_int_equal(chdir(top), 0);
	assert_int_equal(cy_make_folders("a//b//", 0700), 0);
	assert_int_equal(cy_make_folders("a/b", 0700), 0);
	assert_int_equal(stat("a/b", &status), 0);
	assert_int_equal(rmdir("a/b") | rmdir("a") | rmdir(top), 0);
	assert_int_equal(status.st_mode & 0777, 0700);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_buffer_holds_all_that_was_added_at_any_length),
		cmocka_unit_test(integers_print_at_their_extremes),
		cmocka_unit_test(a_buffer_that_cannot_grow_says_so_and_keeps_its_text),
		cmocka_unit_test(only_control_characters_and_broken_utf8_are_replaced),
		cmocka_unit_test(an_error_of_any_bytes_and_length_is_one_line_of_utf8),
		cmocka_unit_test(context_goes_around_the_cause),
		cmocka_unit_test(a_long_value_does_not_push_out_the_cause),
		cmocka_unit_test(log_lines_carry_a_priority_only_into_the_journal),
		cmocka_unit_test(a_file_is_read_up_to_its_limit_and_no_further),
		cmocka_unit_test(a_folder_gets_its_mode_even_with_a_slash_at_the_end),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Reading a file that is old, torn, damaged or from a newer release. */
#include "tests/unit/journal_rig.h"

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
		CY_AUTO_BUF struct cy_buf expected = {};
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
		CY_AUTO_BUF struct cy_buf expected = {};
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_sample_of_format_1_is_read),
		TEST(a_tail_torn_at_any_byte_is_dropped_quietly),
		TEST(a_changed_byte_costs_its_own_batch_and_is_reported),
		TEST(a_file_that_was_set_aside_is_never_overwritten),
		TEST(damage_that_compaction_finds_is_set_aside_too),
		TEST(a_newer_format_is_refused_by_name_and_left_alone),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

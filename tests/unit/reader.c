#include "common/reader.h"

#include "tests/unit/seeded.h"

typedef int read_function(struct cy_reader *reader, struct cy_pair *pair, struct cy_error *err);

static struct cy_buf out;

/* All that is read, as <key|value> or [section], and then any error with its line. */
static const char *read_all(read_function *read_one, const char *text)
{
	size_t length = strlen(text);
	/* Without a NUL after it, so that a sanitizer sees any read past the end. */
	CY_AUTO_FREE char *exact = malloc(MAX(length, 1));
	CY_AUTO_READER struct cy_reader reader;
	struct cy_error err;
	struct cy_pair pair;
	int r;

	mempcpy(exact, text, length);
	assert_int_equal(cy_reader_open(&reader, exact, length, &err), 0);
	cy_buf_truncate(&out, 0);
	while ((r = read_one(&reader, &pair, &err)) > 0) {
		if (pair.key)
			cy_buf_printf(&out, "<%s|%s>", pair.key, pair.value);
		else
			cy_buf_printf(&out, "[%s]", pair.value);
	}
	if (r < 0) {
		assert_int_equal(r, -EINVAL);
		cy_buf_printf(&out, "%u: %s", reader.line, err.text);
	}
	return cy_buf_text(&out);
}

#define assert_pairs(text, expected) assert_string_equal(read_all(cy_read_pair, text), expected)
#define assert_entries(text, expected) assert_string_equal(read_all(cy_read_entry, text), expected)

static void pairs_read_the_same_however_they_are_typed(void **state)
{
	static const char *const spellings[] = {
		"mode=any vcores=2",
		"mode=any\nvcores=2\n",
		"mode=any\r\nvcores=2\r\n",
		"mode=any\rvcores=2\r",
		"\xef\xbb\xbfmode=any\n\xef\xbb\xbfvcores=2",
		"  mode = any \t vcores\t=\t2  ",
		"mode\u00a0=\u00a0any\u00a0vcores=2",
		"mode=\"any\" vcores = '2'",
		"# it's x=1\n\nmode=any # or share\n\n#\nvcores=2 #",
	};

	for (size_t i = 0; i < CY_COUNT(spellings); i++)
		assert_pairs(spellings[i], "<mode|any><vcores|2>");
}

static void a_value_runs_up_to_the_next_key(void **state)
{
	assert_pairs("pid=1 2\n3 mode=any", "<pid|1 2 3><mode|any>");
	assert_pairs("a= b=1", "<a|><b|1>");
	assert_pairs("a=", "<a|>");
	assert_pairs("a=b=c#d e=f", "<a|b=c#d><e|f>");
	assert_pairs("cgroup = /a=b", "<cgroup|/a=b>");
	assert_pairs("a = 'b=c  #d'", "<a|b=c  #d>");
	assert_pairs("", "");
	assert_pairs(" \n# nothing\n", "");
}

static void malformed_pairs_are_quoted_in_the_error(void **state)
{
	assert_pairs("exclusive", "1: 'exclusive' is not of the form key=value");
	assert_pairs("\n=1", "2: '=1' is not of the form key=value");
	assert_pairs("a=1\nb='x\nc=2'", "<a|1>2: the quote in 'x is never closed");
	assert_pairs("\x1b[2J", "1: '?[2J' is not of the form key=value");
}

static void an_entry_runs_to_the_end_of_its_line(void **state)
{
	assert_entries("[queue a/b]\ncapacity = vcores=8  memory=16G\nsubmitters =\n[node]",
		       "[queue a/b]<capacity|vcores=8 memory=16G><submitters|>[node]");
	assert_entries("  [ queue\t\"a\" ] # x\r\n\tk='v'\r\n", "[queue a]<k|v>");
}

static void ini_comments_may_start_with_a_semicolon(void **state)
{
	assert_entries("; a=1\n[node] ; x\n  ;[y]\nk = v ; it's so\nl = a;b\nm = ';'",
		       "[node]<k|v><l|a;b><m|;>");
}

static void an_error_names_its_line_whatever_ends_lines(void **state)
{
	assert_entries("a=1\n\n# x\nb 2", "<a|1>4: 'b 2' is not of the form key=value");
	assert_entries("a=1\r\n\r\n[x\r\n]", "<a|1>3: the section's '[' is never closed");
	assert_entries("a=1\r\r[x] b=2", "<a|1>3: a section's header must have its line to itself");
}

static void one_value_is_all_the_words(void **state)
{
	static const char text[] = "\xef\xbb\xbf# c\r\n \"vcores=8\"\r\n memory=1G # d\r\n";
	CY_AUTO_READER struct cy_reader reader;
	const char *value;

	assert_int_equal(cy_reader_open(&reader, text, strlen(text), nullptr), 0);
	assert_int_equal(cy_read_value(&reader, &value, nullptr), 0);
	assert_string_equal(value, "vcores=8 memory=1G");
	assert_int_equal(cy_read_value(&reader, &value, nullptr), 0);
	assert_string_equal(value, "");
}

static void utf16_is_refused_by_name(void **state)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_error err;

	assert_int_equal(cy_reader_open(&reader, "a\0=\0", 4, &err), -EINVAL);
	assert_non_null(strstr(err.text, "UTF-16"));
}

static void a_writable_value_reads_back_the_same(void **state)
{
	static const char *const pieces[] = { "a",  "=", " ",  "#", ";",	"\"",
					      "'",  "/", "[",  "]", "\xc2\xa0", "\xef\xbb\xbf",
					      "\\", "b", "\t", "\n" };
	struct dice dice = dice_new();
	int writable = 0;

	for (int i = 0; i < 20000; i++) {
		CY_AUTO_BUF struct cy_buf value = {}, text = {}, expected = {};

		for (unsigned int n = roll(&dice, 5); n; n--)
			cy_buf_puts(&value, pieces[roll(&dice, CY_COUNT(pieces))]);
		if (!cy_value_is_writable(cy_buf_text(&value)))
			continue;
		writable++;
		cy_buf_puts(&text, "k=");
		cy_buf_value(&text, cy_buf_text(&value));
		cy_buf_puts(&text, "\nnext=1");
		cy_buf_printf(&expected, "<k|%s><next|1>", cy_buf_text(&value));
		assert_pairs(text.data, expected.data);
		assert_entries(text.data, expected.data);
	}
	assert_true(writable > 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_read_the_same_however_they_are_typed),
		cmocka_unit_test(a_value_runs_up_to_the_next_key),
		cmocka_unit_test(malformed_pairs_are_quoted_in_the_error),
		cmocka_unit_test(an_entry_runs_to_the_end_of_its_line),
		cmocka_unit_test(ini_comments_may_start_with_a_semicolon),
		cmocka_unit_test(an_error_names_its_line_whatever_ends_lines),
		cmocka_unit_test(one_value_is_all_the_words),
		cmocka_unit_test(utf16_is_refused_by_name),
		cmocka_unit_test(a_writable_value_reads_back_the_same),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

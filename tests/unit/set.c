#include "common/set.h"

#include "common/limits.h"
#include "tests/unit/seeded.h"

static void assert_reads_as(const char *text, const char *expected)
{
	CY_AUTO_BUF struct cy_buf printed = {};
	CY_AUTO_SET cy_set *set = nullptr;

	assert_int_equal(cy_parse_set(text, CY_MAX_CPUS, &set, nullptr), 0);
	cy_buf_set(&printed, set);
	assert_string_equal(cy_buf_text(&printed), expected);
	assert_string_equal(CY_SET_STR(set), expected);
}

static void lists_are_read_as_typed_and_printed_as_the_kernel_does(void **state)
{
	assert_reads_as("", "");
	assert_reads_as("\n", "");
	assert_reads_as("0-3,8\n", "0-3,8");
	assert_reads_as("8, 2 - 3 ,0,1,2", "0-3,8");
	assert_reads_as("4 5 7", "4-5,7");
	assert_reads_as("010", "10");
	assert_reads_as("1023,1024,8191", "1023-1024,8191");
}

static void malformed_lists_are_refused(void **state)
{
	static const char *const lists[] = { "3-",    "5-2", "-1",  "1,,2", ",",  "1-2-3",
					     "0-7:2", "0x3", "1.5", "1;2",  "all" };

	for (size_t i = 0; i < CY_COUNT(lists); i++) {
		cy_set *set = nullptr;

		assert_int_equal(cy_parse_set(lists[i], CY_MAX_CPUS, &set, nullptr), -EINVAL);
		assert_null(set);
	}
}

static void a_number_past_the_bound_is_out_of_range(void **state)
{
	struct cy_error err;
	cy_set *set;

	assert_int_equal(cy_parse_set("0-16", 16, &set, &err), -ERANGE);
	assert_string_equal(err.text, "names a number above 15");
	assert_int_equal(cy_parse_set("4294967297", 16, &set, &err), -ERANGE);
	assert_int_equal(cy_parse_set("1-99999999999999999999999", 16, &set, &err), -ERANGE);
}

static void null_equals_only_null(void **state)
{
	CY_AUTO_SET cy_set *empty = cy_set_new();

	assert_true(hwloc_bitmap_iszero(empty));
	assert_true(cy_set_equal(nullptr, nullptr));
	assert_false(cy_set_equal(empty, nullptr));
	assert_false(cy_set_equal(nullptr, empty));
}

static void any_set_reads_back_and_is_shortened_only_between_ranges(void **state)
{
	struct dice dice = dice_new();

	for (int i = 0; i < 2000; i++) {
		CY_AUTO_SET cy_set *set = cy_set_new(), *again = nullptr;
		CY_AUTO_BUF struct cy_buf list = {};
		struct cy_set_text brief;
		char *dots;

		for (unsigned int n = 1 + roll(&dice, 30); n; n--) {
			int first = (int)roll(&dice, CY_MAX_CPUS - 70);

			hwloc_bitmap_set_range(set, first, first + roll(&dice, n % 2 ? 2 : 70));
		}
		cy_buf_set(&list, set);
		assert_int_equal(cy_parse_set(list.data, CY_MAX_CPUS, &again, nullptr), 0);
		assert_true(cy_set_equal(set, again));
		brief = cy_set_text(set);
		dots = strstr(brief.text, ",...");
		if (dots)
			assert_memory_equal(brief.text, list.data, dots + 1 - brief.text);
		else
			assert_string_equal(brief.text, list.data);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_are_read_as_typed_and_printed_as_the_kernel_does),
		cmocka_unit_test(malformed_lists_are_refused),
		cmocka_unit_test(a_number_past_the_bound_is_out_of_range),
		cmocka_unit_test(null_equals_only_null),
		cmocka_unit_test(any_set_reads_back_and_is_shortened_only_between_ranges),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

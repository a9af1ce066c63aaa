#include "common/quantity.h"

#include "tests/unit/seeded.h"

typedef int parser(const char *text, int64_t *number, struct cy_error *err);

/* A negative outcome is an errno, and the reason must then hold these words. */
struct example {
	const char *text;
	int64_t outcome;
	const char *reason;
};

static void check(parser *parse, const struct example *examples)
{
	for (const struct example *e = examples; e->text; e++) {
		struct cy_error err = {};
		int64_t number = -1;
		int r = parse(e->text, &number, &err);

		if ((r < 0 ? r : number) != e->outcome || !strstr(err.text, e->reason ?: ""))
			fail_msg("'%s' gave %d, %jd, '%s'", e->text, r, (intmax_t)number, err.text);
		if (r < 0)
			assert_int_equal(number, -1);
	}
}

#define CHECK(parse, ...) check(parse, (const struct example[]){ __VA_ARGS__, {} })

static int parse_memory(const char *text, int64_t *mib, struct cy_error *err)
{
	return cy_parse_size(text, false, mib, err);
}

static int parse_mb(const char *text, int64_t *mib, struct cy_error *err)
{
	return cy_parse_amount(text, CY_MB, mib, err);
}

static int parse_percentile(const char *text, int64_t *number, struct cy_error *err)
{
	return cy_parse_int(text, 0, 99, number, err);
}

static void vcores_are_exact_to_a_thousandth(void **state)
{
	CHECK(cy_parse_vcores, { "6", 6000 }, { "0.5", 500 }, { ".5", 500 }, { "+2.", 2000 },
	      { "010", 10000 }, { "33.3330000", 33333 }, { "500m", 500 }, { "1 m", 1 },
	      { "0.0001", -EINVAL, "3 decimal places" }, { "0.5m", -EINVAL, "thousandth" });
}

static void what_is_no_plain_number_is_refused(void **state)
{
	CHECK(cy_parse_vcores, { "", -EINVAL }, { ".", -EINVAL }, { "nan", -EINVAL },
	      { "1e3", -EINVAL }, { "0x10", -EINVAL }, { "1.2.3", -EINVAL }, { "1 2", -EINVAL },
	      { "500M", -EINVAL }, { "-1", -EINVAL, "negative" }, { "1,5", -EINVAL, "comma" },
	      { "2000000000", -ERANGE }, { "18446744073709551617", -ERANGE });
}

static void sizes_are_powers_of_1024_rounded_up_to_mib(void **state)
{
	CHECK(parse_memory, { "4G", 4096 }, { "4g", 4096 }, { "4GB", 4096 }, { "4Gi", 4096 },
	      { "4 GiB", 4096 }, { "4GIb", 4096 }, { "1.5G", 1536 }, { "2T", 2097152 },
	      { "512m", 512 }, { "1K", 1 }, { "1024K", 1 }, { "1025K", 2 }, { "0K", 0 },
	      { "4GG", -EINVAL }, { "4B", -EINVAL }, { "4P", -EINVAL }, { "G", -EINVAL },
	      { "9000000000000T", -ERANGE });
}

static void a_bare_size_is_mib_only_where_the_name_says_so(void **state)
{
	CHECK(parse_memory, { "0", 0 }, { "512", -EINVAL, "ambiguous" });
	CHECK(parse_mb, { "512", 512 }, { "1G", 1024 });
}

static void a_duration_needs_its_unit(void **state)
{
	CHECK(cy_parse_duration, { "0", 0 }, { "500ms", 500000 }, { "0.001ms", 1 },
	      { "1.5 S", 1500000 }, { "2m", 120000000 }, { "2min", 120000000 },
	      { "1h", 3600000000 }, { "5", -EINVAL, "unit" }, { "0x", -EINVAL },
	      { "8761h", -ERANGE, "year" }, { "9000000000000000h", -ERANGE });
}

static void an_integer_is_decimal_and_within_its_bounds(void **state)
{
	CHECK(parse_percentile, { "0", 0 }, { "+99", 99 }, { "010", 10 }, { "", -EINVAL },
	      { "100", -EINVAL, "from 0 to 99" }, { "-1", -EINVAL }, { "1.0", -EINVAL },
	      { "18446744073709551617", -EINVAL });
}

static void keywords_and_booleans_are_read_in_any_case(void **state)
{
	static const char *const words[] = { "whole", "off", "split", nullptr };
	static const char *const booleans[] = {
		"No", "YES", "off", "On", "False", "true", "0", "1"
	};
	struct cy_error err;
	bool value;

	assert_int_equal(cy_parse_keyword("SPLIT", words, &err), 2);
	assert_int_equal(cy_parse_keyword("of", words, &err), -EINVAL);
	assert_string_equal(err.text, "must be whole, off or split");
	for (size_t i = 0; i < CY_COUNT(booleans); i++) {
		assert_int_equal(cy_parse_bool(booleans[i], &value, &err), 0);
		assert_int_equal(value, i % 2);
	}
	assert_int_equal(cy_parse_bool("2", &value, &err), -EINVAL);
}

static void figures_print_without_trailing_zeros_and_never_below_zero(void **state)
{
	assert_string_equal(CY_VCORES_STR(0), "0");
	assert_string_equal(CY_VCORES_STR(5), "0.005");
	assert_string_equal(CY_VCORES_STR(10500), "10.5");
	assert_string_equal(CY_VCORES_STR(100000), "100");
	assert_string_equal(CY_VCORES_STR(-1), "0");
	assert_string_equal(CY_VCORES_STR(INT64_MAX), "9223372036854775.807");
	assert_string_equal(CY_SIZE_STR(0), "0");
	assert_string_equal(CY_SIZE_STR(1500), "1500M");
	assert_string_equal(CY_SIZE_STR(16384), "16G");
	assert_string_equal(CY_DURATION_STR(0), "0s");
	assert_string_equal(CY_DURATION_STR(1500000), "1500ms");
	assert_string_equal(CY_AMOUNT_STR(CY_VCORES, 1000), "1 vcore");
	assert_string_equal(CY_AMOUNT_STR(CY_VCORES, 1500), "1.5 vcores");
	assert_string_equal(CY_AMOUNT_STR(CY_MB, 1500), "1500 MiB");
}

static void what_is_printed_reads_back_the_same(void **state)
{
	static const int64_t scales[] = { 1, 10, 1000, 1024, 1'000'000 };
	struct dice dice = dice_new();

	for (int i = 0; i < 20000; i++) {
		int64_t n = roll(&dice, 1U << roll(&dice, 21)) * scales[i % CY_COUNT(scales)];

		CHECK(cy_parse_vcores, { CY_VCORES_STR(n), n });
		CHECK(parse_memory, { CY_SIZE_STR(n), n });
		CHECK(cy_parse_duration, { CY_DURATION_STR(n), n });
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vcores_are_exact_to_a_thousandth),
		cmocka_unit_test(what_is_no_plain_number_is_refused),
		cmocka_unit_test(sizes_are_powers_of_1024_rounded_up_to_mib),
		cmocka_unit_test(a_bare_size_is_mib_only_where_the_name_says_so),
		cmocka_unit_test(a_duration_needs_its_unit),
		cmocka_unit_test(an_integer_is_decimal_and_within_its_bounds),
		cmocka_unit_test(keywords_and_booleans_are_read_in_any_case),
		cmocka_unit_test(figures_print_without_trailing_zeros_and_never_below_zero),
		cmocka_unit_test(what_is_printed_reads_back_the_same),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

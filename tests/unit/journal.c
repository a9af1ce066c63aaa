/* The journal as a map from keys to text. */
#include <stdio.h>

#include "tests/unit/journal_rig.h"

static void keys_come_back_in_the_order_of_their_first_put(void **state)
{
	assert_string_equal(restart(BOOT), "");
	put(CY_THIS_BOOT, "c/b", "1");
	put(CY_FOREVER, "q/a", "2");
	put(CY_THIS_BOOT, "c/a", "3");
	put(CY_THIS_BOOT, "c/b", "4");
	assert_string_equal(restart(BOOT), "c/b=4;q/a=2;c/a=3;");
	assert_string_equal(replay("c/"), "c/b=4;c/a=3;");
	put(CY_THIS_BOOT, "c/b", nullptr);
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
	put(CY_THIS_BOOT, "deleted", nullptr);
	assert_string_equal(restart(NEXT_BOOT), "stays=4;");
	put(CY_THIS_BOOT, "lapses", "6");
	assert_string_equal(restart(NEXT_BOOT), "stays=4;lapses=6;");
}

static void any_text_is_kept_and_none_can_forge_a_batch(void **state)
{
	CY_AUTO_BUF struct cy_buf text = {}, expected = {};

	restart(BOOT);
	put(CY_FOREVER, "inner", "1");
	text = content(PATH);
	for (int c = 1; c < 256; c++)
		cy_buf_putc(&text, (char)c);
	cy_buf_puts(&text, "\\n\\x41\\");
	put(CY_FOREVER, "inner", nullptr);
	put(CY_FOREVER, text.data, text.data);
	put(CY_FOREVER, "", "");
	cy_buf_printf(&expected, "%s=%s;=;", text.data, text.data);
	assert_string_equal(restart(BOOT), expected.data);
	assert_null(cy_journal_damage(journal));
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

static void churn_keeps_the_file_small(void **state)
{
	int compactions = 0;

	restart(BOOT);
	put(CY_FOREVER, "setting", "1");
	for (int i = 0; i < 50000; i++) {
		put(CY_THIS_BOOT, "c", i % 2 ? nullptr : "queue=web mode=exclusive vcores=2");
		if (cy_journal_wants_compaction(journal)) {
			assert_in_range(file_size(), 1 << 20, (2 << 20) + 1000);
			assert_int_equal(cy_journal_compact(journal, &err), 0);
			compactions++;
		}
	}
	assert_in_range(compactions, 1, 4);
	assert_string_equal(restart(BOOT), "setting=1;");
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
	struct model model = {};
	char boot_id[16] = BOOT;

	restart(boot_id);
	for (int step = 0; step < 3000; step++) {
		CY_AUTO_BATCH struct cy_batch batch = {};
		CY_AUTO_BUF struct cy_buf expected = {};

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
			note(model.rows[i].key, model.rows[i].value, &expected, nullptr);
		assert_string_equal(restart(boot_id), cy_buf_text(&expected));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(keys_come_back_in_the_order_of_their_first_put),
		TEST(a_key_has_the_lifetime_of_its_last_put),
		TEST(any_text_is_kept_and_none_can_forge_a_batch),
		TEST(one_folder_has_one_daemon),
		TEST(churn_keeps_the_file_small),
		TEST(any_history_gives_what_a_plain_map_would),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

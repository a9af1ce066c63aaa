/* Each piece of the input is written to every setting's file, and given to every value's parser. */
#include "common/limits.h"
#include "common/reader.h"
#include "partitioner/settings.h"
#include "tests/fuzz/fuzz.h"

static int write_file(const struct cy_setting *table, const struct cy_setting *row, void *settings,
		      const char *text, size_t length, struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	const char *value;

	return cy_reader_open(&reader, text, length, err)
		       ?: cy_read_value(&reader, &value, err)
		       ?: cy_settings_set(table, settings, row->name, value, err);
}

/* The twin gets only what the first accepted, as the first then prints it. */
static void check_table(const struct cy_setting *table, void *settings, void *twin,
			const struct pieces *piece)
{
	CY_AUTO_BUF struct cy_buf ours = {}, theirs = {};

	for (const struct cy_setting *row = table; row->name; row++) {
		CY_AUTO_BUF struct cy_buf shown = {};
		struct cy_error err = {};
		int r = write_file(table, row, settings, piece->text, piece->length, &err);

		if (r < 0) {
			require_reason(r, &err);
			continue;
		}
		row->show(settings, row->resource, &shown);
		require(shown.length && !strchr(shown.data, '\n'));
		r = write_file(table, row, twin, shown.data, shown.length, &err);
		require_accepted(r, shown.data, &err);
	}
	cy_settings_show(table, settings, &ours);
	cy_settings_show(table, twin, &theirs);
	require_same(ours.data, theirs.data);
}

#define CHECK_QUANTITY(text, parse, print, ...)                                        \
	do {                                                                           \
		int64_t first = -1, second = -1;                                       \
		struct cy_error err = {};                                              \
		int r = parse(text __VA_OPT__(, ) __VA_ARGS__, &first, &err);          \
                                                                                       \
		require((r == 0) == (first >= 0));                                     \
		if (r < 0)                                                             \
			require_reason(r, &err);                                       \
		else                                                                   \
			parse(print(first) __VA_OPT__(, ) __VA_ARGS__, &second, &err); \
		require(first == second);                                              \
	} while (0)

static void check_set(const char *text)
{
	CY_AUTO_SET cy_set *first = nullptr, *second = nullptr;
	CY_AUTO_BUF struct cy_buf shown = {};
	struct cy_error err = {};
	int r = cy_parse_set(text, CY_MAX_CPUS, &first, &err);

	if (r < 0) {
		require_reason(r, &err);
		require(!first);
		return;
	}
	require(hwloc_bitmap_weight(first) >= 0 && hwloc_bitmap_last(first) < CY_MAX_CPUS);
	cy_buf_set(&shown, first);
	require(cy_parse_set(cy_buf_text(&shown), CY_MAX_CPUS, &second, &err) == 0);
	require(cy_set_equal(first, second));
	require(strncmp(CY_SET_STR(first), cy_buf_text(&shown), 70) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cy_queue_settings *queues[] = { cy_queue_settings_new(nullptr),
					       cy_queue_settings_new(nullptr) };
	struct cy_node_settings *nodes[] = { cy_node_settings_new(nullptr),
					     cy_node_settings_new(nullptr) };
	struct pieces pieces = PIECES(data, size);

	for (int i = 0; i < 3 && next_piece(&pieces); i++) {
		CY_AUTO_FREE char *text = strndup(pieces.text, pieces.length);

		check_table(cy_queue_setting_table, queues[0], queues[1], &pieces);
		check_table(cy_node_setting_table, nodes[0], nodes[1], &pieces);
		CHECK_QUANTITY(text, cy_parse_vcores, CY_VCORES_STR);
		CHECK_QUANTITY(text, cy_parse_size, CY_SIZE_STR, false);
		CHECK_QUANTITY(text, cy_parse_duration, CY_DURATION_STR);
		check_set(text);
	}
	for (int i = 0; i < 2; i++) {
		cy_queue_settings_free(queues[i]);
		cy_node_settings_free(nodes[i]);
	}
	return 0;
}

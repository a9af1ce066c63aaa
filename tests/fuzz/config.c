/* Each piece of the input is a config, and is applied to the same small machine. */
#include "partitioner/config.h"
#include "tests/fuzz/fuzz.h"

#define MACHINE "pack:2 [numa(memory=17179869184)] l3:1 core:4 pu:2"

static int apply(struct cy_plan *plan, const char *text, size_t length, struct cy_error *err)
{
	CY_AUTO_CONFIG struct cy_config config = {};
	int r = cy_config_parse(&config, text, length, err);

	if (r < 0) {
		require_reason(r, err);
		require(cy_skip_prefix(err->text, "line ") || memchr(text, '\0', length) ||
			cy_config_is_blank(text, length));
		return r;
	}
	cy_plan_begin(plan, CY_SECOND);
	r = cy_decide_config(plan, &config, err);
	if (r < 0) {
		require(err->code == -r && *err->text);
		cy_plan_drop(plan);
		return r;
	}
	cy_plan_finish(plan);
	cy_plan_commit(plan);
	return r;
}

static void check_piece(struct cy_plan *plan, const struct pieces *piece)
{
	CY_AUTO_BUF struct cy_buf before = {}, after = {}, again = {};
	struct cy_error err = {};
	int r;

	cy_model_show_config(plan->model, &before);
	r = apply(plan, piece->text, piece->length, &err);
	cy_model_show_config(plan->model, &after);
	if (r < 0) {
		require_same(before.data, after.data);
		return;
	}
	require_accepted(apply(plan, after.data, after.length, &err), after.data, &err);
	cy_model_show_config(plan->model, &again);
	require_same(after.data, again.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct cy_machine *machine;
	struct pieces pieces = PIECES(data, size);
	struct cy_model *model;
	struct cy_plan *plan;

	require(machine || cy_machine_load(MACHINE, &machine, nullptr) == 0);
	model = cy_model_new(machine, nullptr);
	plan = cy_plan_new(model);
	for (int i = 0; i < 4 && next_piece(&pieces); i++)
		check_piece(plan, &pieces);
	cy_plan_free(plan);
	cy_model_free(model);
	return 0;
}

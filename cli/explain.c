#include <stdio.h>

#include "cli/command.h"
#include "cli/mount.h"
#include "cli/placement.h"

static int add_pair(void *order, const char *key, const char *value, struct cy_error *err)
{
	return cy_order_add(order, key, value, err);
}

static int explain(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO_ORDER struct cy_order order = {};
	CY_AUTO_BUF struct cy_buf answer = {};
	int r = cy_read_pairs(call->operands, add_pair, &order, err);

	if (r >= 0)
		r = cy_order_finish(&order, err);
	if (r >= 0 && order.id)
		r = cy_placement_check_id(order.id, err);
	if (r >= 0 && order.id &&
	    access(CY_PATH("%s/placements/%s", call->mount, order.id), F_OK) == 0)
		cy_buf_printf(&answer, "refused: there is already a placement called %s", order.id);
	else if (r >= 0)
		r = cy_mount_consult(call->mount, "explain", &order.text, &answer, err);
	if (r < 0)
		return r;
	puts(cy_buf_text(&answer));
	return cy_skip_prefix(cy_buf_text(&answer), "refused: ") ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct cy_command cy_explain_command = {
	.name = "explain",
	.usage = "KEY=VALUE...",
	.summary = "Say what a placement would get, and change nothing",
	.help = "Takes the pairs of `cpuyard run`, and prints the CPUs that they would get and whom\n"
		"they would preempt. Exits 1, with the reason, if they would be refused.\n",
	.min_operands = 1,
	.max_operands = -1,
	.main = explain,
};

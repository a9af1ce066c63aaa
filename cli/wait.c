#include "cli/command.h"
#include "cli/placement.h"

static int await(const struct cy_call *call, struct cy_error *err)
{
	const struct cy_patience patience = { CY_NEVER, -1, -1 };
	const char *id = call->operands[0];
	int r = cy_placement_check_id(id, err);

	return r < 0 ? r : cy_placement_await(call->mount, id, &patience, err);
}

const struct cy_command cy_wait_command = {
	.name = "wait",
	.usage = "ID",
	.summary = "Wait until a placement has its CPUs",
	.help = "Returns when a pending placement runs, or a preempted one has its place back.\n"
		"Exits 1 if there is no such placement, or if it goes away.\n",
	.min_operands = 1,
	.max_operands = 1,
	.main = await,
};

#include "partitioner/workspace.h"

#define SETS_OF(w) \
	{ &(w)->eligible, &(w)->keep, &(w)->held, &(w)->other, &(w)->spare, &(w)->room.free }

struct cy_workspace *cy_workspace_new(void)
{
	struct cy_workspace *workspace = calloc(1, sizeof(*workspace));

	if (workspace) {
		cy_set **sets[] = SETS_OF(workspace);

		for (size_t i = 0; workspace && i < CY_COUNT(sets); i++)
			if (!(*sets[i] = cy_set_new()))
				cy_workspace_free(CY_TAKE(workspace));
	}
	return workspace;
}

void cy_workspace_free(struct cy_workspace *workspace)
{
	if (workspace) {
		cy_set **sets[] = SETS_OF(workspace);

		for (size_t i = 0; i < CY_COUNT(sets); i++)
			hwloc_bitmap_free(*sets[i]);
	}
	free(workspace);
}

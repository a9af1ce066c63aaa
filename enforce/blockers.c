#include "enforce/blockers.h"

#include <utlist.h>

#include "enforce/site.h"
#include "enforce/steps.h"

struct cy_blocker {
	struct cy_blocker *next;
	int cpu;
	struct cy_path dir;
	char original[];
};

int cy_blocker_found(struct cy_enforcer *enforcer, const struct cy_control *cpuset,
		     const cy_set *own, struct cy_error *err)
{
	const char *original = cy_buf_text(&cpuset->original);
	struct cy_blocker *blocker;
	int spare = -1;

	cy_set_for_each(cpu, own)
		if (spare < 0 &&
		    !(enforcer->settled.shield && hwloc_bitmap_isset(enforcer->settled.held, cpu)))
			spare = cpu;
	if (spare < 0 || !enforcer->pass.undoable) {
		if (!cpuset->on_loan)
			cy_report(enforcer, "moved %s off CPUs %s, which are owned", cpuset->dir,
				  CY_SET_STR(own));
		return 0;
	}
	blocker = malloc(sizeof(*blocker) + strlen(original) + 1);
	if (!blocker)
		return cy_fail_oom(err);
	blocker->cpu = spare;
	blocker->dir = cy_path("%s", cpuset->dir);
	stpcpy(blocker->original, original);
	LL_PREPEND(enforcer->blockers, blocker);
	return cy_fail(err, ENOSPC,
		       "the shield would leave no CPU to the cgroup %s, which has only %s",
		       cpuset->dir, CY_SET_STR(own));
}

static bool still_blocks(struct cy_enforcer *enforcer, const struct cy_blocker *blocker)
{
	CY_AUTO_CONTROL struct cy_control cpuset = { enforcer, blocker->dir.text,
						     cy_mask_file(CY_CPUS), CY_BORROWED };

	return enforcer->settled.shield && cy_control_open(&cpuset) == 0 && !cpuset.overwritten &&
	       cy_streq(cy_buf_text(&cpuset.original), blocker->original) &&
	       !cy_site_find(enforcer, cy_path_of(&enforcer->mounts, 0, cpuset.dir));
}

void cy_blockers_review(struct cy_enforcer *enforcer, const char *forget_within)
{
	hwloc_bitmap_zero(enforcer->unownable);
	for (struct cy_blocker **at = &enforcer->blockers, *blocker; (blocker = *at);) {
		if (!(forget_within &&
		      cy_path_within(cy_path_of(&enforcer->mounts, 0, blocker->dir.text),
				     forget_within)) &&
		    still_blocks(enforcer, blocker)) {
			hwloc_bitmap_set(enforcer->unownable, blocker->cpu);
			at = &blocker->next;
		} else {
			*at = blocker->next;
			free(blocker);
		}
	}
}

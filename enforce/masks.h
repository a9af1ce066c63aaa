/*
 * The masks of cpusets, all set by one walk. An adopted cgroup gets what its container was
 * granted. Any other keeps what it had, less the cores that are shielded. One that must keep more
 * for the sake of an adopted cgroup below it is a junction: its own tasks are swept into a child,
 * and its children are narrowed one by one.
 */
#pragma once

#include "enforce/control.h"

/* Sets the mask of a cgroup of ours, and keeps any that were made inside it within that. */
int cy_mask_match(struct cy_enforcer *enforcer, const char *dir, enum cy_dimension dimension,
		  const cy_set *mask, enum cy_tenure tenure, struct cy_error *err);

/*
 * Walks a cgroup that is or was adopted, and what is inside it. Returns 1, having done nothing,
 * if the cgroups above it lack some of its CPUs.
 */
int cy_masks_match_adopted(struct cy_enforcer *enforcer, const char *dir,
			   enum cy_dimension dimension, struct cy_error *err);

/*
 * Walks a child of a junction, which is new or has been given another mask. Returns 1, having done
 * nothing, if the junction has only owned CPUs, so that what the child may keep is decided above.
 */
int cy_masks_match_child(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err);

/* Walks the whole subtree, which raises, mends or lowers the shield. */
int cy_masks_match_all(struct cy_enforcer *enforcer, struct cy_error *err);

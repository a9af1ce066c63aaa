/* Finds cores for `exclusive` and `reserved` containers, within what the pools can spare. */
#pragma once

#include "partitioner/room.h"

/* The vcores that it would be charged on an empty node. ERANGE or EINVAL if it could never run. */
int cy_measure_owner(struct cy_model *model, const struct cy_spec *spec, cy_vcores *vcores,
		     struct cy_error *err);

/*
 * Fills in the grant, for which `share` containers may have to make way. With -ENOSPC, the attempt
 * says whether it was cores that lacked.
 */
int cy_fit_owner(struct cy_attempt *attempt, struct cy_grant *grant);

/* Whether a grant's cores are still all there, whole, and free to own. */
bool cy_owner_is_intact(struct cy_model *model, const struct cy_record *record);

/* Loans that no site looks after: the kernel refused them back, or their cgroup is elsewhere. */
#pragma once

#include "enforce/state.h"

void cy_loans_repay(struct cy_enforcer *enforcer);
/*
 * Forgets the loans of cgroups that have gone. Returns whether some had only been renamed; those
 * get all back but their CPUs, which need a walk.
 */
bool cy_loans_prune(struct cy_enforcer *enforcer);

/* One site: its cgroups are made or taken up, kept as its record wants them, and given back. */
#pragma once

#include "enforce/control.h"

/* A site that has been put in force has this note until it is given back. */
#define CY_TAKEN_NOTE(key) CY_SITE_NOTE(key, "taken")

/* Finds whether the site can be in force, which for an adopted cgroup depends on its maker. */
void cy_site_survey(struct cy_enforcer *enforcer, struct cy_site *site);
/* Makes cgroups of our own, or readies an adopted one for the walk that sets its CPUs. */
int cy_site_take_up(struct cy_enforcer *enforcer, struct cy_site *site, const struct cy_site *old,
		    struct cy_error *err);
/* After that walk: an adopted cgroup's memory nodes, knobs and mirrors. */
int cy_site_match_adopted(struct cy_enforcer *enforcer, struct cy_site *site, struct cy_error *err);
/* Sets the CPUs of a cpuset of ours. */
int cy_site_match_cpus(struct cy_enforcer *enforcer, const struct cy_site *site,
		       enum cy_tenure tenure, struct cy_error *err);

/* Once a site has been replaced or has gone: gives back what no site in force has any use for. */
void cy_site_retire(struct cy_enforcer *enforcer, const struct cy_site *old);
/* After a restart: does the same for all that the notes and the branches show. */
void cy_sites_retire_strays(struct cy_enforcer *enforcer);
/* Before that, and before any walk: their threads stop being real-time. */
void cy_sites_lower_strays(struct cy_enforcer *enforcer);

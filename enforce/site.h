/* Cells, their sites, and the ways to find them. */
#pragma once

#include "enforce/state.h"

void cy_roll_add(struct cy_enforcer *enforcer, enum cy_roll roll, struct cy_cell *cell);
void cy_roll_remove(struct cy_enforcer *enforcer, enum cy_roll roll, struct cy_cell *cell);

static inline bool cy_record_needs_cell(const struct cy_record *record)
{
	return record && record->has_processes && !record->exited;
}

/* The priority that its threads should have now; 0 unless they are to be real-time. */
static inline int cy_record_realtime(const struct cy_record *record)
{
	return record->grant.cpus ? record->spec->rt_priority : 0;
}

static inline bool cy_site_is_pending(const struct cy_site *site)
{
	return site->record->state == CY_PENDING;
}

static inline void cy_site_end_pass(struct cy_site *site)
{
	site->fresh = site->joined = site->gathered = site->expects = false;
}

static inline bool cy_site_owns(const struct cy_site *site, unsigned int h)
{
	return site->dir[h] && !(site->shared & 1U << h);
}

static inline bool cy_site_is_in_idle_branch(const struct cy_enforcer *enforcer,
					     const struct cy_site *site)
{
	return cy_path_within(site->path, enforcer->branch[CY_IDLE_BRANCH]);
}

static inline bool cy_site_has_doors(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	return enforcer->backend->door_file && site->path && !site->adopted;
}

struct cy_site *cy_site_new(const struct cy_enforcer *enforcer, struct cy_cell *cell,
			    const struct cy_record *record);
/* One that no container has, for giving back. A key that is no path needs the branch. */
struct cy_site *cy_site_of_key(const struct cy_enforcer *enforcer, const char *key,
			       enum cy_branch branch);
void cy_site_free(struct cy_site *site);
/* Each replaces its cgroup in one hierarchy; the second with one that others have too. */
int cy_site_set_dir(struct cy_site *site, unsigned int h, const char *dir);
int cy_site_share(struct cy_site *site, unsigned int h, const char *dir);
/* Whether both have the same cgroups. Either may be nullptr. */
bool cy_site_same_place(const struct cy_site *a, const struct cy_site *b);

/* Makes this the cell's site, by which it is found. May be nullptr. */
void cy_cell_bind(struct cy_enforcer *enforcer, struct cy_cell *cell, struct cy_site *site);

/* The site of the container that a plan is about, or nullptr. So may the plan be. */
struct cy_site *cy_subject_site(const struct cy_enforcer *enforcer, const struct cy_plan *plan);
struct cy_site *cy_site_find(const struct cy_enforcer *enforcer, const char *key);
/* The adopted sites strictly below a path, in order. */
struct cy_site *cy_site_first_below(const struct cy_enforcer *enforcer, const char *path);
struct cy_site *cy_site_next_below(const struct cy_site *site, const char *path);
/* Another adopted site with the same cgroup, or one above or below it; or nullptr. */
struct cy_site *cy_site_rival(const struct cy_enforcer *enforcer, const struct cy_site *site);
/* The site that a process at this location is in, or nullptr. */
struct cy_site *cy_site_holding(const struct cy_enforcer *enforcer,
				const struct cy_location *location);
/* One site for each cpuset that follows the pools. Starts with nullptr. */
struct cy_site *cy_follower_after(const struct cy_enforcer *enforcer, const struct cy_site *site);

#define cy_for_each_site_below(site, enforcer, path)                           \
	for (struct cy_site *site = cy_site_first_below(enforcer, path); site; \
	     (site) = cy_site_next_below(site, path))

/* Whether the path is that of a cgroup which cpuyard makes, or is inside one. */
bool cy_path_is_ours(const struct cy_enforcer *enforcer, const char *path);
/* The same, but for the main branch itself and what others have made in it. */
bool cy_path_is_for_containers(const struct cy_enforcer *enforcer, const char *path);
/* Whether a cgroup below one of the branches is some site's. */
bool cy_dir_is_in_use(const struct cy_enforcer *enforcer, unsigned int h, const char *dir);

/* The processes in any of its own cgroups, sorted. */
int cy_site_members(const struct cy_enforcer *enforcer, const struct cy_site *site,
		    struct cy_pids *pids);

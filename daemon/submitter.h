/* Who a placement belongs to, from the system's users and groups. */
#pragma once

#include "enforce/enforcer.h"

struct cy_submitter {
	char *name;	/* as `owner` shows it; nullptr for root */
	uid_t uid;	/* 0 for root and for ns:NAME */
	char **aliases; /* all that it answers to in `submitters`, ending in nullptr */
	size_t n_aliases;
};

#define CY_AUTO_SUBMITTER CY_AUTO(cy_submitter_clear)

static inline bool cy_owner_is_user(const char *owner)
{
	return owner && !cy_skip_prefix(owner, "ns:");
}

/* Into a zeroed submitter, which must be cleared either way. From any thread. */
int cy_submitter_of_caller(struct cy_submitter *submitter, const struct cy_caller *caller,
			   struct cy_error *err);
/* The value of owner=, or nullptr for root. */
int cy_submitter_named(struct cy_submitter *submitter, const char *name, struct cy_error *err);
/* Whether a value of owner= is its name or its number. */
bool cy_submitter_is(const struct cy_submitter *submitter, const char *owner);
void cy_submitter_clear(struct cy_submitter *submitter);

/* Owners' ids as of their last write, so that a look at their files need not ask the system. */
struct cy_known_user;

void cy_note_owner(struct cy_known_user **known, const struct cy_submitter *submitter);
/* Asks the system the first time only. Sets `overdue` now and then while the owner stays unknown.
 */
uid_t cy_owner_uid(struct cy_known_user **known, const char *owner, uid_t otherwise, bool *overdue);
void cy_known_users_free(struct cy_known_user *known);

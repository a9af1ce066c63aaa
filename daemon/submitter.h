/* Who a placement belongs to, from the system's users and groups. */
#pragma once

#include "enforce/enforcer.h"

struct cy_submitter {
	char *name;	/* as `owner` shows it; NULL for root */
	uid_t uid;	/* 0 for root and for ns:NAME */
	char **aliases; /* all that it answers to in `submitters`, ending in NULL */
	size_t n_aliases;
};

#define CY_AUTO_SUBMITTER CY_AUTO(cy_submitter_clear)

/* Into a zeroed submitter, which must be cleared either way. */
int cy_submitter_of_caller(struct cy_submitter *submitter, const struct cy_caller *caller,
			   struct cy_error *err);
/* The value of owner=, or NULL for root. */
int cy_submitter_named(struct cy_submitter *submitter, const char *name, struct cy_error *err);
void cy_submitter_clear(struct cy_submitter *submitter);

/* Owners' ids, remembered so that listing their files asks the system once. */
struct cy_known_user;

uid_t cy_owner_uid(struct cy_known_user **known, const char *owner, uid_t otherwise);
void cy_known_users_free(struct cy_known_user *known);

#include "daemon/submitter.h"

#include <grp.h>
#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/clock.h"
#include "enforce/process.h"
#include "partitioner/names.h"

enum { MOST_GROUPS = 1024, USERS_KEPT = 4096 };

constexpr cy_usec UNKNOWN_FOR = 5 * CY_SECOND;

/* Guards the C library's one copy of the last user and group that it found. */
static pthread_mutex_t directory = PTHREAD_MUTEX_INITIALIZER;

struct cy_known_user {
	uid_t uid;
	cy_usec until;
	UT_hash_handle hh;
	char name[];
};

CY_PRINTF(2, 3) static bool add_alias(struct cy_submitter *submitter, const char *format, ...)
{
	char **aliases =
		reallocarray(submitter->aliases, submitter->n_aliases + 2, sizeof(*aliases));
	va_list args;
	int length;

	if (!aliases)
		return false;
	submitter->aliases = aliases;
	va_start(args, format);
	length = vasprintf(&aliases[submitter->n_aliases], format, args);
	va_end(args);
	submitter->n_aliases += length >= 0;
	aliases[submitter->n_aliases] = nullptr;
	return length >= 0;
}

static bool has_alias(const struct cy_submitter *submitter, const char *alias)
{
	for (size_t i = 0; i < submitter->n_aliases; i++)
		if (cy_streq(submitter->aliases[i], alias))
			return true;
	return false;
}

static bool add_group(struct cy_submitter *submitter, gid_t gid)
{
	const struct group *group;

	if (has_alias(submitter, CY_PATH("@%u", gid)))
		return true;
	group = getgrgid(gid);
	return (!group || add_alias(submitter, "@%s", group->gr_name)) &&
	       add_alias(submitter, "@%u", gid);
}

/* The name comes first, and is the number for a user whom the system does not know. */
static bool add_user(struct cy_submitter *submitter, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);
	gid_t groups[MOST_GROUPS];
	int n = MOST_GROUPS;
	bool ok = true;

	if (user && cy_parse_submitter(user->pw_name, strlen(user->pw_name), nullptr) == 0)
		ok = add_alias(submitter, "%s", user->pw_name);
	if (!ok || !add_alias(submitter, "%u", uid))
		return false;
	submitter->uid = uid;
	submitter->name = submitter->aliases[0];
	if (!user)
		return true;
	getgrouplist(user->pw_name, user->pw_gid, groups, &n);
	for (int i = 0; ok && i < MIN(n, MOST_GROUPS); i++)
		ok = add_group(submitter, groups[i]);
	return ok;
}

/* A service may have been given groups that the system does not list for its user. */
static bool add_groups_of(struct cy_submitter *submitter, pid_t pid)
{
	CY_AUTO_BUF struct cy_buf groups = {};
	const char *at;
	char *end;
	bool ok = true;

	if (cy_process_status(pid, "Groups", &groups) < 0)
		return true;
	at = groups.data;
	for (int i = 0; ok && i < MOST_GROUPS; i++, at = end) {
		gid_t gid = strtoul(at, &end, 10);

		if (end == at)
			break;
		ok = add_group(submitter, gid);
	}
	return ok;
}

int cy_submitter_of_caller(struct cy_submitter *submitter, const struct cy_caller *caller,
			   struct cy_error *err)
{
	bool ok;

	pthread_mutex_lock(&directory);
	ok = add_user(submitter, caller->uid) && add_group(submitter, caller->gid) &&
	     add_groups_of(submitter, caller->pid);
	pthread_mutex_unlock(&directory);
	return ok ? 0 : cy_fail_oom(err);
}

static bool find_uid(const char *name, uid_t *uid)
{
	const struct passwd *user;
	int64_t number;

	if (cy_parse_int(name, 0, UINT32_MAX - 1, &number, nullptr) == 0) {
		*uid = number;
		return true;
	}
	pthread_mutex_lock(&directory);
	user = getpwnam(name);
	if (user)
		*uid = user->pw_uid;
	pthread_mutex_unlock(&directory);
	return user;
}

int cy_submitter_named(struct cy_submitter *submitter, const char *name, struct cy_error *err)
{
	uid_t uid = 0;
	bool ok;

	if (name && !cy_owner_is_user(name)) {
		if (!add_alias(submitter, "%s", name))
			return cy_fail_oom(err);
		submitter->name = submitter->aliases[0];
		return 0;
	}
	if (name && !find_uid(name, &uid))
		return cy_fail(err, EINVAL, "owner=%s is not a user of this machine", name);
	if (!uid)
		return 0;
	pthread_mutex_lock(&directory);
	ok = add_user(submitter, uid);
	pthread_mutex_unlock(&directory);
	return ok ? 0 : cy_fail_oom(err);
}

bool cy_submitter_is(const struct cy_submitter *submitter, const char *owner)
{
	return owner && *owner != '@' && has_alias(submitter, owner);
}

void cy_submitter_clear(struct cy_submitter *submitter)
{
	while (submitter->n_aliases)
		free(submitter->aliases[--submitter->n_aliases]);
	free(submitter->aliases);
	*submitter = (struct cy_submitter){};
}

static void remember(struct cy_known_user **known, const char *name, uid_t uid, cy_usec until)
{
	size_t length = strlen(name);
	struct cy_known_user *user;

	HASH_FIND(hh, *known, name, length, user);
	if (HASH_COUNT(*known) >= USERS_KEPT && !user)
		cy_known_users_free(CY_TAKE(*known));
	if (!user && (user = calloc(1, sizeof(*user) + length + 1))) {
		memcpy(user->name, name, length);
		HASH_ADD_KEYPTR(hh, *known, user->name, length, user);
		if (!user->hh.tbl)
			free(CY_TAKE(user));
	}
	if (user) {
		user->uid = uid;
		user->until = until;
	}
}

void cy_note_owner(struct cy_known_user **known, const struct cy_submitter *submitter)
{
	if (cy_owner_is_user(submitter->name))
		remember(known, submitter->name, submitter->uid, CY_NEVER);
}

uid_t cy_owner_uid(struct cy_known_user **known, const char *owner, uid_t otherwise, bool *overdue)
{
	struct cy_known_user *user;
	uid_t uid = otherwise;
	bool found;

	if (!cy_owner_is_user(owner))
		return otherwise;
	HASH_FIND_STR(*known, owner, user);
	if (user && (*overdue = user->until <= cy_now()))
		user->until = cy_now() + UNKNOWN_FOR;
	if (user)
		return user->uid;
	found = find_uid(owner, &uid);
	remember(known, owner, uid, found ? CY_NEVER : cy_now() + UNKNOWN_FOR);
	return uid;
}

void cy_known_users_free(struct cy_known_user *known)
{
	struct cy_known_user *user = known;

	HASH_CLEAR(hh, known);
	while (user) {
		CY_AUTO_FREE struct cy_known_user *gone = user;

		user = gone->hh.next;
	}
}

#include "enforce/mounts.h"

#include <mntent.h>

#include "common/file.h"

static const char *const names[CY_CONTROLLERS] = { "cpuset", "cpu",	     "cpuacct",
						   "memory", "name=systemd", "pids" };

struct mount {
	const char *base, *point;
};

static bool lists(char *list, const char *name)
{
	return hasmntopt(&(struct mntent){ .mnt_opts = list }, name);
}

/* Sets the entry of each v1 controller that the line mounts, or the one after them for v2. */
static void read_mount(char *line, struct mount *found)
{
	char *tail = strstr(line, " - ");
	struct mount mount;
	const char *type;

	if (!tail)
		return;
	tail += strlen(" - ");
	for (int skipped = 0; skipped < 3; skipped++)
		strsep(&line, " ");
	mount.base = strsep(&line, " ");
	mount.point = strsep(&line, " ");
	type = strsep(&tail, " ");
	strsep(&tail, " ");
	for (unsigned int c = 0; tail && c <= CY_CONTROLLERS; c++) {
		bool is_it = c == CY_CONTROLLERS
				     ? cy_streq(type, "cgroup2")
				     : cy_streq(type, "cgroup") && lists(tail, names[c]);

		if (is_it && (!found[c].point || strlen(mount.base) < strlen(found[c].base)))
			found[c] = mount;
	}
}

static int add(struct cy_mounts *mounts, enum cy_controller c, const struct mount *mount)
{
	struct cy_hierarchy *hierarchy = mounts->at;

	while (hierarchy->mount && !cy_streq(hierarchy->mount, mount->point))
		hierarchy++;
	mounts->of[c] = hierarchy - mounts->at;
	if (hierarchy->mount)
		return 0;
	mounts->n++;
	mounts->n_joined += c <= CY_MEMORY;
	hierarchy->name = mounts->unified ? "" : names[c];
	hierarchy->mount = strdup(mount->point);
	hierarchy->base = strdup(cy_streq(mount->base, "/") ? "" : mount->base);
	return hierarchy->mount && hierarchy->base ? 0 : -ENOMEM;
}

int cy_mounts_find(struct cy_mounts *mounts, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	struct mount found[CY_CONTROLLERS + 1] = {};
	int r = cy_read_file(AT_FDCWD, "/proc/self/mountinfo", SIZE_MAX / 2, &text);

	if (r < 0)
		return cy_refused(err, r, "read /proc/self/mountinfo");
	for (char *rest = text.data; rest;)
		read_mount(strsep(&rest, "\n"), found);
	mounts->unified = !found[CY_CPUSET].point;
	for (enum cy_controller c = 0; c < CY_CONTROLLERS; c++) {
		const struct mount *mount = &found[mounts->unified ? CY_CONTROLLERS : c];

		mounts->of[c] = CY_NO_HIERARCHY;
		if (!mount->point && c <= CY_CPUACCT)
			return cy_fail(err, EOPNOTSUPP, "the %s cgroup controller is not mounted",
				       names[c]);
		if (mount->point && add(mounts, c, mount) < 0)
			return cy_fail_oom(err);
		if (!mounts->unified && c != CY_CPUSET && c <= CY_MEMORY && mounts->of[c] == 0)
			return cy_fail(
				err, EOPNOTSUPP,
				"cgroup v1 has cpuset and %s mounted together; cpuset needs a hierarchy of its own",
				names[c]);
	}
	return 0;
}

void cy_mounts_clear(struct cy_mounts *mounts)
{
	for (unsigned int h = 0; h < mounts->n; h++) {
		free(mounts->at[h].mount);
		free(mounts->at[h].base);
	}
}

static void read_membership(const struct cy_mounts *mounts, char *line,
			    struct cy_location *location)
{
	char *controllers;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	for (unsigned int h = 0; line && h < mounts->n; h++) {
		const struct cy_hierarchy *hierarchy = &mounts->at[h];
		const char *path = cy_path_within(line, hierarchy->base);
		bool is_it = *hierarchy->name ? lists(controllers, hierarchy->name) : !*controllers;

		/* What lies outside the mount or the namespace counts as being at its top. */
		if (is_it && path && !cy_streq(path, "/") && !cy_path_within(path, "/.."))
			location->dir[h] = cy_path("%s%.*s", hierarchy->mount, CY_DIR_MAX, path);
	}
}

int cy_mounts_locate(const struct cy_mounts *mounts, pid_t pid, struct cy_location *location)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r = cy_cg_read(CY_PATH("/proc/%d", pid), "cgroup", &text);

	for (unsigned int h = 0; h < mounts->n; h++)
		location->dir[h] = cy_path("%s", mounts->at[h].mount);
	for (char *rest = text.data; r == 0 && rest;)
		read_membership(mounts, strsep(&rest, "\n"), location);
	return r;
}

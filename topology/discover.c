/*
 * The live machine. Everything is read afresh each time: libnuma answers from what it saw first,
 * which is wrong after hotplug, so nodes and distances come through hwloc too.
 */
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

#include "common/file.h"
#include "topology/source.h"

enum { MAX_LIST_BYTES = 64 << 10 };

int cy_read_kernel_set(const char *folder, const char *name, cy_set **set, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	char path[PATH_MAX];
	int r;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	r = cy_read_file(AT_FDCWD, path, MAX_LIST_BYTES, &text);
	if (r == -ENOENT || r == -EACCES)
		return 0;
	if (r < 0)
		return cy_fail(err, -r, "cannot read %s: %s", path, strerror(-r));
	r = cy_parse_set(cy_buf_text(&text), CY_MAX_CPUS, set, err);
	if (r < 0 && err)
		cy_error_prefix(err, "%s ", path);
	return r;
}

static int read_offer_at(const struct mntent *mount, struct cy_kernel_facts *facts,
			 struct cy_error *err)
{
	const char *cpus = "cpuset.cpus.effective", *mems = "cpuset.mems.effective";
	int r;

	if (cy_streq(mount->mnt_type, "cgroup") && hasmntopt(mount, "cpuset")) {
		bool bare = hasmntopt(mount, "noprefix");

		cpus = bare ? "effective_cpus" : "cpuset.effective_cpus";
		mems = bare ? "effective_mems" : "cpuset.effective_mems";
	} else if (!cy_streq(mount->mnt_type, "cgroup2")) {
		return 0;
	}
	r = cy_read_kernel_set(mount->mnt_dir, cpus, &facts->cpus, err);
	if (r < 0 || !facts->cpus)
		return r;
	return cy_read_kernel_set(mount->mnt_dir, mems, &facts->mems, err);
}

/* The topmost cpuset in sight is the whole machine's, or that of the container that we run in. */
static int read_offer(struct cy_kernel_facts *facts, struct cy_error *err)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[PATH_MAX];
	int r = 0;

	if (!mounts)
		return cy_fail(err, errno, "cannot read /proc/self/mounts: %m");
	while (r == 0 && !facts->cpus && getmntent_r(mounts, &mount, line, sizeof(line)))
		r = read_offer_at(&mount, facts, err);
	endmntent(mounts);
	return r;
}

static void free_facts(struct cy_kernel_facts *facts)
{
	hwloc_bitmap_free(facts->cpus);
	hwloc_bitmap_free(facts->mems);
	hwloc_bitmap_free(facts->isolated);
	hwloc_bitmap_free(facts->atoms);
}

int cy_machine_discover(struct cy_machine **machine, struct cy_error *err)
{
	CY_AUTO(free_facts) struct cy_kernel_facts facts = {};
	CY_AUTO_SOURCE hwloc_topology_t source = nullptr;
	int r;

	r = read_offer(&facts, err);
	if (r < 0)
		return r;
	r = cy_read_kernel_set("/sys/devices/system/cpu", "isolated", &facts.isolated, err);
	if (r < 0)
		return r;
	r = cy_read_kernel_set("/sys/devices/cpu_atom", "cpus", &facts.atoms, err);
	if (r < 0)
		return r;
	r = cy_source_open(nullptr, false, &source, err);
	if (r < 0)
		return r;
	return cy_source_import(source, &facts, machine, err);
}

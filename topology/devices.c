/*
 * Finds the NUMA nodes of a device. For the live machine it asks sysfs about that one device,
 * since hwloc would scan every bus while callers wait.
 */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/file.h"
#include "topology/source.h"

enum { MAX_STACKING = 8 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:@+-"

/* The kernel's spelling of a PCI address, which may lack its domain. Other names stay as is. */
static const char *spell_pci_address(const char *name, char *out, size_t size)
{
	unsigned int domain = 0, bus, slot, function;
	char extra;

	/* NOLINTBEGIN(cert-err34-c, bugprone-unchecked-string-*): the widths rule out overflow. */
	if (sscanf(name, "%8x:%2x:%2x.%1x%c", &domain, &bus, &slot, &function, &extra) != 4) {
		domain = 0;
		if (sscanf(name, "%2x:%2x.%1x%c", &bus, &slot, &function, &extra) != 3)
			return name;
	}
	/* NOLINTEND(cert-err34-c, bugprone-unchecked-string-*) */
	snprintf(out, size, "%04x:%02x:%02x.%x", domain, bus, slot, function);
	return out;
}

/* Returns 1 if the folder names a node. */
static int add_own_node(const char *folder, cy_set *nodes)
{
	CY_AUTO_BUF struct cy_buf text = {};
	char path[PATH_MAX];
	long node;
	int r;

	snprintf(path, sizeof(path), "%s/numa_node", folder);
	r = cy_read_file(AT_FDCWD, path, 32, &text);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	node = strtol(cy_buf_text(&text), nullptr, 10);
	if (node < 0 || node >= CY_MAX_NODES)
		return 0;
	hwloc_bitmap_set(nodes, node);
	return 1;
}

static int add_nodes(const char *link, unsigned int depth, cy_set *nodes);

/* Bonds, VLANs, RAID, the device mapper and multipath NVMe lie where their members do. */
static int add_members_nodes(const char *folder, unsigned int depth, cy_set *nodes)
{
	char pattern[PATH_MAX];
	glob_t members;
	int r;

	snprintf(pattern, sizeof(pattern), "%s/{lower_*,slaves/*,nvme*}", folder);
	r = glob(pattern, GLOB_BRACE | GLOB_NOSORT, nullptr, &members);
	if (r != 0)
		return r == GLOB_NOSPACE ? -ENOMEM : 0;
	for (size_t i = 0; r >= 0 && i < members.gl_pathc; i++) {
		struct stat status;

		if (lstat(members.gl_pathv[i], &status) == 0 && S_ISLNK(status.st_mode))
			r = add_nodes(members.gl_pathv[i], depth + 1, nodes);
	}
	globfree(&members);
	return MIN(r, 0);
}

/* Climbs from a device toward the root of sysfs until something knows its node. */
static int add_nodes(const char *link, unsigned int depth, cy_set *nodes)
{
	CY_AUTO_FREE char *folder = realpath(link, nullptr);
	int r = 0;

	if (!folder)
		return -errno;
	for (; r == 0 && cy_skip_prefix(folder, "/sys/devices/"); *strrchr(folder, '/') = '\0') {
		r = add_own_node(folder, nodes);
		if (r == 0 && depth < MAX_STACKING &&
		    cy_skip_prefix(folder, "/sys/devices/virtual/"))
			r = add_members_nodes(folder, depth, nodes);
	}
	return MIN(r, 0);
}

/* A device that lies nowhere in particular is equally near every node. */
static int add_all_nodes(cy_set *nodes, struct cy_error *err)
{
	CY_AUTO_SET cy_set *online = nullptr;
	int r = cy_read_kernel_set("/sys/devices/system/node", "online", &online, err);

	if (online)
		hwloc_bitmap_copy(nodes, online);
	else
		hwloc_bitmap_only(nodes, 0);
	return r;
}

static int no_such_device(const char *name, struct cy_error *err)
{
	return cy_fail(err, ENOENT, "there is no network interface, disk or PCI device %.100s",
		       name);
}

static int find_live(const char *name, cy_set *nodes, struct cy_error *err)
{
	static const char *const places[] = {
		"class/net",	    "class/block", "class/nvme",
		"class/infiniband", "class/drm",   "bus/pci/devices",
	};

	for (size_t i = 0; i < CY_COUNT(places); i++) {
		char link[PATH_MAX];
		int r;

		/* The final slash rules out plain files, such as bonding_masters. */
		snprintf(link, sizeof(link), "/sys/%s/%s/", places[i], name);
		r = add_nodes(link, 0, nodes);
		if (r == -ENOENT || r == -ENOTDIR)
			continue;
		if (r < 0)
			return cy_fail(err, -r, "cannot look into %s: %s", link, strerror(-r));
		return hwloc_bitmap_iszero(nodes) ? add_all_nodes(nodes, err) : 0;
	}
	return no_such_device(name, err);
}

static int find_described(const char *description, const char *name, bool is_pci, cy_set *nodes,
			  struct cy_error *err)
{
	CY_AUTO_SOURCE hwloc_topology_t source = nullptr;
	hwloc_obj_t device = nullptr;
	int r = cy_source_open(description, true, &source, err);

	if (r < 0)
		return r;
	if (is_pci)
		device = hwloc_get_pcidev_by_busidstring(source, name);
	else
		do
			device = hwloc_get_next_osdev(source, device);
		while (device && !cy_streq(device->name, name));
	if (!device)
		return no_such_device(name, err);
	hwloc_bitmap_copy(nodes, hwloc_get_non_io_ancestor_obj(source, device)->nodeset);
	return 0;
}

int cy_device_nodes(const char *description, const char *name, cy_set *nodes, struct cy_error *err)
{
	size_t length = strspn(name, NAME_CHARACTERS);
	char address[32];

	if (!length || length > NAME_MAX || name[length] || name[0] == '.')
		return no_such_device(name, err);
	name = spell_pci_address(name, address, sizeof(address));
	hwloc_bitmap_zero(nodes);
	if (description)
		return find_described(description, name, name == address, nodes, err);
	return find_live(name, nodes, err);
}

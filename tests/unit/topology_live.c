/* The live machine, against the kernel's own view. The guest runs this too, on two nodes. */
#include <glob.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "common/file.h"
#include "tests/unit/machines.h"
#include "topology/pages.h"

static struct cy_machine *discovered(void)
{
	struct cy_machine *machine = nullptr;
	struct cy_error err;

	if (cy_machine_discover(&machine, &err) < 0)
		fail_msg("%s", err.text);
	return machine;
}

static void assert_as_in_sysfs(const struct cy_machine *machine, const cy_set *cpus,
			       const char *path)
{
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_SET cy_set *listed = nullptr;

	assert_int_equal(cy_read_file(AT_FDCWD, path, SIZE_MAX, &text), 0);
	listed = set_from(cy_buf_text(&text));
	hwloc_bitmap_and(listed, listed, machine->cpus);
	assert_set_is(cpus, CY_SET_STR(listed));
}

static void assert_true_to_the_kernel(const struct cy_machine *m)
{
	char path[100];

	assert_as_in_sysfs(m, m->cpus, "/sys/devices/system/cpu/online");
	assert_as_in_sysfs(m, m->isolated, "/sys/devices/system/cpu/isolated");
	cy_set_for_each(cpu, m->cpus) {
		const struct cy_numa_node *node = &m->nodes[m->cpu[cpu].node];

		snprintf(path, sizeof(path),
			 "/sys/devices/system/cpu/cpu%d/topology/core_cpus_list", cpu);
		assert_as_in_sysfs(m, m->cores[m->cpu[cpu].core].cpus, path);
		snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/cpulist",
			 node->number);
		if (m->n_nodes > 1)
			assert_as_in_sysfs(m, node->cpus, path);
	}
}

static void the_machine_is_the_kernels_whatever_our_affinity(void **state)
{
	AUTO_MACHINE struct cy_machine *whole = discovered();
	AUTO_MACHINE struct cy_machine *from_one_cpu = nullptr;
	cpu_set_t all, one, after;

	assert_true_to_the_kernel(whole);
	assert_int_equal(sched_getaffinity(0, sizeof(all), &all), 0);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		assert_true(!CPU_ISSET(cpu, &all) || hwloc_bitmap_isset(whole->cpus, cpu));

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	assert_int_equal(sched_setaffinity(0, sizeof(one), &one), 0);
	from_one_cpu = discovered();
	assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
	assert_int_equal(sched_setaffinity(0, sizeof(all), &all), 0);
	assert_true(CPU_EQUAL(&one, &after));
	assert_true(cy_set_equal(whole->cpus, from_one_cpu->cpus));
}

static void switch_cpus(const cy_set *cpus, const char *online)
{
	char path[100];

	cy_set_for_each(cpu, cpus) {
		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
		assert_int_equal(cy_write_file(AT_FDCWD, path, online), 0);
	}
}

static void discovery_follows_cpus_off_and_on_again(void **state)
{
	const char *list = getenv("CPUYARD_HOTPLUG_CPUS");
	AUTO_MACHINE struct cy_machine *before = nullptr;
	AUTO_MACHINE struct cy_machine *without = nullptr;
	AUTO_MACHINE struct cy_machine *after = nullptr;
	CY_AUTO_SET cy_set *cpus = nullptr;

	if (!list) {
		print_message("takes CPUs offline, so only the guest sets CPUYARD_HOTPLUG_CPUS\n");
		skip();
	}
	cpus = set_from(list);
	before = discovered();
	switch_cpus(cpus, "0");
	without = discovered();
	assert_true_to_the_kernel(without);
	switch_cpus(cpus, "1");
	after = discovered();

	hwloc_bitmap_xor(cpus, cpus, before->cpus);
	assert_set_is(without->cpus, CY_SET_STR(cpus));
	assert_true(cy_set_equal(without->mems, before->mems));
	assert_true(is_same_machine(before, after));
}

static void every_interface_disk_and_pci_device_is_near_some_node(void **state)
{
	CY_AUTO_SET cy_set *nodes = cy_set_new();
	glob_t found;

	assert_int_equal(glob("/sys/{class/net,class/block,bus/pci/devices}/*/uevent", GLOB_BRACE,
			      nullptr, &found),
			 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		*strrchr(found.gl_pathv[i], '/') = '\0';
		assert_int_equal(
			cy_device_nodes(nullptr, basename(found.gl_pathv[i]), nodes, nullptr), 0);
		assert_false(hwloc_bitmap_iszero(nodes));
	}
	globfree(&found);
}

static void a_device_name_is_never_a_path(void **state)
{
	static const char *const names[] = { "", ".", "..", "../net/lo", "lo/", "l*", "nosuch0" };
	CY_AUTO_SET cy_set *nodes = cy_set_new();

	for (size_t i = 0; i < CY_COUNT(names); i++)
		assert_int_equal(cy_device_nodes(nullptr, names[i], nodes, nullptr), -ENOENT);
}

/* In a mount namespace of our own, a /sys that is made up: folders, links and node numbers. */
static bool pretend_sysfs(const char *const (*entries)[2], size_t count)
{
	if (unshare(CLONE_NEWNS) < 0 ||
	    mount("none", "/", "none", MS_REC | MS_PRIVATE, nullptr) < 0 ||
	    mount("tmpfs", "/sys", "tmpfs", 0, nullptr) < 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		const char *path = entries[i][0], *content = entries[i][1];
		CY_AUTO_FREE char *folder = strndup(path, strrchr(path, '/') - path);
		CY_AUTO_CLOSE int fd = -1;

		assert_int_equal(cy_make_folders(folder, 0755), 0);
		if (content[0] == '/') {
			assert_int_equal(symlink(content, path), 0);
			continue;
		}
		fd = creat(path, 0644);
		assert_int_equal(cy_write_fd(fd, content, strlen(content)), 0);
	}
	return true;
}

static void a_stacked_device_lies_where_its_members_do(void **state)
{
	static const char *const sysfs[][2] = {
		{ "/sys/devices/system/node/online", "0-3\n" },
		{ "/sys/devices/pci0/a/numa_node", "1\n" },
		{ "/sys/devices/pci0/a/virtio0/net/eth0/uevent", "" },
		{ "/sys/devices/pci0/b/numa_node", "2\n" },
		{ "/sys/devices/pci0/b/net/eth1/uevent", "" },
		{ "/sys/devices/pci0/b/nvme/nvme0/uevent", "" },
		{ "/sys/devices/pci0/c/numa_node", "-1\n" },
		{ "/sys/devices/virtual/net/bond0/lower_eth0",
		  "/sys/devices/pci0/a/virtio0/net/eth0" },
		{ "/sys/devices/virtual/net/bond0/lower_eth1", "/sys/devices/pci0/b/net/eth1" },
		{ "/sys/devices/virtual/nvme-subsystem/s0/nvme0",
		  "/sys/devices/pci0/b/nvme/nvme0" },
		{ "/sys/devices/virtual/nvme-subsystem/s0/nvme0n1/uevent", "" },
		{ "/sys/devices/virtual/block/dm-0/slaves/nvme0n1", "/sys/class/block/nvme0n1" },
		{ "/sys/class/net/eth0", "/sys/devices/pci0/a/virtio0/net/eth0" },
		{ "/sys/class/net/bond0", "/sys/devices/virtual/net/bond0" },
		{ "/sys/class/block/nvme0n1", "/sys/devices/virtual/nvme-subsystem/s0/nvme0n1" },
		{ "/sys/class/block/dm-0", "/sys/devices/virtual/block/dm-0" },
		{ "/sys/bus/pci/devices/0000:0c:00.0", "/sys/devices/pci0/c" },
	};
	static const char *const wanted[][2] = {
		{ "eth0", "1" }, { "bond0", "1-2" }, { "nvme0n1", "2" },
		{ "dm-0", "2" }, { "c:0.0", "0-3" },
	};
	CY_AUTO_SET cy_set *nodes = nullptr;

	if (!pretend_sysfs(sysfs, CY_COUNT(sysfs))) {
		print_message("needs the right to mount\n");
		skip();
	}
	nodes = cy_set_new();
	for (size_t i = 0; i < CY_COUNT(wanted); i++) {
		assert_int_equal(cy_device_nodes(nullptr, wanted[i][0], nodes, nullptr), 0);
		assert_set_is(nodes, wanted[i][1]);
	}
	assert_int_equal(umount("/sys"), 0);
}

static void pages_move_to_the_node_that_is_named(void **state)
{
	AUTO_MACHINE struct cy_machine *machine = nullptr;
	CY_AUTO_SET cy_set *to = nullptr;
	char *page;

	if (access("/sys/devices/system/node/node1", F_OK) < 0 ||
	    get_mempolicy(nullptr, nullptr, 0, nullptr, 0) < 0) {
		print_message("needs two NUMA nodes, and the right to ask where a page is\n");
		skip();
	}
	machine = discovered();
	to = cy_set_new();
	page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*page = 1;
	cy_set_for_each(node, machine->mems) {
		int where = -1;

		hwloc_bitmap_only(to, node);
		assert_true(cy_migrate_pages(getpid(), to) >= 0);
		assert_int_equal(get_mempolicy(&where, nullptr, 0, page, MPOL_F_NODE | MPOL_F_ADDR),
				 0);
		assert_int_equal(where, node);
	}
	munmap(page, 1);
	assert_int_equal(cy_migrate_pages(INT32_MAX, to), -ESRCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_machine_is_the_kernels_whatever_our_affinity),
		cmocka_unit_test(discovery_follows_cpus_off_and_on_again),
		cmocka_unit_test(every_interface_disk_and_pci_device_is_near_some_node),
		cmocka_unit_test(a_device_name_is_never_a_path),
		cmocka_unit_test(pages_move_to_the_node_that_is_named),
		cmocka_unit_test(a_stacked_device_lies_where_its_members_do),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

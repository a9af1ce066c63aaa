/* Machines from synthetic descriptions, and from XML that is made here. */
#include <stdio.h>
#include <sys/mman.h>

#include "common/file.h"
#include "tests/unit/machines.h"

#define NODE "[numa(memory=1073741824)]"
#define TWO_NODES "pack:2 " NODE " l3:1 core:2 pu:2"

/* A file that lives until the next one is made. */
static const char *saved(const char *text)
{
	static char path[32];
	static int fd = -1;

	cy_closep(&fd);
	fd = memfd_create("machine", 0);
	assert_int_equal(cy_write_fd(fd, text, strlen(text)), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

static hwloc_topology_t sketch(const char *description)
{
	hwloc_topology_t topology;

	assert_int_equal(hwloc_topology_init(&topology), 0);
	assert_int_equal(hwloc_topology_set_synthetic(topology, description), 0);
	assert_int_equal(hwloc_topology_load(topology), 0);
	return topology;
}

/* Uses up the sketch. Where `after` is given, `text` goes in behind the last line that has it. */
static const char *exported(hwloc_topology_t topology, const char *after, const char *text)
{
	CY_AUTO_BUF struct cy_buf edited = {};
	char *xml, *cut;
	int length;

	assert_int_equal(hwloc_topology_export_xmlbuffer(topology, &xml, &length, 0), 0);
	cut = xml;
	for (char *at = xml; after && (at = strstr(at, after));)
		cut = at = strchr(at, '\n');
	cy_buf_printf(&edited, "%.*s%s%s", (int)(cut - xml), xml, after ? text : "", cut);
	hwloc_free_xmlbuffer(topology, xml);
	hwloc_topology_destroy(topology);
	return saved(edited.data);
}

static void assert_refused(const char *description, int code, const char *reason)
{
	struct cy_machine *machine = nullptr;
	struct cy_error err;

	assert_int_equal(cy_machine_load(description, &machine, &err), -code);
	assert_null(machine);
	if (!strstr(err.text, reason))
		fail_msg("'%s' lacks '%s'", err.text, reason);
}

static void cpus_and_nodes_go_by_the_kernels_numbers(void **state)
{
	AUTO_MACHINE struct cy_machine *m = machine_from(
		"pack:2 [numa(indexes=72,3 memory=1048576)] l3:1 core:2 pu:2(indexes=9,13,11,15,8,12,10,14)");

	assert_set_is(m->cpus, "8-15");
	assert_set_is(m->mems, "3,72");
	assert_set_is(m->nodes[0].cpus, "8,10,12,14");
	assert_ptr_equal(cy_machine_node(m, 72), &m->nodes[1]);
	assert_null(cy_machine_node(m, 0));
	assert_set_is(m->cores[1].cpus, "9,13");
	assert_memory_equal(&m->cpu[15], (&(struct cy_cpu){ 3, 1, 1, 0, 1 }),
			    sizeof(struct cy_cpu));
}

static void the_last_cache_falls_back_to_l2_and_then_to_the_package(void **state)
{
	AUTO_MACHINE struct cy_machine *l3 = machine_from("pack:2 l3:2 l2:2 core:1 pu:2");
	AUTO_MACHINE struct cy_machine *l2 = machine_from("pack:2 l2:4 l1d:1 core:1 pu:2");
	AUTO_MACHINE struct cy_machine *none = machine_from("pack:2 l1d:4 core:1 pu:2");

	assert_set_is(l3->llcs[1].cpus, "4-7");
	assert_set_is(l2->llcs[1].cpus, "2-3");
	assert_set_is(none->llcs[1].cpus, "8-15");
}

static void bare_threads_are_a_core_each_in_one_package(void **state)
{
	AUTO_MACHINE struct cy_machine *m = machine_from("pu:4");

	assert_int_equal(m->n_cores, 4);
	assert_int_equal(m->n_llcs, 1);
	assert_int_equal(m->n_packages, 1);
}

static void a_core_never_straddles_nodes(void **state)
{
	AUTO_MACHINE struct cy_machine *m = machine_from("core:1 numa:2 pu:1");

	assert_int_equal(m->n_cores, 2);
}

static void memory_beside_a_node_does_not_claim_its_cpus(void **state)
{
	AUTO_MACHINE struct cy_machine *m =
		machine_from(NODE " pack:2 " NODE " " NODE " core:2 pu:1");
	unsigned int with_cpus = 0;

	assert_int_equal(m->n_nodes, 5);
	assert_int_equal(m->memory, 5 * m->nodes[0].memory);
	for (unsigned int n = 0; n < m->n_nodes; n++)
		with_cpus += !hwloc_bitmap_iszero(m->nodes[n].cpus);
	assert_int_equal(with_cpus, 2);
	assert_set_is(m->nodes[0].cpus, "0-1");
	assert_set_is(m->nodes[2].cpus, "2-3");
}

static void cpus_in_no_visible_node_get_a_stand_in(void **state)
{
	hwloc_topology_t topology = sketch(TWO_NODES);
	CY_AUTO_SET cy_set *visible = set_from("1");
	AUTO_MACHINE struct cy_machine *m = nullptr;

	assert_int_equal(hwloc_topology_restrict(topology, visible, HWLOC_RESTRICT_FLAG_BYNODESET),
			 0);
	m = machine_from(exported(topology, nullptr, nullptr));
	assert_int_equal(m->n_nodes, 2);
	assert_int_equal(m->nodes[1].number, CY_NO_NODE);
	assert_set_is(m->nodes[1].cpus, "0-3");
	assert_set_is(m->mems, "1");
}

static void a_node_without_memory_keeps_its_cpus(void **state)
{
	hwloc_topology_t topology = sketch(TWO_NODES);
	AUTO_MACHINE struct cy_machine *m = nullptr;

	hwloc_get_numanode_obj_by_os_index(topology, 0)->attr->numanode.local_memory = 0;
	m = machine_from(exported(topology, nullptr, nullptr));
	assert_set_is(m->nodes[0].cpus, "0-3");
	assert_set_is(m->mems, "1");
}

static void huge_pages_are_not_memory_to_hand_out(void **state)
{
	AUTO_MACHINE struct cy_machine *m = machine_from(exported(
		sketch(TWO_NODES), "<page_type", "<page_type size=\"2097152\" count=\"100\"/>"));

	assert_int_equal(m->nodes[1].memory, 824);
	assert_int_equal(m->memory, 1024 + 824);
}

static void distances_are_read_from_a_matrix_of_any_name_and_order(void **state)
{
	AUTO_MACHINE struct cy_machine *plain = machine_from(TWO_NODES);
	AUTO_MACHINE struct cy_machine *m = machine_from(
		exported(sketch(TWO_NODES), "</object>",
			 "<distances2 type=\"NUMANode\" nbobjs=\"2\" kind=\"5\" indexing=\"os\">"
			 "<indexes length=\"4\">1 0 </indexes>"
			 "<u64values length=\"12\">10 31 42 10 </u64values></distances2>"));

	assert_memory_equal(plain->distances, ((unsigned int[]){ 10, 20, 20, 10 }),
			    4 * sizeof(int));
	assert_memory_equal(m->distances, ((unsigned int[]){ 10, 42, 31, 10 }), 4 * sizeof(int));
	assert_false(is_same_machine(plain, m));
}

/* The kinds of four CPUs with these values of one attribute, as digits. */
static const char *kinds_by(const char *name, const char *const *values)
{
	static char digits[5];
	CY_AUTO_BUF struct cy_buf xml = {};
	AUTO_MACHINE struct cy_machine *m = nullptr;

	for (int cpu = 0; cpu < 4; cpu++)
		cy_buf_printf(&xml,
			      "<cpukind cpuset=\"0x%x\"><info name=\"%s\" value=\"%s\"/></cpukind>",
			      1U << cpu, name, values[cpu]);
	m = machine_from(exported(sketch("core:4 pu:1"), "</object>", xml.data));
	for (int cpu = 0; cpu < 4; cpu++)
		digits[cpu] = (char)('0' + m->cpu[cpu].kind);
	assert_string_equal(cy_machine_kind_name(m, m->n_kinds - 1),
			    m->n_kinds > 1 ? "efficiency" : "performance");
	return digits;
}

#define assert_kinds(digits, name, ...) \
	assert_string_equal(kinds_by(name, (const char *[]){ __VA_ARGS__ }), digits)

static void a_hybrid_has_its_fastest_kind_first(void **state)
{
	assert_kinds("1100", "FrequencyMaxMHz", "3900", "3900", "5000", "4800");
	assert_kinds("2210", "LinuxCapacity", "400", "400", "800", "1024");
	assert_kinds("0011", "CoreType", "IntelCore", "IntelCore", "IntelAtom", "IntelAtom");
}

static void favoured_cores_do_not_make_a_hybrid(void **state)
{
	assert_kinds("0000", "FrequencyMaxMHz", "4000", "3500", "3500", "3500");
	assert_kinds("0000", "FrequencyMaxMHz", "5000", "4600", "4200", "3900");
	assert_kinds("0000", "FrequencyBaseMHz", "2700", "2100", "2100", "2100");
	assert_kinds("0000", "FrequencyMaxMHz", "3000", "3000", "", "0");
}

static void a_restricted_machine_has_only_what_is_left(void **state)
{
	AUTO_MACHINE struct cy_machine *whole = machine_from("pack:3 numa:1 core:2 pu:2");
	AUTO_MACHINE struct cy_machine *part = nullptr;
	AUTO_MACHINE struct cy_machine *copy = nullptr;
	CY_AUTO_SET cy_set *cpus = set_from("9-99");
	CY_AUTO_SET cy_set *mems = set_from("1");

	whole->distances[1 * 3 + 2] = 33;
	assert_int_equal(cy_machine_restrict(whole, cpus, mems, &part, nullptr), 0);
	assert_set_is(part->cpus, "9-11");
	assert_set_is(part->mems, "1");
	assert_set_is(part->cores[0].cpus, "9");
	assert_int_equal(part->n_packages, 1);
	assert_int_equal(part->nodes[part->cpu[9].node].number, 2);
	assert_int_equal(part->memory, whole->nodes[1].memory);
	assert_int_equal(part->distances[1], 33);
	assert_false(is_same_machine(whole, part));

	assert_int_equal(cy_machine_restrict(whole, mems, nullptr, &copy, nullptr), 0);
	assert_int_equal(cy_machine_restrict(copy, cpus, nullptr, &part, nullptr), -EINVAL);
}

static void a_part_of_a_machine_is_like_a_whole_one_of_its_shape(void **state)
{
	AUTO_MACHINE struct cy_machine *a = machine_from("pack:2 core:2 pu:2");
	AUTO_MACHINE struct cy_machine *b = machine_with_only("pack:3 core:2 pu:2", "0-7");
	AUTO_MACHINE struct cy_machine *c = machine_from("pack:2 core:4 pu:1");

	assert_true(is_same_machine(a, b));
	assert_false(is_same_machine(a, c));
}

static void xml_with_a_bom_and_any_line_ends_reads_like_the_original(void **state)
{
	const char *path = exported(sketch(TWO_NODES), nullptr, nullptr);
	AUTO_MACHINE struct cy_machine *clean = machine_from(path);
	AUTO_MACHINE struct cy_machine *other = nullptr;
	CY_AUTO_BUF struct cy_buf xml = {};
	CY_AUTO_BUF struct cy_buf retyped = {};

	assert_int_equal(cy_read_file(AT_FDCWD, path, SIZE_MAX, &xml), 0);
	cy_buf_puts(&retyped, "\xef\xbb\xbf\r\n");
	for (char *rest = xml.data, *line; (line = strsep(&rest, "\n"));)
		cy_buf_printf(&retyped, "%s%s", line, strstr(line, "DOCTYPE") ? "\r" : "\r\n");
	other = machine_from(saved(retyped.data));
	assert_true(is_same_machine(clean, other));
}

static void a_bad_description_is_refused_with_its_cause(void **state)
{
	assert_refused("sockets:2", EINVAL, "'sockets:2' is neither a file nor a description");
	assert_refused("", EINVAL, "such as");
	assert_refused("missing.xml", ENOENT, "missing.xml: No such file");
	assert_refused("/", EISDIR, "Is a directory");
	assert_refused(saved(""), EINVAL, "is not an hwloc topology");
	assert_refused(saved("<html></html>"), EINVAL, "is not an hwloc topology");
	assert_refused(saved("<topology version=\"2.0\">"), EINVAL, "is not an hwloc topology");
	assert_refused(saved("<topology version=\"2.0\""), EINVAL, "is not an hwloc topology");
}

static void a_machine_past_the_limits_is_refused_before_it_is_built(void **state)
{
	assert_refused("pack:1000 core:1000 pu:1000", EFBIG, "more than 8192 CPUs");
	assert_refused("pu:2(indexes=0,8192)", EFBIG, "CPU numbered above 8191");
	assert_refused("numa:2(indexes=0,1024) pu:1", EFBIG, "node numbered above 1023");
}

static void a_described_device_is_found_by_name_or_address(void **state)
{
	static const char *const names[] = { "eth7", "0000:8a:00.1", "8A:00.1" };
	const char *path = exported(
		sketch(TWO_NODES), "type=\"Package\"",
		"<object type=\"PCIDev\" pci_busid=\"0000:8a:00.1\" pci_type=\"0200 [8086:10c9] [0000:0000] 01\">"
		"<object type=\"OSDev\" name=\"eth7\" osdev_type=\"2\"/></object>");
	CY_AUTO_SET cy_set *nodes = cy_set_new();

	for (size_t i = 0; i < CY_COUNT(names); i++) {
		assert_int_equal(cy_device_nodes(path, names[i], nodes, nullptr), 0);
		assert_set_is(nodes, "1");
	}
	assert_int_equal(cy_device_nodes(path, "eth0", nodes, nullptr), -ENOENT);
	assert_int_equal(cy_device_nodes(path, "8a:00.2", nodes, nullptr), -ENOENT);
	assert_int_equal(cy_device_nodes(TWO_NODES, "eth7", nodes, nullptr), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cpus_and_nodes_go_by_the_kernels_numbers),
		cmocka_unit_test(the_last_cache_falls_back_to_l2_and_then_to_the_package),
		cmocka_unit_test(bare_threads_are_a_core_each_in_one_package),
		cmocka_unit_test(a_core_never_straddles_nodes),
		cmocka_unit_test(memory_beside_a_node_does_not_claim_its_cpus),
		cmocka_unit_test(cpus_in_no_visible_node_get_a_stand_in),
		cmocka_unit_test(a_node_without_memory_keeps_its_cpus),
		cmocka_unit_test(huge_pages_are_not_memory_to_hand_out),
		cmocka_unit_test(distances_are_read_from_a_matrix_of_any_name_and_order),
		cmocka_unit_test(a_hybrid_has_its_fastest_kind_first),
		cmocka_unit_test(favoured_cores_do_not_make_a_hybrid),
		cmocka_unit_test(a_restricted_machine_has_only_what_is_left),
		cmocka_unit_test(a_part_of_a_machine_is_like_a_whole_one_of_its_shape),
		cmocka_unit_test(xml_with_a_bom_and_any_line_ends_reads_like_the_original),
		cmocka_unit_test(a_bad_description_is_refused_with_its_cause),
		cmocka_unit_test(a_machine_past_the_limits_is_refused_before_it_is_built),
		cmocka_unit_test(a_described_device_is_found_by_name_or_address),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

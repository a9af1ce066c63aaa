#include "topology/source.h"

#include <ctype.h>

#include "common/file.h"

enum { MAX_XML_BYTES = 64 << 20 };

/* Some of hwloc can be steered only through the environment, which is safe before threads start. */
[[gnu::constructor]] static void steer_hwloc(void)
{
	static const char *const overrides[] = {
		"HWLOC_XMLFILE",    "HWLOC_SYNTHETIC",	"HWLOC_FSROOT",
		"HWLOC_CPUID_PATH", "HWLOC_COMPONENTS",
	};

	/* The live machine is the real one, even where a cluster's profile names a cached copy. */
	for (size_t i = 0; i < CY_COUNT(overrides); i++)
		unsetenv(overrides[i]);
	/* Plugins would load OpenCL, X11 and libxml2 into the daemon. */
	setenv("HWLOC_PLUGINS_PATH", "", 1);
	/* In the middle of hotplug it would fill the log with a call to report a bug. */
	setenv("HWLOC_HIDE_ERRORS", "2", 0);
	/* A node without CPUs, or with all of them offline, must not be lent its neighbour's. */
	setenv("HWLOC_USE_NUMA_DISTANCES", "1", 1);
	setenv("HWLOC_KNL_NUMA_QUIRK", "0", 1);
}

static int load_live(hwloc_topology_t source, struct cy_error *err)
{
	/* The x86 back end would bind the calling thread to each CPU in turn. */
	hwloc_topology_set_components(source, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
	hwloc_topology_set_type_filter(source, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
	if (hwloc_topology_set_flags(source, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) < 0 ||
	    hwloc_topology_load(source) < 0)
		return cy_fail(err, errno, "cannot read the machine's topology from /sys: %m");
	/* hwloc carries on without what it failed to read, but no machine runs without memory. */
	if (!hwloc_get_root_obj(source)->total_memory)
		return cy_fail(err, EIO, "cannot read the size of the machine's memory from /sys");
	return 0;
}

/* hwloc's own XML reader takes neither a byte order mark nor carriage returns. */
static void clean_xml(struct cy_buf *xml)
{
	size_t length = 0;

	for (const char *at = cy_skip_prefix(xml->data, "\xef\xbb\xbf") ?: xml->data; *at; at++)
		if (!cy_skip_prefix(at, "\r\n") && (length || !isspace((unsigned char)*at)))
			xml->data[length++] = *at == '\r' ? '\n' : *at;
	cy_buf_truncate(xml, length);
}

static int load_xml(hwloc_topology_t source, const char *path, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf xml = {};
	int r = cy_read_file(AT_FDCWD, path, MAX_XML_BYTES, &xml);

	if (r < 0)
		return cy_fail(err, -r, "cannot read the topology in %s: %s", path, strerror(-r));
	if (xml.length)
		clean_xml(&xml);
	/* hwloc 2.9 crashes on some files that are cut short. */
	if (!strstr(cy_buf_text(&xml), "</topology>") ||
	    hwloc_topology_set_xmlbuffer(source, xml.data, (int)xml.length + 1) < 0 ||
	    hwloc_topology_load(source) < 0)
		return cy_fail(err, EINVAL,
			       "%s is not an hwloc topology, such as 'lstopo FILE.xml' writes",
			       path);
	return 0;
}

/* The product of the levels' widths, which hwloc would otherwise try to build however large. */
static double count_synthetic_cpus(const char *description)
{
	double cpus = 1;
	int brackets = 0;

	for (const char *at = description; *at; at++) {
		bool starts_word = at == description || !isalnum((unsigned char)at[-1]);

		brackets += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
		if (!brackets && starts_word && isdigit((unsigned char)*at))
			cpus *= (double)strtoul(at, nullptr, 0);
	}
	return cpus;
}

static int load_synthetic(hwloc_topology_t source, const char *description, struct cy_error *err)
{
	if (count_synthetic_cpus(description) > CY_MAX_CPUS)
		return cy_fail(err, EFBIG, "topology '%.200s' has more than %d CPUs", description,
			       CY_MAX_CPUS);
	if (hwloc_topology_set_synthetic(source, description) < 0 ||
	    hwloc_topology_load(source) < 0)
		return cy_fail(
			err, EINVAL,
			"topology '%.200s' is neither a file nor a description such as 'pack:2 numa:1 l3:1 core:4 pu:2'",
			description);
	return 0;
}

static int load(hwloc_topology_t source, const char *description, struct cy_error *err)
{
	if (!description)
		return load_live(source, err);
	if (strchr(description, '/') || strcasestr(description, ".xml") ||
	    access(description, F_OK) == 0)
		return load_xml(source, description, err);
	return load_synthetic(source, description, err);
}

int cy_source_open(const char *description, bool with_devices, hwloc_topology_t *source,
		   struct cy_error *err)
{
	hwloc_topology_t opened;
	int r;

	if (hwloc_topology_init(&opened) < 0)
		return cy_fail_oom(err);
	if (with_devices)
		hwloc_topology_set_io_types_filter(opened, HWLOC_TYPE_FILTER_KEEP_ALL);
	r = load(opened, description, err);
	if (r < 0) {
		hwloc_topology_destroy(opened);
		return r;
	}
	*source = opened;
	return 0;
}

void cy_source_freep(hwloc_topology_t *source)
{
	if (*source)
		hwloc_topology_destroy(*source);
}

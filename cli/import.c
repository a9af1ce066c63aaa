#include <stdio.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/mount.h"
#include "cli/placement.h"
#include "cli/yarn.h"

enum { LARGEST_FILE = 64 << 20 };

static int read_cluster_pair(void *context, const char *key, const char *value,
			     struct cy_error *err)
{
	struct cy_yarn *yarn = context;
	int r;

	if (strcasecmp(key, "vcores") == 0)
		r = cy_parse_vcores(value, &yarn->cluster[CY_VCORES], err);
	else if (strcasecmp(key, "memory") == 0)
		r = cy_parse_size(value, false, &yarn->cluster[CY_MB], err);
	else
		r = cy_fail(err, EINVAL, "is neither vcores=N nor memory=SIZE");
	if (r < 0)
		cy_error_prefix(err, "%s=%s ", key, value);
	return r;
}

static int read_cluster(const char *option, struct cy_yarn *yarn, struct cy_error *err)
{
	CY_AUTO_FREE char *pairs = strdup(option);
	int r;

	if (!pairs)
		return cy_fail_oom(err);
	for (char *comma = pairs; (comma = strchr(comma, ','));)
		*comma = ' ';
	r = cy_read_pairs((char *[]){ pairs, nullptr }, read_cluster_pair, yarn, err);
	if (r < 0)
		cy_error_prefix(err, "--cluster: ");
	return r;
}

/* No daemon is needed, but one that is there would refuse a container larger than its node. */
static void ask_node_size(const char *mount, struct cy_yarn *yarn)
{
	cy_for_each_resource(r) {
		CY_AUTO_BUF struct cy_buf text = {};

		if (cy_mount_read(mount, CY_PATH("node/capacity.%s", cy_resource_names[r]), &text,
				  nullptr) == 0)
			(void)cy_parse_amount(cy_buf_text(&text), r, &yarn->node[r], nullptr);
	}
}

static int convert(const struct cy_buf *text, struct cy_yarn *yarn, struct cy_buf *settings,
		   struct cy_error *err)
{
	CY_AUTO_XML struct cy_xml *top = nullptr;
	int r = cy_xml_parse(text, &top, err);

	if (r == 0)
		r = cy_yarn_add_queue(yarn, nullptr, "root", &yarn->root, err);
	if (r < 0)
		return r;
	if (cy_xml_is(top, "configuration"))
		r = cy_yarn_read_capacity_scheduler(yarn, top, err);
	else if (cy_xml_is(top, "allocations"))
		r = cy_yarn_read_fair_scheduler(yarn, top, err);
	else
		r = cy_fail(
			err, EINVAL,
			"line %lu: <%.80s> is neither a capacity scheduler's <configuration> nor a fair scheduler's <allocations>",
			top->line, top->name);
	return r < 0 ? r : cy_yarn_print(yarn, settings, err);
}

static int import(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO(cy_yarn_free) struct cy_yarn yarn = {};
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_BUF struct cy_buf settings = {};
	int r = call->option ? read_cluster(call->option, &yarn, err) : 0;

	if (r == 0)
		r = cy_read_input(call->operands[0], LARGEST_FILE, &text, err);
	if (r < 0)
		return r;
	ask_node_size(call->mount, &yarn);
	r = convert(&text, &yarn, &settings, err);
	if (r < 0) {
		cy_error_prefix(err, "%s: ", cy_input_name(call->operands[0]));
		return r;
	}
	fputs(cy_buf_text(&yarn.notes), stderr);
	fputs(settings.data, stdout);
	return 0;
}

const struct cy_command cy_import_command = {
	.name = "import",
	.usage = "[--cluster vcores=N,memory=SIZE] FILE.xml",
	.summary = "Print a YARN scheduler's queues as settings",
	.help = "FILE.xml is a capacity-scheduler.xml or a fair-scheduler.xml; - is the standard input.\n"
		"The output is for `cpuyard apply`. Each setting that is dropped is named on stderr.\n"
		"\n"
		"  --cluster vcores=N,memory=SIZE\n"
		"                 the size of the YARN cluster, to turn absolute amounts into percentages\n",
	.option = "cluster",
	.option_has_value = true,
	.min_operands = 1,
	.max_operands = 1,
	.main = import,
};

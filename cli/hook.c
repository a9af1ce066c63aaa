#include <strings.h>

#include "cli/command.h"
#include "cli/guard.h"
#include "cli/input.h"
#include "cli/mount.h"
#include "cli/oci.h"

constexpr cy_usec START_PATIENCE = 4 * CY_SECOND;
constexpr cy_usec STOP_PATIENCE = CY_SECOND;
constexpr cy_usec DEFAULT_WAIT = 60 * CY_SECOND;

struct container {
	const char *mount, *id;
	struct cy_order order;
};

/* The cpuset hierarchy's if that is a v1 one, and otherwise the unified one's. */
static int find_cgroup(const char *process, struct cy_buf *path, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf table = {};
	int r = cy_read_file(AT_FDCWD, CY_PATH("/proc/%s/cgroup", process), 1 << 20, &table);

	if (r < 0)
		return cy_fail(err, -r, "cannot find the cgroup of process %s: %s", process,
			       strerror(-r));
	for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
		const char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && (strstr(CY_PATH(",%s,", controllers), ",cpuset,") ||
			     (!*controllers && !path->length))) {
			cy_buf_truncate(path, 0);
			cy_buf_puts(path, line);
		}
	}
	return path->length ? 0 : cy_fail(err, ENOENT, "process %s is in no cgroup", process);
}

static int add_cgroup(const json_t *state, struct cy_order *order, struct cy_error *err)
{
	double pid = json_number_value(json_object_get(state, "pid"));
	CY_AUTO_BUF struct cy_buf theirs = {};
	CY_AUTO_BUF struct cy_buf ours = {};
	int r;

	if (pid < 1 || pid > INT32_MAX)
		return cy_fail(err, EINVAL,
			       "the container's state has no pid; the hook is for createRuntime");
	r = find_cgroup(CY_PATH("%d", (int)pid), &theirs, err);
	if (r == 0)
		r = find_cgroup("self", &ours, err);
	if (r < 0)
		return r;
	if (cy_streq(theirs.data, ours.data))
		return cy_fail(
			err, EINVAL,
			"the container has no cgroup of its own, but shares %s with its runtime",
			ours.data);
	return cy_order_add(order, "cgroup", theirs.data, err);
}

/* In vcores; 0 if there is none. */
static int read_cpu_limit(const json_t *state, cy_vcores *limit, struct cy_error *err)
{
	const char *bundle = json_string_value(json_object_get(state, "bundle"));
	CY_AUTO_BUF struct cy_buf text = {};
	json_auto_t *config = nullptr;
	double quota, period;
	struct cy_path path;
	json_t *cpu;
	int r;

	if (!bundle)
		return cy_fail(err, EINVAL, "the container's state has no bundle");
	path = cy_path("%s/config.json", bundle);
	r = cy_read_input(path.text, CY_LARGEST_OCI_CONFIG, &text, err);
	if (r == 0)
		r = cy_oci_parse(&text, path.text, &config, err);
	if (r < 0)
		return r;
	cpu = json_object_get(json_object_get(json_object_get(config, "linux"), "resources"),
			      "cpu");
	quota = json_number_value(json_object_get(cpu, "quota"));
	period = json_number_value(json_object_get(cpu, "period"));
	if (period <= 0)
		period = 100000; /* the kernel's default */
	*limit = quota > 0 ? (cy_vcores)MAX(MIN(quota * CY_VCORE / period + 0.5, 1e12), 1) : 0;
	return 0;
}

static int add_default_vcores(const json_t *state, const json_t *pairs, struct cy_order *order,
			      struct cy_error *err)
{
	const char *mode = json_string_value(json_object_get(pairs, "mode")) ?: "";
	const char *cpus = json_string_value(json_object_get(pairs, "cpus")) ?: "auto";
	cy_vcores limit = 0;
	int r;

	if (json_object_get(pairs, "vcores") || strcasecmp(cpus, "auto") != 0)
		return 0;
	r = read_cpu_limit(state, &limit, err);
	if (r < 0 || !limit)
		return r;
	if (strcasecmp(mode, "exclusive") == 0 || strcasecmp(mode, "reserved") == 0)
		limit = roundup(limit, CY_VCORE);
	return cy_order_add(order, "vcores", CY_VCORES_STR(limit), err);
}

static int write_order(const json_t *state, char **defaults, struct cy_order *order,
		       struct cy_error *err)
{
	json_auto_t *pairs = nullptr;
	const char *key;
	json_t *value;
	int r = cy_oci_read_pairs(json_object_get(state, "annotations"), defaults, &pairs, err);

	json_object_foreach(pairs, key, value)
		if (r == 0)
			r = cy_order_add(order, key, json_string_value(value), err);
	if (r == 0)
		r = add_default_vcores(state, pairs, order, err);
	if (r == 0)
		r = add_cgroup(state, order, err);
	return r < 0 ? r : cy_order_finish(order, err);
}

/*
 * A placement ends by itself with its last process; this only makes sure. The ID may be someone
 * else's, since runc comes here also after a start that was refused for that very reason.
 */
static int release(void *context, int heartbeat_fd, struct cy_error *err)
{
	const struct container *container = context;
	const char *mount = container->mount, *id = container->id;
	CY_AUTO_BUF struct cy_buf text = {};

	if (cy_mount_read(mount, CY_PATH("containers/%s/procs", id), &text, nullptr) == 0 &&
	    !text.length &&
	    cy_mount_read(mount, CY_PATH("placements/%s", id), &text, nullptr) == 0 &&
	    strstr(cy_buf_text(&text), "\ncgroup=") && !strstr(cy_buf_text(&text), "\nkeep=yes"))
		cy_placement_remove(mount, id);
	return 0;
}

static int place(void *context, int heartbeat_fd, struct cy_error *err)
{
	const struct container *container = context;
	const struct cy_order *order = &container->order;
	const struct cy_patience patience = { order->has_timeout ? order->timeout : DEFAULT_WAIT,
					      -1, heartbeat_fd };
	int r = cy_placement_create(container->mount, container->id, order, err);

	if (r == -EEXIST) {
		release(context, heartbeat_fd, err);
		r = cy_placement_create(container->mount, container->id, order, err);
	}
	if (r < 0 || !order->wait)
		return r;
	r = cy_placement_await(container->mount, container->id, &patience, err);
	if (r == -ETIMEDOUT)
		cy_placement_remove(container->mount, container->id);
	return r;
}

static int act(const struct cy_call *call, const json_t *state, struct cy_error *err)
{
	struct container container = {
		.mount = call->mount,
		.id = json_string_value(json_object_get(state, "id")),
	};
	int r;

	if (!container.id)
		return cy_fail(err, EINVAL, "the container's state has no id");
	if (cy_streq(json_string_value(json_object_get(state, "status")), "stopped")) {
		if (cy_placement_check_id(container.id, nullptr) == 0)
			(void)cy_guard(release, &container, STOP_PATIENCE, nullptr);
		return 0;
	}
	r = write_order(state, call->operands, &container.order, err);
	if (r == 0)
		r = cy_guard(place, &container, START_PATIENCE, err);
	cy_order_free(&container.order);
	return r;
}

static int hook(const struct cy_call *call, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	json_auto_t *state = nullptr;
	json_t *annotations;
	int r = cy_read_input("-", CY_LARGEST_OCI_STATE, &text, err);

	if (r == 0)
		r = cy_oci_parse(&text, "the container's state", &state, err);
	annotations = json_object_get(state, "annotations");
	if (annotations && !json_is_object(annotations) && !json_is_null(annotations))
		r = cy_fail(err, EINVAL, "the container's annotations are not a JSON object");
	if (r == 0 && cy_oci_is_ours(annotations, call->operands))
		r = act(call, state, err);
	if (r < 0)
		cy_oci_tell_engine(err->text);
	return r;
}

const struct cy_command cy_hook_command = {
	.name = "hook",
	.usage = "[KEY=VALUE...]",
	.summary = "Place a container, as an OCI hook",
	.help = "For the createRuntime and poststop stages, with the container's state on stdin.\n"
		"The annotations cpuyard.KEY, and under Kubernetes cpuyard.KEY.CONTAINER, are its\n"
		"placement; vcores defaults to its CPU limit. A container with none is left alone,\n"
		"unless there are pairs here, which are defaults for every container.\n",
	.max_operands = -1,
	.main = hook,
};

#include <stdio.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/mount.h"
#include "cli/oci.h"

#define JSON_BLANKS " \t\r\n"

/* Bytes of a JSON text. */
struct extent {
	size_t start, end;
};

/* Moves past the JSON value at `at`, in a text that is known to be well formed. */
static json_t *scan_value(const struct cy_buf *text, size_t *at)
{
	json_error_t reached;
	json_t *value =
		json_loadb(text->data + *at, text->length - *at,
			   CY_OCI_JSON | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &reached);

	*at = value ? *at + reached.position : text->length;
	return value;
}

/* Where the value of the top-level "hooks" is; all zero if there is none. */
static struct extent find_hooks(const struct cy_buf *text)
{
	struct extent hooks = { 0 };

	for (size_t at = strspn(text->data, JSON_BLANKS "{"); text->data[at] == '"';) {
		json_auto_t *key = scan_value(text, &at);
		size_t start = at += strspn(text->data + at, JSON_BLANKS ":");

		json_decref(scan_value(text, &at));
		if (cy_streq(json_string_value(key), "hooks"))
			hooks = (struct extent){ start, at };
		at += strspn(text->data + at, JSON_BLANKS ",");
	}
	return hooks;
}

static json_t *new_hook(const char *mount, char **defaults)
{
	CY_AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	CY_AUTO_FREE char *here = get_current_dir_name();
	/* The runtime gives its hooks another folder and no environment. */
	struct cy_path absolute = cy_path("%s%s%s", *mount == '/' || !here ? "" : here,
					  *mount == '/' ? "" : "/", mount);
	json_t *args = json_pack("[ssss]", "cpuyard", "hook", "--mount", absolute.text);

	for (; args && *defaults; defaults++)
		if (json_array_append_new(args, json_string(*defaults)) < 0)
			json_decref(CY_TAKE(args));
	return json_pack("{ss so}", "path", self, "args", args);
}

static bool is_our_hook(json_t *hook)
{
	const char *path, *name, *command;

	return json_unpack(hook, "{ss s[ss]}", "path", &path, "args", &name, &command) == 0 &&
	       cy_streq(basename(path), "cpuyard") && cy_streq(command, "hook");
}

/* One that is there already, from hooks.d or an earlier run of the bundle, makes way. */
static bool add_hook(json_t *hooks, const char *stage, json_t *hook)
{
	json_t *list = json_object_get(hooks, stage);

	if (!json_is_array(list))
		return json_object_set_new(hooks, stage, json_pack("[O]", hook)) == 0;
	for (size_t i = json_array_size(list); i-- > 0;)
		if (is_our_hook(json_array_get(list, i)))
			json_array_remove(list, i);
	return json_array_append(list, hook) == 0;
}

/* Only the hooks are written anew: jansson would not keep the largest numbers exact. */
static int splice_hooks(const struct cy_buf *text, json_t *hook, struct cy_buf *out,
			struct cy_error *err)
{
	struct extent old = find_hooks(text);
	json_auto_t *hooks = json_loadb(text->data + old.start, old.end - old.start, 0, NULL);
	CY_AUTO_FREE char *dumped = NULL;

	if (!json_is_object(hooks)) {
		json_decref(hooks);
		hooks = json_object();
	}
	if (hook && add_hook(hooks, "createRuntime", hook) && add_hook(hooks, "poststop", hook))
		dumped = json_dumps(hooks, JSON_COMPACT);
	if (!dumped)
		return cy_fail(err, EINVAL, "cannot add the hook; is its path not UTF-8?");
	if (old.end) {
		cy_buf_add(out, text->data, old.start);
		cy_buf_printf(out, "%s%s", dumped, text->data + old.end);
	} else {
		const char *members = strchr(text->data, '{') + 1;

		cy_buf_printf(out, "{\"hooks\":%s%s%s", dumped, strchr(members, '"') ? "," : "",
			      members);
	}
	return out->failed ? cy_fail_oom(err) : 0;
}

static int replace_file(const char *path, const struct cy_buf *text, struct cy_error *err)
{
	struct cy_path scratch = cy_path("%s.XXXXXX", path);
	CY_AUTO_CLOSE int fd = mkostemp(scratch.text, O_CLOEXEC);
	struct stat old;
	int r;

	if (fd >= 0 && stat(path, &old) == 0 && fchown(fd, old.st_uid, old.st_gid) == 0 &&
	    fchmod(fd, old.st_mode) == 0 && cy_write_fd(fd, text->data, text->length) == 0 &&
	    rename(scratch.text, path) == 0)
		return 0;
	r = cy_fail(err, errno, "cannot add the hook to %s: %m", path);
	if (fd >= 0)
		(void)unlink(scratch.text);
	return r;
}

static int prepare_bundle(const char *mount, const char *path, char **defaults,
			  struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = { 0 };
	CY_AUTO_BUF struct cy_buf changed = { 0 };
	json_auto_t *config = NULL;
	json_auto_t *hook = NULL;
	int r;

	/* The runtime has its own words for a bundle that is not there. */
	if (access(path, F_OK) < 0)
		return 0;
	r = cy_read_input(path, CY_LARGEST_OCI_CONFIG, &text, err);
	/* Nothing of ours stands in the way of a container that does not mention us. */
	if (r == 0 && !*defaults && !strcasestr(cy_buf_text(&text), "\"" CY_ANNOTATION_PREFIX))
		return 0;
	if (r == 0)
		r = cy_oci_parse(&text, path, &config, err);
	if (r < 0 || !cy_oci_is_ours(json_object_get(config, "annotations"), defaults))
		return r;
	hook = new_hook(mount, defaults);
	r = splice_hooks(&text, hook, &changed, err);
	return r < 0 ? r : replace_file(path, &changed, err);
}

/* The value of an option such as "--bundle X" or "--bundle=X"; the last one counts. */
static const char *option_value(char **args, const char *const *names, const char *otherwise)
{
	for (; *args; args++) {
		for (const char *const *name = names; *name; name++) {
			const char *rest = cy_skip_prefix(*args, *name);

			if (rest && (*rest == '=' || (!*rest && args[1])))
				otherwise = *rest ? rest + 1 : args[1];
		}
	}
	return otherwise;
}

/* What follows the runtime's subcommand, if that makes a container; otherwise NULL. */
static char **creation_arguments(char **args)
{
	static const char *const with_value[] = { "--root",	      "--log",	"--log-format",
						  "--log-level",      "--criu", "--rootless",
						  "--cgroup-manager", NULL };
	static const char *const creating[] = { "create", "run", "restore", NULL };

	for (; *args && **args == '-'; args++)
		if (cy_parse_keyword(*args, with_value, NULL) >= 0 && args[1])
			args++;
	return *args && cy_parse_keyword(*args, creating, NULL) >= 0 ? args + 1 : NULL;
}

static bool names_a_runtime(const char *word)
{
	return word && *word != '-' &&
	       (strchr(word, '/') || cy_streq(word, "runc") || cy_streq(word, "crun"));
}

static int stand_in(const struct cy_call *call, struct cy_error *err)
{
	static const char *const bundle_options[] = { "--bundle", "-b", NULL };
	char runc[] = "runc", crun[] = "crun";
	char **args = call->operands, **creation;
	CY_AUTO_FREE char **defaults = NULL;
	size_t n_defaults = 0;
	bool named;

	for (; *args && **args != '-' && **args != '/' && strchr(*args, '='); args++)
		n_defaults++;
	defaults = calloc(n_defaults + 1, sizeof(*defaults));
	if (!defaults)
		return cy_fail_oom(err);
	memcpy(defaults, call->operands, n_defaults * sizeof(*defaults));
	named = names_a_runtime(*args);
	creation = creation_arguments(args + named);
	if (creation) {
		const char *bundle = option_value(creation, bundle_options, ".");
		int r = prepare_bundle(call->mount, CY_PATH("%s/config.json", bundle), defaults,
				       err);

		if (r < 0)
			return r;
	}
	if (named) {
		execvp(*args, args);
		return cy_fail(err, errno, "%s: %m", *args);
	}
	/* The word before the runtime's arguments is ours, and makes room for its name. */
	*--args = runc;
	execvp(*args, args);
	*args = crun;
	execvp(*args, args);
	return cy_fail(err, errno, "cannot run runc or crun: %m");
}

const struct cy_command cy_runtime_command = {
	.name = "runtime",
	.usage = "[KEY=VALUE...] [runc|crun|PATH] ARGUMENT...",
	.summary = "Stand in front of runc or crun, and add the hook",
	.help = "For engines that have no hook folder, such as Docker and containerd. It adds\n"
		"`cpuyard hook` to the config.json of a container with cpuyard.* annotations, then\n"
		"becomes the runtime: the one that is named, or runc, or else crun. Pairs are defaults\n"
		"for every container. Called as cpuyard-runc or cpuyard-crun, it needs no arguments of\n"
		"its own.\n",
	.syntax = CY_FOREIGN_OPERANDS,
	.min_operands = 1,
	.max_operands = -1,
	.main = stand_in,
};

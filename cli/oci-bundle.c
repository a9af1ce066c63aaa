/* Adds the hook to a bundle's config.json, and leaves every other byte of it as it is. */
#include "cli/input.h"
#include "cli/mount.h"
#include "cli/oci.h"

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
	struct extent hooks = {};

	for (size_t at = strspn(text->data, CY_JSON_BLANKS "{"); text->data[at] == '"';) {
		json_auto_t *key = scan_value(text, &at);
		size_t start = at += strspn(text->data + at, CY_JSON_BLANKS ":");

		json_decref(scan_value(text, &at));
		if (cy_streq(json_string_value(key), "hooks"))
			hooks = (struct extent){ start, at };
		at += strspn(text->data + at, CY_JSON_BLANKS ",");
	}
	return hooks;
}

static json_t *new_hook(const char *mount, char **defaults)
{
	CY_AUTO_FREE char *self = realpath("/proc/self/exe", nullptr);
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
	json_auto_t *hooks = json_loadb(text->data + old.start, old.end - old.start, 0, nullptr);
	CY_AUTO_FREE char *dumped = nullptr;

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

static int rewrite(const char *path, const struct cy_buf *text, struct cy_error *err)
{
	struct stat old;
	int r = stat(path, &old) < 0 ? -errno : cy_replace_file(path, text, &old);

	return r < 0 ? cy_fail(err, -r, "cannot add the hook to %s: %s", path, strerror(-r)) : 0;
}

int cy_oci_add_hook(const char *mount, const char *path, char **defaults, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_BUF struct cy_buf changed = {};
	json_auto_t *config = nullptr;
	json_auto_t *hook = nullptr;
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
	return r < 0 ? r : rewrite(path, &changed, err);
}

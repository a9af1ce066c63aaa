#include "cli/oci.h"

#include <ctype.h>
#include <strings.h>

/* How containerd and CRI-O each say what a container is to Kubernetes. */
enum fact { TYPE, NAME, NAMESPACE, FACTS };

static const char *const dialects[][FACTS] = {
	{ "io.kubernetes.cri.container-type", "io.kubernetes.cri.container-name",
	  "io.kubernetes.cri.sandbox-namespace" },
	{ "io.kubernetes.cri-o.ContainerType", "io.kubernetes.container.name",
	  "io.kubernetes.pod.namespace" },
};

int cy_oci_parse(const struct cy_buf *text, const char *what, json_t **object, struct cy_error *err)
{
	json_error_t flaw;
	json_auto_t *parsed = json_loadb(cy_buf_text(text), text->length, CY_OCI_JSON, &flaw);

	if (!parsed)
		return cy_fail(err, EINVAL, "%s is not JSON: line %d: %s", what, flaw.line,
			       flaw.text);
	if (!json_is_object(parsed))
		return cy_fail(err, EINVAL, "%s is not a JSON object", what);
	*object = CY_TAKE(parsed);
	return 0;
}

static const char *pod_fact(const json_t *annotations, enum fact fact)
{
	const char *value = nullptr;

	for (size_t i = 0; i < CY_COUNT(dialects) && !value; i++)
		value = json_string_value(json_object_get(annotations, dialects[i][fact]));
	return value;
}

/* In the order in which they are laid over each other. */
enum audience { SOMEONE_ELSE, WHOLE_POD, THIS_CONTAINER };

static enum audience audience_of(const json_t *annotations, const char *annotation)
{
	const char *name = pod_fact(annotations, NAME), *dot;

	if (strncasecmp(annotation, CY_ANNOTATION_PREFIX, strlen(CY_ANNOTATION_PREFIX)) != 0)
		return SOMEONE_ELSE;
	dot = strchr(annotation + strlen(CY_ANNOTATION_PREFIX), '.');
	if (!dot || !name)
		return WHOLE_POD;
	return strcasecmp(dot + 1, name) == 0 ? THIS_CONTAINER : SOMEONE_ELSE;
}

bool cy_oci_is_ours(json_t *annotations, char **defaults)
{
	const char *annotation;
	json_t *value;

	if (cy_streq(pod_fact(annotations, TYPE), "sandbox"))
		return false;
	json_object_foreach(annotations, annotation, value)
		if (audience_of(annotations, annotation) != SOMEONE_ELSE)
			return true;
	return *defaults;
}

/* A YAML block leaves a newline at the end of an annotation. */
static json_t *trimmed(const char *value)
{
	size_t length;

	value += strspn(value, CY_JSON_BLANKS);
	for (length = strlen(value); length && strchr(CY_JSON_BLANKS, value[length - 1]);)
		length--;
	return json_stringn_nocheck(value, length);
}

static int set_pair(void *pairs, const char *key, const char *value, struct cy_error *err)
{
	static const char *const reserved[] = { "pid", "cgroup", "keep", "owner", "id", nullptr };
	char lower[32] = {};

	for (size_t i = 0;
	     i < sizeof(lower) - 1 && (isalpha((unsigned char)key[i]) || key[i] == '_'); i++)
		lower[i] = (char)tolower((unsigned char)key[i]);
	if (!*key || strlen(lower) != strlen(key))
		return cy_fail(err, EINVAL, "'%.80s' is not a placement's key", key);
	if (cy_parse_keyword(key, reserved, nullptr) >= 0)
		return cy_fail(err, EACCES, "a container cannot choose its own %s", lower);
	if (json_object_set_new(pairs, lower, trimmed(value)) < 0)
		return cy_fail_oom(err);
	return 0;
}

static int read_annotation(json_t *pairs, const char *annotation, enum audience audience,
			   const json_t *value, struct cy_error *err)
{
	CY_AUTO_FREE char *key = strdup(annotation + strlen(CY_ANNOTATION_PREFIX));
	int r;

	if (!key)
		return cy_fail_oom(err);
	if (audience == THIS_CONTAINER)
		*strchrnul(key, '.') = '\0';
	if (!json_is_string(value) || strlen(json_string_value(value)) != json_string_length(value))
		r = cy_fail(err, EINVAL, "its value is not text");
	else
		r = set_pair(pairs, key, json_string_value(value), err);
	if (r < 0)
		cy_error_prefix(err, "annotation %.120s: ", annotation);
	return r;
}

/* A pod may be able to add the other engine's annotation, to pass for another namespace. */
static int add_owner(const json_t *annotations, json_t *pairs, struct cy_error *err)
{
	const char *namespace = pod_fact(annotations, NAMESPACE);

	if (!namespace && json_object_get(annotations, dialects[0][TYPE]))
		return cy_fail(err, EINVAL, "containerd did not name the pod's namespace");
	if (!namespace)
		return 0;
	for (size_t i = 0; i < CY_COUNT(dialects); i++) {
		const json_t *claim = json_object_get(annotations, dialects[i][NAMESPACE]);

		if (claim && !cy_streq(json_string_value(claim), namespace))
			return cy_fail(err, EACCES, "the annotations name two namespaces");
	}
	if (json_object_set_new(pairs, "owner", json_sprintf("ns:%s", namespace)) < 0)
		return cy_fail_oom(err);
	return 0;
}

int cy_oci_read_pairs(json_t *annotations, char **defaults, json_t **pairs, struct cy_error *err)
{
	json_auto_t *read = json_object();
	const char *annotation;
	json_t *value;
	int r = read ? cy_read_pairs(defaults, set_pair, read, err) : cy_fail_oom(err);

	for (enum audience audience = WHOLE_POD; audience <= THIS_CONTAINER; audience++)
		json_object_foreach(annotations, annotation, value)
			if (r == 0 && audience_of(annotations, annotation) == audience)
				r = read_annotation(read, annotation, audience, value, err);
	if (r == 0)
		r = add_owner(annotations, read, err);
	if (r == 0)
		*pairs = CY_TAKE(read);
	return r;
}

const char *cy_oci_option(char **args, const char *name)
{
	const char *value = nullptr;

	for (; *args; args++) {
		const char *rest = cy_skip_prefix(*args, name);

		if (rest && (!*rest || *rest == '='))
			value = *rest ? rest + 1 : args[1];
	}
	return value;
}

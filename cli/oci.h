/* What `cpuyard hook` and `cpuyard runtime` share: the OCI runtime specification's JSON. */
#pragma once

#include <jansson.h>

#include "cli/placement.h"

enum { CY_LARGEST_OCI_STATE = 4 << 20, CY_LARGEST_OCI_CONFIG = 16 << 20 };

/* Limits in a config.json go up to 2^64, which jansson takes only as reals. */
#define CY_OCI_JSON (JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

#define CY_JSON_BLANKS " \t\r\n"
#define CY_ANNOTATION_PREFIX "cpuyard."

/* The text must be one object. `what` names it in an error. */
int cy_oci_parse(const struct cy_buf *text, const char *what, json_t **object,
		 struct cy_error *err);

/*
 * Whether a container is ours to place: one with annotations that are meant for it, or for which
 * there are defaults (KEY=VALUE words, then nullptr). Never a pod's sandbox.
 */
bool cy_oci_is_ours(json_t *annotations, char **defaults);
/* The pairs that are meant for the container, with `owner` under Kubernetes. */
int cy_oci_read_pairs(json_t *annotations, char **defaults, json_t **pairs, struct cy_error *err);

/* The last value of "--name X" or "--name=X" among a runtime's arguments, or nullptr. */
const char *cy_oci_option(char **args, const char *name);
/* Does nothing unless the container that this config.json is for is ours. */
int cy_oci_add_hook(const char *mount, const char *path, char **defaults, struct cy_error *err);
/* Gets the reason for a failure to the engine, if the runtime throws a hook's stderr away. */
void cy_oci_tell_engine(const char *reason);

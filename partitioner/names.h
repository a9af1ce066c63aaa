/* What IDs, queues and submitters may be called. Errors read on from the name, as a parser's do. */
#pragma once

#include "common/error.h"
#include "common/limits.h"

enum { CY_MAX_QUEUE_PATH = CY_MAX_QUEUE_DEPTH * (CY_MAX_QUEUE_NAME + 1) };

#define CY_ROOT_QUEUE "root"
#define CY_DEFAULT_QUEUE "default"

int cy_parse_id(const char *text, struct cy_error *err);
/* Turns root.a.b, a.b and /a/b into a/b. The root is "root". */
int cy_parse_queue_path(const char *text, char path[CY_MAX_QUEUE_PATH], struct cy_error *err);
/* The name of a queue that is to be made. */
int cy_parse_queue_name(const char *name, struct cy_error *err);
/* A user's name or number, or ns:NAME. */
int cy_parse_submitter(const char *name, size_t length, struct cy_error *err);

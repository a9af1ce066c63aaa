/* Files that the user names. */
#pragma once

#include "common/buf.h"
#include "common/error.h"

/* Reads a whole file, or for "-" the standard input. The limit is in whole MiB. */
int cy_read_input(const char *path, size_t limit, struct cy_buf *text, struct cy_error *err);
/* What to call it in a message. */
const char *cy_input_name(const char *path);

/*
 * The size that the kernel believes a file to have. sendfile(2) and splice(2) stop there without
 * asking, and with the name cached an open does not ask either, so a text that has grown would be
 * cut short. Looking each name up again would mend that, and make every read a third slower.
 */
#pragma once

#include "fusefs/handle.h"

struct cy_sizes *cy_sizes_new(void);
/* The kernel is about to be told this. */
void cy_sizes_note(struct cy_sizes *sizes, fuse_ino_t ino, off_t size);
/* Before the reply to an open. ESTALE makes the kernel look the file up, and open it again. */
int cy_sizes_raise(struct cy_sizes *sizes, const struct cy_handle *handle);

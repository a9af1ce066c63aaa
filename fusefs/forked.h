/*
 * On a large node, rendering snapshot.json and its like would hold up every other caller. A child
 * process does it instead, from its own copy of the model, which also keeps the text to one
 * instant. The calls that need the text are put by, and served again when it is there.
 */
#pragma once

#include "fusefs/text.h"

struct cy_forked *cy_forked_new(struct cy_fs *fs);
void cy_forked_free(struct cy_forked *forked);

/* Whether the call now being served has been put by. It must then get no reply. */
bool cy_forked_takes_call(struct cy_forked *forked, const struct cy_view *view);
/* Calls from now on must not get a text that was begun earlier. */
void cy_forked_outdate(struct cy_forked *forked);
/* Serves the calls that waited for the children that have ended. */
void cy_forked_collect(struct cy_forked *forked);

/*
 * A record as text, for the journal: a line of what was decided, then a line of what was asked.
 * docs/state.md has the format. Outcomes are replayed, never decided again.
 */
#pragma once

#include "partitioner/plan.h"

void cy_outcome_show(const struct cy_record *record, struct cy_buf *buf);

/* What must be known of all outcomes before any is restored. False if the text is not one. */
bool cy_outcome_peek(const char *text, uint64_t *serial, bool *member);
/* Parents come before their members. A grant that another already holds is demoted. */
int cy_outcome_restore(struct cy_plan *plan, const char *id, const char *text,
		       struct cy_error *err);

/* These take what cy_settings_show() wrote, and check nothing against the machine. */
int cy_node_restore(struct cy_plan *plan, const char *text, struct cy_error *err);
int cy_queue_restore(struct cy_plan *plan, const char *path, const char *text,
		     struct cy_error *err);
/* Makes a queue, and those above it, if their own entries were lost. */
int cy_queue_ensure(struct cy_plan *plan, const char *path, struct cy_queue **queue,
		    struct cy_error *err);

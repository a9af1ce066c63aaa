/*
 * Every change to the kernel is a step. While a pass is undoable, its steps are listed, and
 * rolling back takes them in reverse. Notes reach the journal before the step that follows them.
 */
#pragma once

#include "enforce/state.h"

struct cy_step {
	void (*undo)(struct cy_enforcer *enforcer, const struct cy_step *step);
	const char *subject, *file, *value; /* copied when the step is listed; may be nullptr */
	const struct cy_site *site;
	pid_t pid;
	int policy, priority;
	struct cy_step *earlier;
};

/* To be called before the change is made. Undoing one that then failed must do no harm. */
int cy_step(struct cy_enforcer *enforcer, const struct cy_step *step, struct cy_error *err);
/* Before a change that is not undone by a step of its own. */
int cy_steps_flush_notes(struct cy_enforcer *enforcer, struct cy_error *err);
void cy_steps_roll_back(struct cy_enforcer *enforcer);
void cy_steps_forget(struct cy_enforcer *enforcer);

/* A nullptr value drops the note. */
int cy_step_note(struct cy_enforcer *enforcer, const char *key, const char *value,
		 struct cy_error *err);
/* The journal keeps it until the pass is over, since an undo may find no room to write it again. */
int cy_step_drop_note(struct cy_enforcer *enforcer, const char *key, struct cy_error *err);
/* With no `was`, there is nothing to undo. */
int cy_step_write(struct cy_enforcer *enforcer, const char *dir, const char *file, const char *was,
		  const char *value, struct cy_error *err);
/* Returns whether the cgroup is new. */
int cy_step_mkdir(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err);
/* The same among others' cgroups, where only a note tells that it is ours to remove. */
int cy_step_mkdir_noted(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err);
bool cy_is_made(const struct cy_enforcer *enforcer, const char *dir);
/* Removes it if it was made so, and holds nothing. */
void cy_unmake(struct cy_enforcer *enforcer, const char *dir);
void cy_unmake_all(struct cy_enforcer *enforcer);

/* Removes a cgroup of ours with all below it, now or as soon as the kernel lets go of it. */
void cy_discard(struct cy_enforcer *enforcer, const char *dir);
/* Tries again, and returns whether some are left. */
bool cy_discard_again(struct cy_enforcer *enforcer);

/* A line for `events`. */
void cy_report_line(struct cy_enforcer *enforcer, const char *line);

#define cy_report(enforcer, ...) cy_report_line(enforcer, CY_LINE(__VA_ARGS__))

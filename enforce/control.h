/*
 * One of the kernel's control files, which is written only if it differs. Changing somebody
 * else's is a loan: a note keeps what it held, until it is returned.
 */
#pragma once

#include "enforce/state.h"

enum cy_tenure {
	CY_FRESH, /* in a cgroup that this pass made: not read, and not undone */
	CY_OURS,
	CY_BORROWED,
};

struct cy_control {
	struct cy_enforcer *enforcer;
	const char *dir, *file;
	enum cy_tenure tenure;
	struct cy_buf current;
	struct cy_buf original; /* what returning it writes; the caller may know better */
	bool on_loan;
	bool overwritten; /* from outside, since it was last set */
	ino_t inode;	  /* tells a cgroup from a later one of the same name */
};

#define CY_AUTO_CONTROL CY_AUTO(cy_control_close)

/* Whether it may be on loan, without asking the kernel. */
bool cy_control_is_noted(const struct cy_control *control);
/* Reads the control whose first four fields are filled in. Returns the kernel's own errno. */
int cy_control_open(struct cy_control *control);
void cy_control_close(struct cy_control *control);
/* What its own manager has set in the meantime becomes what it gets back. */
int cy_control_accept_change(struct cy_control *control);
int cy_control_set(struct cy_control *control, const char *value, struct cy_error *err);
int cy_control_return(struct cy_control *control, struct cy_error *err);

/* The same in one call. Returning what is not on loan, or has gone, does nothing. */
int cy_set_control(struct cy_enforcer *enforcer, const char *dir, const char *file,
		   enum cy_tenure tenure, const char *value, struct cy_error *err);
int cy_return_control(struct cy_enforcer *enforcer, const char *dir, const char *file,
		      struct cy_error *err);

/* A loan's value starts with its cgroup's inode. */
#define CY_LOAN_NOTE(dir, file) CY_PATH(CY_LOAN_NOTES "%s\n%s", file, dir)
#define CY_OWED_NOTE(dir, file) CY_PATH(CY_OWED_NOTES "%s\n%s", file, dir)
/* The prefix of the notes about one file in all cgroups. The cgroup's folder follows it. */
#define CY_LOANS_OF(file) CY_PATH(CY_LOAN_NOTES "%s\n", file)

/* Returns it, now or as soon as the kernel takes its old value. */
void cy_give_back_control(struct cy_enforcer *enforcer, const char *dir, const char *file);

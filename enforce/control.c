#include "enforce/control.h"

#include <sys/stat.h>

#include "enforce/steps.h"

/* The lines of a loan's note. A crash may leave the file with either of the last two. */
enum { INODE, ORIGINAL, PREVIOUS, WRITTEN, LINES };

bool cy_control_is_noted(const struct cy_control *control)
{
	return cy_note_get(&control->enforcer->notes, CY_LOAN_NOTE(control->dir, control->file));
}

static int find_inode(struct cy_control *control)
{
	struct stat status;

	if (control->inode)
		return 0;
	if (stat(control->dir, &status) < 0)
		return -errno;
	control->inode = status.st_ino;
	return 0;
}

static int read_loan(struct cy_control *control)
{
	const char *note =
		cy_note_get(&control->enforcer->notes, CY_LOAN_NOTE(control->dir, control->file));
	const char *current = cy_buf_text(&control->current);
	CY_AUTO_BUF struct cy_buf copy = {};
	const char *lines[LINES];
	int r = note ? find_inode(control) : 0;

	if (r < 0)
		return r;
	if (cy_note_split(note, &copy, lines, LINES) < 0)
		return -ENOMEM;
	control->on_loan = note && strtoull(lines[INODE], nullptr, 10) == control->inode;
	control->overwritten =
		control->on_loan && !cy_streq(current, lines[WRITTEN]) &&
		(control->enforcer->recovered || !cy_streq(current, lines[PREVIOUS]));
	cy_buf_puts(&control->original, control->on_loan ? lines[ORIGINAL] : current);
	return control->original.failed ? -ENOMEM : 0;
}

int cy_control_open(struct cy_control *control)
{
	int r = control->tenure == CY_FRESH
			? 0
			: cy_cg_read(control->dir, control->file, &control->current);

	return r == 0 && control->tenure == CY_BORROWED ? read_loan(control) : r;
}

void cy_control_close(struct cy_control *control)
{
	cy_buf_free(&control->current);
	cy_buf_free(&control->original);
}

static int write_value(struct cy_control *control, const char *value, struct cy_error *err)
{
	struct cy_enforcer *enforcer = control->enforcer;
	const char *was = cy_buf_text(&control->current);
	int r;

	if (cy_streq(was, value))
		return 0;
	r = cy_step_write(enforcer, control->dir, control->file,
			  control->tenure == CY_FRESH ? nullptr : was, value, err);
	if (r < 0)
		return r;
	if (enforcer->pass.mending && (control->tenure == CY_OURS || control->overwritten))
		cy_report(enforcer,
			  "repaired %s/%s: something else set it to \"%s\", and it is \"%s\" again",
			  control->dir, control->file, was, value);
	cy_buf_truncate(&control->current, 0);
	cy_buf_puts(&control->current, value);
	return control->current.failed ? cy_fail_oom(err) : 0;
}

int cy_control_set(struct cy_control *control, const char *value, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf note = {};
	const char *current = cy_buf_text(&control->current);
	int r;

	if (control->tenure != CY_BORROWED)
		return write_value(control, value, err);
	r = cy_step_drop_note(control->enforcer, CY_OWED_NOTE(control->dir, control->file), err);
	if (r < 0 || (control->on_loan && !control->overwritten && control->enforcer->recovered &&
		      cy_streq(current, value)))
		return r;
	r = find_inode(control);
	if (r < 0)
		return cy_refused(err, r, "set %s/%s to \"%s\"", control->dir, control->file,
				  value);
	cy_buf_printf(&note, "%ju\n%s\n%s\n%s", (uintmax_t)control->inode,
		      cy_buf_text(&control->original), current, value);
	if (note.failed)
		return cy_fail_oom(err);
	r = cy_step_note(control->enforcer, CY_LOAN_NOTE(control->dir, control->file), note.data,
			 err);
	if (r == 0 && (r = write_value(control, value, err)) < 0) {
		/* The file keeps what it had, which must not pass for somebody else's doing. */
		cy_buf_truncate(&note, note.length - strlen(value));
		cy_buf_puts(&note, cy_buf_text(&control->current));
		cy_step_note(control->enforcer, CY_LOAN_NOTE(control->dir, control->file),
			     note.data, nullptr);
	}
	control->on_loan = true;
	return r;
}

int cy_control_accept_change(struct cy_control *control)
{
	if (control->overwritten) {
		cy_buf_truncate(&control->original, 0);
		cy_buf_puts(&control->original, cy_buf_text(&control->current));
	}
	return control->original.failed ? -ENOMEM : 0;
}

int cy_control_return(struct cy_control *control, struct cy_error *err)
{
	control->on_loan = control->overwritten = false;
	return write_value(control, cy_buf_text(&control->original), err)
		       ?: cy_step_drop_note(control->enforcer,
					    CY_LOAN_NOTE(control->dir, control->file), err);
}

int cy_set_control(struct cy_enforcer *enforcer, const char *dir, const char *file,
		   enum cy_tenure tenure, const char *value, struct cy_error *err)
{
	CY_AUTO_CONTROL struct cy_control control = { enforcer, dir, file, tenure };
	int r = cy_control_open(&control);

	if (r < 0)
		return cy_refused(err, r, "set %s/%s to \"%s\"", dir, file, value);
	return cy_control_set(&control, value, err);
}

int cy_return_control(struct cy_enforcer *enforcer, const char *dir, const char *file,
		      struct cy_error *err)
{
	CY_AUTO_CONTROL struct cy_control control = { enforcer, dir, file, CY_BORROWED };
	int r;

	if (!cy_control_is_noted(&control))
		return 0;
	r = cy_control_open(&control);
	if (cy_is_gone(r))
		return cy_step_note(enforcer, CY_LOAN_NOTE(dir, file), nullptr, err);
	return r < 0 ? cy_refused(err, r, "read %s/%s", dir, file)
		     : cy_control_return(&control, err);
}

void cy_give_back_control(struct cy_enforcer *enforcer, const char *dir, const char *file)
{
	struct cy_error err;
	bool failed = cy_return_control(enforcer, dir, file, &err) < 0;

	if (failed && !cy_note_get(&enforcer->notes, CY_OWED_NOTE(dir, file)))
		cy_report(enforcer, "%s; trying again each second", err.text);
	if (failed)
		enforcer->last_trouble = err;
	cy_note_put(&enforcer->notes, CY_OWED_NOTE(dir, file), failed ? "" : nullptr);
}

#include "enforce/control.h"

#include <sys/stat.h>

#include "enforce/steps.h"

#define LOAN(dir, file) CY_PATH(CY_LOAN_NOTES "%s\n%s", file, dir)
#define OWED(dir, file) CY_PATH(CY_OWED_NOTES "%s\n%s", file, dir)

/* The lines of a loan's note. A crash may leave the file with either of the last two. */
enum { INODE, ORIGINAL, PREVIOUS, WRITTEN, LINES };

bool cy_control_is_noted(const struct cy_control *control)
{
	return cy_note_get(&control->enforcer->notes, LOAN(control->dir, control->file));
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
		cy_note_get(&control->enforcer->notes, LOAN(control->dir, control->file));
	const char *current = cy_buf_text(&control->current);
	CY_AUTO_BUF struct cy_buf copy = { 0 };
	const char *lines[LINES];
	int r = note ? find_inode(control) : 0;

	if (r < 0)
		return r;
	if (cy_note_split(note, &copy, lines, LINES) < 0)
		return -ENOMEM;
	control->on_loan = note && strtoull(lines[INODE], NULL, 10) == control->inode;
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
			  control->tenure == CY_FRESH ? NULL : was, value, err);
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
	CY_AUTO_BUF struct cy_buf note = { 0 };
	const char *current = cy_buf_text(&control->current);
	int r;

	if (control->tenure != CY_BORROWED)
		return write_value(control, value, err);
	r = cy_step_drop_note(control->enforcer, OWED(control->dir, control->file), err);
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
	r = cy_step_note(control->enforcer, LOAN(control->dir, control->file), note.data, err);
	if (r == 0 && (r = write_value(control, value, err)) < 0) {
		/* The file keeps what it had, which must not pass for somebody else's doing. */
		cy_buf_truncate(&note, note.length - strlen(value));
		cy_buf_puts(&note, cy_buf_text(&control->current));
		cy_step_note(control->enforcer, LOAN(control->dir, control->file), note.data, NULL);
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
		       ?: cy_step_drop_note(control->enforcer, LOAN(control->dir, control->file),
					    err);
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
		return cy_step_note(enforcer, LOAN(dir, file), NULL, err);
	return r < 0 ? cy_refused(err, r, "read %s/%s", dir, file)
		     : cy_control_return(&control, err);
}

bool cy_give_back_control(struct cy_enforcer *enforcer, const char *dir, const char *file)
{
	struct cy_error err;
	bool failed = cy_return_control(enforcer, dir, file, &err) < 0;

	if (failed && !cy_note_get(&enforcer->notes, OWED(dir, file)))
		cy_report(enforcer, "%s; trying again each second", err.text);
	if (failed)
		enforcer->last_trouble = err;
	cy_note_put(&enforcer->notes, OWED(dir, file), failed ? "" : NULL);
	return !failed;
}

void cy_forget_loan(struct cy_enforcer *enforcer, const char *dir, const char *file)
{
	cy_note_put(&enforcer->notes, LOAN(dir, file), NULL);
}

/* A key is a word, a file's name, a newline and a folder. */
static struct cy_path file_of(const struct cy_note *note)
{
	const char *file = strchrnul(note->key, ' ') + 1;

	return cy_path("%.*s", (int)strcspn(file, "\n"), file);
}

static struct cy_path dir_of(const struct cy_note *note)
{
	return cy_path("%s", strchrnul(note->key, '\n') + 1);
}

void cy_loans_repay(struct cy_enforcer *enforcer)
{
	cy_for_each_note(note, &enforcer->notes, CY_OWED_NOTES)
		cy_give_back_control(enforcer, dir_of(note).text, file_of(note).text);
}

/* The loans in one hierarchy whose cgroups are not where they were. */
struct missing {
	struct cy_notes *notes;
	struct cy_buf loans; /* for each, its file's name, a newline, its note and a NUL */
	bool found;
};

static int claim(const char *dir, void *context)
{
	struct missing *missing = context;
	struct stat status;

	if (stat(dir, &status) < 0)
		return 0;
	cy_for_each_name(entry, &missing->loans) {
		const char *loan = strchrnul(entry, '\n') + 1;

		if (strtoull(loan, NULL, 10) != status.st_ino)
			continue;
		const struct cy_path file = cy_path("%.*s", (int)(loan - 1 - entry), entry);

		cy_note_put(missing->notes, LOAN(dir, file.text), loan);
		/* Those two go back with the next walk over their loans. No site has the rest now.
		 */
		if (!cy_streq(file.text, cy_mask_file(CY_CPUS)) &&
		    !cy_streq(file.text, CY_BUDGET_FILE))
			cy_note_put(missing->notes, OWED(dir, file.text), "");
		missing->found = true;
	}
	return 0;
}

bool cy_loans_prune(struct cy_enforcer *enforcer)
{
	struct missing missing = { &enforcer->notes };

	cy_for_each_joined(h, enforcer) {
		cy_for_each_note(note, &enforcer->notes, CY_LOAN_NOTES) {
			const struct cy_path dir = dir_of(note);

			if (!cy_path_within(dir.text, enforcer->mounts.at[h].mount) ||
			    cy_cg_exists(dir.text))
				continue;
			if (enforcer->backend->renames)
				cy_buf_printf(&missing.loans, "%s\n%s%c", file_of(note).text,
					      note->value, '\0');
			cy_note_put(&enforcer->notes, note->key, NULL);
		}
		if (missing.loans.length)
			cy_cg_walk(CY_ROOT_DIR(enforcer, h), claim, &missing);
		cy_buf_free(&missing.loans);
	}
	if (missing.found)
		cy_loans_repay(enforcer);
	return missing.found;
}

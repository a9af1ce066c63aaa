#include "enforce/steps.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/log.h"
#include "enforce/pins.h"

#define MADE(dir) CY_PATH(CY_MADE_NOTES "%s", dir)

static int list(struct cy_pass *pass, const struct cy_step *step, struct cy_error *err)
{
	const char *texts[] = { step->subject, step->file, step->value };
	size_t size = sizeof(*step);
	struct cy_step *copy;
	char *end;

	if (!pass->undoable || !step->undo)
		return 0;
	for (size_t i = 0; i < CY_COUNT(texts); i++)
		size += texts[i] ? strlen(texts[i]) + 1 : 0;
	copy = malloc(size);
	if (!copy)
		return cy_fail_oom(err);
	*copy = *step;
	end = (char *)(copy + 1);
	const char **copies[] = { &copy->subject, &copy->file, &copy->value };

	for (size_t i = 0; i < CY_COUNT(texts); i++) {
		if (texts[i]) {
			*copies[i] = end;
			end = stpcpy(end, texts[i]) + 1;
		}
	}
	copy->earlier = pass->steps;
	pass->steps = copy;
	return 0;
}

int cy_steps_flush_notes(struct cy_enforcer *enforcer, struct cy_error *err)
{
	if (enforcer->pass.undoable)
		return cy_notes_flush(&enforcer->notes, err);
	cy_notes_flush_eventually(&enforcer->notes);
	return 0;
}

int cy_step(struct cy_enforcer *enforcer, const struct cy_step *step, struct cy_error *err)
{
	return cy_steps_flush_notes(enforcer, err) ?: list(&enforcer->pass, step, err);
}

void cy_steps_roll_back(struct cy_enforcer *enforcer)
{
	enforcer->pass.undoable = false;
	for (const struct cy_step *step = enforcer->pass.steps; step; step = step->earlier)
		if (step->undo)
			step->undo(enforcer, step);
	cy_steps_forget(enforcer);
}

static void undo_hiding(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	cy_note_put(&enforcer->notes, step->subject, step->value);
}

void cy_steps_forget(struct cy_enforcer *enforcer)
{
	enforcer->pass.undoable = false;
	while (enforcer->pass.steps) {
		CY_AUTO_FREE struct cy_step *step = enforcer->pass.steps;

		enforcer->pass.steps = step->earlier;
		if (step->undo == undo_hiding)
			cy_note_drop_hidden(&enforcer->notes, step->subject);
	}
}

static void undo_note(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	cy_note_put(&enforcer->notes, step->subject, step->value);
}

int cy_step_note(struct cy_enforcer *enforcer, const char *key, const char *value,
		 struct cy_error *err)
{
	const char *was = cy_note_get(&enforcer->notes, key);
	int r;

	if (cy_streq(was, value))
		return 0;
	r = list(&enforcer->pass, &(struct cy_step){ undo_note, key, .value = was }, err);
	return r < 0 || cy_note_put(&enforcer->notes, key, value) == 0 ? r : cy_fail_oom(err);
}

int cy_step_drop_note(struct cy_enforcer *enforcer, const char *key, struct cy_error *err)
{
	const char *was = cy_note_get(&enforcer->notes, key);
	int r;

	if (!was || !enforcer->pass.undoable)
		return cy_step_note(enforcer, key, nullptr, err);
	r = list(&enforcer->pass, &(struct cy_step){ undo_hiding, key, .value = was }, err);
	if (r == 0)
		cy_note_hide(&enforcer->notes, key);
	return r;
}

static int write_file(struct cy_enforcer *enforcer, const char *dir, const char *file,
		      const char *value)
{
	CY_AUTO_PIDS struct cy_pids pinned = {};
	CY_AUTO_BUF struct cy_buf all = {};
	int r;

	if (cy_streq(file, cy_mask_file(CY_CPUS)) || cy_streq(file, "cgroup.subtree_control"))
		cy_pins_save(enforcer, dir, !enforcer->backend->strict_nesting, &pinned);
	r = cy_cg_write(dir, file, value);
	/* A cpuset with processes cannot go back to inheriting, but naming all comes to the same.
	 */
	if (r == -ENOSPC && !*value && !enforcer->backend->strict_nesting)
		r = cy_read_possible(file, &all) ?: cy_cg_write(dir, file, all.data);
	cy_pins_restore(enforcer, &pinned);
	return r;
}

static void undo_write(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	int r;

	cy_notes_flush_eventually(&enforcer->notes);
	r = write_file(enforcer, step->subject, step->file, step->value);
	if (r == 0 || cy_is_gone(r))
		return;
	cy_log(LOG_WARNING, "cannot put %s/%s back to %s: %s", step->subject, step->file,
	       step->value, strerror(-r));
	enforcer->tick_due = true;
	enforcer->turns_at = cy_now();
}

int cy_step_write(struct cy_enforcer *enforcer, const char *dir, const char *file, const char *was,
		  const char *value, struct cy_error *err)
{
	struct cy_step *earlier = enforcer->pass.steps;
	int r = cy_step(enforcer, &(struct cy_step){ was ? undo_write : nullptr, dir, file, was },
			err);

	if (r < 0)
		return r;
	r = write_file(enforcer, dir, file, value);
	if (r == 0)
		return 0;
	if (enforcer->pass.steps != earlier)
		enforcer->pass.steps->undo = nullptr;
	return cy_refused(err, r, "set %s/%s to \"%s\"", dir, file, value);
}

static void undo_mkdir(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	cy_discard(enforcer, step->subject);
}

int cy_step_mkdir(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	int r = cy_steps_flush_notes(enforcer, err);

	if (r < 0)
		return r;
	if (mkdir(dir, 0755) < 0 && (r = -errno) != -EEXIST)
		return cy_refused(err, r, "make the cgroup %s", dir);
	if (r == -EEXIST)
		return cy_step_note(enforcer, CY_PATH(CY_DISCARDED_NOTES "%s", dir), nullptr, err);
	r = list(&enforcer->pass, &(struct cy_step){ undo_mkdir, dir }, err);
	if (r < 0)
		rmdir(dir);
	return r ?: 1;
}

int cy_step_mkdir_noted(struct cy_enforcer *enforcer, const char *dir, struct cy_error *err)
{
	if (cy_cg_exists(dir))
		return 0;
	return cy_step_note(enforcer, MADE(dir), "", err) ?: cy_step_mkdir(enforcer, dir, err);
}

bool cy_is_made(const struct cy_enforcer *enforcer, const char *dir)
{
	return cy_note_get(&enforcer->notes, MADE(dir));
}

void cy_unmake(struct cy_enforcer *enforcer, const char *dir)
{
	if (cy_is_made(enforcer, dir) && (rmdir(dir) == 0 || errno == ENOENT))
		cy_note_put(&enforcer->notes, MADE(dir), nullptr);
}

void cy_unmake_all(struct cy_enforcer *enforcer)
{
	cy_for_each_note_reverse(note, &enforcer->notes, CY_MADE_NOTES)
		cy_unmake(enforcer, note->key + strlen(CY_MADE_NOTES));
}

void cy_discard(struct cy_enforcer *enforcer, const char *dir)
{
	cy_note_put(&enforcer->notes, CY_PATH(CY_DISCARDED_NOTES "%s", dir),
		    cy_cg_remove(dir) < 0 ? "" : nullptr);
}

bool cy_discard_again(struct cy_enforcer *enforcer)
{
	cy_for_each_note_reverse(note, &enforcer->notes, CY_DISCARDED_NOTES)
		cy_discard(enforcer, note->key + strlen(CY_DISCARDED_NOTES));
	return cy_note_first(&enforcer->notes, CY_DISCARDED_NOTES);
}

void cy_report_line(struct cy_enforcer *enforcer, const char *line)
{
	cy_buf_add(&enforcer->reports, line, strlen(line) + 1);
}

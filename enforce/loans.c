#include "enforce/loans.h"

#include <sys/stat.h>

#include "enforce/knobs.h"

/* An entry is a file's name, a newline and more, as the keys of loans are after their first word.
 */
static struct cy_path file_of(const char *entry)
{
	return cy_path("%.*s", (int)strcspn(entry, "\n"), entry);
}

static const char *rest_of(const char *entry)
{
	return strchrnul(entry, '\n') + 1;
}

static void add_entry(struct cy_buf *entries, const char *file, const char *rest)
{
	cy_buf_printf(entries, "%s\n%s%c", file, rest, '\0');
}

/* Giving one back may change the notes of another, so they are listed first. */
static void give_back(struct cy_enforcer *enforcer, const struct cy_buf *entries)
{
	if (!entries->failed)
		cy_for_each_name(entry, entries)
			cy_knob_give_back(enforcer, rest_of(entry), file_of(entry).text);
}

void cy_loans_repay(struct cy_enforcer *enforcer)
{
	CY_AUTO_BUF struct cy_buf owed = {};

	cy_for_each_note(note, &enforcer->notes, CY_OWED_NOTES) {
		const char *entry = note->key + strlen(CY_OWED_NOTES);

		add_entry(&owed, file_of(entry).text, rest_of(entry));
	}
	give_back(enforcer, &owed);
}

struct search {
	struct cy_notes *notes;
	struct cy_buf missing[CY_CONTROLLERS]; /* by hierarchy: files, each with its loan */
	unsigned int h;
	struct cy_buf renamed; /* files, each with its new folder */
	bool found;
};

static bool is_of(const char *loan, const struct stat *status)
{
	return strtoull(loan, nullptr, 10) == status->st_ino;
}

static int claim(const char *dir, void *context)
{
	struct search *search = context;
	struct stat status;

	if (stat(dir, &status) < 0)
		return 0;
	cy_for_each_name(entry, &search->missing[search->h]) {
		if (!is_of(rest_of(entry), &status))
			continue;
		const struct cy_path file = file_of(entry);

		cy_note_put(search->notes, CY_LOAN_NOTE(dir, file.text), rest_of(entry));
		/* Those two go back with the next walk over their loans. */
		if (!cy_streq(file.text, cy_mask_file(CY_CPUS)) &&
		    !cy_streq(file.text, CY_BUDGET_FILE))
			add_entry(&search->renamed, file.text, dir);
		search->found = true;
	}
	return 0;
}

bool cy_loans_prune(struct cy_enforcer *enforcer)
{
	struct search search = { &enforcer->notes };

	cy_for_each_note(note, &enforcer->notes, CY_LOAN_NOTES) {
		const char *entry = note->key + strlen(CY_LOAN_NOTES);
		struct stat status;

		if (stat(rest_of(entry), &status) == 0 ? is_of(note->value, &status)
						       : !cy_is_gone(-errno))
			continue;
		cy_for_each_joined(h, enforcer)
			if (enforcer->backend->renames &&
			    cy_path_within(rest_of(entry), enforcer->mounts.at[h].mount))
				add_entry(&search.missing[h], file_of(entry).text, note->value);
		cy_note_put(&enforcer->notes, note->key, nullptr);
	}
	for (; search.h < enforcer->mounts.n_joined; search.h++) {
		if (search.missing[search.h].length)
			cy_cg_walk(CY_ROOT_DIR(enforcer, search.h), claim, &search);
		cy_buf_free(&search.missing[search.h]);
	}
	give_back(enforcer, &search.renamed);
	cy_buf_free(&search.renamed);
	return search.found;
}

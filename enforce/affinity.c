#include "enforce/affinity.h"

#include "enforce/pins.h"
#include "enforce/process.h"

#define ORIGINAL(key, thread) CY_SITE_NOTE(key, "affinity %d", thread)
#define BEFORE_ENTRY(thread) CY_PATH(CY_JOINING_NOTES "with affinity %d", thread)

struct entry {
	struct cy_enforcer *enforcer;
	const struct cy_site *site, *from;
	cy_set *allowed, *wanted;
};

static int clear_one(pid_t thread, void *context)
{
	const struct entry *entry = context;
	struct cy_enforcer *enforcer = entry->enforcer;
	struct cy_notes *notes = &enforcer->notes;
	CY_AUTO_BUF struct cy_buf pin = { 0 };
	bool pinned = cy_pin_of(enforcer, thread, entry->allowed, entry->wanted) &&
		      cy_pin_print(thread, entry->wanted, &pin) == 0;
	const char *original =
		entry->from ? cy_note_get(notes, ORIGINAL(entry->from->key, thread)) : pin.data;

	if (original)
		cy_note_put(notes, ORIGINAL(entry->site->key, thread), original);
	if (pinned) {
		cy_note_put(notes, BEFORE_ENTRY(thread), pin.data);
		cy_notes_flush_eventually(notes);
	}
	return cy_pin_set(enforcer, thread, NULL) == -ESRCH ? -ESRCH : pinned;
}

void cy_affinity_enter(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
		       const char *cpuset, const struct cy_site *from)
{
	CY_AUTO_SET cy_set *allowed = cy_set_new();
	CY_AUTO_SET cy_set *wanted = cy_set_new();

	if (allowed && wanted &&
	    cy_read_effective(enforcer->backend, cpuset, CY_CPUS, allowed) == 0)
		cy_process_change_threads(pid, clear_one,
					  &(struct entry){ enforcer, site, from, allowed, wanted });
}

static void restore(struct cy_enforcer *enforcer, pid_t thread, const char *note, bool only_noted)
{
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	bool noted = cpus && cy_pin_parse(thread, cy_note_get(&enforcer->notes, note), cpus);

	if (noted || !only_noted)
		cy_pin_set(enforcer, thread, noted ? cpus : enforcer->unisolated);
}

void cy_affinity_revert(struct cy_enforcer *enforcer, pid_t pid)
{
	CY_AUTO_PIDS struct cy_pids threads = { 0 };

	cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads) {
		restore(enforcer, thread, BEFORE_ENTRY(thread), false);
		cy_note_put(&enforcer->notes, BEFORE_ENTRY(thread), NULL);
	}
}

void cy_affinity_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid, bool only_noted)
{
	CY_AUTO_PIDS struct cy_pids threads = { 0 };

	cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads)
		restore(enforcer, thread, ORIGINAL(key, thread), only_noted);
}

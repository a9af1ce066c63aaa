#include "enforce/affinity.h"

#include "enforce/pins.h"
#include "enforce/process.h"
#include "enforce/steps.h"

#define ORIGINAL(key, thread) CY_SITE_NOTE(key, "affinity %d", thread)
#define BEFORE_ENTRY(thread) CY_PATH(CY_JOINING_NOTES "with affinity %d", thread)

struct entry {
	struct cy_enforcer *enforcer;
	const struct cy_site *site, *from;
	cy_set *allowed, *wanted;
};

/* A pass's first look counts, since by a later one it may have narrowed the thread's cpuset. */
static int note_one(pid_t thread, void *context)
{
	const struct entry *entry = context;
	struct cy_notes *notes = &entry->enforcer->notes;
	CY_AUTO_BUF struct cy_buf pin = {};
	bool pinned = cy_pin_of(entry->enforcer, thread, entry->allowed, entry->wanted) &&
		      cy_pin_print(thread, entry->wanted, &pin) == 0;

	if (pinned && !cy_note_get(notes, BEFORE_ENTRY(thread)))
		cy_note_put(notes, BEFORE_ENTRY(thread), pin.data);
	return pinned;
}

static int clear_one(pid_t thread, void *context)
{
	const struct entry *entry = context;
	struct cy_notes *notes = &entry->enforcer->notes;
	bool pinned = note_one(thread, context);
	const char *before = cy_note_get(notes, BEFORE_ENTRY(thread));
	const char *original =
		entry->from ? cy_note_get(notes, ORIGINAL(entry->from->key, thread)) : before;

	if (original)
		cy_note_put(notes, ORIGINAL(entry->site->key, thread), original);
	if (entry->from && !cy_streq(entry->from->key, entry->site->key))
		cy_step_drop_note(entry->enforcer, ORIGINAL(entry->from->key, thread), nullptr);
	if (before)
		cy_notes_flush_eventually(notes);
	return cy_pin_set(entry->enforcer, thread, nullptr) == -ESRCH ? -ESRCH : pinned;
}

static void for_each_thread(struct entry entry, pid_t pid, const char *cpuset,
			    int (*visit)(pid_t thread, void *context))
{
	CY_AUTO_SET cy_set *allowed = entry.allowed = cy_set_new();
	CY_AUTO_SET cy_set *wanted = entry.wanted = cy_set_new();

	if (allowed && wanted &&
	    cy_read_effective(entry.enforcer->backend, cpuset, CY_CPUS, allowed) == 0)
		cy_process_change_threads(pid, visit, &entry);
}

void cy_affinity_note(struct cy_enforcer *enforcer, pid_t pid, const char *cpuset)
{
	for_each_thread((struct entry){ enforcer }, pid, cpuset, note_one);
}

void cy_affinity_enter(struct cy_enforcer *enforcer, const struct cy_site *site, pid_t pid,
		       const char *cpuset, const struct cy_site *from)
{
	for_each_thread((struct entry){ enforcer, site, from }, pid, cpuset, clear_one);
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
	CY_AUTO_PIDS struct cy_pids threads = {};

	cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads) {
		restore(enforcer, thread, BEFORE_ENTRY(thread), false);
		cy_note_put(&enforcer->notes, BEFORE_ENTRY(thread), nullptr);
	}
}

void cy_affinity_leave(struct cy_enforcer *enforcer, const char *key, pid_t pid, bool only_noted)
{
	CY_AUTO_PIDS struct cy_pids threads = {};

	cy_process_threads(pid, &threads);
	cy_for_each_pid(thread, &threads)
		restore(enforcer, thread, ORIGINAL(key, thread), only_noted);
}

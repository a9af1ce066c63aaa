#include "enforce/pins.h"

#include <sys/utsname.h>

#include "enforce/process.h"

#define PINS "pin "
#define PIN(thread) CY_PATH(PINS "%d", thread)
#define WIPING "wiping"

struct search {
	struct cy_enforcer *enforcer;
	struct cy_pids *pinned;
};

static int read_cpus(const char *which, cy_set *cpus)
{
	CY_AUTO_BUF struct cy_buf text = {};

	return cy_cg_read("/sys/devices/system/cpu", which, &text)
		       ?: cy_cg_parse_set(cy_buf_text(&text), cpus);
}

int cy_pins_open(struct cy_enforcer *enforcer, struct cy_error *err)
{
	CY_AUTO_SET cy_set *isolated = cy_set_new();
	struct utsname kernel;

	if (!isolated)
		return cy_fail_oom(err);
	if (read_cpus("isolated", isolated) < 0 || hwloc_bitmap_iszero(isolated)) {
		enforcer->resets_affinity =
			uname(&kernel) == 0 && strverscmp(kernel.release, "6.2") < 0;
		return 0;
	}
	enforcer->resets_affinity = true;
	enforcer->unisolated = cy_set_new();
	if (!enforcer->unisolated || read_cpus("possible", enforcer->unisolated) < 0)
		return cy_fail(err, EIO, "cannot read which CPUs this machine may have");
	hwloc_bitmap_andnot(enforcer->unisolated, enforcer->unisolated, isolated);
	return 0;
}

int cy_pin_print(pid_t thread, const cy_set *cpus, struct cy_buf *text)
{
	struct cy_process process;
	int r = cy_process_read(thread, &process);

	if (r < 0)
		return r;
	cy_buf_truncate(text, 0);
	cy_buf_int(text, process.start);
	cy_buf_putc(text, ' ');
	cy_buf_set(text, cpus);
	return text->failed ? -ENOMEM : 0;
}

bool cy_pin_parse(pid_t thread, const char *text, cy_set *cpus)
{
	return cy_process_matches(thread, text) && strchr(text, ' ') &&
	       cy_cg_parse_set(strchr(text, ' '), cpus) == 0;
}

/* sched_getaffinity() leaves out a CPU that is going offline well before its cpuset does. */
static int read_stored_affinity(pid_t thread, cy_set *cpus)
{
	CY_AUTO_BUF struct cy_buf list = {};

	return cy_process_status(thread, "Cpus_allowed_list", &list)
		       ?: cy_cg_parse_set(list.data, cpus);
}

/* A thread with all of its cpuset but the isolated CPUs has inherited that, and wants no less. */
static bool only_avoids_isolated(const struct cy_enforcer *enforcer, const cy_set *allowed,
				 const cy_set *affinity)
{
	CY_AUTO_SET cy_set *rest = enforcer->unisolated ? cy_set_new() : nullptr;

	return rest && hwloc_bitmap_and(rest, allowed, enforcer->unisolated) == 0 &&
	       hwloc_bitmap_isequal(rest, affinity);
}

bool cy_pin_of(struct cy_enforcer *enforcer, pid_t thread, const cy_set *allowed, cy_set *wanted)
{
	const char *noted = cy_note_get(&enforcer->notes, PIN(thread));
	CY_AUTO_SET cy_set *now = noted ? cy_set_new() : nullptr;
	CY_AUTO_SET cy_set *left = noted ? cy_set_new() : nullptr;

	/* A note holds for as long as the thread is where it was left. */
	if (now && left && cy_pin_parse(thread, noted, wanted) &&
	    cy_thread_get_cpus(thread, now) == 0) {
		hwloc_bitmap_and(left, wanted, allowed);
		if (hwloc_bitmap_isequal(now, hwloc_bitmap_iszero(left) ? allowed : left))
			return true;
	}
	if (noted)
		cy_note_put(&enforcer->notes, PIN(thread), nullptr);
	if (cy_thread_get_cpus(thread, wanted) < 0)
		return false;
	if (only_avoids_isolated(enforcer, allowed, wanted))
		return hwloc_bitmap_copy(wanted, enforcer->unisolated) == 0;
	return !hwloc_bitmap_isincluded(allowed, wanted) &&
	       read_stored_affinity(thread, wanted) == 0 &&
	       !hwloc_bitmap_isincluded(allowed, wanted);
}

static void remember(struct cy_enforcer *enforcer, pid_t thread, const cy_set *wanted)
{
	CY_AUTO_BUF struct cy_buf text = {};
	bool known = wanted && cy_pin_print(thread, wanted, &text) == 0;

	cy_note_put(&enforcer->notes, PIN(thread), known ? text.data : nullptr);
}

int cy_pin_set(struct cy_enforcer *enforcer, pid_t thread, const cy_set *wanted)
{
	bool holds = wanted && cy_thread_set_cpus(thread, wanted) == 0;

	remember(enforcer, thread, holds && !enforcer->resets_affinity ? nullptr : wanted);
	return holds ? 0 : cy_thread_set_cpus(thread, nullptr);
}

static void retry(struct cy_enforcer *enforcer, pid_t thread, const char *noted)
{
	CY_AUTO_SET cy_set *allowed = cy_set_new();
	CY_AUTO_SET cy_set *wanted = cy_set_new();
	CY_AUTO_SET cy_set *now = cy_set_new();
	struct cy_location location;

	if (!allowed || !wanted || !now || !cy_pin_parse(thread, noted, wanted) ||
	    cy_mounts_locate(&enforcer->mounts, thread, &location) < 0 ||
	    cy_read_effective(enforcer->backend, location.dir[0].text, CY_CPUS, allowed) < 0 ||
	    cy_thread_get_cpus(thread, now) < 0)
		return;
	/* One that has less than its cpuset has set another since. */
	if (!hwloc_bitmap_isincluded(allowed, now) || cy_thread_set_cpus(thread, wanted) == 0)
		remember(enforcer, thread, nullptr);
}

void cy_pins_retry(struct cy_enforcer *enforcer)
{
	if (!enforcer->resets_affinity)
		cy_for_each_note(note, &enforcer->notes, PINS)
			retry(enforcer, cy_note_pid(note), note->value);
}

static int save_in(const char *dir, void *context)
{
	const struct search *search = context;
	struct cy_enforcer *enforcer = search->enforcer;
	CY_AUTO_PIDS struct cy_pids threads = {};
	CY_AUTO_SET cy_set *allowed = cy_set_new();
	CY_AUTO_SET cy_set *wanted = cy_set_new();
	struct cy_process process;

	cy_pids_read(&threads, dir, enforcer->backend->threads_file);
	if (!threads.n || !allowed || !wanted ||
	    cy_read_effective(enforcer->backend, dir, CY_CPUS, allowed) < 0)
		return 0;
	/* A second look tells a pinned thread from a cpuset that has just lost a CPU. */
	cy_for_each_pid(thread, &threads)
		if (cy_pin_of(enforcer, thread, allowed, wanted) &&
		    cy_process_read(thread, &process) == 0 && !process.of_kernel &&
		    cy_read_effective(enforcer->backend, dir, CY_CPUS, allowed) == 0 &&
		    cy_pin_of(enforcer, thread, allowed, wanted) &&
		    cy_pids_add(search->pinned, thread) == 0)
			remember(enforcer, thread, wanted);
	return 0;
}

void cy_pins_save(struct cy_enforcer *enforcer, const char *dir, bool below, struct cy_pids *pinned)
{
	struct search search = { enforcer, pinned };

	if (!enforcer->resets_affinity)
		return;
	if (below)
		cy_cg_walk(dir, save_in, &search);
	else
		save_in(dir, &search);
	if (!pinned->n)
		return;
	cy_note_put(&enforcer->notes, WIPING, "");
	cy_notes_flush_eventually(&enforcer->notes);
}

static void restore(struct cy_enforcer *enforcer, pid_t thread)
{
	CY_AUTO_SET cy_set *wanted = cy_set_new();

	if (wanted && cy_pin_parse(thread, cy_note_get(&enforcer->notes, PIN(thread)), wanted))
		cy_thread_set_cpus(thread, wanted);
}

void cy_pins_restore(struct cy_enforcer *enforcer, const struct cy_pids *pinned)
{
	cy_for_each_pid(thread, pinned)
		restore(enforcer, thread);
	if (pinned->n)
		cy_note_put(&enforcer->notes, WIPING, nullptr);
}

void cy_pins_recover(struct cy_enforcer *enforcer)
{
	if (!cy_note_get(&enforcer->notes, WIPING))
		return;
	cy_for_each_note(note, &enforcer->notes, PINS)
		restore(enforcer, cy_note_pid(note));
	cy_note_put(&enforcer->notes, WIPING, nullptr);
}

void cy_pins_prune(struct cy_enforcer *enforcer)
{
	cy_notes_drop_dead(&enforcer->notes, PINS);
}

#include "enforce/irqs.h"

#include "enforce/control.h"
#include "enforce/pins.h"
#include "enforce/process.h"
#include "enforce/steps.h"

#define KTHREADS "kthread "
#define KTHREAD(pid) CY_PATH(KTHREADS "%d", pid)

enum { KTHREADD = 2 };

static void steer(const struct cy_layout *layout, const cy_set *original, cy_set *cpus)
{
	hwloc_bitmap_copy(cpus, original);
	if (!cy_layout_steers(layout) || !hwloc_bitmap_intersects(original, layout->exclusive))
		return;
	hwloc_bitmap_andnot(cpus, original, layout->exclusive);
	if (!hwloc_bitmap_intersects(cpus, layout->machine->cpus))
		hwloc_bitmap_copy(cpus, layout->housekeeping);
}

/* Fills in the digits of a mask that the kernel printed, so that it reads back the same. */
static void print_over(char *text, const cy_set *cpus)
{
	unsigned int cpu = 0;

	for (char *at = text + strlen(text); at-- > text;) {
		unsigned int digit = 0;

		if (*at == ',')
			continue;
		for (int bit = 0; bit < 4; bit++)
			digit |= hwloc_bitmap_isset(cpus, cpu++) << bit;
		*at = "0123456789abcdef"[digit];
	}
}

static int parse_mask(const struct cy_buf *text, cy_set *cpus)
{
	return cpus && hwloc_bitmap_sscanf(cpus, cy_buf_text(text)) == 0 ? 0 : -ENOMEM;
}

/* What the kernel cuts the default down to, if that gives this mask: a node's CPUs, or all. */
static const cy_set *find_bound(const struct cy_machine *machine, const cy_set *usual,
				const cy_set *mask)
{
	CY_AUTO_SET cy_set *cut = cy_set_new();

	for (unsigned int n = 0; cut && n <= machine->n_nodes; n++) {
		const cy_set *bound = n ? machine->nodes[n - 1].cpus : machine->cpus;

		hwloc_bitmap_and(cut, usual, bound);
		if (hwloc_bitmap_isequal(cut, mask))
			return bound;
	}
	return nullptr;
}

/* An interrupt that is set up while we steer is given the default, which we have narrowed. */
static int find_original(struct cy_control *control, const struct cy_control *usual)
{
	CY_AUTO_SET cy_set *mask = cy_set_new();
	CY_AUTO_SET cy_set *given = cy_set_new();
	const cy_set *bound;
	int r = cy_control_accept_change(control);

	if (r < 0 || !usual || !usual->on_loan || (control->on_loan && !control->overwritten))
		return r;
	r = parse_mask(&control->current, mask) ?: parse_mask(&usual->current, given);
	if (r < 0 || !(bound = find_bound(control->enforcer->pass.layout->machine, given, mask)))
		return r;
	r = parse_mask(&usual->original, given);
	if (r == 0 && hwloc_bitmap_intersects(given, bound)) {
		hwloc_bitmap_and(mask, given, bound);
		print_over(control->original.data, mask);
	}
	return r;
}

/* While we steer, even one that needs no change has a loan, which tells it from a new one. */
static int match_file(struct cy_enforcer *enforcer, const char *dir, const char *file,
		      const struct cy_control *usual, struct cy_error *err)
{
	CY_AUTO_CONTROL struct cy_control control = { enforcer, dir, file, CY_BORROWED };
	CY_AUTO_SET cy_set *original = cy_set_new();
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	CY_AUTO_FREE char *text = nullptr;
	int r = cpus ? cy_control_open(&control) : -ENOMEM;

	r = r ?: find_original(&control, usual) ?: parse_mask(&control.original, original);
	if (r == 0 && !(text = strdup(control.original.data)))
		r = -ENOMEM;
	if (r != 0)
		return cy_is_gone(r) ? 0 : cy_refused(err, r, "read %s/%s", dir, file);
	steer(enforcer->pass.layout, original, cpus);
	print_over(text, cpus);
	if (cy_layout_steers(enforcer->pass.layout) &&
	    (r = cy_control_set(&control, text, err)) == 0)
		return 0;
	return cy_control_return(&control, err) ?: r;
}

static void match_kthread(struct cy_enforcer *enforcer, const struct cy_layout *layout, pid_t pid)
{
	struct cy_notes *notes = &enforcer->notes;
	CY_AUTO_SET cy_set *original = cy_set_new();
	CY_AUTO_SET cy_set *cpus = cy_set_new();
	CY_AUTO_SET cy_set *now = cy_set_new();
	CY_AUTO_BUF struct cy_buf note = {};
	struct cy_process process;

	/* Some that are not marked as bound still work for one CPU alone. */
	if (!original || !cpus || !now || cy_process_read(pid, &process) < 0 ||
	    !process.of_kernel || process.bound || cy_thread_get_cpus(pid, now) < 0)
		return;
	if (!cy_pin_parse(pid, cy_note_get(notes, KTHREAD(pid)), original))
		hwloc_bitmap_copy(original, now);
	if (hwloc_bitmap_weight(original) == 1)
		return;
	steer(layout, original, cpus);
	if (!hwloc_bitmap_isequal(cpus, original) && cy_pin_print(pid, original, &note) == 0)
		cy_note_put(notes, KTHREAD(pid), note.data);
	if (!hwloc_bitmap_isequal(cpus, now)) {
		cy_notes_flush_eventually(notes);
		cy_thread_set_cpus(pid, cpus);
	}
	if (hwloc_bitmap_isequal(cpus, original))
		cy_note_put(notes, KTHREAD(pid), nullptr);
}

static void match_kthreads(struct cy_enforcer *enforcer, const struct cy_layout *layout)
{
	CY_AUTO_PIDS struct cy_pids pids = {};

	cy_pids_add(&pids, KTHREADD);
	cy_process_children(KTHREADD, &pids);
	cy_for_each_pid(pid, &pids)
		match_kthread(enforcer, layout, pid);
	cy_notes_drop_dead(&enforcer->notes, KTHREADS);
	enforcer->irq_cost += pids.n;
}

static void undo_kthreads(struct cy_enforcer *enforcer, const struct cy_step *step)
{
	match_kthreads(enforcer, &enforcer->settled);
}

int cy_irqs_match(struct cy_enforcer *enforcer, struct cy_error *err)
{
	CY_AUTO_CONTROL struct cy_control usual = { enforcer, "/proc/irq", "default_smp_affinity",
						    CY_BORROWED };
	CY_AUTO_BUF struct cy_buf names = {};
	int r;

	cy_control_open(&usual);
	r = match_file(enforcer, usual.dir, usual.file, nullptr, err)
		    ?: match_file(enforcer, "/sys/devices/virtual/workqueue", "cpumask", nullptr,
				  err);

	enforcer->irq_cost = 0;
	if (r == 0 && (r = cy_cg_children("/proc/irq", &names)) < 0)
		return cy_refused(err, r, "list /proc/irq");
	/* The kernel tells that an interrupt cannot be moved by refusing to. */
	cy_for_each_name(name, &names) {
		match_file(enforcer, CY_JOIN("/proc/irq", name), "smp_affinity", &usual, nullptr);
		enforcer->irq_cost++;
	}
	r = r ?: cy_step(enforcer, &(struct cy_step){ undo_kthreads }, err);
	if (r == 0)
		match_kthreads(enforcer, enforcer->pass.layout);
	return r;
}

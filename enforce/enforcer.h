/*
 * Makes the kernel match the model. The enforcer sees plans and never the model itself.
 *
 * Functions marked "main" are for the thread that owns the model, and those marked "main, idle"
 * only while no plan is in flight. The others run on that thread or on the worker, one at a time.
 * A plan goes through apply, then undo or finish, then settle.
 */
#pragma once

#include "journal/journal.h"
#include "partitioner/plan.h"

struct cy_enforcer;

struct cy_enforcer_options {
	const char *cgroup; /* the subtree to govern; nullptr: simulate, and enforce nothing */
	struct cy_journal *journal; /* for what giving back needs; nullptr only when simulating */
	/* Something that belongs in `events`. Called on the main thread. */
	void (*report)(const char *line, void *context);
	void *context;
};

/* Who is writing. The pid is in the daemon's own namespace, and 0 if there is no such process. */
struct cy_caller {
	uid_t uid;
	gid_t gid;
	pid_t pid;
};

/* Locks the subtree (EBUSY if another daemon governs any of it) and replays its own notes. */
int cy_enforcer_new(const struct cy_enforcer_options *options, struct cy_enforcer **enforcer,
		    struct cy_error *err);
/* Leaves running containers as they are. With none, it leaves no cgroup behind. */
void cy_enforcer_free(struct cy_enforcer *enforcer);
/* Gives back all that the notes describe, in place of cy_enforcer_recover(). */
int cy_enforcer_reset(struct cy_enforcer *enforcer, struct cy_error *err);

/* Main, idle. The CPUs and memory nodes that the subtree may use at most; sets from cy_set_new().
 */
int cy_enforcer_allowed(struct cy_enforcer *enforcer, cy_set *cpus, cy_set *mems,
			struct cy_error *err);
/* The cgroup path of the idle branch; nullptr when simulating. */
const char *cy_enforcer_idle_branch(const struct cy_enforcer *enforcer);
/*
 * Main, idle, cheap. The CPUs that a foreign cgroup cannot do without. When a plan fails and this
 * has changed, the engine decides again. A cgroup that is about to be adopted, if one is
 * named, no longer counts.
 */
const cy_set *cy_enforcer_unownable(struct cy_enforcer *enforcer, const char *adopting);

/*
 * Main, idle. Turns the value of cgroup= ("self", a path in the hierarchy or under its mount
 * point) into the one spelling of its path, which the caller frees. It need not exist yet.
 */
int cy_enforcer_resolve_cgroup(struct cy_enforcer *enforcer, const char *value,
			       const struct cy_caller *caller, char **path, struct cy_error *err);
/*
 * Main, idle, quick. Processes, by ids in the caller's pid namespace. Unless `only_of` is
 * 0, they and their descendants must be that user's and in no other owner's placement.
 */
int cy_entrants_new(struct cy_enforcer *enforcer, const pid_t *pids, size_t n_pids,
		    const struct cy_caller *caller, uid_t only_of, struct cy_entrants **entrants,
		    struct cy_error *err);
void cy_entrants_free(struct cy_entrants *entrants);

/* The refusals of cy_enforcer_apply() that can be known without changing anything. */
int cy_enforcer_check(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err);
/* Main, idle. Whether the plan should go to the worker. */
bool cy_enforcer_is_slow(const struct cy_enforcer *enforcer, const struct cy_plan *plan);
/* Checks the plan and puts it in force. On failure nothing has changed. */
int cy_enforcer_apply(struct cy_enforcer *enforcer, const struct cy_plan *plan,
		      struct cy_error *err);
/* Between apply and the append of the plan's outcome: adds what must take effect together with it.
 */
void cy_enforcer_add_outcome(const struct cy_enforcer *enforcer, struct cy_batch *outcome);
/* Takes back a plan that was applied, because its outcome could not be recorded. */
void cy_enforcer_undo(struct cy_enforcer *enforcer);
/* What cannot be undone, once the outcome is recorded: signals, page migration, removals. */
void cy_enforcer_finish(struct cy_enforcer *enforcer);
/* Main. After finish and just before the commit: sets and releases containers' cells. */
void cy_enforcer_settle(struct cy_enforcer *enforcer, const struct cy_plan *plan);

/*
 * Main, once, in place of apply, finish and settle. The plan creates every container that the
 * journal remembers, or none. What is already right is not touched, what is not is put right, and
 * what the notes describe but the plan lacks is given back. Containers whose processes have gone
 * come out of cy_enforcer_next_ended(). One container's trouble does not fail the rest.
 */
int cy_enforcer_recover(struct cy_enforcer *enforcer, const struct cy_plan *plan,
			struct cy_error *err);

/* Readable when cy_enforcer_poll() has work; -1 when simulating. With no containers, it never is.
 */
int cy_enforcer_fd(const struct cy_enforcer *enforcer);
/*
 * Main, idle, quick. Takes in what has happened, and passes new samples to
 * cy_container_set_usage(). Every exit that came before the call is seen by it.
 */
void cy_enforcer_poll(struct cy_enforcer *enforcer);
/*
 * Main, idle. A container whose last process has gone, each once; or nullptr. A standing placement
 * comes out only after it was killed.
 */
struct cy_container *cy_enforcer_next_ended(struct cy_enforcer *enforcer);
/* Main, idle. Whether something outside has changed, or may have. */
bool cy_enforcer_wants_repair(const struct cy_enforcer *enforcer);
/* Compares with the kernel and mends, takes up cgroups that appeared, confines new ones. */
void cy_enforcer_repair(struct cy_enforcer *enforcer);

/* Main, at any time. Each appends a value without a newline; the last two append lines. */
void cy_enforcer_show_cgroup(struct cy_enforcer *enforcer, const struct cy_container *container,
			     struct cy_buf *buf);
void cy_enforcer_show_isolation(struct cy_enforcer *enforcer, const struct cy_container *container,
				struct cy_buf *buf);
void cy_enforcer_show_procs(struct cy_enforcer *enforcer, const struct cy_container *container,
			    const struct cy_caller *reader, struct cy_buf *buf);
void cy_enforcer_show_doors(struct cy_enforcer *enforcer, const struct cy_container *container,
			    struct cy_buf *buf);
/* Main, at any time. A fork(2) whose child, which has no other thread, may still read figures. */
pid_t cy_enforcer_fork(struct cy_enforcer *enforcer);
/* Main, at any time. From the last sample, in thousandths. */
int64_t cy_enforcer_cpu_load(struct cy_enforcer *enforcer, int cpu);
int64_t cy_enforcer_local_memory(struct cy_enforcer *enforcer,
				 const struct cy_container *container);

#include "enforce/watcher.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>

#include "enforce/site.h"

enum { WAKE, TICK, CHANGES, SOURCES };
enum { EVENTS_AT_ONCE = 64, MOST_SUSPECT_BYTES = 16384 };

struct cy_watcher {
	int epoll;
	int fd[SOURCES];
	cy_usec tick_at;
	struct cy_tree watches;
};

/* Several may share the kernel's one watch on a folder. */
struct cy_watch {
	int wd;
	bool wanted;
	struct cy_cell *cell;
	char *name;
	char *dir; /* only the shield's */
	struct cy_link link;
	struct cy_watch *next;
};

static int listen_to(const struct cy_watcher *watcher, int fd, void *source)
{
	struct epoll_event event = { EPOLLIN, { source } };

	return fd < 0 || epoll_ctl(watcher->epoll, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int open_source(int source)
{
	if (source == WAKE)
		return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (source == TICK)
		return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	return inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
}

int cy_watcher_new(struct cy_watcher **watcher, struct cy_error *err)
{
	struct cy_watcher *made = malloc(sizeof(*made));
	int r;

	if (!made)
		return cy_fail_oom(err);
	*made = (struct cy_watcher){ epoll_create1(EPOLL_CLOEXEC), { -1, -1, -1 }, CY_NEVER };
	r = made->epoll < 0 ? -errno : 0;
	for (int source = 0; r == 0 && source < SOURCES; source++) {
		made->fd[source] = open_source(source);
		r = listen_to(made, made->fd[source], &made->fd[source]);
	}
	if (r < 0) {
		cy_watcher_free(made);
		return cy_fail(err, -r, "cannot watch cgroups with inotify and epoll: %s",
			       strerror(-r));
	}
	*watcher = made;
	return 0;
}

void cy_watcher_free(struct cy_watcher *watcher)
{
	if (!watcher)
		return;
	for (int source = 0; source < SOURCES; source++)
		cy_closep(&watcher->fd[source]);
	cy_closep(&watcher->epoll);
	free(watcher);
}

int cy_watcher_fd(const struct cy_watcher *watcher)
{
	return watcher->epoll;
}

void cy_watcher_wake(const struct cy_watcher *watcher)
{
	eventfd_write(watcher->fd[WAKE], 1);
}

void cy_watcher_tick_by(struct cy_watcher *watcher, cy_usec when)
{
	const struct itimerspec times = { .it_value = { when / CY_SECOND,
							when % CY_SECOND * 1000 } };

	if (when < watcher->tick_at &&
	    timerfd_settime(watcher->fd[TICK], TFD_TIMER_ABSTIME, &times, nullptr) == 0)
		watcher->tick_at = when;
}

int cy_watch_exit(struct cy_enforcer *enforcer, struct cy_cell *cell, int pidfd)
{
	int r = pidfd < 0 ? 0 : listen_to(enforcer->watcher, pidfd, cell);

	/* Closing would not do while a forked child has a copy. */
	if (cell->pidfd >= 0)
		epoll_ctl(enforcer->watcher->epoll, EPOLL_CTL_DEL, cell->pidfd, nullptr);
	cy_closep(&cell->pidfd);
	cell->pidfd = r < 0 ? -1 : pidfd;
	if (r < 0)
		close(pidfd);
	return r;
}

static struct cy_watch *watch_of(const struct cy_link *link)
{
	return link ? cy_container_of(link, struct cy_watch, link) : nullptr;
}

/* A probe is the one that is its own successor, and comes before the watch that it equals. */
static int compare(const struct cy_link *a, const struct cy_link *b)
{
	const struct cy_watch *x = watch_of(a), *y = watch_of(b);

	return CY_COMPARE(x->wd, y->wd) ?: CY_COMPARE((uintptr_t)x->cell, (uintptr_t)y->cell)
					  ?: CY_COMPARE(x->next != x, y->next != y);
}

static struct cy_watch *if_on(const struct cy_link *link, int wd)
{
	return link && watch_of(link)->wd == wd ? watch_of(link) : nullptr;
}

static struct cy_watch *first_from(const struct cy_watcher *watcher, int wd, struct cy_cell *cell)
{
	struct cy_watch probe = { wd, .cell = cell, .next = &probe };

	return if_on(cy_tree_after(&watcher->watches, &probe.link, compare), wd);
}

static struct cy_watch **list_of(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	return cell ? &cell->watches : &enforcer->shield_watches;
}

void cy_watch(struct cy_enforcer *enforcer, struct cy_cell *cell, const char *dir, const char *name)
{
	struct cy_watcher *watcher = enforcer->watcher;
	int wd = inotify_add_watch(watcher->fd[CHANGES], dir,
				   IN_CREATE | IN_DELETE | IN_MODIFY | IN_ONLYDIR);
	struct cy_watch *watch = wd < 0 ? nullptr : first_from(watcher, wd, cell);

	if (!watch || watch->cell != cell) {
		watch = wd < 0 ? nullptr : malloc(sizeof(*watch));
		if (!watch)
			return;
		*watch = (struct cy_watch){ wd, .cell = cell, .next = *list_of(enforcer, cell) };
		*list_of(enforcer, cell) = watch;
		cy_tree_add(&watcher->watches, &watch->link, compare);
	}
	if (!cy_streq(watch->name, name)) {
		free(watch->name);
		watch->name = name && !watch->wanted ? strdup(name) : nullptr;
	}
	if (!cell && !cy_streq(watch->dir, dir)) {
		free(watch->dir);
		watch->dir = strdup(dir);
	}
	watch->wanted = true;
}

void cy_watch_start_over(struct cy_enforcer *enforcer)
{
	for (struct cy_watch *watch = enforcer->shield_watches; watch; watch = watch->next)
		watch->wanted = false;
	cy_buf_free(&enforcer->suspects);
}

void cy_watch_sweep(struct cy_enforcer *enforcer, struct cy_cell *cell)
{
	struct cy_watcher *watcher = enforcer->watcher;

	for (struct cy_watch **at = list_of(enforcer, cell), *watch; (watch = *at);) {
		if (watch->wanted) {
			watch->wanted = false;
			at = &watch->next;
			continue;
		}
		*at = watch->next;
		cy_tree_remove(&watcher->watches, &watch->link);
		if (!first_from(watcher, watch->wd, nullptr))
			inotify_rm_watch(watcher->fd[CHANGES], watch->wd);
		free(watch->name);
		free(watch->dir);
		free(watch);
	}
}

static bool tells_of_arrival(const char *name)
{
	return cy_streq(name, "cgroup.procs") || cy_streq(name, "tasks") ||
	       cy_streq(name, "cgroup.events");
}

static void suspect_cpuset(struct cy_enforcer *enforcer, const char *dir)
{
	if (cy_path_is_for_containers(enforcer, cy_path_of(&enforcer->mounts, 0, dir)))
		return;
	if (enforcer->suspects.length < MOST_SUSPECT_BYTES)
		cy_buf_add(&enforcer->suspects, dir, strlen(dir) + 1);
	enforcer->shield_suspect |=
		enforcer->suspects.length >= MOST_SUSPECT_BYTES || enforcer->suspects.failed;
}

/* A junction is watched whole, and each of its children for its mask. */
static void notice_in_shield(struct cy_enforcer *enforcer, const struct cy_watch *watch,
			     const struct inotify_event *event, bool after_plan)
{
	bool remasked = cy_streq(event->name, cy_mask_file(CY_CPUS)) ||
			cy_streq(event->name, "cgroup.subtree_control");

	if (remasked && after_plan)
		enforcer->shield_due = enforcer->hurry = true;
	else if (remasked && watch->name && watch->dir)
		suspect_cpuset(enforcer, watch->dir);
	else if (event->mask & IN_CREATE && event->mask & IN_ISDIR && watch->dir)
		suspect_cpuset(enforcer, CY_JOIN(watch->dir, event->name));
	else if (remasked || event->mask & IN_CREATE ||
		 (event->mask & IN_MODIFY && tells_of_arrival(event->name)))
		enforcer->shield_suspect = true;
}

static void notice_in_cell(struct cy_enforcer *enforcer, struct cy_cell *cell,
			   const struct inotify_event *event, bool after_plan)
{
	bool written = event->mask & IN_MODIFY;
	bool arrival = written && tells_of_arrival(event->name);

	/* The kernel's own counters, such as memory.events, announce themselves the same way. */
	if (written && !arrival && strstr(event->name, ".events"))
		return;
	cell->was_entered |= arrival;
	cy_roll_add(enforcer, written && !arrival && after_plan ? CY_DUE : CY_SUSPECT, cell);
}

static void notice(struct cy_enforcer *enforcer, const struct cy_watch *watch,
		   const struct inotify_event *event, bool after_plan)
{
	if (watch->name && !cy_streq(watch->name, event->name))
		return;
	if (watch->cell)
		notice_in_cell(enforcer, watch->cell, event, after_plan);
	else
		notice_in_shield(enforcer, watch, event, after_plan);
}

static void read_changes(struct cy_enforcer *enforcer, bool after_plan)
{
	const struct cy_watcher *watcher = enforcer->watcher;
	alignas(struct inotify_event) char buffer[4096];
	const struct inotify_event *event;
	ssize_t length;

	while ((length = read(watcher->fd[CHANGES], buffer, sizeof(buffer))) > 0) {
		for (char *at = buffer; at < buffer + length; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			for (const struct cy_watch *watch = first_from(watcher, event->wd, nullptr);
			     watch && event->len;
			     watch = if_on(cy_tree_next(&watch->link), event->wd))
				notice(enforcer, watch, event, after_plan);
			if (!(event->mask & IN_Q_OVERFLOW))
				continue;
			enforcer->shield_suspect = true;
			cy_for_each_cell(cell, enforcer, CY_ALL)
				cy_roll_add(enforcer, CY_DUE, cell);
		}
	}
}

void cy_watcher_defer(struct cy_enforcer *enforcer)
{
	if (enforcer->watcher->watches.root)
		read_changes(enforcer, true);
}

static void take_tick(struct cy_enforcer *enforcer)
{
	uint64_t count;

	if (read(enforcer->watcher->fd[TICK], &count, sizeof(count)) > 0) {
		enforcer->tick_due = true;
		enforcer->watcher->tick_at = CY_NEVER;
	}
}

bool cy_watcher_poll(struct cy_enforcer *enforcer,
		     void (*exited)(struct cy_enforcer *enforcer, struct cy_cell *cell))
{
	struct cy_watcher *watcher = enforcer->watcher;
	struct epoll_event events[EVENTS_AT_ONCE];
	bool woken = false;
	uint64_t count;
	int n;

	do {
		n = epoll_wait(watcher->epoll, events, EVENTS_AT_ONCE, 0);
		for (int i = 0; i < n; i++) {
			void *source = events[i].data.ptr;

			if (source == &watcher->fd[WAKE])
				woken = eventfd_read(watcher->fd[WAKE], &count) == 0;
			else if (source == &watcher->fd[TICK])
				take_tick(enforcer);
			else if (source == &watcher->fd[CHANGES])
				read_changes(enforcer, false);
			else
				exited(enforcer, source);
		}
	} while (n == EVENTS_AT_ONCE);
	return woken;
}

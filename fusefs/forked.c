#include "fusefs/forked.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <utlist.h>

#include "common/file.h"
#include "fusefs/tree.h"

enum {
	LONGEST_INLINE_USEC = 3000, /* about what a fork takes */
	PATIENCE_SECONDS = 30,
};

/* The kernel's message, as it came. */
struct waiting_call {
	struct waiting_call *prev, *next;
	fuse_ino_t ino;
	uint64_t epoch;
	size_t size;
	char message[];
};

/* A process that renders the text of one inode into `file`. */
struct child {
	pid_t pid; /* 0: none */
	int file;
	fuse_ino_t ino;
	uint64_t epoch;
};

struct cy_forked {
	struct cy_fs *fs;
	struct waiting_call *calls;
	uint64_t epoch; /* rises with each change */
	bool replaying;
	struct child children[3]; /* so that `status` need not wait for a scrape */
};

#define cy_for_each_slot(child, forked)                \
	for (struct child *child = (forked)->children; \
	     (child) < (forked)->children + CY_COUNT((forked)->children); (child)++)

struct cy_forked *cy_forked_new(struct cy_fs *fs)
{
	struct cy_forked *forked = calloc(1, sizeof(*forked));

	if (forked)
		forked->fs = fs;
	return forked;
}

void cy_forked_free(struct cy_forked *forked)
{
	struct waiting_call *call, *next;

	if (!forked)
		return;
	cy_for_each_slot(child, forked) {
		if (!child->pid)
			continue;
		kill(child->pid, SIGKILL);
		waitpid(child->pid, nullptr, 0);
		close(child->file);
	}
	DL_FOREACH_SAFE(forked->calls, call, next)
		free(call);
	free(forked);
}

[[noreturn]] static void be_child(const struct cy_view *view, int file)
{
	struct cy_buf buf = {};

	alarm(PATIENCE_SECONDS);
	if (dup2(file, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	closefrom(STDERR_FILENO + 1);
	cy_attr_show_file(view, &buf);
	_exit(buf.failed || cy_write_fd(STDOUT_FILENO, buf.data, buf.length) < 0);
}

/*
 * Returns once the child has closed its copies of our descriptors, which until then keep alive
 * the mount, locks, and what epoll watches.
 */
static bool start_child(struct cy_forked *forked, const struct cy_view *view, struct child *child)
{
	CY_AUTO_CLOSE int file = memfd_create("text", MFD_CLOEXEC);
	int ends[2];
	pid_t pid;
	char none;

	if (file < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return false;
	pid = cy_enforcer_fork(cy_engine_enforcer(forked->fs->engine));
	if (pid == 0)
		be_child(view, file);
	close(ends[1]);
	TEMP_FAILURE_RETRY(read(ends[0], &none, 1));
	close(ends[0]);
	if (pid < 0)
		return false;
	*child = (struct child){ pid, cy_take_fd(&file), cy_view_identity(view), forked->epoch };
	return true;
}

/* Whether a child is at work on this text, or will be when one has ended. */
static bool find_child(struct cy_forked *forked, const struct cy_view *view)
{
	struct child *vacant = nullptr;

	cy_for_each_slot(child, forked) {
		if (!child->pid)
			vacant = child;
		else if (child->ino == cy_view_identity(view))
			return true;
	}
	return !vacant || start_child(forked, view, vacant);
}

bool cy_forked_takes_call(struct cy_forked *forked, const struct cy_view *view)
{
	const struct fuse_buf *message = &view->fs->buffer;
	CY_AUTO_FREE struct waiting_call *call = nullptr;

	if (forked->replaying || cy_attr_cost(view) <= LONGEST_INLINE_USEC)
		return false;
	call = malloc(sizeof(*call) + message->size);
	if (!call || !find_child(forked, view))
		return false;
	*call = (struct waiting_call){ .ino = cy_view_identity(view),
				       .epoch = forked->epoch,
				       .size = message->size };
	memcpy(call->message, message->mem, message->size);
	DL_APPEND(forked->calls, call);
	call = nullptr;
	return true;
}

void cy_forked_outdate(struct cy_forked *forked)
{
	forked->epoch++;
}

/* Without a text from the child, the first of them renders it here. */
static void replay(struct cy_forked *forked, fuse_ino_t ino, uint64_t epoch)
{
	struct waiting_call *call, *next;

	forked->replaying = true;
	DL_FOREACH_SAFE(forked->calls, call, next) {
		if (call->ino != ino || call->epoch > epoch)
			continue;
		DL_DELETE(forked->calls, call);
		fuse_session_process_buf(forked->fs->session,
					 &(struct fuse_buf){ call->size, .mem = call->message });
		free(call);
	}
	forked->replaying = false;
}

/* The inode of the oldest call that neither has a child nor can get one; 0 if there is none. */
static fuse_ino_t find_children(struct cy_forked *forked)
{
	const struct cy_caller anyone = {};
	struct waiting_call *call;
	struct cy_view view;

	DL_FOREACH(forked->calls, call)
		if (cy_view_of(forked->fs, &anyone, call->ino, &view) < 0 ||
		    !find_child(forked, &view))
			return call->ino;
	return 0;
}

static void collect(struct cy_forked *forked, struct child *child)
{
	int status = -1;

	if (!child->pid || waitpid(child->pid, &status, WNOHANG) == 0)
		return;
	if (status == 0)
		cy_texts_keep(forked->fs, child->ino, cy_text_map(child->file));
	close(child->file);
	child->pid = 0;
	replay(forked, child->ino, child->epoch);
	if (child->epoch != forked->epoch)
		cy_texts_expire(forked->fs, CY_NEVER);
}

void cy_forked_collect(struct cy_forked *forked)
{
	cy_for_each_slot(child, forked)
		collect(forked, child);
	for (fuse_ino_t ino; (ino = find_children(forked));)
		replay(forked, ino, forked->epoch);
}

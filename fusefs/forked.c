#include "fusefs/forked.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <utlist.h>

#include "common/file.h"
#include "fusefs/tree.h"

enum { PATIENCE_SECONDS = 10 };

/* The kernel's message, as it came. */
struct waiting_call {
	struct waiting_call *prev, *next;
	fuse_ino_t ino;
	uint64_t epoch;
	size_t size;
	char message[];
};

struct cy_forked {
	struct cy_fs *fs;
	struct waiting_call *calls;
	uint64_t epoch; /* rises with each change */
	bool replaying;
	/* The child, or 0, and what it renders into `file`. */
	pid_t child;
	int file;
	fuse_ino_t ino;
	uint64_t child_epoch;
};

struct cy_forked *cy_forked_new(struct cy_fs *fs)
{
	struct cy_forked *forked = malloc(sizeof(*forked));

	if (forked)
		*forked = (struct cy_forked){ fs, .file = -1 };
	return forked;
}

void cy_forked_free(struct cy_forked *forked)
{
	struct waiting_call *call, *next;

	if (!forked)
		return;
	if (forked->child) {
		kill(forked->child, SIGKILL);
		waitpid(forked->child, NULL, 0);
		close(forked->file);
	}
	DL_FOREACH_SAFE(forked->calls, call, next)
		free(call);
	free(forked);
}

static _Noreturn void be_child(const struct cy_view *view, int file)
{
	struct cy_buf buf = { 0 };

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
static bool start_child(struct cy_forked *forked, const struct cy_view *view)
{
	CY_AUTO_CLOSE int file = memfd_create("text", MFD_CLOEXEC);
	int ends[2];
	pid_t child;
	char none;

	if (file < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return false;
	child = cy_enforcer_fork(cy_engine_enforcer(forked->fs->engine));
	if (child == 0)
		be_child(view, file);
	close(ends[1]);
	TEMP_FAILURE_RETRY(read(ends[0], &none, 1));
	close(ends[0]);
	if (child < 0)
		return false;
	forked->child = child;
	forked->file = cy_take_fd(&file);
	forked->ino = cy_view_identity(view);
	forked->child_epoch = forked->epoch;
	return true;
}

bool cy_forked_takes_call(struct cy_forked *forked, const struct cy_view *view)
{
	const struct cy_model *model = view->fs->model;
	const struct fuse_buf *message = &view->fs->buffer;
	CY_AUTO_FREE struct waiting_call *call = NULL;

	if (!view->attr->forks_above || forked->replaying ||
	    model->n_containers + 2 * model->n_queues <= view->attr->forks_above)
		return false;
	call = malloc(sizeof(*call) + message->size);
	if (!call || (!forked->child && !start_child(forked, view)))
		return false;
	*call = (struct waiting_call){ .ino = cy_view_identity(view),
				       .epoch = forked->epoch,
				       .size = message->size };
	memcpy(call->message, message->mem, message->size);
	DL_APPEND(forked->calls, call);
	call = NULL;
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

static void start_next(struct cy_forked *forked)
{
	struct cy_view view;

	while (forked->calls && !forked->child)
		if (cy_view_of(forked->fs, &(struct cy_caller){ 0 }, forked->calls->ino, &view) <
			    0 ||
		    !start_child(forked, &view))
			replay(forked, forked->calls->ino, forked->epoch);
}

void cy_forked_collect(struct cy_forked *forked)
{
	CY_AUTO_CLOSE int file = -1;
	int status = -1;

	if (!forked->child || waitpid(forked->child, &status, WNOHANG) == 0)
		return;
	forked->child = 0;
	file = cy_take_fd(&forked->file);
	if (status == 0)
		cy_texts_keep(forked->fs, forked->ino, cy_text_map(file));
	replay(forked, forked->ino, forked->child_epoch);
	if (forked->child_epoch != forked->epoch)
		cy_texts_expire(forked->fs, CY_NEVER);
	start_next(forked);
}

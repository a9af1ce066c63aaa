#include <spawn.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "common/file.h"
#include "fusefs/forked.h"
#include "fusefs/ops.h"
#include "fusefs/pagecache.h"
#include "fusefs/tree.h"
#include "fusefs/user.h"
#include "fusefs/watch.h"

enum {
	/* Above the largest placement, and all of libfuse's buffer that ever becomes resident. */
	MAX_WRITE = 128 << 10,
	TURN_USEC = 500, /* of serving calls, before the rest of the event loop has its turn */
};

static void negotiate(void *context, struct fuse_conn_info *connection)
{
	struct cy_fs *fs = context;

	fs->negotiated = true;
	/* DONT_MASK shows the mode that a program asked for, by which a temporary file is known. */
	connection->want =
		connection->capable & (FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_DONT_MASK |
				       FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_PARALLEL_DIROPS);
	connection->max_write = MAX_WRITE;
}

static const struct fuse_lowlevel_ops operations = {
	.init = negotiate,
	.lookup = cy_op_lookup,
	.getattr = cy_op_getattr,
	.setattr = cy_op_setattr,
	.access = cy_op_access,
	.opendir = cy_op_opendir,
	.readdir = cy_op_readdir,
	.mkdir = cy_op_mkdir,
	.rmdir = cy_op_rmdir,
	.create = cy_op_create,
	.unlink = cy_op_unlink,
	.rename = cy_op_rename,
	.open = cy_op_open,
	.read = cy_op_read,
	.write = cy_op_write,
	.flush = cy_op_flush,
	.fsync = cy_op_fsync,
	.release = cy_op_release,
	.poll = cy_op_poll,
};

static void committing(const struct cy_plan *plan, void *context)
{
	for (size_t i = 0; i < plan->n_changes; i++) {
		const struct cy_change *change = &plan->changes[i];

		cy_watch_note(context, change);
		if (change->kind == CY_CHANGE_CONTAINER && !change->container.after)
			cy_note_ended(context, change->container.object);
	}
}

static void changed(void *context)
{
	struct cy_fs *fs = context;

	clock_gettime(CLOCK_REALTIME, &fs->changed_at);
	cy_texts_expire(fs, CY_NEVER);
	cy_forked_outdate(fs->forked);
	cy_watch_wake(fs);
}

static bool detach(const char *path)
{
	const char *arguments[] = { "fusermount3", "-uzq", "--", path, nullptr };
	pid_t child;
	int status;

	if (umount2(path, MNT_DETACH) == 0)
		return true;
	return posix_spawnp(&child, arguments[0], nullptr, nullptr, (char **)arguments, environ) ==
		       0 &&
	       waitpid(child, &status, 0) == child && status == 0;
}

static int prepare_folder(const char *path, struct cy_error *err)
{
	struct statfs system = {};
	struct statx folder;
	int r;

	while (statfs(path, &system) < 0 && (errno == ENOTCONN || errno == ECONNABORTED))
		if (!detach(path))
			return cy_fail(err, EBUSY, "cannot clear the dead mount on %s", path);
	r = cy_make_folders(path, 0755);
	if (r < 0)
		return cy_fail(err, -r, "cannot create %s: %s", path, strerror(-r));
	if (statx(AT_FDCWD, path, 0, STATX_TYPE, &folder) < 0)
		return cy_fail(err, errno, "cannot mount on %s: %m", path);
	if (!S_ISDIR(folder.stx_mode))
		return cy_fail(err, ENOTDIR, "cannot mount on %s, which is not a folder", path);
	if (system.f_type == CY_FUSE_MAGIC && folder.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return cy_fail(err, EBUSY, "another daemon is already serving %s", path);
	return 0;
}

/* The kernel is not asked to check permissions, which would cost a round trip for each name. */
static int start_session(struct cy_fs *fs, const char *path, struct cy_error *err)
{
	const char *arguments[] = { "cpuyardd", "-ofsname=cpuyard,subtype=cpuyard,noexec,noatime",
				    "-oallow_other" };
	struct fuse_args args = FUSE_ARGS_INIT(fs->uid == 0 ? 3 : 2, (char **)arguments);
	CY_AUTO_FREE char *absolute = realpath(path, nullptr);

	if (!absolute)
		return cy_fail(err, errno, "cannot mount on %s: %m", path);
	fs->session = fuse_session_new(&args, &operations, sizeof(operations), fs);
	fuse_opt_free_args(&args);
	if (!fs->session)
		return cy_fail_oom(err);
	if (fuse_session_mount(fs->session, absolute) < 0)
		return cy_fail(
			err, EIO,
			"cannot mount on %s; that needs /dev/fuse, and either root or fusermount3",
			path);
	if (fcntl(cy_fs_fd(fs), F_SETFL, O_NONBLOCK) < 0)
		return cy_fail(err, errno, "cannot set up /dev/fuse: %m");
	return 0;
}

int cy_fs_mount(const char *path, struct cy_engine *engine, struct cy_fs **fs, struct cy_error *err)
{
	struct cy_fs *made;
	int r = prepare_folder(path, err);

	if (r < 0)
		return r;
	made = malloc(sizeof(*made));
	if (!made)
		return cy_fail_oom(err);
	*made = (struct cy_fs){
		.engine = engine,
		.model = cy_engine_model(engine),
		.uid = geteuid(),
		.gid = getegid(),
		.cpus = cy_set_new(),
		.nodes = cy_set_new(),
		.page_cache = cy_page_cache_new(),
	};
	clock_gettime(CLOCK_REALTIME, &made->mounted_at);
	made->changed_at = made->mounted_at;
	made->forked = cy_forked_new(made);
	r = made->cpus && made->nodes && made->page_cache && made->forked
		    ? start_session(made, path, err)
		    : cy_fail_oom(err);
	if (r < 0) {
		cy_fs_unmount(made);
		return r;
	}
	cy_engine_observe(engine, &(struct cy_observer){ committing, changed, made });
	*fs = made;
	return 0;
}

static void ignore(void *context)
{
}

void cy_fs_unmount(struct cy_fs *fs)
{
	if (!fs)
		return;
	cy_engine_observe(fs->engine, &(struct cy_observer){ .changed = ignore });
	cy_forked_free(fs->forked);
	cy_handles_free(fs);
	cy_users_free(fs);
	cy_texts_expire(fs, CY_NEVER);
	if (fs->session) {
		fuse_session_unmount(fs->session);
		fuse_session_destroy(fs->session);
	}
	free(fs->buffer.mem);
	free(fs->page_cache);
	for (size_t i = 0; i < CY_COUNT(fs->ended); i++)
		free(fs->ended[i].id);
	hwloc_bitmap_free(fs->cpus);
	hwloc_bitmap_free(fs->nodes);
	free(fs);
}

int cy_fs_fd(const struct cy_fs *fs)
{
	return fuse_session_fd(fs->session);
}

int cy_fs_serve(struct cy_fs *fs)
{
	cy_usec start = cy_now();

	cy_texts_expire(fs, start - CY_RECENT);
	do {
		int r = fuse_session_receive_buf(fs->session, &fs->buffer);

		if (fuse_session_exited(fs->session) || r == -ECONNABORTED)
			return -ENODEV;
		if (r <= 0)
			break;
		fuse_session_process_buf(fs->session, &fs->buffer);
		/* If libfuse refuses the kernel's first message, no call ever follows. */
		if (!fs->negotiated)
			return -ENODEV;
	} while (cy_now() < start + TURN_USEC);
	return 0;
}

void cy_fs_child_ended(struct cy_fs *fs)
{
	cy_forked_collect(fs->forked);
}

#include "fusefs/call.h"

#include <signal.h>
#include <stdio.h>

#include "common/file.h"

/* Whatever the signal was, a fatal one shows as SIGKILL pending for each thread. */
static bool is_dying(pid_t thread)
{
	static const char key[] = "\nSigPnd:";
	CY_AUTO_BUF struct cy_buf status = {};
	const char *pending;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	if (cy_read_file(AT_FDCWD, path, 1 << 20, &status) < 0)
		return false;
	pending = strstr(cy_buf_text(&status), key);
	return pending && strtoull(pending + strlen(key), nullptr, 16) & 1 << (SIGKILL - 1);
}

/*
 * FUSE cannot have a call restarted, so EINTR for just any signal would fail a shell's echo
 * whenever one of its children happened to exit.
 */
static void interrupted(fuse_req_t req, void *context)
{
	struct cy_fs_call *call = context;

	if (!call->firm && is_dying(fuse_req_ctx(req)->pid))
		cy_engine_cancel(call->fs->engine, &call->request);
}

void cy_fs_call_submit(struct cy_fs_call *call)
{
	/* libfuse would call back at once, about a request that the engine has not seen yet. */
	if (!fuse_req_interrupted(call->req))
		fuse_req_interrupt_func(call->req, interrupted, call);
	cy_engine_submit(call->fs->engine, &call->request);
}

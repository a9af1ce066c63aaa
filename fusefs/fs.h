/* The state of one mount, for the files of this folder. */
#pragma once

#include <fuse_lowlevel.h>

#include "fusefs/fusefs.h"

struct cy_fs {
	struct cy_engine *engine;
	struct cy_model *model;
	struct fuse_session *session;
	struct fuse_buf buffer;
	bool negotiated;
	uid_t uid;
	gid_t gid;
	struct timespec mounted_at, changed_at;
	cy_set *cpus, *nodes; /* working space for one value */

	struct cy_forked *forked;
	struct cy_page_cache *page_cache;
	struct cy_user *users;
	struct cy_private *privates;
	struct cy_tree handles;
	struct cy_handle *event_watchers, *pool_watchers; /* polled, and asleep */
	bool pools_changed;   /* since their watchers were last looked at */
	uint64_t last_number; /* of handles and private files */
	struct {
		uint64_t serial;
		char *id;
	} ended[512];		   /* the latest containers to end, by serial */
	struct cy_text *recent[4]; /* costly texts, for the open that follows a stat */
};

static inline struct cy_caller cy_caller_of(fuse_req_t req)
{
	const struct fuse_ctx *context = fuse_req_ctx(req);

	return (struct cy_caller){ context->uid, context->gid, context->pid };
}

/* Takes a negative errno. A call that has been put by gets its reply when it is served again. */
static inline void cy_reply_failure(fuse_req_t req, int r)
{
	if (r == -EINPROGRESS)
		fuse_reply_none(req);
	else
		fuse_reply_err(req, -r);
}

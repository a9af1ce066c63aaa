/* A caller's request on its way through the engine, with the reply held back until it is done. */
#pragma once

#include "fusefs/fs.h"

/* Part of a larger structure, which `done` frees. */
struct cy_fs_call {
	struct cy_request request;
	struct cy_fs *fs;
	fuse_req_t req;
	bool firm; /* it cleans up, so it runs whatever becomes of the caller */
};

/* The request is withdrawn if its caller is killed before its turn. */
void cy_fs_call_submit(struct cy_fs_call *call);

/*
 * What a writer has been given so far, and the job that one call makes of it. job.c knows when each
 * kind of file has been told enough; writer.c takes the calls, and replies to them.
 */
#pragma once

#include "fusefs/call.h"
#include "fusefs/handle.h"

struct cy_writer {
	enum cy_input input;
	struct cy_buf file; /* its path in the mount */
	struct cy_buf name; /* the ID, or the path of the queue */
	const struct cy_setting *setting;
	bool of_queue, appends, exclusive;
	uint64_t serial;  /* of the container or queue; 0 until a new placement is decided */
	pid_t pid;	  /* of whoever wrote last */
	uint64_t process; /* likewise, as a flush names it */
	off_t offset;	  /* of the last write */

	struct cy_buf text;  /* written, and not yet parsed */
	struct cy_buf value; /* a setting, as it was last submitted */
	struct cy_ask ask;   /* parsed, and not yet submitted */
	size_t size;	     /* of the writes that make up the next request */
	bool undecided;	     /* closing has something to decide */
	bool gathering;	     /* a new placement that has not been submitted yet */
	bool in_pids;	     /* the last key was pid */
	bool created;	     /* the placement is new with this descriptor */
	bool answered;	     /* the answer to a question has been read */
	int failed;	     /* what every later write gets */
};

enum cy_occasion { CY_ON_WRITE, CY_ON_CLOSE, CY_ON_READ, CY_ON_RENAME };

struct cy_job {
	struct cy_fs_call call;
	struct cy_handle *handle;
	enum cy_occasion occasion;
	size_t size; /* of the write or read */
	off_t offset;
	struct cy_private *scratch; /* that is being renamed */
	struct cy_buf text, explanation;
	struct cy_ask ask;
	bool creates; /* a placement that is not there yet */
	struct cy_error error;
};

/* Turns the writer's text into the job's request. Returns 1, or 0 if there is none to make yet. */
int cy_job_prepare(struct cy_job *job);

#include "fusefs/writer.h"

#include "fusefs/job.h"
#include "fusefs/private.h"
#include "fusefs/tree.h"

/* The buffers of stdio, of pipes and of the kernel are all multiples of this. */
enum { BLOCK = 1024 };

int cy_writer_new(const struct cy_view *view, int flags, struct cy_writer **writer,
		  struct cy_error *err)
{
	struct cy_writer *made;

	if (view->attr->input == CY_INPUT_NONE)
		return cy_fail(err, EACCES, "this file is read-only");
	made = calloc(1, sizeof(*made));
	if (!made)
		return cy_fail_oom(err);
	made->input = view->attr->input;
	made->setting = view->setting;
	made->appends = flags & O_APPEND;
	made->pid = view->caller.pid;
	cy_view_path(view, nullptr, &made->file);
	if (view->queue) {
		cy_buf_puts(&made->name, view->queue->path);
		made->serial = view->queue->serial;
		made->of_queue = true;
	} else if (view->container) {
		cy_buf_puts(&made->name, view->container->id);
		made->serial = view->container->serial;
	} else if (made->input == CY_INPUT_PLACEMENT) {
		cy_buf_puts(&made->name, view->private_file->name);
		made->exclusive = flags & O_EXCL;
		made->gathering = true;
	}
	if (made->file.failed || made->name.failed) {
		cy_writer_free(made);
		return cy_fail_oom(err);
	}
	*writer = made;
	return 0;
}

static void start_over(struct cy_writer *writer)
{
	cy_buf_free(&writer->text);
	cy_ask_clear(&writer->ask);
	writer->size = 0;
	writer->undecided = false;
}

void cy_writer_free(struct cy_writer *writer)
{
	if (!writer)
		return;
	start_over(writer);
	cy_buf_free(&writer->file);
	cy_buf_free(&writer->name);
	cy_buf_free(&writer->value);
	free(writer);
}

size_t cy_writer_size(const struct cy_writer *writer)
{
	return writer->size + writer->value.length;
}

/* Whether it is written a question, to which it then reads the answer. */
static bool asks(const struct cy_writer *writer)
{
	return writer->input == CY_INPUT_EXPLAIN || writer->input == CY_INPUT_CHECK;
}

static void reply(struct cy_job *job, int result)
{
	struct cy_handle *handle = job->handle;
	fuse_req_t req = job->call.req;

	cy_handle_account(handle);
	if (result < 0 || job->occasion == CY_ON_CLOSE || job->occasion == CY_ON_RENAME)
		fuse_reply_err(req, -result);
	else if (job->occasion == CY_ON_WRITE)
		fuse_reply_write(req, job->size);
	else
		cy_handle_read(handle, req, job->size, job->offset);
	if (job->occasion == CY_ON_RENAME) {
		if (result == 0)
			cy_private_unlink(handle->fs, job->scratch);
		cy_private_unref(handle->fs, job->scratch);
		cy_handle_free(handle);
	}
	cy_buf_free(&job->text);
	cy_buf_free(&job->explanation);
	cy_ask_clear(&job->ask);
	free(job);
}

static struct cy_text *line_of(const char *prefix, const char *text)
{
	struct cy_buf buf = {};

	cy_buf_printf(&buf, "%s%s\n", prefix, text);
	return cy_text_take(&buf);
}

/* Takes the reference. */
static void remember_answer(struct cy_handle *handle, struct cy_text *answer)
{
	struct cy_text **last = cy_user_answer(handle->user, handle->writer->input);

	cy_text_unref(*last);
	*last = answer;
}

static void withdrawn(struct cy_request *request)
{
	struct cy_job *job = cy_container_of(request, struct cy_job, call.request);
	struct cy_writer *writer = job->handle->writer;

	if (!cy_model_container_by_serial(job->call.fs->model, writer->serial))
		writer->failed = job->error.code;
	reply(job, -job->error.code);
}

/* A placement that was refused while it was being made leaves nothing behind. */
static void refuse(struct cy_job *job)
{
	struct cy_handle *handle = job->handle;
	struct cy_writer *writer = handle->writer;
	struct cy_request *request = &job->call.request;

	start_over(writer);
	cy_handle_answer(handle, line_of("", job->error.text));
	if (asks(writer)) {
		remember_answer(handle, line_of("refused: ", job->error.text));
		writer->failed = job->error.code;
		writer->answered = true;
	} else if (writer->input == CY_INPUT_PLACEMENT && !writer->serial) {
		cy_private_unlink(handle->fs, handle->private_file);
		writer->failed = job->error.code;
	} else if (writer->created &&
		   cy_model_container_by_serial(handle->fs->model, writer->serial)) {
		*request = (struct cy_request){
			.kind = CY_RELEASE,
			.caller = request->caller,
			.file = request->file,
			.name = writer->name.data,
			.serial = writer->serial,
			.if_unused = true,
			.done = withdrawn,
		};
		job->call.firm = true;
		cy_engine_submit(handle->fs->engine, request);
		return;
	}
	reply(job, -job->error.code);
}

/* For a refusal that the engine has not seen, and so has not recorded. */
static void refuse_here(struct cy_job *job)
{
	cy_engine_refuse(job->call.fs->engine, job->handle->opener.uid, job->call.request.file,
			 &job->error);
	refuse(job);
}

static int take_answer(struct cy_job *job)
{
	struct cy_text *answer = cy_text_take(&job->explanation);

	remember_answer(job->handle, cy_text_ref(answer));
	cy_handle_answer(job->handle, answer);
	return answer ? 0 : -ENOMEM;
}

static void decided(struct cy_request *request)
{
	struct cy_job *job = cy_container_of(request, struct cy_job, call.request);
	struct cy_handle *handle = job->handle;
	struct cy_writer *writer = handle->writer;

	/* To `explain`, a refusal is an answer like any other. */
	if (request->result < 0 &&
	    !(writer->input == CY_INPUT_EXPLAIN && job->explanation.length)) {
		job->error = request->error;
		job->error.code = -request->result;
		if (writer->input == CY_INPUT_CHECK && job->occasion == CY_ON_CLOSE) {
			remember_answer(handle, line_of("refused: ", job->error.text));
			reply(job, request->result);
		} else {
			refuse(job);
		}
		return;
	}
	if (writer->input == CY_INPUT_PLACEMENT && !writer->serial) {
		writer->serial = handle->private_file->serial = request->serial;
		writer->created = job->creates;
		cy_private_unlink(handle->fs, handle->private_file);
	}
	reply(job, asks(writer) ? take_answer(job) : 0);
}

/* Submits what has been written so far if it makes a request, and otherwise replies. */
static void advance(struct cy_job *job)
{
	struct cy_writer *writer = job->handle->writer;
	struct cy_request *request = &job->call.request;
	int r = cy_job_prepare(job);

	if (r > 0 && job->text.failed)
		r = cy_fail_oom(&job->error);
	if (r < 0) {
		refuse_here(job);
	} else if (r == 0) {
		reply(job, 0);
	} else {
		if (!asks(writer))
			start_over(writer);
		writer->undecided = false;
		request->text = cy_buf_text(&job->text);
		request->length = job->text.length;
		cy_fs_call_submit(&job->call);
	}
}

/*
 * Rights are those of whoever opened the file, or a set-user-ID program could be made to write
 * with its own. Replies and returns nullptr if memory ran out.
 */
static struct cy_job *job_new(struct cy_handle *handle, fuse_req_t req, enum cy_occasion occasion,
			      size_t size, off_t offset)
{
	struct cy_writer *writer = handle->writer;
	struct cy_job *job = malloc(sizeof(*job));

	if (!job) {
		fuse_reply_err(req, ENOMEM);
		return nullptr;
	}
	*job = (struct cy_job){
		.call = { .fs = handle->fs, .req = req },
		.handle = handle,
		.occasion = occasion,
		.size = size,
		.offset = offset,
	};
	job->call.request = (struct cy_request){
		.caller = { handle->opener.uid, handle->opener.gid, writer->pid },
		.file = writer->file.data,
		.name = writer->name.data,
		.setting = writer->setting,
		.ask = &job->ask,
		.serial = writer->serial,
		.explanation = asks(writer) ? &job->explanation : nullptr,
		.done = decided,
	};
	return job;
}

static int take_bytes(struct cy_job *job, const char *bytes, size_t length)
{
	struct cy_writer *writer = job->handle->writer;
	bool whole = writer->input == CY_INPUT_CONFIG || writer->input == CY_INPUT_CHECK;

	if (writer->input == CY_INPUT_CONFIG && job->occasion != CY_ON_RENAME)
		return cy_fail(
			&job->error, job->handle->user->admin ? EINVAL : EACCES,
			"nothing marks the end of a direct write; rename a scratch file such as .new over it, or use cpuyard apply");
	writer->size += length;
	if (whole && writer->size > CY_MAX_CONFIG_BYTES)
		return cy_fail(&job->error, EFBIG, "settings take at most %d MiB",
			       CY_MAX_CONFIG_BYTES >> 20);
	if (!whole && writer->size > CY_MAX_PLACEMENT_BYTES)
		return cy_fail(&job->error, EFBIG, "this file takes at most %d KiB",
			       CY_MAX_PLACEMENT_BYTES >> 10);
	if (writer->size > BLOCK && cy_user_check(job->handle->user, &job->error) < 0)
		return -EFBIG;
	cy_buf_add(&writer->text, bytes, length);
	writer->undecided = true;
	return writer->text.failed ? cy_fail_oom(&job->error) : 0;
}

static void write_scratch(struct cy_handle *handle, fuse_req_t req, const char *bytes,
			  size_t length, off_t offset)
{
	struct cy_error err;

	if (handle->writer->appends)
		offset = (off_t)handle->private_file->content.length;
	if (cy_scratch_write(handle->private_file, bytes, length, offset, &err) == 0) {
		fuse_reply_write(req, length);
		return;
	}
	cy_engine_refuse(handle->fs->engine, handle->opener.uid, handle->writer->file.data, &err);
	fuse_reply_err(req, err.code);
}

void cy_writer_write(struct cy_handle *handle, fuse_req_t req, const char *bytes, size_t length,
		     off_t offset, uint64_t process)
{
	struct cy_writer *writer = handle->writer;
	struct cy_job *job;

	if (writer->input == CY_INPUT_SCRATCH) {
		write_scratch(handle, req, bytes, length, offset);
		return;
	}
	if (writer->failed) {
		fuse_reply_err(req, writer->failed);
		return;
	}
	if (writer->answered)
		start_over(writer);
	if (offset <= writer->offset && !writer->appends)
		cy_buf_free(&writer->value);
	writer->answered = false;
	writer->offset = offset;
	writer->pid = fuse_req_ctx(req)->pid;
	writer->process = process;
	cy_handle_answer(handle, nullptr);
	job = job_new(handle, req, CY_ON_WRITE, length, offset);
	if (!job)
		return;
	if (take_bytes(job, bytes, length) < 0)
		refuse_here(job);
	else if (length && length % BLOCK == 0 && bytes[length - 1] != '\n')
		reply(job, 0); /* a full buffer, which may end in the middle of a word */
	else
		advance(job);
}

/* A subshell's exit closes its copy of the descriptor, in the middle of its parent's text. */
void cy_writer_flush(struct cy_handle *handle, fuse_req_t req, uint64_t process)
{
	const struct cy_writer *writer = handle->writer;
	struct cy_job *job;

	if (!writer->undecided || (process && writer->process && process != writer->process)) {
		fuse_reply_err(req, 0);
		return;
	}
	job = job_new(handle, req, CY_ON_CLOSE, 0, 0);
	if (job)
		advance(job);
}

void cy_writer_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset)
{
	struct cy_writer *writer = handle->writer;
	struct cy_job *job;

	cy_buf_free(&writer->value);
	if (asks(writer))
		writer->failed = 0;
	if (!asks(writer) || writer->answered) {
		cy_handle_read(handle, req, size, offset);
		return;
	}
	writer->answered = true;
	job = job_new(handle, req, CY_ON_READ, size, offset);
	if (job)
		advance(job);
}

void cy_writer_replace(struct cy_handle *handle, fuse_req_t req, struct cy_private *scratch)
{
	struct cy_job *job = job_new(handle, req, CY_ON_RENAME, 0, 0);
	int r;

	if (!job) {
		cy_handle_free(handle);
		return;
	}
	job->scratch = cy_private_ref(scratch);
	if (scratch->incomplete)
		r = cy_fail(&job->error, EFBIG, "%s is incomplete, since a write to it was refused",
			    scratch->name);
	else
		r = take_bytes(job, cy_buf_text(&scratch->content), scratch->content.length);
	if (r < 0)
		refuse_here(job);
	else
		advance(job);
}

#include "fusefs/writer.h"

#include <strings.h>

#include "common/reader.h"
#include "fusefs/call.h"
#include "fusefs/tree.h"
#include "fusefs/user.h"

/* The buffers of stdio, of pipes and of the kernel are all multiples of this. */
enum { BLOCK = 1024 };

struct cy_writer {
	enum cy_input input;
	struct cy_buf file, name;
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

enum occasion { ON_WRITE, ON_CLOSE, ON_READ, ON_RENAME };

struct job {
	struct cy_fs_call call;
	struct cy_handle *handle;
	enum occasion occasion;
	size_t size; /* of the write or read */
	off_t offset;
	struct cy_private *scratch;
	struct cy_buf text, explanation;
	struct cy_ask ask;
	bool creates;
	struct cy_error error;
};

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
	cy_view_path(view, NULL, &made->file);
	if (view->queue) {
		cy_buf_puts(&made->name, view->queue->path);
		made->serial = view->queue->serial;
		made->of_queue = true;
	} else if (view->container) {
		cy_buf_puts(&made->name, view->container->id);
		made->serial = view->container->serial;
	} else if (made->input == CY_INPUT_PLACEMENT) {
		cy_buf_puts(&made->name, view->private->name);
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

static struct cy_buf take_buf(struct cy_buf *buf)
{
	struct cy_buf taken = *buf;

	*buf = (struct cy_buf){ 0 };
	return taken;
}

/* Parsing */

static bool ends_in_pids(const struct cy_buf *text)
{
	CY_AUTO_READER struct cy_reader reader = { 0 };
	struct cy_pair pair;
	bool found = false;

	if (cy_reader_open(&reader, cy_buf_text(text), text->length, NULL) == 0)
		while (cy_read_pair(&reader, &pair, NULL) > 0)
			found = strcasecmp(pair.key, "pid") == 0;
	return found;
}

/* Moves the text into the ask, and returns the number of its pairs. */
static int gather(struct cy_writer *writer, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = { 0 };
	const char *written = cy_buf_text(&writer->text);
	char first = written[strspn(written, " \t\r\n,")];
	int pairs;

	/* bash sends "pid=$(pgrep x)" a line at a time. */
	if (writer->in_pids && first >= '0' && first <= '9')
		cy_buf_puts(&text, "pid= ");
	cy_buf_add(&text, written, writer->text.length);
	cy_buf_free(&writer->text);
	if (text.failed)
		return cy_fail_oom(err);
	pairs = cy_ask_parse(&writer->ask, text.data, text.length, err);
	if (pairs)
		writer->in_pids = cy_ask_names(&writer->ask, CY_KEY_PID) && ends_in_pids(&text);
	return pairs;
}

static bool says_enough(const struct cy_ask *ask)
{
	return cy_ask_names(ask, CY_KEY_MODE) && cy_ask_names(ask, CY_KEY_VCORES) &&
	       (cy_ask_names(ask, CY_KEY_QUEUE) || cy_ask_names(ask, CY_KEY_PID) ||
		cy_ask_names(ask, CY_KEY_CGROUP));
}

static int read_value(struct cy_reader *reader, const struct cy_buf *text, const char **value,
		      struct cy_error *err)
{
	int r = cy_reader_open(reader, cy_buf_text(text), text->length, err);

	return r < 0 ? r : cy_read_value(reader, value, err);
}

static bool is_blank(const struct cy_buf *text)
{
	CY_AUTO_READER struct cy_reader reader = { 0 };
	const char *value;

	return read_value(&reader, text, &value, NULL) == 0 && !*value;
}

static bool is_one_value(const struct cy_writer *writer, const struct cy_buf *text)
{
	CY_AUTO_READER struct cy_reader reader = { 0 };
	const struct cy_setting *setting = writer->setting;
	void *settings = writer->of_queue ? (void *)cy_queue_settings_new(NULL)
					  : (void *)cy_node_settings_new(NULL);
	const char *value;
	bool parsed;

	if (!settings)
		return false;
	parsed = read_value(&reader, text, &value, NULL) == 0 &&
		 setting->parse(settings, setting->resource, value, NULL) >= 0;
	if (writer->of_queue)
		cy_queue_settings_free(settings);
	else
		cy_node_settings_free(settings);
	return parsed;
}

/* From text to a request. Each returns 1 if it has made one, and 0 if there is none yet. */

static int prepare_placement(struct job *job, struct cy_writer *writer)
{
	struct cy_request *request = &job->call.request;
	bool first = !writer->ask.named;
	int pairs = gather(writer, &job->error);

	if (pairs < 0)
		return pairs;
	if (!writer->ask.named && writer->gathering && job->occasion == ON_RENAME)
		return cy_fail(&job->error, EINVAL, "a new placement needs at least one key=value");
	if (!writer->ask.named)
		return 0;
	if (writer->gathering && job->occasion == ON_WRITE && !(first && pairs >= 2) &&
	    !says_enough(&writer->ask))
		return 0;
	job->creates = writer->gathering && !cy_model_container(job->call.fs->model, request->name);
	request->kind = CY_PLACE;
	request->exclusive = writer->gathering && writer->exclusive;
	request->afresh = writer->created;
	job->ask = writer->ask;
	writer->ask = (struct cy_ask){ 0 };
	writer->gathering = false;
	return 1;
}

static int prepare_procs(struct job *job, struct cy_writer *writer)
{
	CY_AUTO_READER struct cy_reader reader = { 0 };
	const char *pids;
	int r = read_value(&reader, &writer->text, &pids, &job->error);

	cy_buf_free(&writer->text);
	if (r < 0 || !*pids)
		return r;
	r = cy_ask_set(&job->ask, "pid", pids, &job->error);
	job->call.request.kind = CY_PLACE;
	return r < 0 ? r : 1;
}

/* "vcores=8\n" and then "memory=16G\n" are one value; "stopped\n" and then "running\n" are two. */
static int prepare_setting(struct job *job, struct cy_writer *writer)
{
	struct cy_buf *value = &writer->value;
	bool joined = value->length && value->length < CY_MAX_PLACEMENT_BYTES;

	if (is_blank(&writer->text) && (value->length || job->occasion == ON_WRITE)) {
		cy_buf_free(&writer->text);
		writer->undecided = !value->length;
		return 0;
	}
	if (joined) {
		cy_buf_putc(value, '\n');
		cy_buf_add(value, writer->text.data, writer->text.length);
	}
	if (!joined || !is_one_value(writer, value)) {
		cy_buf_free(value);
		*value = take_buf(&writer->text);
	}
	cy_buf_add(&job->text, cy_buf_text(value), value->length);
	job->text.failed |= value->failed;
	job->call.request.kind = writer->of_queue ? CY_SET_QUEUE : CY_SET_NODE;
	return 1;
}

static int prepare_config(struct job *job, struct cy_writer *writer)
{
	job->call.request.kind = CY_CONFIGURE;
	job->text = take_buf(&writer->text);
	return 1;
}

/* A question is kept after it has been put, since more of it may follow a close. */
static int prepare_check(struct job *job, struct cy_writer *writer)
{
	if (job->occasion == ON_WRITE)
		return 0;
	job->call.request.kind = CY_CONFIGURE;
	cy_buf_add(&job->text, cy_buf_text(&writer->text), writer->text.length);
	return 1;
}

static int prepare_explain(struct job *job, struct cy_writer *writer)
{
	int r = gather(writer, &job->error);

	job->call.request.kind = CY_PLACE;
	job->call.request.name = NULL;
	job->call.request.ask = &writer->ask;
	return r < 0 ? r : job->occasion != ON_WRITE;
}

static int (*const preparers[])(struct job *job, struct cy_writer *writer) = {
	[CY_INPUT_SETTING] = prepare_setting, [CY_INPUT_PLACEMENT] = prepare_placement,
	[CY_INPUT_PROCS] = prepare_procs,     [CY_INPUT_CONFIG] = prepare_config,
	[CY_INPUT_CHECK] = prepare_check,     [CY_INPUT_EXPLAIN] = prepare_explain,
};

/* From the outcome to the reply */

static void reply(struct job *job, int result)
{
	struct cy_handle *handle = job->handle;
	fuse_req_t req = job->call.req;

	cy_handle_account(handle);
	if (result < 0 || job->occasion == ON_CLOSE || job->occasion == ON_RENAME)
		fuse_reply_err(req, -result);
	else if (job->occasion == ON_WRITE)
		fuse_reply_write(req, job->size);
	else
		cy_handle_read(handle, req, job->size, job->offset);
	if (job->occasion == ON_RENAME) {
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
	struct cy_buf buf = { 0 };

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
	struct job *job = cy_container_of(request, struct job, call.request);
	struct cy_writer *writer = job->handle->writer;

	if (!cy_model_container_by_serial(job->call.fs->model, writer->serial))
		writer->failed = job->error.code;
	reply(job, -job->error.code);
}

/* A placement that was refused while it was being made leaves nothing behind. */
static void refuse(struct job *job)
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
		cy_private_unlink(handle->fs, handle->private);
		writer->failed = job->error.code;
	} else if (writer->created &&
		   cy_model_container_by_serial(handle->fs->model, writer->serial)) {
		*request = (struct cy_request){ CY_RELEASE,	   request->caller,
						request->file,	   writer->name.data,
						.if_unused = true, .serial = writer->serial,
						.done = withdrawn };
		fuse_req_interrupt_func(job->call.req, NULL, NULL);
		cy_engine_submit(handle->fs->engine, request);
		return;
	}
	reply(job, -job->error.code);
}

static void refuse_here(struct job *job)
{
	cy_engine_refuse(job->call.fs->engine, job->handle->opener.uid, job->call.request.file,
			 &job->error);
	refuse(job);
}

static int take_answer(struct job *job)
{
	struct cy_text *answer = cy_text_take(&job->explanation);

	remember_answer(job->handle, cy_text_ref(answer));
	cy_handle_answer(job->handle, answer);
	return answer ? 0 : -ENOMEM;
}

static void decided(struct cy_request *request)
{
	struct job *job = cy_container_of(request, struct job, call.request);
	struct cy_handle *handle = job->handle;
	struct cy_writer *writer = handle->writer;

	/* To `explain`, a refusal is an answer like any other. */
	if (request->result < 0 &&
	    !(writer->input == CY_INPUT_EXPLAIN && job->explanation.length)) {
		job->error = request->error;
		job->error.code = -request->result;
		if (writer->input == CY_INPUT_CHECK && job->occasion == ON_CLOSE) {
			remember_answer(handle, line_of("refused: ", job->error.text));
			reply(job, request->result);
		} else {
			refuse(job);
		}
		return;
	}
	if (writer->input == CY_INPUT_PLACEMENT && !writer->serial) {
		writer->serial = handle->private->serial = request->serial;
		writer->created = job->creates;
		cy_private_unlink(handle->fs, handle->private);
	}
	reply(job, asks(writer) ? take_answer(job) : 0);
}

static void advance(struct job *job)
{
	struct cy_writer *writer = job->handle->writer;
	struct cy_request *request = &job->call.request;
	int r = preparers[writer->input](job, writer);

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
 * with its own. Replies and returns NULL if memory ran out.
 */
static struct job *job_new(struct cy_handle *handle, fuse_req_t req, enum occasion occasion,
			   size_t size, off_t offset)
{
	struct cy_writer *writer = handle->writer;
	struct job *job = malloc(sizeof(*job));

	if (!job) {
		fuse_reply_err(req, ENOMEM);
		return NULL;
	}
	*job = (struct job){ { .fs = handle->fs, .req = req }, handle, occasion, size, offset };
	job->call.request = (struct cy_request){
		.caller = { handle->opener.uid, handle->opener.gid, writer->pid },
		.file = writer->file.data,
		.name = writer->name.data,
		.setting = writer->setting,
		.ask = &job->ask,
		.serial = writer->serial,
		.explanation = asks(writer) ? &job->explanation : NULL,
		.done = decided,
	};
	return job;
}

static int take_bytes(struct job *job, const char *bytes, size_t length)
{
	struct cy_writer *writer = job->handle->writer;
	bool whole = writer->input == CY_INPUT_CONFIG || writer->input == CY_INPUT_CHECK;

	if (writer->input == CY_INPUT_CONFIG && job->occasion != ON_RENAME)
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
		offset = (off_t)handle->private->content.length;
	if (cy_scratch_write(handle->private, bytes, length, offset, &err) == 0) {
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
	struct job *job;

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
	cy_handle_answer(handle, NULL);
	job = job_new(handle, req, ON_WRITE, length, offset);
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
	struct job *job;

	if (!writer->undecided || (process && writer->process && process != writer->process)) {
		fuse_reply_err(req, 0);
		return;
	}
	job = job_new(handle, req, ON_CLOSE, 0, 0);
	if (job)
		advance(job);
}

void cy_writer_read(struct cy_handle *handle, fuse_req_t req, size_t size, off_t offset)
{
	struct cy_writer *writer = handle->writer;
	struct job *job;

	cy_buf_free(&writer->value);
	if (asks(writer))
		writer->failed = 0;
	if (!asks(writer) || writer->answered) {
		cy_handle_read(handle, req, size, offset);
		return;
	}
	writer->answered = true;
	job = job_new(handle, req, ON_READ, size, offset);
	if (job)
		advance(job);
}

void cy_writer_replace(struct cy_handle *handle, fuse_req_t req, struct cy_private *scratch)
{
	struct job *job = job_new(handle, req, ON_RENAME, 0, 0);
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

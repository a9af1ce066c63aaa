#include "fusefs/job.h"

#include <strings.h>

#include "common/reader.h"

static bool ends_in_pids(const struct cy_buf *text)
{
	CY_AUTO_READER struct cy_reader reader = {};
	struct cy_pair pair;
	bool found = false;

	if (cy_reader_open(&reader, cy_buf_text(text), text->length, nullptr) == 0)
		while (cy_read_pair(&reader, &pair, nullptr) > 0)
			found = strcasecmp(pair.key, "pid") == 0;
	return found;
}

/* Moves the text into the ask, and returns the number of its pairs. */
static int gather(struct cy_writer *writer, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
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
	CY_AUTO_READER struct cy_reader reader = {};
	const char *value;

	return read_value(&reader, text, &value, nullptr) == 0 && !*value;
}

static bool is_one_value(const struct cy_writer *writer, const struct cy_buf *text)
{
	CY_AUTO_READER struct cy_reader reader = {};
	const struct cy_setting *setting = writer->setting;
	void *settings = writer->of_queue ? (void *)cy_queue_settings_new(nullptr)
					  : (void *)cy_node_settings_new(nullptr);
	const char *value;
	bool parsed;

	if (!settings)
		return false;
	parsed = read_value(&reader, text, &value, nullptr) == 0 &&
		 setting->parse(settings, setting->resource, value, nullptr) >= 0;
	if (writer->of_queue)
		cy_queue_settings_free(settings);
	else
		cy_node_settings_free(settings);
	return parsed;
}

static int prepare_placement(struct cy_job *job, struct cy_writer *writer)
{
	struct cy_request *request = &job->call.request;
	bool first = !writer->ask.named;
	int pairs = gather(writer, &job->error);

	if (pairs < 0)
		return pairs;
	if (!writer->ask.named && writer->gathering && job->occasion == CY_ON_RENAME)
		return cy_fail(&job->error, EINVAL, "a new placement needs at least one key=value");
	if (!writer->ask.named)
		return 0;
	if (writer->gathering && job->occasion == CY_ON_WRITE && !(first && pairs >= 2) &&
	    !says_enough(&writer->ask))
		return 0;
	job->creates = writer->gathering && !cy_model_container(job->call.fs->model, request->name);
	request->kind = CY_PLACE;
	request->exclusive = writer->gathering && writer->exclusive;
	request->afresh = writer->created;
	job->ask = writer->ask;
	writer->ask = (struct cy_ask){};
	writer->gathering = false;
	return 1;
}

static int prepare_procs(struct cy_job *job, struct cy_writer *writer)
{
	CY_AUTO_READER struct cy_reader reader = {};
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
static int prepare_setting(struct cy_job *job, struct cy_writer *writer)
{
	struct cy_buf *value = &writer->value;
	bool joined = value->length && value->length < CY_MAX_PLACEMENT_BYTES;

	if (is_blank(&writer->text) && (value->length || job->occasion == CY_ON_WRITE)) {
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
		*value = cy_buf_take(&writer->text);
	}
	cy_buf_add(&job->text, cy_buf_text(value), value->length);
	job->text.failed |= value->failed;
	job->call.request.kind = writer->of_queue ? CY_SET_QUEUE : CY_SET_NODE;
	return 1;
}

static int prepare_config(struct cy_job *job, struct cy_writer *writer)
{
	job->call.request.kind = CY_CONFIGURE;
	job->text = cy_buf_take(&writer->text);
	return 1;
}

/* A question is kept after it has been put, since more of it may follow a close. */
static int prepare_check(struct cy_job *job, struct cy_writer *writer)
{
	if (job->occasion == CY_ON_WRITE)
		return 0;
	job->call.request.kind = CY_CONFIGURE;
	cy_buf_add(&job->text, cy_buf_text(&writer->text), writer->text.length);
	return 1;
}

static int prepare_explain(struct cy_job *job, struct cy_writer *writer)
{
	int r = gather(writer, &job->error);

	job->call.request.kind = CY_PLACE;
	job->call.request.name = nullptr;
	job->call.request.ask = &writer->ask;
	return r < 0 ? r : job->occasion != CY_ON_WRITE;
}

static int (*const preparers[])(struct cy_job *job, struct cy_writer *writer) = {
	[CY_INPUT_SETTING] = prepare_setting, [CY_INPUT_PLACEMENT] = prepare_placement,
	[CY_INPUT_PROCS] = prepare_procs,     [CY_INPUT_CONFIG] = prepare_config,
	[CY_INPUT_CHECK] = prepare_check,     [CY_INPUT_EXPLAIN] = prepare_explain,
};

int cy_job_prepare(struct cy_job *job)
{
	struct cy_writer *writer = job->handle->writer;

	return preparers[writer->input](job, writer);
}

/* Reads and writes the text of `config`. */
#include "partitioner/config.h"

#include <strings.h>

#include "common/reader.h"
#include "partitioner/names.h"

/* The section that entries go to. */
struct section {
	const struct cy_setting *table;
	void *settings;
	struct cy_ask *ask;
};

static int add_queue(struct cy_config *config, const char *path, size_t length,
		     struct cy_config_queue **found, struct cy_error *err)
{
	const char *slash = memrchr(path, '/', length);
	struct cy_config_queue *queue;
	int r;

	HASH_FIND(hh, config->queues, path, length, *found);
	if (*found)
		return 0;
	r = slash ? add_queue(config, path, slash - path, found, err) : 0;
	if (r < 0)
		return r;
	if (HASH_COUNT(config->queues) > CY_MAX_QUEUES)
		return cy_fail(err, EFBIG, "there can be at most %d queues", CY_MAX_QUEUES);
	queue = calloc(1, sizeof(*queue) + length + 1);
	if (!queue)
		return cy_fail_oom(err);
	memcpy(queue->path, path, length);
	HASH_ADD_KEYPTR(hh, config->queues, queue->path, length, queue);
	if (!queue->hh.tbl) {
		free(queue);
		return cy_fail_oom(err);
	}
	*found = queue;
	queue->settings = cy_streq(queue->path, CY_ROOT_QUEUE) ? cy_root_settings_new()
							       : cy_queue_settings_new(nullptr);
	return queue->settings ? 0 : cy_fail_oom(err);
}

static int claim_header(unsigned int *header_line, unsigned int line, struct cy_error *err)
{
	if (*header_line)
		return cy_fail(err, EINVAL, "this section is also on line %u", *header_line);
	*header_line = line;
	return 0;
}

static int open_queue(struct cy_config *config, const char *name, unsigned int line,
		      struct section *section, struct cy_error *err)
{
	char path[CY_MAX_QUEUE_PATH];
	struct cy_config_queue *queue;
	int r = cy_parse_queue_path(name, path, err);

	if (r < 0) {
		cy_error_prefix(err, "'%.80s' ", name);
		return r;
	}
	r = add_queue(config, path, strlen(path), &queue, err);
	if (r < 0)
		return r;
	*section = (struct section){ cy_queue_setting_table, queue->settings };
	return claim_header(&queue->line, line, err);
}

static int open_placement(struct cy_config *config, const char *id, unsigned int line,
			  struct section *section, struct cy_error *err)
{
	struct cy_config_placement *placement;
	size_t length = strlen(id);
	int r = cy_check_id(id, err);

	if (r < 0)
		return r;
	HASH_FIND(hh, config->placements, id, length, placement);
	if (placement)
		return claim_header(&placement->line, line, err);
	if (HASH_COUNT(config->placements) >= CY_MAX_PLACEMENTS)
		return cy_fail(err, EFBIG, "there can be at most %d placements", CY_MAX_PLACEMENTS);
	placement = calloc(1, sizeof(*placement) + length + 1);
	if (!placement)
		return cy_fail_oom(err);
	memcpy(placement->id, id, length);
	placement->line = line;
	HASH_ADD_KEYPTR(hh, config->placements, placement->id, length, placement);
	if (!placement->hh.tbl) {
		free(placement);
		return cy_fail_oom(err);
	}
	*section = (struct section){ .ask = &placement->ask };
	return cy_ask_set(&placement->ask, "keep", "yes", err);
}

static int open_section(struct cy_config *config, const char *header, unsigned int line,
			struct section *section, struct cy_error *err)
{
	size_t length = strcspn(header, " ");
	const char *name = header + length + (header[length] != '\0');

	if (strcasecmp(header, "node") == 0) {
		*section = (struct section){ cy_node_setting_table, config->node };
		return claim_header(&config->node_line, line, err);
	}
	if (*name && strncasecmp(header, "queue ", length + 1) == 0)
		return open_queue(config, name, line, section, err);
	if (*name && strncasecmp(header, "placement ", length + 1) == 0)
		return open_placement(config, name, line, section, err);
	return cy_fail(err, EINVAL,
		       "[%.80s] is not a section; those are [node], [queue a/b] and [placement ID]",
		       header);
}

static int add_entry(const struct section *section, const struct cy_pair *entry,
		     struct cy_error *err)
{
	int r;

	if (section->table)
		return cy_settings_set(section->table, section->settings, entry->key, entry->value,
				       err);
	if (!section->ask)
		return cy_fail(err, EINVAL,
			       "%.80s comes before any section, such as [node] or [queue web]",
			       entry->key);
	r = cy_ask_set(section->ask, entry->key, entry->value, err);
	if (r == 0 && (cy_ask_names(section->ask, CY_KEY_PID) || !section->ask->values.keep))
		return cy_fail(err, EINVAL, "%s=%.80s has no place in a standing placement",
			       entry->key, entry->value);
	return r;
}

/* The keys of the section so far, each between blanks, since a second value may be a slip. */
static int note_key(struct cy_buf *seen, const char *key, struct cy_error *err)
{
	size_t start = seen->length;

	cy_buf_putc(seen, ' ');
	cy_buf_puts(seen, key);
	cy_buf_putc(seen, ' ');
	if (seen->failed)
		return cy_fail_oom(err);
	if (strcasestr(seen->data, seen->data + start) != seen->data + start)
		return cy_fail(err, EINVAL, "%.80s is set twice in this section", key);
	return 0;
}

static int read_entries(struct cy_config *config, struct cy_reader *reader, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf seen = {};
	struct section section = {};
	struct cy_pair entry;
	int r = 0;

	while (r == 0 && (r = cy_read_entry(reader, &entry, err)) > 0) {
		if (entry.key) {
			r = note_key(&seen, entry.key, err) ?: add_entry(&section, &entry, err);
		} else {
			cy_buf_truncate(&seen, 0);
			r = open_section(config, entry.value, reader->line, &section, err);
		}
	}
	if (r < 0)
		cy_error_prefix(err, "line %u: ", reader->line);
	return r;
}

bool cy_config_is_blank(const char *text, size_t length)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_pair entry;

	return cy_reader_open(&reader, text, length, nullptr) == 0 &&
	       cy_read_entry(&reader, &entry, nullptr) == 0;
}

int cy_config_parse(struct cy_config *config, const char *text, size_t length, struct cy_error *err)
{
	CY_AUTO_READER struct cy_reader reader;
	struct cy_config_queue *root = nullptr, *queue;
	int r = cy_reader_open(&reader, text, length, err);

	if (length > CY_MAX_CONFIG_BYTES)
		return cy_fail(err, EFBIG, "the settings are at most %d MiB",
			       CY_MAX_CONFIG_BYTES >> 20);
	/* Neither a file that is being saved nor a failed command in a pipe may wipe every queue.
	 */
	if (cy_config_is_blank(text, length))
		return cy_fail(
			err, EINVAL,
			"there are no settings in it; a line with just [node] asks for the defaults");
	if (r == 0 && !(config->node = cy_node_settings_new(nullptr)))
		r = cy_fail_oom(err);
	r = r ?: add_queue(config, CY_ROOT_QUEUE, strlen(CY_ROOT_QUEUE), &root, err);
	r = r ?: read_entries(config, &reader, err);
	if (r)
		return r;
	if (!cy_root_settings_complete(root->settings))
		return cy_fail_oom(err);
	for (struct cy_config_placement *placement = config->placements; placement;
	     placement = placement->hh.next)
		cy_ask_complete(&placement->ask);
	/* Text that says nothing of queues leaves what a first start has. */
	if (!root->line && !root->hh.next)
		return add_queue(config, CY_DEFAULT_QUEUE, strlen(CY_DEFAULT_QUEUE), &queue, err);
	return 0;
}

void cy_config_clear(struct cy_config *config)
{
	struct cy_config_placement *placement = config->placements;
	struct cy_config_queue *queue = config->queues;

	HASH_CLEAR(hh, config->queues);
	HASH_CLEAR(hh, config->placements);
	while (queue) {
		CY_AUTO_FREE struct cy_config_queue *gone = queue;

		queue = gone->hh.next;
		cy_queue_settings_free(gone->settings);
	}
	while (placement) {
		CY_AUTO_FREE struct cy_config_placement *gone = placement;

		placement = gone->hh.next;
		cy_ask_clear(&gone->ask);
	}
	cy_node_settings_free(CY_TAKE(config->node));
}

void cy_model_show_config(const struct cy_model *model, struct cy_buf *buf)
{
	cy_buf_puts(buf, "[node]\n");
	cy_settings_show(cy_node_setting_table, model->node->settings, buf);
	for (const struct cy_queue *queue = model->root; queue;
	     queue = cy_queue_walk(queue, model->root)) {
		cy_buf_printf(buf, "\n[queue %s]\n", queue->path);
		cy_settings_show(cy_queue_setting_table, queue->settings, buf);
	}
	for (const struct cy_container *container = cy_model_standing_after(model, 0); container;
	     container = cy_model_standing_after(model, container->serial)) {
		cy_buf_printf(buf, "\n[placement %s]\n", container->id);
		cy_spec_show_given(container->record->spec, '\n', buf);
	}
}

#include "cli/yarn.h"

#include <ctype.h>
#include <stdio.h>

#define WHITE_SPACE " \t\r\n"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static int check_queue(const struct cy_yarn *yarn, const struct cy_yarn_queue *parent,
		       const char *name, struct cy_error *err)
{
	if (!*name || name[strspn(name, NAME_CHARACTERS)] || strlen(name) > CY_MAX_QUEUE_NAME ||
	    strcasecmp(name, "root") == 0)
		return cy_fail(
			err, EINVAL,
			"a queue cannot be called '%.80s'; a name is up to %d letters, digits, _ and -, and not root",
			name, CY_MAX_QUEUE_NAME);
	if (parent->depth == CY_MAX_QUEUE_DEPTH)
		return cy_fail(err, EFBIG, "queue %s is nested more than %d deep", name,
			       CY_MAX_QUEUE_DEPTH);
	if (yarn->n_queues == CY_MAX_QUEUES)
		return cy_fail(err, EFBIG, "there are more than %d queues", CY_MAX_QUEUES);
	return 0;
}

static void free_queue(struct cy_yarn_queue *queue)
{
	struct cy_yarn_queue *child = queue->children;

	HASH_CLEAR(by_folded, queue->in_any_case);
	HASH_CLEAR(hh, queue->children);
	for (struct cy_yarn_queue *next; child; child = next) {
		next = child->hh.next;
		free_queue(child);
	}
	cy_buf_free(&queue->submitters);
	free(queue->path);
	free(queue);
}

static struct cy_yarn_name fold(const char *name, size_t length)
{
	struct cy_yarn_name folded = {};

	for (size_t i = 0; i < MIN(length, sizeof(folded.text)); i++)
		folded.text[i] = (char)tolower((unsigned char)name[i]);
	return folded;
}

struct cy_yarn_queue *cy_yarn_find_child(const struct cy_yarn_queue *parent, const char *name,
					 size_t length)
{
	struct cy_yarn_name folded = fold(name, length);
	struct cy_yarn_queue *child;

	HASH_FIND(hh, parent->children, name, length, child);
	if (!child && length <= sizeof(folded.text))
		HASH_FIND(by_folded, parent->in_any_case, folded.text, length, child);
	return child;
}

static struct cy_yarn_queue *new_queue(struct cy_yarn_queue *parent, const char *name)
{
	struct cy_yarn_queue *queue = calloc(1, sizeof(*queue));
	bool nested = parent && parent->parent;

	if (!queue || asprintf(&queue->path, "%s%s%s", nested ? parent->path : "",
			       nested ? "/" : "", name) < 0) {
		free(queue);
		return nullptr;
	}
	queue->name = basename(queue->path);
	if (!parent)
		return queue;
	queue->parent = parent;
	queue->depth = parent->depth + 1;
	HASH_ADD_KEYPTR(hh, parent->children, queue->name, strlen(name), queue);
	if (!queue->hh.tbl) {
		free_queue(queue);
		return nullptr;
	}
	queue->folded = fold(name, strlen(name));
	HASH_ADD_KEYPTR(by_folded, parent->in_any_case, queue->folded.text, strlen(name), queue);
	return queue->by_folded.tbl ? queue : nullptr;
}

int cy_yarn_add_queue(struct cy_yarn *yarn, struct cy_yarn_queue *parent, const char *name,
		      struct cy_yarn_queue **queue, struct cy_error *err)
{
	if (parent) {
		int r;

		HASH_FIND_STR(parent->children, name, *queue);
		if (*queue)
			return 0;
		r = check_queue(yarn, parent, name, err);
		if (r < 0)
			return r;
		yarn->n_queues++;
	}
	*queue = new_queue(parent, name);
	return *queue ? 0 : cy_fail_oom(err);
}

void cy_yarn_free(struct cy_yarn *yarn)
{
	if (yarn->root)
		free_queue(yarn->root);
	cy_buf_free(&yarn->notes);
}

char *cy_yarn_trim(char *text)
{
	size_t length;

	/* Pasted text has no-break spaces. */
	for (char *pasted = text; (pasted = strstr(pasted, "\xc2\xa0"));)
		memset(pasted, ' ', 2);
	text += strspn(text, WHITE_SPACE);
	for (length = strlen(text); length && strchr(WHITE_SPACE, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

void cy_yarn_set_value(struct cy_yarn_entry *entry, char *text)
{
	entry->value = cy_yarn_trim(text);
	/* On a line of its own, a value is only indented. */
	entry->began_with_blank = *text == ' ' && !memchr(text, '\n', entry->value - text);
}

int cy_yarn_drop(const struct cy_yarn_entry *entry, const char *part, const char *why)
{
	struct cy_line note =
		cy_line("line %lu: dropped %.80s%s%.300s%s%s", entry->line, part ?: "",
			part ? " in " : "", entry->label, why ? ": " : "", why ?: "");

	cy_buf_printf(&entry->yarn->notes, "%s\n", note.text);
	return 0;
}

int cy_yarn_apply(const struct cy_yarn_rule *rules, const struct cy_yarn_entry *entry,
		  struct cy_error *err)
{
	int r;

	while (rules->key && strcasecmp(rules->key, entry->key) != 0)
		rules++;
	if (!rules->read)
		return cy_yarn_drop(entry, nullptr, rules->why_dropped);
	/* An empty setting is one that was not made. */
	r = *entry->value ? rules->read(entry, err) : 0;
	if (r < 0)
		cy_error_prefix(err, "line %lu: %.200s: '%.80s' ", entry->line, entry->label,
				entry->value);
	return r;
}

static void add_submitters(const struct cy_yarn_entry *entry, char *names, const char *prefix)
{
	for (char *name; (name = strsep(&names, ","));) {
		name = cy_yarn_trim(name);
		if (cy_streq(name, "*"))
			cy_yarn_drop(entry, name,
				     "only the users and groups that are named may submit");
		else if (name[strspn(name, NAME_CHARACTERS ".$")])
			cy_yarn_drop(entry, name, "that is no name of a local user or group");
		else if (*name)
			cy_buf_printf(&entry->queue->submitters, ",%s%s", prefix, name);
	}
}

/* Users, a blank, then groups. */
int cy_yarn_read_submitters(const struct cy_yarn_entry *entry, struct cy_error *err)
{
	char *groups = entry->value;

	cy_buf_truncate(&entry->queue->submitters, 0);
	if (!entry->began_with_blank)
		add_submitters(entry, strsep(&groups, " "), "");
	add_submitters(entry, groups, "@");
	return entry->queue->submitters.failed ? cy_fail_oom(err) : 0;
}

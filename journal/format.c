#include "journal/format.h"

#include <ctype.h>

#include "common/hash.h"

#define MAGIC "cpuyard journal "
#define FORMAT "1"
/* A backslash in keys and values is escaped, so these can be searched for in damaged text. */
#define BEGIN "\\begin "
#define COMMIT "\\commit "
#define LENGTH(literal) (sizeof(literal) - 1)

enum {
	SEAL_LENGTH = 17, /* a checksum and its newline */
	HEADER_LENGTH = LENGTH(MAGIC FORMAT " ") + SEAL_LENGTH,
};

enum verb { PUT = CY_THIS_BOOT, KEEP = CY_FOREVER, DELETE = KEEP + 1 };

static const char *const verbs[] = { [PUT] = "put\t", [KEEP] = "keep\t", [DELETE] = "delete\t" };
static const char hex_digits[] = "0123456789abcdef";

static void make_seal(const char *text, size_t length, char seal[SEAL_LENGTH])
{
	uint64_t hash = cy_hash(text, length);

	seal[SEAL_LENGTH - 1] = '\n';
	for (int i = SEAL_LENGTH - 2; i >= 0; i--, hash >>= 4)
		seal[i] = hex_digits[hash & 0xf];
}

static bool is_seal_of(const char *seal, const char *text, size_t length)
{
	char expected[SEAL_LENGTH];

	make_seal(text, length, expected);
	return memcmp(seal, expected, SEAL_LENGTH) == 0;
}

static void add_seal(struct cy_buf *out, size_t start)
{
	char seal[SEAL_LENGTH];

	make_seal(cy_buf_text(out) + start, out->length - start, seal);
	cy_buf_add(out, seal, sizeof(seal));
}

static bool is_plain(unsigned char c)
{
	return c >= ' ' && c != '\\' && c != 0x7f;
}

static void add_field(struct cy_buf *out, const char *text, char terminator)
{
	for (;; text++) {
		const char *start = text;

		while (is_plain(*text))
			text++;
		cy_buf_add(out, start, text - start);
		if (!*text)
			break;
		if (*text == '\n')
			cy_buf_puts(out, "\\n");
		else
			cy_buf_printf(out, "\\x%02x", *text);
	}
	cy_buf_putc(out, terminator);
}

void cy_batch_put(struct cy_batch *batch, enum cy_lifetime lifetime, const char *key,
		  const char *value)
{
	cy_buf_puts(&batch->text, verbs[lifetime]);
	add_field(&batch->text, key, '\t');
	add_field(&batch->text, value, '\n');
	batch->durable |= lifetime == CY_FOREVER;
}

void cy_batch_delete(struct cy_batch *batch, enum cy_lifetime lifetime, const char *key)
{
	cy_buf_puts(&batch->text, verbs[DELETE]);
	add_field(&batch->text, key, '\n');
	batch->durable |= lifetime == CY_FOREVER;
}

void cy_batch_free(struct cy_batch *batch)
{
	cy_buf_free(&batch->text);
	batch->durable = false;
}

void cy_journal_add_header(struct cy_buf *out)
{
	size_t start = out->length;

	cy_buf_puts(out, MAGIC FORMAT " ");
	add_seal(out, start);
}

void cy_journal_add_batch(struct cy_buf *out, const char *boot_id, const struct cy_batch *batch)
{
	size_t start = out->length;

	cy_buf_puts(out, BEGIN);
	add_field(out, boot_id, '\n');
	cy_buf_add(out, cy_buf_text(&batch->text), batch->text.length);
	cy_buf_puts(out, COMMIT);
	add_seal(out, start);
	out->failed |= batch->text.failed;
}

static char *find(const char *at, const char *end, const char *word)
{
	return memmem(at, end - at, word, strlen(word));
}

static bool starts_with(const char *at, const char *end, const char *word)
{
	return (size_t)(end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

/* The verb of a well-formed entry, or -1. */
static int verb_of(const char *line, const char *newline)
{
	for (int verb = PUT; verb <= DELETE; verb++) {
		if (starts_with(line, newline, verbs[verb])) {
			bool has_value = find(line + strlen(verbs[verb]), newline, "\t");

			return has_value == (verb != DELETE) ? verb : -1;
		}
	}
	return -1;
}

/* Moves past a begin line and the entries after it. */
static const char *skip_entries(const char *begin, const char *end)
{
	const char *line = begin;

	for (const char *newline; (newline = memchr(line, '\n', end - line)); line = newline + 1)
		if (line == begin ? !starts_with(line, newline, BEGIN) : verb_of(line, newline) < 0)
			break;
	return line;
}

/* Decodes a field in place, and moves past its terminator. */
static char *take_field(char **at, char terminator)
{
	char *field = *at;
	char *out = field;
	char *in = field;

	for (; *in != terminator; in++) {
		if (in[0] == '\\' && in[1] == 'n') {
			*out++ = '\n';
			in++;
		} else if (in[0] == '\\' && in[1] == 'x' && isxdigit((unsigned char)in[2]) &&
			   isxdigit((unsigned char)in[3])) {
			*out++ = (char)strtol((char[]){ in[2], in[3], '\0' }, nullptr, 16);
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	*at = in + 1;
	return field;
}

static bool has_lapsed(const struct cy_journal_entry *entry, const char *boot_id)
{
	return entry->lifetime == CY_THIS_BOOT && !cy_streq(entry->boot_id, boot_id);
}

static void remove_entry(struct cy_journal_map *map, struct cy_journal_entry *entry)
{
	HASH_DEL(map->entries, entry);
	free(entry);
}

static int apply_entry(struct cy_journal_map *map, char **at, const char *boot_id)
{
	int verb = verb_of(*at, rawmemchr(*at, '\n'));
	struct cy_journal_entry *entry;
	const char *key;

	take_field(at, '\t');
	key = take_field(at, verb == DELETE ? '\n' : '\t');
	HASH_FIND_STR(map->entries, key, entry);
	if (entry && (verb == DELETE || has_lapsed(entry, boot_id)))
		remove_entry(map, CY_TAKE(entry));
	if (verb == DELETE)
		return 0;
	if (!entry) {
		entry = calloc(1, sizeof(*entry));
		if (!entry)
			return -ENOMEM;
		entry->key = key;
		HASH_ADD_KEYPTR(hh, map->entries, key, strlen(key), entry);
		if (!entry->hh.tbl) {
			free(entry);
			return -ENOMEM;
		}
	}
	entry->value = take_field(at, '\n');
	entry->boot_id = boot_id;
	entry->lifetime = verb == KEEP ? CY_FOREVER : CY_THIS_BOOT;
	return 0;
}

static int apply_batch(struct cy_journal_map *map, char *begin, const char *commit)
{
	char *at = begin + LENGTH(BEGIN);
	const char *boot_id = take_field(&at, '\n');
	int r = 0;

	while (at < commit && r == 0)
		r = apply_entry(map, &at, boot_id);
	return r;
}

/* Where the intact batch that this commit line ends begins, or nullptr if there is none. */
static char *batch_before(const char *from, const char *commit, const char *end)
{
	const char *seal = commit + LENGTH(COMMIT);
	char *begin = nullptr;

	for (char *found; (found = find(from, commit, BEGIN)); from = found + 1)
		begin = found;
	if (!begin || end - seal < SEAL_LENGTH || !is_seal_of(seal, begin, seal - begin))
		return nullptr;
	return skip_entries(begin, commit) == commit ? begin : nullptr;
}

/* A write that was cut short leaves the start of a batch, and after a power loss maybe zeros. */
static bool is_torn(const char *at, const char *end)
{
	const char *commit, *last_line;

	while (end > at && !end[-1])
		end--;
	commit = find(at, end, COMMIT);
	if (commit && (size_t)(end - commit) >= LENGTH(COMMIT) + SEAL_LENGTH)
		return false;
	last_line = skip_entries(at, end);
	return memcmp(at, BEGIN, MIN((size_t)(end - at), LENGTH(BEGIN))) == 0 &&
	       !memchr(last_line, '\n', end - last_line);
}

static void note_damage(struct cy_journal_map *map, size_t from, size_t to)
{
	if (!map->damaged_bytes && to > from)
		map->first_damage = from;
	map->damaged_bytes += to - from;
}

static int read_batches(char *text, size_t start, size_t length, struct cy_journal_map *map)
{
	const char *end = text + length;
	const char *from = text + start;
	size_t used = start;

	for (const char *commit; (commit = find(from, end, COMMIT));) {
		char *begin = batch_before(from, commit, end);

		from = commit + LENGTH(COMMIT);
		if (!begin)
			continue;
		if (apply_batch(map, begin, commit) < 0)
			return -ENOMEM;
		note_damage(map, used, begin - text);
		from += SEAL_LENGTH;
		used = from - text;
	}
	if (!is_torn(text + used, end))
		note_damage(map, used, length);
	map->sound_length = used;
	return 0;
}

/* A header with another number but our own checksum is ours, damaged. */
static int refuse_newer(const char *text, size_t length, struct cy_error *err)
{
	char header[HEADER_LENGTH + 32] = "";
	const char *number;
	size_t digits;

	memcpy(header, text, MIN(length, HEADER_LENGTH + 8));
	number = cy_skip_prefix(header, MAGIC);
	if (!number || strtoull(number, nullptr, 10) <= strtoull(FORMAT, nullptr, 10))
		return 0;
	digits = strspn(number, "0123456789");
	if (!digits || digits > 8 || !isspace((unsigned char)number[digits]) ||
	    is_seal_of(number + digits + 1, MAGIC FORMAT " ", LENGTH(MAGIC FORMAT " ")))
		return 0;
	return cy_fail(err, EPROTONOSUPPORT,
		       "format %.*s is from a newer release; " PACKAGE_STRING
		       " reads format " FORMAT ". Run the newer release, or choose another --state",
		       (int)digits, number);
}

int cy_journal_parse(char *text, size_t length, const char *boot_id, struct cy_journal_map *map,
		     struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf header = {};
	struct cy_journal_entry *entry, *next;
	int r = refuse_newer(text, length, err);
	bool has_header;

	if (r < 0)
		return r;
	cy_journal_add_header(&header);
	if (header.failed)
		return cy_fail_oom(err);
	if (length < header.length && memcmp(text, header.data, length) == 0)
		return 0;
	has_header = starts_with(text, text + length, header.data);
	if (read_batches(text, has_header ? header.length : 0, length, map) < 0)
		return cy_fail_oom(err);
	if (!has_header && !map->damaged_bytes)
		note_damage(map, 0, MIN(length, header.length));
	HASH_ITER(hh, map->entries, entry, next)
		if (has_lapsed(entry, boot_id))
			remove_entry(map, entry);
	return 0;
}

void cy_journal_map_clear(struct cy_journal_map *map)
{
	struct cy_journal_entry *entry = map->entries;

	HASH_CLEAR(hh, map->entries);
	while (entry) {
		struct cy_journal_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
	*map = (struct cy_journal_map){};
}

size_t cy_journal_map_bytes(const struct cy_journal_map *map)
{
	size_t bytes = HEADER_LENGTH;

	for (const struct cy_journal_entry *entry = map->entries; entry; entry = entry->hh.next)
		bytes += LENGTH(BEGIN "\nkeep\t\t\n" COMMIT) + SEAL_LENGTH +
			 strlen(entry->boot_id) + strlen(entry->key) + strlen(entry->value);
	return bytes;
}

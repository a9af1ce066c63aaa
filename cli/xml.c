#include "cli/xml.h"

#include <expat.h>
#include <utlist.h>

enum { DEEPEST = 64, MOST_ELEMENTS = 2'000'000 };

struct builder {
	XML_Parser parser;
	struct cy_xml *root, *open;
	unsigned long lines_skipped;
	int depth, n_elements;
	const char *trouble; /* why the parser was stopped */
};

static void stop(struct builder *builder, const char *trouble)
{
	builder->trouble = trouble;
	XML_StopParser(builder->parser, XML_FALSE);
}

static unsigned long current_line(const struct builder *builder)
{
	return builder->lines_skipped + XML_GetCurrentLineNumber(builder->parser);
}

static bool copy_attributes(struct cy_xml *element, const char **attributes)
{
	size_t count = 0;

	while (attributes[count])
		count++;
	element->attributes = calloc(count + 1, sizeof(char *));
	for (size_t i = 0; element->attributes && i < count; i++) {
		element->attributes[i] = strdup(attributes[i]);
		if (!element->attributes[i])
			return false;
	}
	return element->attributes;
}

static void open_element(void *context, const char *name, const char **attributes)
{
	struct builder *builder = context;
	struct cy_xml *element = calloc(1, sizeof(*element));
	bool copied;

	if (!element) {
		stop(builder, "out of memory");
		return;
	}
	element->name = strdup(name);
	element->line = current_line(builder);
	element->parent = builder->open;
	copied = copy_attributes(element, attributes);
	if (builder->open)
		DL_APPEND(builder->open->children, element);
	else
		builder->root = element;
	builder->open = element;
	if (!element->name || !copied || !cy_buf_reserve(&element->text, 0))
		stop(builder, "out of memory");
	else if (++builder->depth > DEEPEST || ++builder->n_elements > MOST_ELEMENTS)
		stop(builder, "there are too many elements, or they nest too deep");
}

static void close_element(void *context, const char *name)
{
	struct builder *builder = context;

	if (builder->trouble)
		return;
	builder->open = builder->open->parent;
	builder->depth--;
}

static void add_text(void *context, const char *text, int length)
{
	struct builder *builder = context;

	cy_buf_add(&builder->open->text, text, length);
	if (builder->open->text.failed)
		stop(builder, "out of memory");
}

/* Otherwise the entity would silently be left out. */
static int refuse_entity(XML_Parser parser, const char *context, const char *base,
			 const char *system_id, const char *public_id)
{
	struct builder *builder = XML_GetUserData(parser);

	builder->trouble = "an entity is in another file; expand it with xmllint --noent";
	return XML_STATUS_ERROR;
}

int cy_xml_parse(const struct cy_buf *text, struct cy_xml **root, struct cy_error *err)
{
	struct builder builder = { .parser = XML_ParserCreate(nullptr) };
	const char *start = cy_buf_text(text), *end = start + text->length;
	int r = 0;

	if (!builder.parser)
		return cy_fail_oom(err);
	/* XML allows nothing before its declaration, but a pasted file often has blanks there. */
	start = cy_skip_prefix(start, "\xef\xbb\xbf") ?: start;
	for (; *start && strchr(" \t\r\n", *start); start++)
		builder.lines_skipped += *start == '\n';
	XML_SetUserData(builder.parser, &builder);
	XML_SetElementHandler(builder.parser, open_element, close_element);
	XML_SetCharacterDataHandler(builder.parser, add_text);
	XML_SetExternalEntityRefHandler(builder.parser, refuse_entity);
	if (XML_Parse(builder.parser, start, (int)(end - start), XML_TRUE) == XML_STATUS_OK)
		*root = CY_TAKE(builder.root);
	else
		r = cy_fail(err, EINVAL, "line %lu: bad XML: %s", current_line(&builder),
			    builder.trouble ?: XML_ErrorString(XML_GetErrorCode(builder.parser)));
	cy_xml_freep(&builder.root);
	XML_ParserFree(builder.parser);
	return r;
}

void cy_xml_freep(struct cy_xml **root)
{
	for (struct cy_xml *element = *root, *next; element; element = next) {
		next = element->next;
		cy_xml_freep(&element->children);
		for (char **word = element->attributes; word && *word; word++)
			free(*word);
		free(element->attributes);
		cy_buf_free(&element->text);
		free(element->name);
		free(element);
	}
}

char *cy_xml_attribute(const struct cy_xml *element, const char *name)
{
	for (char **pair = element->attributes; *pair; pair += 2)
		if (strcasecmp(pair[0], name) == 0)
			return pair[1];
	return nullptr;
}

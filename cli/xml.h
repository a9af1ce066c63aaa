/* An XML file as a tree of elements. Names are compared in any case. */
#pragma once

#include <strings.h>

#include "common/buf.h"
#include "common/error.h"

struct cy_xml {
	char *name;
	unsigned long line;
	char **attributes;  /* names and values in turn, then nullptr */
	struct cy_buf text; /* what stands directly inside it */
	struct cy_xml *parent, *children, *prev, *next;
};

#define CY_AUTO_XML CY_AUTO(cy_xml_freep)

/* An error starts with its line. */
int cy_xml_parse(const struct cy_buf *text, struct cy_xml **root, struct cy_error *err);
void cy_xml_freep(struct cy_xml **root);

/* nullptr if there is none. */
char *cy_xml_attribute(const struct cy_xml *element, const char *name);

static inline bool cy_xml_is(const struct cy_xml *element, const char *name)
{
	return strcasecmp(element->name, name) == 0;
}

/*
 * Quantities as users write them. All are integers. A parser says only what is wrong with the
 * value; its caller names the key and the value in front of that.
 */
#pragma once

#include "common/buf.h"
#include "common/error.h"

typedef int64_t cy_vcores; /* thousandths of a hardware thread */
typedef int64_t cy_mib;
typedef int64_t cy_amount; /* cy_vcores or cy_mib, as the resource beside it says */
typedef int64_t cy_usec;

constexpr cy_vcores CY_VCORE = 1000;
constexpr cy_usec CY_SECOND = 1'000'000;
constexpr cy_usec CY_NEVER = INT64_MAX;

enum cy_resource { CY_VCORES, CY_MB, CY_RESOURCES };

#define cy_for_each_resource(r) for (enum cy_resource r = 0; (r) < CY_RESOURCES; (r)++)

/* "vcores" and "mb", as in the names of files. */
extern const char *const cy_resource_names[CY_RESOURCES];

/* Reads a decimal number, scaled by 10^places, and moves past it. Fails on finer digits. */
int cy_scan_decimal(const char **text, unsigned int places, int64_t *scaled, struct cy_error *err);

int cy_parse_int(const char *text, int64_t least, int64_t most, int64_t *number,
		 struct cy_error *err);
int cy_parse_vcores(const char *text, cy_vcores *vcores, struct cy_error *err);
/* Rounds up to whole MiB. A bare number other than 0 is MiB or is refused, as the caller says. */
int cy_parse_size(const char *text, bool bare_is_mib, cy_mib *mib, struct cy_error *err);
/* The content of a .vcores or .mb file. */
int cy_parse_amount(const char *text, enum cy_resource resource, cy_amount *amount,
		    struct cy_error *err);
int cy_parse_duration(const char *text, cy_usec *duration, struct cy_error *err);
int cy_parse_bool(const char *text, bool *value, struct cy_error *err);
/* Returns the index of the word in a null-terminated list, in any case. */
int cy_parse_keyword(const char *text, const char *const *words, struct cy_error *err);

/* Prints scaled / 10^places without trailing zeros. */
void cy_buf_decimal(struct cy_buf *buf, int64_t scaled, unsigned int places);
void cy_buf_amount(struct cy_buf *buf, enum cy_resource resource, cy_amount amount);

/* Text for messages, which lives until the end of the enclosing statement. */
struct cy_short_text {
	char text[40];
};

struct cy_short_text cy_decimal_text(int64_t scaled, unsigned int places, const char *unit);
struct cy_short_text cy_size_text(cy_mib mib);
struct cy_short_text cy_duration_text(cy_usec duration);
struct cy_short_text cy_amount_text(enum cy_resource resource, cy_amount amount);

#define CY_VCORES_STR(vcores) (cy_decimal_text(vcores, 3, "").text) /* 1.5 */
#define CY_BARE_STR(r, amount) \
	(cy_decimal_text(amount, (r) == CY_VCORES ? 3 : 0, "").text) /* as in a file */
#define CY_SIZE_STR(mib) (cy_size_text(mib).text)		     /* 16G, 1500M */
#define CY_DURATION_STR(usec) (cy_duration_text(usec).text)	     /* 2s, 500ms */
#define CY_AMOUNT_STR(r, amount) (cy_amount_text(r, amount).text)    /* 1.5 vcores, 1500 MiB */

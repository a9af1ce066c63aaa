/* What the journal's tests share. Each runs in a folder of its own, with the journal in state/. */
#pragma once

#include <sys/resource.h>

#include "common/file.h"
#include "journal/journal.h"
#include "tests/unit/seeded.h"

#define BOOT "first-boot"
#define NEXT_BOOT "second-boot"
#define PATH "state/journal"

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int set_up(void **state);
int tear_down(void **state);

extern struct cy_journal *journal;
extern struct cy_error err;

/* Opens the journal afresh, and returns all that it holds. */
const char *restart(const char *boot_id);
/* Those of its entries that have this prefix, each as note() appends it: "key=value;". */
const char *replay(const char *prefix);
cy_journal_visitor note;
/* A nullptr value deletes. */
int try_put(enum cy_lifetime lifetime, const char *key, const char *value);

#define put(lifetime, key, value) assert_int_equal(try_put(lifetime, key, value), 0)

enum { BATCHES = 4 };

/* Returns a file of batches that put two keys each, and the offsets at which they start and end. */
struct cy_buf write_batches(size_t bounds[BATCHES + 1]);

/* Closes the journal, and puts these bytes in its file's place. */
void plant(const char *bytes, size_t length);
struct cy_buf content(const char *path);
void assert_content(const char *path, const char *bytes, size_t length);
size_t file_size(void);

/* A power loss cannot be staged, so the journal's syncs and renames are logged here instead. */
extern char calls[64];
extern int syncs_to_fail;

void limit_files(rlim_t bytes);

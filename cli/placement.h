/* Asking for a placement and waiting for it, as run, explain, wait and hook all do. */
#pragma once

#include "common/quantity.h"
#include "common/reader.h"

/* The text of one write, and what the client itself must know of it. Zeroed is empty. */
struct cy_order {
	struct cy_buf text;
	unsigned int n_pairs;
	char *id; /* from id=, which the daemon does not see */
	bool wait, names_wait;
	bool has_timeout; /* from timeout=, likewise */
	cy_usec timeout;
};

#define CY_AUTO_ORDER CY_AUTO(cy_order_free)

typedef int cy_pair_handler(void *context, const char *key, const char *value,
			    struct cy_error *err);

/* Reads arguments as the daemon would read them from echo. */
int cy_read_pairs(char **words, cy_pair_handler *handle, void *context, struct cy_error *err);

/* The value stays one value, whatever it holds. */
int cy_order_add(struct cy_order *order, const char *key, const char *value, struct cy_error *err);
/* Makes the text one that is decided at once. */
int cy_order_finish(struct cy_order *order, struct cy_error *err);
void cy_order_free(struct cy_order *order);

/* Refuses what would name some other file. The rest is for the daemon to judge. */
int cy_placement_check_id(const char *id, struct cy_error *err);
/* EEXIST if the ID is taken. */
int cy_placement_create(const char *mount, const char *id, const struct cy_order *order,
			struct cy_error *err);
void cy_placement_remove(const char *mount, const char *id);

struct cy_patience {
	cy_usec timeout;  /* ETIMEDOUT after this; CY_NEVER for none */
	int cancel_fd;	  /* EINTR once this is readable; or -1 */
	int heartbeat_fd; /* gets a NUL every second that the daemon answers; or -1 */
};

/* Returns once the placement has its CPUs, even if the daemon restarts meanwhile. */
int cy_placement_await(const char *mount, const char *id, const struct cy_patience *patience,
		       struct cy_error *err);

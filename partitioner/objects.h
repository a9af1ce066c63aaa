/* Makes and frees what the model is built of. Nothing here enters or leaves the ledger. */
#pragma once

#include "partitioner/model.h"

/* What one submitter has in one queue and below it. It lives while a record points to it. */
struct cy_holding {
	struct cy_holding *parent;
	unsigned int references, n_containers;
	cy_amount size[CY_RESOURCES];
	UT_hash_handle hh;
	uint64_t queue; /* its serial; the key is this and the owner */
	char owner[];
};

#define CY_AUTO_GRANT CY_AUTO(cy_grant_clear)

bool cy_grant_copy(struct cy_grant *to, const struct cy_grant *from);
void cy_grant_clear(struct cy_grant *grant);

/* A pending record, with a reference to the spec. These return nullptr if memory ran out. */
struct cy_record *cy_record_new(struct cy_model *model, struct cy_container *container,
				struct cy_queue *queue, struct cy_spec *spec);
/* The next version: the same, but with a copy of this grant, or with none, and with no promise. */
struct cy_record *cy_record_next(const struct cy_record *record, const struct cy_grant *grant);
/* The next version, the same in all but a spec that differs only in its owner. */
struct cy_record *cy_record_with_spec(struct cy_model *model, const struct cy_record *record,
				      struct cy_spec *spec);
void cy_record_free(struct cy_model *model, struct cy_record *record);
/* Replaces the notice by a copy of this one, or by none. */
bool cy_record_set_notice(struct cy_record *record, const struct cy_notice *notice);

/* A serial of 0 takes the next. The container is not found until it has a record. */
struct cy_container *cy_container_new(struct cy_model *model, const char *id, uint64_t serial);
void cy_container_free(struct cy_model *model, struct cy_container *container);

struct cy_queue *cy_queue_new(struct cy_model *model, struct cy_queue *parent, const char *name);

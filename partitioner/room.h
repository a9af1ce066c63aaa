/* The room that one request sees: what is free, less what is held or promised for others. */
#pragma once

#include "partitioner/edit.h"

enum { CY_NODE_SLOTS = CY_NO_NODE + 1 };

/* Free room that the first request in line keeps from later ones. */
struct cy_hold {
	const struct cy_record *holder;
	cy_amount amount[CY_RESOURCES];
	cy_vcores on_node[CY_NODE_SLOTS];
};

/* What kept a request from running. */
struct cy_lack {
	struct cy_queue
		*under[CY_RESOURCES]; /* the lowest queue without room; nullptr: not lacking */
	bool cores;		      /* free cores, which only owners can give up */
};

/* One request, being fitted. It is in the ledger as waiting, so it counts in its queue's demand. */
struct cy_attempt {
	struct cy_plan *plan;
	const struct cy_record *wish;
	const struct cy_spec *spec; /* the wish's, or a variant that is being tried out */
	cy_amount size[CY_RESOURCES];
	const struct cy_record *had; /* its place before this change; or nullptr */
	enum {
		CY_AFRESH,
		CY_PREFER, /* it keeps its cores if they suit, and otherwise moves */
		CY_KEEP,   /* it keeps its cores, or a subset */
		CY_STAY,   /* it keeps exactly what it had */
	} tie;
	bool afresh;		    /* with no process yet, it need not keep its cores */
	bool shrinks;		    /* it asks only for part of the room that it had */
	const struct cy_hold *hold; /* or nullptr */
	bool future;		    /* as it will be once all notices have run out */
	bool forced;		    /* no ceiling binds, and an owner may overdraw pools */
	bool preempts;		    /* it takes its room from others */
	bool claimant;	     /* room was cleared for it, so it need not leave any for others */
	struct cy_lack lack; /* set when it does not fit */
};

/* A demoted container has its memory already. */
static inline cy_amount cy_attempt_wants(const struct cy_attempt *attempt, enum cy_resource r)
{
	return attempt->size[r] - cy_record_allocated(attempt->wish, r);
}

/* Whether its leaf, with it, would hold more than its guarantee. */
static inline bool cy_attempt_exceeds_guarantee(const struct cy_attempt *attempt,
						enum cy_resource r)
{
	const struct cy_account *account = &attempt->wish->queue->account[r];

	return account->allocated + account->promised + cy_attempt_wants(attempt, r) >
	       account->guaranteed;
}

/* Binds it to the place that the container had, as far as its spec still asks for that. */
void cy_attempt_tie(struct cy_attempt *attempt, const struct cy_record *was);

/* A container may stay on as many nodes as it had, though a new one would have to do with fewer. */
unsigned int cy_attempt_may_span(const struct cy_attempt *attempt);

/* The arrays go by position in the machine's nodes. */
struct cy_room {
	const struct cy_machine *machine;
	cy_set *free;			  /* CPUs that it may own */
	cy_vcores total;		  /* the sum of the slack */
	cy_vcores size[CY_NODE_SLOTS];	  /* of each pool */
	cy_vcores slack[CY_NODE_SLOTS];	  /* what nobody is charged for; may be negative */
	cy_vcores movable[CY_NODE_SLOTS]; /* what could be charged elsewhere */
	cy_mib memory[CY_NODE_SLOTS];	  /* what can still be bound */
};

/* Some pools, by position, and how much is taken from each. */
struct cy_pool_pick {
	unsigned int n;
	struct {
		unsigned int position;
		cy_vcores vcores;
	} pools[CY_NODE_SLOTS];
};

/* Both fill in the model's one room. The second is the node with nothing on it. */
struct cy_room *cy_room_survey(const struct cy_attempt *attempt);
struct cy_room *cy_room_of_empty_node(struct cy_model *model);

bool cy_spec_allows_node(const struct cy_spec *spec, int number);
/* The memory that its nodes must have free: at least 1 MiB if it binds any, and otherwise 0. */
cy_mib cy_spec_memory_to_bind(const struct cy_spec *spec);
/* Gives the grant its charges, and binds memory to their nodes, which have room for it. */
bool cy_grant_pick(const struct cy_room *room, const struct cy_spec *spec,
		   const struct cy_pool_pick *pick, struct cy_grant *grant);

/* How many of the CPUs lie on the node at this position. */
cy_vcores cy_vcores_on(const struct cy_model *model, const cy_set *cpus, unsigned int position);
/* The position of a node, or -1. */
int cy_node_position(const struct cy_machine *machine, int number);

/* What notices and promises take from the room: in the future they may add to it. */
static inline cy_amount cy_spoken_for(cy_amount promised, cy_amount leaving, bool future)
{
	return future ? promised - leaving : MAX(promised - leaving, 0);
}

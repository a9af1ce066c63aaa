/*
 * The model behind bench-churn. On a regular machine it matters only how many cores of each cache
 * a container holds, so histories are kept in counts. docs/cores.md explains the method.
 */
#pragma once

#include "bench/measure.h"

enum { LEAST_VCORES = 2, MOST_VCORES = 16, MOST_CACHES = 32, MOST_GRANTS = 512 };

/* How the sizes of requests are distributed. */
enum mix { UNIFORM, POWERS_OF_TWO, MOSTLY_SMALL, MOSTLY_LARGE };

/* Histories for learning and for judging never share a seed. */
enum purpose { LEARNING, JUDGING };

/* Each count is per unit of the one before. */
struct shape {
	unsigned int packages, nodes, caches, cores, threads;
};

struct grant {
	unsigned int n_pieces;
	struct piece {
		uint8_t cache, cores;
	} pieces[MOST_VCORES];
};

struct history {
	const struct shape *shape;
	unsigned short dice[3];
	double chances[MOST_VCORES + 1]; /* of each size of request */
	unsigned int n_caches, n_grants;
	unsigned int free_cores, free_in_node[MOST_CACHES], free_in_cache[MOST_CACHES];
	unsigned int tenants[MOST_CACHES];  /* the grants that have a piece of each cache */
	uint64_t tenant_sizes[MOST_CACHES]; /* a fingerprint of the sizes of those pieces */
	struct grant grants[MOST_GRANTS];
};

/* Picks so many free cores, and leaves the history as it was. */
typedef struct grant rule_fn(struct history *history, unsigned int cores, void *context);
/* What a choice costs. It leaves the history as it was. */
typedef double cost_fn(struct history *history, const struct grant *choice, void *context);

/* churn_history.c */
void history_start(struct history *history, const struct shape *shape, enum mix mix,
		   enum purpose purpose);
/* Takes a grant's cores, or with a sign of -1 gives them back. */
void history_book(struct history *history, const struct grant *grant, int sign);
/* Whether someone must leave before a request of this size arrives. */
bool is_too_full(const struct history *history, unsigned int vcores);
/* Whether it spans more nodes or caches than it would on the empty machine. */
bool is_spread(const struct shape *shape, const struct grant *grant);
/* Plays departures and one arrival. Returns whether that was spread. */
bool history_step(struct history *history, rule_fn *rule, void *context);
/* Every choice with the fewest nodes, then packages, then caches. Good until the next call. */
size_t list_choices(const struct history *history, unsigned int cores,
		    const struct grant **choices);
struct grant cheapest_choice(struct history *history, unsigned int cores, cost_fn *cost,
			     void *context);

/* churn_learnt.c: a rule for one machine and mix, learnt starting from another. Free the result. */
void *learn(const struct shape *shape, enum mix mix, rule_fn *teacher, void *context);
rule_fn choose_as_learnt;

/* churn_optimum.c: the percentage of spread grants that no rule can get below in the long run. */
double least_possible(const struct shape *shape, enum mix mix);

static inline void *need(void *pointer)
{
	if (!pointer)
		errx(EXIT_FAILURE, "out of memory");
	return pointer;
}

/*
 * An estimate of the best rule, for machines too large to solve. It learns by temporal differences
 * how many spread grants are to come from each state, as a sum of one weight for each of the
 * state's features, and makes the choice that leaves the fewest.
 */
#include "bench/churn.h"

enum { ROUNDS = 2'000'000, WEIGHT_BITS = 20, MOST_FEATURES = 4 * MOST_CACHES + 6 };

struct features {
	unsigned int count, slots[MOST_FEATURES];
};

static void add_feature(struct features *features, unsigned int kind, uint64_t a, uint64_t b)
{
	uint64_t bits = ((a * 1024 + b) * 16 + kind) * UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 29) * UINT64_C(0xd6e8feb86659fd93);
	features->slots[features->count++] = bits >> (64 - WEIGHT_BITS);
}

static void keep_largest(unsigned int largest[3], unsigned int hole)
{
	for (int i = 0; i < 3; i++) {
		unsigned int smaller = MIN(largest[i], hole);

		largest[i] = MAX(largest[i], hole);
		hole = smaller;
	}
}

/* What is free in each cache and node, who holds the rest, and the largest holes. */
static void describe(const struct history *history, struct features *features)
{
	const struct shape *shape = history->shape;
	unsigned int caches[3] = {}, nodes[3] = {};

	features->count = 0;
	for (unsigned int i = 0; i < history->n_caches; i++) {
		add_feature(features, 0, history->free_in_cache[i], 0);
		add_feature(features, 1, history->free_in_cache[i], history->tenants[i]);
		add_feature(features, 2, history->tenant_sizes[i], i == 0);
		keep_largest(caches, history->free_in_cache[i]);
	}
	add_feature(features, 3, caches[0], 0);
	add_feature(features, 4, caches[0], caches[1]);
	add_feature(features, 5, caches[0] * 1024 + caches[1], caches[2]);
	add_feature(features, 6, caches[0], history->free_cores);
	if (shape->caches == 1)
		return;
	for (unsigned int i = 0; i < shape->packages * shape->nodes; i++) {
		add_feature(features, 7, history->free_in_node[i], 0);
		keep_largest(nodes, history->free_in_node[i]);
	}
	add_feature(features, 8, nodes[0], history->free_cores);
	add_feature(features, 9, nodes[0], caches[0]);
}

static double value_of(const double *weights, const struct features *features)
{
	double sum = 0;

	for (unsigned int i = 0; i < features->count; i++)
		sum += weights[features->slots[i]];
	return sum;
}

static double learnt_cost(struct history *history, const struct grant *choice, void *weights)
{
	struct features features;

	history_book(history, choice, 1);
	describe(history, &features);
	history_book(history, choice, -1);
	return value_of(weights, &features);
}

struct grant choose_as_learnt(struct history *history, unsigned int cores, void *weights)
{
	return cheapest_choice(history, cores, learnt_cost, weights);
}

void *learn(const struct shape *shape, enum mix mix, rule_fn *teacher, void *context)
{
	double *weights = need(calloc(1 << WEIGHT_BITS, sizeof(*weights))), mean = 0;
	struct features before, after;
	struct history history;

	history_start(&history, shape, mix, LEARNING);
	describe(&history, &after);
	for (int round = 0; round < ROUNDS; round++) {
		double rate = 0.01 / after.count * (ROUNDS - round) / ROUNDS, surprise;
		double cost = round < ROUNDS / 4
				      ? history_step(&history, teacher, context)
				      : history_step(&history, choose_as_learnt, weights);

		before = after;
		describe(&history, &after);
		mean += (cost - mean) / MIN(round + 1, 20000);
		surprise = cost - mean + value_of(weights, &after) - value_of(weights, &before);
		for (unsigned int i = 0; i < before.count; i++)
			weights[before.slots[i]] += rate * surprise;
	}
	return weights;
}

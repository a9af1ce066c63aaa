/*
 * The best that any rule can do on a small machine, by value iteration over all of its states.
 * Such a rule knows the mix and who holds each core, but not who comes or leaves next.
 */
#include <math.h>
#include <uthash.h>

#include "bench/churn.h"

/* A grant's code has this many bits for its cores in each cache. */
enum { CODE_BITS = 4, CODE_MASK = (1 << CODE_BITS) - 1 };

/* The states that may follow another. */
struct fan {
	struct state **to;
	size_t count;
};

struct state {
	double value;			 /* the spread grants to come, as far as has been looked */
	double outlook[MOST_VCORES + 1]; /* the same, once the next request's size is known */
	bool is_too_full[MOST_VCORES + 1], is_spread[MOST_VCORES + 1];
	struct fan departures, arrivals[MOST_VCORES + 1];
	UT_hash_handle hh;
	unsigned int n_grants;
	uint32_t codes[]; /* of its grants, in rising order */
};

static uint32_t code_of(const struct grant *grant)
{
	uint32_t code = 0;

	for (unsigned int i = 0; i < grant->n_pieces; i++)
		code |= (uint32_t)grant->pieces[i].cores << CODE_BITS * grant->pieces[i].cache;
	return code;
}

static struct grant grant_of(uint32_t code)
{
	struct grant grant = {};

	for (unsigned int cache = 0; code; code >>= CODE_BITS, cache++)
		if (code & CODE_MASK)
			grant.pieces[grant.n_pieces++] = (struct piece){ cache, code & CODE_MASK };
	return grant;
}

static int compare_codes(const void *a, const void *b)
{
	return CY_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Finds the state with these grants, or adds it to the end of the table. */
static struct state *state_of(struct state **table, uint32_t *codes, unsigned int n)
{
	const size_t size = n * sizeof(*codes);
	struct state *state;

	qsort(codes, n, sizeof(*codes), compare_codes);
	HASH_FIND(hh, *table, codes, size, state);
	if (state)
		return state;
	state = need(calloc(1, sizeof(*state) + size));
	state->n_grants = n;
	memcpy(state->codes, codes, size);
	HASH_ADD(hh, *table, codes, size, state);
	need(state->hh.tbl);
	return state;
}

static struct fan fan_of(size_t count)
{
	return (struct fan){ need(calloc(count + 1, sizeof(struct state *))), count };
}

static void link_departures(struct state **table, struct state *state)
{
	const unsigned int n = state->n_grants;
	uint32_t codes[MOST_GRANTS];

	state->departures = fan_of(n);
	for (unsigned int i = 0; i < n; i++) {
		memcpy(codes, state->codes, n * sizeof(*codes));
		codes[i] = codes[n - 1];
		state->departures.to[i] = state_of(table, codes, n - 1);
	}
}

static void link_arrivals(struct state **table, struct state *state, const struct history *history,
			  unsigned int vcores)
{
	const struct shape *shape = history->shape;
	const struct grant *choices;
	size_t n = list_choices(history, howmany(vcores, shape->threads), &choices);
	uint32_t codes[MOST_GRANTS];

	state->is_spread[vcores] = is_spread(shape, choices);
	state->arrivals[vcores] = fan_of(n);
	for (size_t i = 0; i < n; i++) {
		memcpy(codes, state->codes, state->n_grants * sizeof(*codes));
		codes[state->n_grants] = code_of(&choices[i]);
		state->arrivals[vcores].to[i] = state_of(table, codes, state->n_grants + 1);
	}
}

static void book_all(struct history *history, const struct state *state, int sign)
{
	for (unsigned int i = 0; i < state->n_grants; i++) {
		const struct grant grant = grant_of(state->codes[i]);

		history_book(history, &grant, sign);
	}
}

static int compare_sizes(const struct state *a, const struct state *b)
{
	return CY_COMPARE(a->n_grants, b->n_grants);
}

/* All that can follow the empty machine, those with fewer grants first. */
static struct state *list_states(struct history history)
{
	struct state *table = nullptr;

	if (history.shape->cores > CODE_MASK || history.n_caches * CODE_BITS > 32)
		errx(EXIT_FAILURE, "the machine is too large to solve");
	for (struct state *s = state_of(&table, (uint32_t[1]){}, 0); s; s = s->hh.next) {
		book_all(&history, s, 1);
		for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++) {
			s->is_too_full[vcores] = is_too_full(&history, vcores);
			if (!s->is_too_full[vcores] && history.chances[vcores] > 0)
				link_arrivals(&table, s, &history, vcores);
		}
		if (s->is_too_full[MOST_VCORES])
			link_departures(&table, s);
		book_all(&history, s, -1);
	}
	HASH_SORT(table, compare_sizes);
	return table;
}

/* Chance picks who leaves, and the rule where the request goes. */
static double outlook_of(const struct state *state, unsigned int vcores)
{
	const struct fan *arrivals = &state->arrivals[vcores];
	double sum = 0, least = INFINITY;

	if (state->is_too_full[vcores]) {
		for (size_t i = 0; i < state->departures.count; i++)
			sum += state->departures.to[i]->outlook[vcores];
		return sum / (double)state->departures.count;
	}
	for (size_t i = 0; i < arrivals->count; i++)
		least = MIN(least, arrivals->to[i]->value);
	return arrivals->count ? state->is_spread[vcores] + least : 0;
}

/* Looks one grant further ahead. The best rule's mean lies between the least and most gained. */
static void iterate(struct state *table, const double *chances, double *least, double *most)
{
	*least = INFINITY;
	*most = -INFINITY;
	for (struct state *s = table; s; s = s->hh.next)
		for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++)
			s->outlook[vcores] = outlook_of(s, vcores);
	for (struct state *s = table; s; s = s->hh.next) {
		double value = 0;

		for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++)
			value += chances[vcores] * s->outlook[vcores];
		*least = MIN(*least, value - s->value);
		*most = MAX(*most, value - s->value);
		s->value = value;
	}
}

static void free_states(struct state *table)
{
	struct state *state = table;

	HASH_CLEAR(hh, table);
	while (state) {
		CY_AUTO_FREE struct state *gone = state;

		state = gone->hh.next;
		free(gone->departures.to);
		for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++)
			free(gone->arrivals[vcores].to);
	}
}

double least_possible(const struct shape *shape, enum mix mix)
{
	struct history history;
	struct state *table;
	double least, most;

	history_start(&history, shape, mix, JUDGING);
	table = list_states(history);
	do
		iterate(table, history.chances, &least, &most);
	while (most - least > 0.00005);
	free_states(table);
	return 100 * least;
}

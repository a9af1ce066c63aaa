/* Arrivals, departures, and the choices that goals 1 to 6 leave open. */
#include "bench/churn.h"

#include <math.h>

enum { FULL_PERCENT = 85, MOST_CHOICES = 1 << 16 };

/* The chance that the product of two uniform numbers is below x. */
static double product_is_below(double x)
{
	return x > 0 ? x - x * log(x) : 0;
}

static double chance_of(enum mix mix, unsigned int vcores)
{
	const double step = 1.0 / (MOST_VCORES - LEAST_VCORES + 1);
	const double from = (vcores - LEAST_VCORES) * step, to = from + step;

	if (mix == POWERS_OF_TWO)
		return powerof2(vcores) ? 1.0 / 4 : 0;
	if (mix == MOSTLY_SMALL)
		return product_is_below(to) - product_is_below(from);
	return mix == MOSTLY_LARGE ? to * to - from * from : step;
}

static unsigned int draw_vcores(struct history *history)
{
	unsigned int vcores = LEAST_VCORES;
	double lot = erand48(history->dice);

	for (; vcores < MOST_VCORES && lot >= history->chances[vcores]; vcores++)
		lot -= history->chances[vcores];
	return vcores;
}

void history_book(struct history *history, const struct grant *grant, int sign)
{
	for (const struct piece *p = grant->pieces; p < grant->pieces + grant->n_pieces; p++) {
		history->free_cores -= sign * p->cores;
		history->free_in_node[p->cache / history->shape->caches] -= sign * p->cores;
		history->free_in_cache[p->cache] -= sign * p->cores;
		history->tenants[p->cache] += sign;
		history->tenant_sizes[p->cache] += sign * (INT64_C(1) << 3 * p->cores);
	}
}

void history_start(struct history *history, const struct shape *shape, enum mix mix,
		   enum purpose purpose)
{
	*history = (struct history){ shape, { 1, mix, purpose } };
	for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++)
		history->chances[vcores] = chance_of(mix, vcores);
	history->n_caches = shape->packages * shape->nodes * shape->caches;
	for (unsigned int cache = 0; cache < history->n_caches; cache++) {
		/* The first core is for housekeeping, as it is by default. */
		unsigned int cores = shape->cores - (cache == 0);

		history->free_cores += cores;
		history->free_in_node[cache / shape->caches] += cores;
		history->free_in_cache[cache] = cores;
	}
}

bool is_too_full(const struct history *history, unsigned int vcores)
{
	const struct shape *shape = history->shape;
	unsigned int cpus = history->n_caches * shape->cores * shape->threads;
	unsigned int spare = cpus * (100 - FULL_PERCENT) / 100;

	return history->free_cores * shape->threads < MAX(vcores, spare + vcores / 2);
}

/* How many groups of so many caches the grant has a piece of. */
static unsigned int count_spanned(const struct grant *grant, unsigned int caches)
{
	unsigned int groups = 0;

	for (unsigned int i = 0; i < grant->n_pieces; i++)
		groups |= 1U << grant->pieces[i].cache / caches;
	return __builtin_popcount(groups);
}

bool is_spread(const struct shape *shape, const struct grant *grant)
{
	unsigned int cores = 0;

	for (unsigned int i = 0; i < grant->n_pieces; i++)
		cores += grant->pieces[i].cores;
	return grant->n_pieces > howmany(cores, shape->cores) ||
	       count_spanned(grant, shape->caches) > howmany(cores, shape->caches * shape->cores);
}

/* Who comes and goes depends on counts alone, so every rule meets the same history. */
bool history_step(struct history *history, rule_fn *rule, void *context)
{
	const unsigned int vcores = draw_vcores(history);
	struct grant grant;

	while (is_too_full(history, vcores)) {
		struct grant *leaver = &history->grants[nrand48(history->dice) % history->n_grants];

		history_book(history, leaver, -1);
		*leaver = history->grants[--history->n_grants];
	}
	grant = rule(history, howmany(vcores, history->shape->threads), context);
	history_book(history, &grant, 1);
	history->grants[history->n_grants++] = grant;
	return is_spread(history->shape, &grant);
}

struct search {
	const struct shape *shape;
	struct piece holes[MOST_CACHES]; /* largest first */
	unsigned int n_holes, best_rank;
	struct grant trial, *choices;
	size_t n_choices;
};

/* Nodes, packages and caches as one number. Less is better. */
static unsigned int rank_of(const struct shape *shape, const struct grant *grant)
{
	return count_spanned(grant, shape->caches) << 16 |
	       count_spanned(grant, shape->caches * shape->nodes) << 8 | grant->n_pieces;
}

/* Lists every way to leave so many cores over, in the pieces from this one on. */
static void leave_over(struct search *search, struct grant grant, unsigned int from,
		       unsigned int cores)
{
	for (unsigned int i = from; cores && i < grant.n_pieces; i++) {
		grant.pieces[i].cores--;
		leave_over(search, grant, i, cores - 1);
		grant.pieces[i].cores++;
	}
	if (cores)
		return;
	if (search->n_choices == MOST_CHOICES)
		errx(EXIT_FAILURE, "a request has over %d choices", MOST_CHOICES);
	search->choices[search->n_choices++] = grant;
}

static void add_holes(struct search *search, unsigned int from, unsigned int cores)
{
	struct grant *trial = &search->trial;

	for (unsigned int i = from; i < search->n_holes; i++) {
		const struct piece hole = search->holes[i];
		unsigned int rank;

		trial->pieces[trial->n_pieces++] = hole;
		/* The holes that follow are no larger, so it takes at least this many more. */
		rank = rank_of(search->shape, trial) + (cores - 1) / hole.cores;
		if (rank <= search->best_rank && hole.cores < cores) {
			add_holes(search, i + 1, cores - hole.cores);
		} else if (rank <= search->best_rank) {
			search->n_choices = rank < search->best_rank ? 0 : search->n_choices;
			search->best_rank = rank;
			leave_over(search, *trial, 0, hole.cores - cores);
		}
		trial->n_pieces--;
	}
}

static int compare_holes(const void *a, const void *b)
{
	const struct piece *x = a, *y = b;

	return CY_COMPARE(y->cores, x->cores) ?: CY_COMPARE(x->cache, y->cache);
}

size_t list_choices(const struct history *history, unsigned int cores, const struct grant **choices)
{
	static struct grant list[MOST_CHOICES];
	struct search search = { history->shape, .best_rank = UINT32_MAX, .choices = list };

	for (unsigned int cache = 0; cache < history->n_caches; cache++)
		if (history->free_in_cache[cache])
			search.holes[search.n_holes++] =
				(struct piece){ cache, history->free_in_cache[cache] };
	qsort(search.holes, search.n_holes, sizeof(*search.holes), compare_holes);
	add_holes(&search, 0, cores);
	*choices = list;
	return search.n_choices;
}

struct grant cheapest_choice(struct history *history, unsigned int cores, cost_fn *cost,
			     void *context)
{
	const struct grant *choices;
	size_t n = list_choices(history, cores, &choices), best = 0;
	double least = 0;

	for (size_t i = 0; n > 1 && i < n; i++) {
		double own = cost(history, &choices[i], context);

		if (i == 0 || own < least) {
			least = own;
			best = i;
		}
	}
	return choices[best];
}

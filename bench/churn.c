/*
 * Placement over time. Requests of 2 to 16 vcores come and go on machines that stay about 85%
 * full, and each rule is charged with the grants that span more nodes or caches than their size
 * needs. docs/cores.md explains the method.
 */
#include "bench/churn.h"

#include <getopt.h>

#include "partitioner/cores.h"

enum column { FIRST_FIT, NODE_FIT, CACHE_FIT, CPUYARD, LEARNT, OPTIMUM, COLUMNS };

static const char *const titles[COLUMNS] = {
	"first fit", "node fit", "cache fit", "cpuyard", "learnt", "optimum",
};

static const struct family {
	const char *name;
	enum mix last_mix;
	enum column last_column;
	struct shape shapes[10]; /* ending in one of zeros */
} families[] = {
	{ "tuned",
	  MOSTLY_SMALL,
	  LEARNT,
	  { { 2, 1, 8, 3, 2 },
	    { 2, 4, 2, 8, 2 },
	    { 1, 4, 2, 3, 2 },
	    { 2, 1, 8, 8, 2 },
	    { 24, 1, 1, 8, 2 },
	    { 2, 2, 1, 14, 2 },
	    { 2, 2, 1, 32, 1 },
	    { 4, 2, 1, 6, 1 },
	    { 2, 1, 10, 2, 4 } } },
	{ "unseen",
	  MOSTLY_LARGE,
	  LEARNT,
	  { { 1, 1, 12, 8, 2 },
	    { 2, 2, 3, 4, 2 },
	    { 2, 3, 1, 20, 2 },
	    { 4, 1, 1, 18, 1 },
	    { 1, 4, 4, 8, 1 } } },
	{ "small",
	  MOSTLY_LARGE,
	  OPTIMUM,
	  { { 2, 1, 1, 10, 2 }, { 3, 1, 1, 6, 2 }, { 1, 2, 2, 3, 2 } } },
};

/* The lowest-numbered caches, filled in that order. */
static double first_fit_cost(struct history *history, const struct grant *choice, void *context)
{
	double cost = 0;

	for (const struct piece *p = choice->pieces; p < choice->pieces + choice->n_pieces; p++)
		cost += p->cache * (1 + p->cores * 1e-4);
	return cost;
}

/* The tightest nodes and caches, in the column's order. The tightest holes are used up first. */
static double best_fit_cost(struct history *history, const struct grant *choice, void *context)
{
	const enum column *column = context;
	double in_nodes = 0, in_caches = 0, order = 0;
	unsigned int nodes = 0;

	for (const struct piece *p = choice->pieces; p < choice->pieces + choice->n_pieces; p++) {
		unsigned int node = p->cache / history->shape->caches;

		in_nodes += nodes & 1U << node ? 0 : history->free_in_node[node];
		nodes |= 1U << node;
		in_caches += history->free_in_cache[p->cache];
		order += p->cores * history->free_in_cache[p->cache] * 1e-4;
	}
	return order +
	       (*column == NODE_FIT ? in_nodes * 1e4 + in_caches : in_caches * 1e4 + in_nodes);
}

static struct grant choose_as_peer(struct history *history, unsigned int cores, void *context)
{
	const enum column *column = context;

	return cheapest_choice(history, cores,
			       *column == FIRST_FIT ? first_fit_cost : best_fit_cost, context);
}

/* The daemon's own chooser, on a machine of the history's shape. */
struct product {
	struct cy_machine *machine;
	struct cy_chooser *chooser;
	cy_set *free, *held;
};

static struct product product_new(const char *description)
{
	struct product product = { .free = need(cy_set_new()), .held = need(cy_set_new()) };
	struct cy_error error;

	if (cy_machine_load(description, &product.machine, &error) < 0)
		errx(EXIT_FAILURE, "%s", error.text);
	product.chooser = need(cy_chooser_new(product.machine));
	return product;
}

static void product_clear(struct product *product)
{
	hwloc_bitmap_free(product->free);
	hwloc_bitmap_free(product->held);
	cy_chooser_free(product->chooser);
	cy_machine_unref(product->machine);
}

static struct grant choose_as_cpuyard(struct history *history, unsigned int cores, void *context)
{
	struct product *product = context;
	const unsigned int threads = history->shape->threads;
	const unsigned int per_cache = history->shape->cores * threads;
	const struct cy_core_query query = { cores * threads, CY_SMT_WHOLE, product->free,
					     .max_nodes = product->machine->n_nodes };
	unsigned int taken[MOST_CACHES] = {};
	struct grant grant = {};

	hwloc_bitmap_zero(product->free);
	for (unsigned int cache = 0; cache < history->n_caches; cache++)
		for (unsigned int i = 0; i < history->free_in_cache[cache] * threads; i++)
			hwloc_bitmap_set(product->free, cache * per_cache + i);
	if (!cy_choose_cores(product->chooser, &query, product->held, nullptr))
		errx(EXIT_FAILURE, "%u free cores were not found", cores);
	cy_set_for_each(cpu, product->held)
		taken[cpu / per_cache]++;
	for (unsigned int cache = 0; cache < history->n_caches; cache++)
		if (taken[cache])
			grant.pieces[grant.n_pieces++] =
				(struct piece){ cache, taken[cache] / threads };
	return grant;
}

static double percent_spread(const struct shape *shape, enum mix mix, enum column column,
			     struct product *product, int64_t grants)
{
	CY_AUTO_FREE void *weights = nullptr;
	rule_fn *rule = choose_as_peer;
	void *context = &column;
	struct history history;
	double spread = 0;

	if (column == OPTIMUM)
		return least_possible(shape, mix);
	if (column == CPUYARD) {
		rule = choose_as_cpuyard;
		context = product;
	} else if (column == LEARNT) {
		rule = choose_as_learnt;
		weights = learn(shape, mix, choose_as_cpuyard, product);
		context = weights;
	}
	history_start(&history, shape, mix, JUDGING);
	for (int64_t i = 0; i < grants; i++)
		spread += history_step(&history, rule, context);
	return 100 * spread / (double)grants;
}

/* Prints a row, the mean over the mixes, and adds it to the sums. */
static void judge_shape(const struct shape *shape, enum mix last_mix, enum column last_column,
			int64_t grants, double sums[COLUMNS])
{
	CY_AUTO(product_clear) struct product product = {};
	char description[80];

	snprintf(description, sizeof(description), "pack:%u numa:%u l3:%u core:%u pu:%u",
		 shape->packages, shape->nodes, shape->caches, shape->cores, shape->threads);
	product = product_new(description);
	printf("\n%-32s", description);
	for (enum column column = 0; column <= last_column; column++) {
		double mean = 0;

		for (enum mix mix = 0; mix <= last_mix; mix++)
			mean += percent_spread(shape, mix, column, &product, grants) /
				(last_mix + 1);
		sums[column] += mean;
		printf(" %9.2f", mean);
		fflush(stdout);
	}
}

static void judge_family(const struct family *family, bool with_limits, int64_t grants)
{
	const enum column last = with_limits ? family->last_column : CPUYARD;
	double sums[COLUMNS] = {};
	unsigned int n = 0;

	printf("%-32s", family->name);
	for (enum column column = 0; column <= last; column++)
		printf(" %9s", titles[column]);
	for (; family->shapes[n].packages; n++)
		judge_shape(&family->shapes[n], family->last_mix, last, grants, sums);
	printf("\n%-32s", "mean");
	for (enum column column = 0; column <= last; column++)
		printf(" %9.2f", sums[column] / n);
	puts("\n");
}

static int usage(FILE *out, int status)
{
	fputs("usage: bench-churn [--grants N] [--limits] [tuned|unseen|small]\n"
	      "Prints the percentage of grants that spread, on these machines or on all.\n"
	      "  --grants N  grants in each history (default 100000)\n"
	      "  --limits    also learn a rule for each machine, and solve the small ones (minutes)\n",
	      out);
	return status;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "grants", required_argument, nullptr, 'g' },
		{ "limits", no_argument, nullptr, 'l' },
		{ "help", no_argument, nullptr, 'h' },
		{},
	};
	bool with_limits = false, found = false;
	int64_t grants = 100000;
	int option;

	while ((option = getopt_long(argc, argv, "", options, nullptr)) >= 0) {
		if (option == 'g')
			grants = number_argument(optarg, 1, 100'000'000);
		else if (option == 'l')
			with_limits = true;
		else
			return option == 'h' ? usage(stdout, EXIT_SUCCESS) : usage(stderr, 2);
	}
	for (size_t i = 0; argc - optind <= 1 && i < CY_COUNT(families); i++) {
		if (optind < argc && !cy_streq(argv[optind], families[i].name))
			continue;
		judge_family(&families[i], with_limits, grants);
		found = true;
	}
	return found ? EXIT_SUCCESS : usage(stderr, 2);
}

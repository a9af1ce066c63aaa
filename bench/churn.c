/*
 * Placement over time. Requests of 2 to 16 vcores come and go on machines that stay about 85%
 * full, and each tie-break is charged with the grants that span more nodes or caches than their
 * size needs. docs/cores.md explains the method.
 */
#include <getopt.h>
#include <stdio.h>

#include "partitioner/cores.h"

enum { LEAST_VCORES = 2, MOST_VCORES = 16, FULL_PERCENT = 85, MOST_CPUS = 512 };
/* Histories for tuning and for judging never share a seed. */
enum purpose { TUNING, JUDGING };
enum mix { UNIFORM, POWERS_OF_TWO, MOSTLY_SMALL, MIXES };

static const char *const mix_names[MIXES] = { "uniform", "2, 4, 8, 16", "mostly small" };

static const char *const shapes[] = {
	"pack:2 numa:1 l3:8 core:3 pu:2",  "pack:2 numa:4 l3:2 core:8 pu:2",
	"pack:1 numa:4 l3:2 core:3 pu:2",  "pack:2 numa:1 l3:8 core:8 pu:2",
	"pack:24 numa:1 l3:1 core:8 pu:2", "pack:2 l3:1 numa:2 core:14 pu:2",
	"pack:2 numa:2 l3:1 core:32 pu:1", "pack:4 numa:2 l3:1 core:6 pu:1",
	"pack:2 numa:1 l3:10 core:2 pu:4",
};

/* How many spread grants are to come of a cache or node with so many CPUs free, as learnt. */
struct outlook {
	double of[2][MOST_CPUS + 1]; /* by is_node, then free CPUs */
};

struct yard {
	struct cy_machine *machine;
	struct cy_chooser *chooser;
	struct cy_spread ideal[MOST_VCORES + 1]; /* on the empty machine */
	cy_set *free, *scratch, *held[MOST_CPUS];
	unsigned int n_held, grants;
	unsigned short dice[3];
};

static void *need(void *pointer)
{
	if (!pointer) {
		perror("bench-churn");
		exit(EXIT_FAILURE);
	}
	return pointer;
}

static unsigned int draw_vcores(struct yard *yard, enum mix mix)
{
	double a = erand48(yard->dice), b = erand48(yard->dice);

	if (mix == POWERS_OF_TWO)
		return LEAST_VCORES << (int)(a * 4);
	return LEAST_VCORES +
	       (int)((mix == MOSTLY_SMALL ? a * b : a) * (MOST_VCORES - LEAST_VCORES + 1));
}

static struct cy_spread choose(struct yard *yard, unsigned int vcores, cy_set *held)
{
	const struct cy_core_query query = { vcores, CY_SMT_WHOLE, yard->free,
					     .max_nodes = yard->machine->n_nodes };
	struct cy_spread spread;

	if (!cy_choose_cores(yard->chooser, &query, held, &spread))
		abort();
	return spread;
}

/* The first core is for housekeeping, as it is by default. */
static void start_history(struct yard *yard, enum purpose purpose, enum mix mix)
{
	hwloc_bitmap_andnot(yard->free, yard->machine->cpus, yard->machine->cores[0].cpus);
	yard->n_held = 0;
	memcpy(yard->dice, (unsigned short[]){ 1, mix, purpose }, sizeof(yard->dice));
}

static void depart(struct yard *yard)
{
	unsigned int leaver = (unsigned int)(erand48(yard->dice) * yard->n_held);
	cy_set *cpus = yard->held[leaver];

	hwloc_bitmap_or(yard->free, yard->free, cpus);
	yard->held[leaver] = yard->held[--yard->n_held];
	yard->held[yard->n_held] = cpus;
}

/* Who comes and goes depends on counts alone, so every tie-break meets the same history. */
static bool arrival_is_spread(struct yard *yard, enum mix mix)
{
	const unsigned int vcores = draw_vcores(yard, mix);
	const unsigned int spare =
		hwloc_bitmap_weight(yard->machine->cpus) * (100 - FULL_PERCENT) / 100;
	struct cy_spread spread;

	while ((unsigned int)hwloc_bitmap_weight(yard->free) < MAX(vcores, spare + vcores / 2))
		depart(yard);
	spread = choose(yard, vcores, yard->held[yard->n_held]);
	hwloc_bitmap_andnot(yard->free, yard->free, yard->held[yard->n_held++]);
	return spread.nodes > yard->ideal[vcores].nodes || spread.llcs > yard->ideal[vcores].llcs;
}

static double percent_spread(struct yard *yard, cy_fit *fit, const void *context,
			     enum purpose purpose, enum mix mix)
{
	unsigned int spread = 0;

	cy_chooser_set_fit(yard->chooser, fit, context);
	start_history(yard, purpose, mix);
	for (unsigned int i = 0; i < yard->grants; i++)
		spread += arrival_is_spread(yard, mix);
	return 100.0 * spread / yard->grants;
}

static void open_yard(struct yard *yard, const char *shape, unsigned int grants)
{
	*yard = (struct yard){ .grants = grants };
	errno = -cy_machine_load(shape, &yard->machine, NULL);
	yard->chooser = need(cy_chooser_new(need(yard->machine)));
	yard->free = need(cy_set_new());
	yard->scratch = need(cy_set_new());
	for (size_t i = 0; i < CY_COUNT(yard->held); i++)
		yard->held[i] = need(cy_set_new());
	start_history(yard, TUNING, UNIFORM);
	for (unsigned int vcores = LEAST_VCORES; vcores <= MOST_VCORES; vcores++)
		yard->ideal[vcores] = choose(yard, vcores, yard->scratch);
}

static void close_yard(struct yard *yard)
{
	for (size_t i = 0; i < CY_COUNT(yard->held); i++)
		hwloc_bitmap_free(yard->held[i]);
	hwloc_bitmap_free(yard->free);
	hwloc_bitmap_free(yard->scratch);
	cy_chooser_free(yard->chooser);
	cy_machine_unref(yard->machine);
}

static int64_t first_fit(const void *context, const struct cy_hole *hole)
{
	return hole->position;
}

/* The tightest nodes, then the tightest caches. */
static int64_t node_best_fit(const void *context, const struct cy_hole *hole)
{
	return hole->is_node ? hole->after * MOST_CPUS : hole->after;
}

/* What it costs to leave a CPU over in a hole, and to make the hole's square smaller by one. */
struct weights {
	int leftover[2], square[2]; /* by is_node */
};

static int64_t fit_by_weights(const void *context, const struct cy_hole *hole)
{
	const struct weights *weights = context;
	const int64_t before = hole->before, after = hole->after;

	return weights->leftover[hole->is_node] * after +
	       weights->square[hole->is_node] * (before * before - after * after);
}

static int64_t fit_by_outlook(const void *context, const struct cy_hole *hole)
{
	const double *of = ((const struct outlook *)context)->of[hole->is_node];

	return (int64_t)((of[hole->after] - of[hole->before]) * 1e12) + cy_tightest_fit(NULL, hole);
}

/* The entries of an outlook that describe the machine at one moment. */
struct view {
	double *entries[MOST_CPUS];
	unsigned int count;
};

static void look(struct yard *yard, struct outlook *outlook, struct view *view)
{
	const struct cy_machine *machine = yard->machine;

	view->count = machine->n_llcs + machine->n_nodes;
	for (unsigned int i = 0; i < view->count; i++) {
		bool is_node = i >= machine->n_llcs;

		hwloc_bitmap_and(yard->scratch, yard->free,
				 is_node ? machine->nodes[i - machine->n_llcs].cpus
					 : machine->llcs[i].cpus);
		view->entries[i] = &outlook->of[is_node][hwloc_bitmap_weight(yard->scratch)];
	}
}

static double worth(const struct view *view)
{
	double sum = 0;

	for (unsigned int i = 0; i < view->count; i++)
		sum += *view->entries[i];
	return sum;
}

/* Watches the tightest fit on this very machine and mix, and learns by temporal differences. */
static void learn(struct yard *yard, enum mix mix, struct outlook *outlook)
{
	const unsigned int rounds = 10 * yard->grants;
	struct view views[2];
	double mean = 0;

	*outlook = (struct outlook){ 0 };
	cy_chooser_set_fit(yard->chooser, cy_tightest_fit, NULL);
	start_history(yard, TUNING, mix);
	look(yard, outlook, &views[0]);
	for (unsigned int round = 0; round < rounds; round++) {
		struct view *before = &views[round % 2], *after = &views[1 - round % 2];
		double cost = arrival_is_spread(yard, mix), surprise;
		double rate = 0.001 * (rounds - round) / rounds;

		look(yard, outlook, after);
		mean += (cost - mean) / MIN(round + 1, 10000);
		surprise = cost - mean + worth(after) - worth(before);
		for (unsigned int i = 0; i < before->count; i++)
			*before->entries[i] += rate * surprise;
	}
}

/* Summed over all machines and mixes, on the histories for tuning. */
static double tuning_score(struct yard *yards, const struct weights *weights)
{
	double sum = 0;

	for (size_t i = 0; i < CY_COUNT(shapes); i++)
		for (enum mix mix = 0; mix < MIXES; mix++)
			sum += percent_spread(&yards[i], fit_by_weights, weights, TUNING, mix);
	return sum;
}

static struct weights tune(struct yard *yards)
{
	static const int leftovers[] = { 1, 64, 512 }, squares[] = { 0, 16, 256 };
	struct weights best = { 0 };
	double least = 0;

	for (int i = 0; i < 27; i++) {
		const struct weights weights = { { 4096, leftovers[i % 3] },
						 { squares[i / 9], squares[i / 3 % 3] } };
		double score = tuning_score(yards, &weights);

		fputc('.', stderr);
		if (i == 0 || score < least) {
			least = score;
			best = weights;
		}
	}
	fprintf(stderr, " tuned: caches %d and %d, nodes %d and %d, for leftovers and squares\n",
		best.leftover[0], best.square[0], best.leftover[1], best.square[1]);
	return best;
}

struct contender {
	const char *name;
	cy_fit *fit;
	const void *context;
	double by_shape, by_mix[MIXES];
};

static void print_means(const struct contender *first, const struct contender *end)
{
	for (enum mix mix = 0; mix < MIXES; mix++) {
		printf("\n%-32s", mix_names[mix]);
		for (const struct contender *c = first; c < end; c++)
			printf(" %9.2f", c->by_mix[mix]);
	}
	printf("\n%-32s", "all");
	for (const struct contender *c = first; c < end; c++)
		printf(" %9.2f",
		       (c->by_mix[UNIFORM] + c->by_mix[POWERS_OF_TWO] + c->by_mix[MOSTLY_SMALL]) /
			       MIXES);
	putchar('\n');
}

static void judge(struct yard *yards, bool with_tuning)
{
	const struct weights weights = with_tuning ? tune(yards) : (struct weights){ 0 };
	const size_t n_shapes = CY_COUNT(shapes);
	struct outlook outlook;
	struct contender field[] = {
		{ "first fit", first_fit },
		{ "node fit", node_best_fit },
		{ "cpuyard", cy_tightest_fit },
		{ "tuned", fit_by_weights, &weights },
		{ "learnt", fit_by_outlook, &outlook },
	};
	struct contender *end = field + CY_COUNT(field) - (with_tuning ? 0 : 2);

	printf("%-32s", "% of grants spread");
	for (struct contender *c = field; c < end; c++)
		printf(" %9s", c->name);
	for (size_t i = 0; i < n_shapes; i++) {
		for (enum mix mix = 0; mix < MIXES; mix++) {
			if (with_tuning)
				learn(&yards[i], mix, &outlook);
			for (struct contender *c = field; c < end; c++) {
				double percent =
					percent_spread(&yards[i], c->fit, c->context, JUDGING, mix);

				c->by_shape += percent / MIXES;
				c->by_mix[mix] += percent / (double)n_shapes;
			}
		}
		printf("\n%-32s", shapes[i]);
		for (struct contender *c = field; c < end; c->by_shape = 0, c++)
			printf(" %9.2f", c->by_shape);
		fflush(stdout);
	}
	putchar('\n');
	print_means(field, end);
}

static int usage(FILE *out, int status)
{
	fputs("usage: bench-churn [--grants N] [--tune]\n"
	      "  --grants N  grants in each history (default 50000)\n"
	      "  --tune      add two tie-breaks that are tuned on other histories (a minute or so)\n",
	      out);
	return status;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "grants", required_argument, NULL, 'g' },
		{ "tune", no_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct yard yards[CY_COUNT(shapes)];
	int64_t grants = 50000;
	bool with_tuning = false;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) >= 0) {
		if (option == 'h')
			return usage(stdout, EXIT_SUCCESS);
		if (option == 't')
			with_tuning = true;
		else if (option != 'g' || cy_parse_int(optarg, 1, 100000000, &grants, NULL) < 0)
			return usage(stderr, 2);
	}
	if (optind < argc)
		return usage(stderr, 2);

	for (size_t i = 0; i < CY_COUNT(shapes); i++)
		open_yard(&yards[i], shapes[i], grants);
	judge(yards, with_tuning);
	for (size_t i = 0; i < CY_COUNT(shapes); i++)
		close_yard(&yards[i]);
	return EXIT_SUCCESS;
}

/*
 * bench-decide [MACHINE...]: times decisions, from a placement's text to a committed plan and a
 * settled node, with no mount and no kernel. A machine is hwloc XML or a synthetic description.
 */
#include "bench/measure.h"
#include "tests/unit/yard.h"

enum { ROUNDS = 20000, PREEMPTIONS = 2000, TEAMS = 10 };

static void insist(const struct yard *yard, int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", yard->error.text);
}

static unsigned int below(unsigned int bound)
{
	return lrand48() % bound;
}

static void report(const char *title, const char *name, struct samples *samples)
{
	CY_AUTO_BUF struct cy_buf label = { 0 };

	cy_buf_printf(&label, "%s.%s", title, name);
	if (samples->count)
		samples_report(samples, cy_buf_text(&label));
}

/* Owners of all sizes come and go on a machine that is about four fifths full. */
static void time_churn(const char *title, const char *machine)
{
	AUTO_YARD struct yard yard = yard_new(machine, "");
	cy_vcores capacity = yard.model->node->capacity[CY_VCORES];
	unsigned int per_node = capacity / CY_VCORE / yard.model->node->machine->n_nodes;
	struct samples grants = { 0 }, refusals = { 0 }, releases = { 0 };

	for (unsigned int round = 0; round < ROUNDS; round++) {
		unsigned int most =
			(unsigned int[]){ 4, 8, per_node / 2 + 1, 3 * per_node / 2 + 1 }[below(4)];
		int64_t start = now_nsec();
		char id[16];
		int r;

		snprintf(id, sizeof(id), "c%u", round);
		r = yard_place(&yard, id, "mode=exclusive vcores=%u numa=%s", 1 + below(most),
			       below(2) ? "any" : "local");
		samples_add(r < 0 ? &refusals : &grants, now_nsec() - start);
		while (yard_figure(&yard, "root", CY_ALLOCATED, CY_VCORES) > capacity * 4 / 5) {
			struct cy_container *leaver = cy_model_container_after(yard.model, 0);

			for (unsigned int skip = below(yard.model->n_containers); skip; skip--)
				leaver = cy_container_next(leaver);
			TIMED(&releases, insist(&yard, yard_release(&yard, leaver->id)));
		}
	}
	report(title, "grant", &grants);
	report(title, "refusal", &refusals);
	report(title, "release", &releases);
}

/* Teams of leaves, of which the last team's are empty, with `share` containers of one size. */
static struct yard crowded_yard(const char *machine, unsigned int queues, unsigned int containers,
				unsigned int percent_full)
{
	CY_AUTO_BUF struct cy_buf settings = { 0 };
	unsigned int leaves = queues / TEAMS - 1;
	struct yard yard;
	cy_vcores total;

	for (unsigned int i = 0; i < TEAMS * leaves; i++)
		cy_buf_printf(&settings, "[queue t%u/q%u]\ncapacity=%uw\n", i / leaves, i % leaves,
			      1 + below(3));
	yard = yard_new(machine, cy_buf_text(&settings));
	total = yard.model->node->capacity[CY_VCORES] * percent_full / 100;
	for (unsigned int i = 0; i < containers; i++) {
		char id[16];

		snprintf(id, sizeof(id), "c%u", i);
		insist(&yard, yard_place(&yard, id, "queue=t%u/q%u vcores=%s", below(TEAMS - 1),
					 below(leaves), CY_VCORES_STR(total / containers)));
	}
	/* What rounding has left over. */
	for (unsigned int i = containers; percent_full == 100; i++) {
		char id[16];

		snprintf(id, sizeof(id), "c%u", i);
		if (yard_place(&yard, id, "queue=t%u/q%u vcores=%s", below(TEAMS - 1),
			       below(leaves), CY_VCORES_STR(total / containers)) < 0)
			break;
	}
	return yard;
}

static void time_crowded(const char *title, const char *machine, unsigned int queues,
			 unsigned int containers)
{
	AUTO_YARD struct yard yard = crowded_yard(machine, queues, containers, 80);
	struct samples grants = { 0 }, releases = { 0 };

	for (unsigned int round = 0; round < ROUNDS; round++) {
		TIMED(&grants,
		      insist(&yard, yard_place(&yard, "x", "queue=t%u/q%u mode=%s vcores=%u",
					       below(TEAMS), below(queues / TEAMS - 1),
					       below(2) ? "exclusive" : "share", 1 + below(8))));
		TIMED(&releases, insist(&yard, yard_release(&yard, "x")));
	}
	report(title, "grant", &grants);
	report(title, "release", &releases);
}

/* The node is full, and a queue that holds nothing asks for some of its share. */
static void time_preempting(const char *title, const char *machine, unsigned int queues,
			    unsigned int containers)
{
	AUTO_YARD struct yard yard = crowded_yard(machine, queues, containers, 100);
	struct samples grants = { 0 }, refusals = { 0 }, releases = { 0 };

	for (unsigned int round = 0; round < PREEMPTIONS; round++) {
		uint64_t victims = yard.model->root->counters[CY_PREEMPTIONS];
		int64_t start = now_nsec();
		int r = yard_place(&yard, "x", "queue=t%u/q%u mode=%s vcores=%u", TEAMS - 1,
				   below(queues / TEAMS - 1), below(2) ? "exclusive" : "share",
				   1 + below(8));

		if (r < 0 || yard.model->root->counters[CY_PREEMPTIONS] > victims)
			samples_add(r < 0 ? &refusals : &grants, now_nsec() - start);
		if (r == 0)
			TIMED(&releases, insist(&yard, yard_release(&yard, "x")));
	}
	printf("%s.preempting.count %zu\n%s.refusal.count %zu\n", title, grants.count, title,
	       refusals.count);
	report(title, "refusal", &refusals);
	report(title, "preempting", &grants);
	report(title, "giving_back", &releases);
}

int main(int argc, char **argv)
{
	const char *large = "pack:4 numa:2 l3:4 core:16 pu:2";

	srand48(1);
	for (int i = 1; i < argc; i++)
		time_churn(basename(argv[i]), argv[i]);
	if (argc > 1)
		return EXIT_SUCCESS;
	time_churn("24_nodes", "pack:24 numa:1 l3:1 core:8 pu:2");
	time_preempting("1000_containers", "pack:2 numa:2 l3:4 core:8 pu:2", 100, 1000);
	time_crowded("10000_containers", large, 1000, 10000);
	time_preempting("10000_containers", large, 1000, 10000);
	return EXIT_SUCCESS;
}

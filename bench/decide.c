/*
 * bench-decide [--all | MACHINE...]: times decisions, from a placement's text to a committed plan
 * and a settled node, with no mount and no kernel. --all adds mixed sizes, a backlog and notices.
 * With machines, hwloc XML or synthetic descriptions, it times only owners coming and going there.
 */
#include "bench/measure.h"
#include "tests/unit/yard.h"

enum { ROUNDS = 20000, PREEMPTIONS = 2000, BACKLOG = 5000, TURNS = 500, CLAIMS = 100 };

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
	CY_AUTO_BUF struct cy_buf label = {};

	cy_buf_printf(&label, "%s.%s", title, name);
	if (samples->count)
		samples_report(samples, cy_buf_text(&label));
}

/* Owners of all sizes come and go on a machine that is about four fifths full. */
static void time_churn(const char *title, const char *machine)
{
	AUTO_YARD struct yard yard = yard_new(machine, DEFAULTS);
	cy_vcores capacity = yard.model->node->capacity[CY_VCORES];
	unsigned int per_node = capacity / CY_VCORE / yard.model->node->machine->n_nodes;
	struct samples grants = {}, refusals = {}, releases = {};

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

/* Teams of leaf queues. All but the last team hold containers. */
struct crowd {
	const char *title, *machine;
	unsigned int teams, leaves, containers;
	bool mixed; /* sizes vary twentyfold and some own cores, rather than all being alike */
};

struct path {
	char text[32];
};

static struct path some_leaf(const struct crowd *crowd, unsigned int team)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "t%u/q%u", team, below(crowd->leaves));
	return path;
}

static int add_container(struct yard *yard, const struct crowd *crowd, unsigned int percent_full,
			 unsigned int number, const char *wait)
{
	cy_vcores size =
		yard->model->node->capacity[CY_VCORES] * percent_full / 100 / crowd->containers;
	bool owns = crowd->mixed && below(200) == 0;
	char id[16];

	if (crowd->mixed)
		size = owns ? CY_VCORE : size * (1 + below(20)) / 12;
	snprintf(id, sizeof(id), "c%u", number);
	return yard_place(yard, id, "queue=%s mode=%s vcores=%s wait=%s",
			  some_leaf(crowd, below(crowd->teams - 1)).text,
			  owns ? "reserved" : "share", CY_VCORES_STR(size), wait);
}

static struct yard crowded_yard(const struct crowd *crowd, unsigned int percent_full)
{
	CY_AUTO_BUF struct cy_buf settings = {};
	struct yard yard;

	srand48(1);
	for (unsigned int i = 0; i < crowd->teams * crowd->leaves; i++)
		cy_buf_printf(&settings, "[queue t%u/q%u]\ncapacity=%uw\n", i / crowd->leaves,
			      i % crowd->leaves, 1 + below(3));
	yard = yard_new(crowd->machine, cy_buf_text(&settings));
	for (unsigned int i = 0; i < crowd->containers || percent_full == 100; i++)
		if (add_container(&yard, crowd, percent_full, i, "no") < 0 &&
		    i >= crowd->containers)
			break;
	return yard;
}

static int ask(struct yard *yard, const struct crowd *crowd, unsigned int team)
{
	return yard_place(yard, "x", "queue=%s mode=%s vcores=%u", some_leaf(crowd, team).text,
			  below(2) ? "exclusive" : "share", 1 + below(8));
}

static void time_granting(const struct crowd *crowd)
{
	AUTO_YARD struct yard yard = crowded_yard(crowd, 80);
	struct samples grants = {}, releases = {};

	for (unsigned int round = 0; round < ROUNDS; round++) {
		TIMED(&grants, insist(&yard, ask(&yard, crowd, below(crowd->teams))));
		TIMED(&releases, insist(&yard, yard_release(&yard, "x")));
	}
	report(crowd->title, "grant", &grants);
	report(crowd->title, "release", &releases);
}

/* The node is full, and a queue that holds nothing asks for some of its share. */
static void time_preempting(const struct crowd *crowd)
{
	AUTO_YARD struct yard yard = crowded_yard(crowd, 100);
	struct samples grants = {}, refusals = {}, releases = {};

	for (unsigned int round = 0; round < PREEMPTIONS; round++) {
		uint64_t victims = yard.model->root->counters[CY_PREEMPTIONS];
		int64_t start = now_nsec();
		int r = ask(&yard, crowd, crowd->teams - 1);

		if (r < 0 || yard.model->root->counters[CY_PREEMPTIONS] > victims)
			samples_add(r < 0 ? &refusals : &grants, now_nsec() - start);
		if (r == 0)
			TIMED(&releases, insist(&yard, yard_release(&yard, "x")));
	}
	printf("%s.preempting.count %zu\n%s.refusal.count %zu\n", crowd->title, grants.count,
	       crowd->title, refusals.count);
	report(crowd->title, "refusal", &refusals);
	report(crowd->title, "preempting", &grants);
	report(crowd->title, "giving_back", &releases);
}

/* The node is full and thousands wait. One more joins them whenever the oldest container ends. */
static void time_backlog(const struct crowd *crowd)
{
	AUTO_YARD struct yard yard = crowded_yard(crowd, 100);
	struct samples joins = {}, releases = {};
	unsigned int number = 2 * crowd->containers;

	while (yard.model->n_waiting < BACKLOG)
		insist(&yard, add_container(&yard, crowd, 100, number++, "yes"));
	for (unsigned int round = 0; round < TURNS; round++) {
		const char *oldest = cy_model_container_after(yard.model, 0)->id;

		TIMED(&releases, insist(&yard, yard_release(&yard, oldest)));
		TIMED(&joins, insist(&yard, add_container(&yard, crowd, 100, number++, "yes")));
	}
	report(crowd->title, "joining_backlog", &joins);
	report(crowd->title, "serving_backlog", &releases);
}

/* The node is full, and many requests each put victims under notice before any grace is over. */
static void time_notices(const struct crowd *crowd)
{
	AUTO_YARD struct yard yard = crowded_yard(crowd, 100);
	struct samples claims = {}, expiry = {};

	insist(&yard, yard_set(&yard, "root", "grace", "1s"));
	for (unsigned int i = 0; i < CLAIMS; i++) {
		char id[16];

		snprintf(id, sizeof(id), "x%u", i);
		TIMED(&claims, insist(&yard, yard_place(&yard, id, "queue=%s vcores=0.5 wait=yes",
							some_leaf(crowd, crowd->teams - 1).text)));
	}
	TIMED(&expiry, yard_pass(&yard, CY_SECOND));
	report(crowd->title, "giving_notice", &claims);
	report(crowd->title, "ending_notices", &expiry);
}

int main(int argc, char **argv)
{
	static const struct crowd crowds[] = {
		{ "1000_containers", "pack:2 numa:2 l3:4 core:8 pu:2", 10, 9, 1000 },
		{ "10000_containers", "pack:4 numa:2 l3:4 core:16 pu:2", 10, 99, 10000 },
		{ "10000_mixed", "pack:8 numa:4 l3:2 core:8 pu:2", 4, 249, 10000, .mixed = true },
	};
	const bool all = argc == 2 && cy_streq(argv[1], "--all");

	setlinebuf(stdout);
	srand48(1);
	if (argc > 1 && !all) {
		for (int i = 1; i < argc; i++)
			time_churn(basename(argv[i]), argv[i]);
		return EXIT_SUCCESS;
	}
	time_churn("24_nodes", "pack:24 numa:1 l3:1 core:8 pu:2");
	for (const struct crowd *crowd = crowds; crowd < crowds + CY_COUNT(crowds); crowd++) {
		if (all || !crowd->mixed) {
			time_granting(crowd);
			time_preempting(crowd);
		}
		if (all) {
			time_backlog(crowd);
			time_notices(crowd);
		}
	}
	return EXIT_SUCCESS;
}

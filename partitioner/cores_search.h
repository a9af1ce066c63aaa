/*
 * Private to the core chooser. A decision surveys what is free, then narrows down in the order
 * of its goals: a set of nodes, packages within those, caches within those, and at last cores.
 * All searches count in "weight": threads, or cores under smt=off.
 *
 * The machine is laid out once: a site for each NUMA node, a cell for each of its caches, and
 * runs of like cores in each cell. A survey turns what is free of each run into lots, and a
 * choice is a list of picks from those.
 */
#pragma once

#include <limits.h>

#include "partitioner/cores.h"

constexpr unsigned int CY_UNLIMITED = UINT_MAX;

/* How many nodes a struct cy_team can choose among. */
enum { CY_TEAM = 64 };

enum cy_level { CY_PACKAGES, CY_LLCS, CY_LEVELS };

/* Cores of one shape whose first threads fit one word, so that all are tested at once. */
struct cy_run {
	unsigned long cores;	     /* bit n stands for the core that starts at CPU base + n */
	unsigned int base, size;     /* size: threads per core */
	const unsigned int *offsets; /* of each thread from its core's first */
};

/* Interchangeable free cores of one run. */
struct cy_lot {
	const struct cy_run *run;
	struct cy_cell *cell;
	unsigned long cores;
	unsigned int count;
	unsigned int threads, weight; /* of each core */
	bool paid;		      /* siblings of kept threads, which cost no further core */
};

/* The cores that share a node, a package and a cache. */
struct cy_cell {
	struct cy_site *site;
	unsigned int group[CY_LEVELS];
	struct cy_run *runs, *runs_end;
	/* From the survey. */
	struct cy_lot *lots, *lots_end;
	unsigned int weight;
	bool kept;
	/* While searching. */
	struct cy_cell *next[CY_LEVELS]; /* in the same group */
	unsigned int llc_weight;
};

/* A NUMA node. */
struct cy_site {
	struct cy_cell *cells, *cells_end;
	unsigned int island; /* nodes of different islands have no package in common */
	bool one_package;
	/* From the survey. */
	unsigned int kept;     /* CPUs */
	unsigned int room;     /* CPUs that it may still give, or CY_UNLIMITED */
	unsigned int capacity; /* the weight that it can give within its room */
	/* Scratch for whoever runs. */
	unsigned int left, given;
};

/* Something to sort: by falling key, then by rising id. */
struct cy_item {
	uint64_t key;
	unsigned int id;
	unsigned int breed; /* items of one key and breed are interchangeable; 0 is unique */
};

/* Walks the subsets of one size whose keys reach a target, heaviest first, item by item. */
struct cy_cover {
	struct cy_item *items;
	unsigned int n_items, n_required; /* the required come first, and are in every subset */
	uint64_t target;
	uint64_t *sums;	      /* of the first n keys */
	unsigned int *chosen; /* positions in `items` */
	unsigned int size, depth;
	uint64_t sum;
};

/* A package or a cache, as far as it lies in the cells under consideration. */
struct cy_group {
	struct cy_cell *cells;
	unsigned int weight;
	bool kept;
};

struct cy_cells {
	struct cy_cell **at;
	unsigned int count;
};

/* How many of a lot's cores are on offer within their node's room, and how many are taken. */
struct cy_pick {
	struct cy_lot *lot;
	unsigned int weight, offered, taken;
};

struct cy_picks {
	struct cy_pick *at;
	unsigned int count;
};

/* Less is better, field by field. */
struct cy_score {
	struct cy_spread spread;
	unsigned int threads;		/* free on the cores that it takes or breaks into */
	unsigned int in_llcs, in_nodes; /* the weight that is free there: less is a tighter fit */
};

/* Work that one decision may still spend, in steps of a few nanoseconds. */
struct cy_budget {
	long nodes, groups, fit;
};

struct cy_chooser {
	const struct cy_machine *machine;
	struct cy_run *runs;
	struct cy_cell *cells;
	struct cy_site *sites;
	unsigned int *offsets;
	unsigned int n_cells, n_words, largest_core;
	uint64_t least_gap; /* between two nodes, there and back */

	/* The survey. */
	const struct cy_core_query *query;
	unsigned long *free, *keep; /* `free` lacks what is kept */
	struct cy_lot *lots;
	unsigned int need, paid_weight, kept_cpus, kept_cores;
	unsigned int smallest, largest; /* free threads on a core that is not paid for */

	/* The search. */
	struct cy_budget budget;
	struct cy_cover node_cover, island_cover, covers[CY_LEVELS];
	struct cy_group *groups[CY_LEVELS];
	/* What each level, and then the fill, chooses from. */
	struct cy_cells within[CY_LEVELS + 1];
	struct cy_site **chosen_sites; /* trial.spread.nodes of them */
	bool constrained;	       /* by more than their weight */
	struct cy_score trial, best;
	struct cy_picks picks, best_picks;

	/* Scratch. */
	struct cy_item *order;
	struct cy_pick *unsorted;
	struct cy_step {
		uint64_t distance;
		unsigned int islands;
	} *steps, *growth; /* by depth of the walk; by position of the node */
	unsigned int *grown;
	uint64_t tried[32];
	struct cy_reach {
		unsigned int pick, cores;
	} *reach;
	struct cy_team {
		cy_mib memory; /* negative if there is no such team */
		uint64_t nodes;
	} *teams;    /* by number of nodes, then weight */
	bool *marks; /* all false between uses */
};

/* Between the nodes at two positions, there and back. */
static inline uint64_t cy_node_gap(const struct cy_machine *machine, size_t a, size_t b)
{
	return machine->distances[a * machine->n_nodes + b] +
	       machine->distances[b * machine->n_nodes + a];
}

/* cores_cover.c */
void cy_sort_items(struct cy_item *items, unsigned int count);
void cy_cover_clear(struct cy_cover *cover, uint64_t target);
void cy_cover_add(struct cy_cover *cover, struct cy_item item, bool required);
/* Sorts the items. Returns the least size that reaches the target, or CY_UNLIMITED. */
unsigned int cy_cover_prepare(struct cy_cover *cover);
void cy_cover_start(struct cy_cover *cover, unsigned int size);
/* Moves to the next partial or full subset, passing over this one's supersets unless `deeper`. */
bool cy_cover_step(struct cy_cover *cover, bool deeper);

/* cores_survey.c */
bool cy_survey(struct cy_chooser *chooser, const struct cy_core_query *query);
/* Turns best_picks into CPUs. It uses up the survey, and marks the cells that give as `kept`. */
void cy_collect_picks(struct cy_chooser *chooser, cy_set *held);

/* cores_count.c */
enum cy_shortage { CY_LACKS_NOTHING, CY_LACKS_CPUS, CY_LACKS_MEMORY };

/* What the nodes at these positions of node_cover are short of. */
enum cy_shortage cy_nodes_lack(const struct cy_chooser *chooser, const unsigned int *chosen,
			       unsigned int size);
/* The fewest nodes that will do, or 0. It leaves such a set in node_cover. */
unsigned int cy_count_nodes(struct cy_chooser *chooser);

/* cores_nodes.c */
/* Finds `best` and best_picks, after cy_count_nodes(). */
void cy_search_nodes(struct cy_chooser *chooser);

/* cores_groups.c */
/* Improves on `best` within chosen_sites, if it can. */
void cy_search_sites(struct cy_chooser *chooser);
unsigned int cy_count_groups(struct cy_chooser *chooser, const struct cy_cells *cells,
			     enum cy_level level);

/* cores_fill.c */
/* Lists in `picks` what the cells can give within their nodes' room, and returns its weight. */
unsigned int cy_offer(struct cy_chooser *chooser, const struct cy_cells *cells);
/* Takes the fewest cores from the cells, some from each chosen site, and counts them in `trial`. */
bool cy_fill(struct cy_chooser *chooser, const struct cy_cells *cells);

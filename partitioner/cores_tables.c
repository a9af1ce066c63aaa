/* Lays a machine out for the search, and sets aside all the space that a decision can need. */
#include "partitioner/cores_search.h"

static const struct cy_cpu *row_of(const struct cy_machine *machine, unsigned int core)
{
	return &machine->cpu[hwloc_bitmap_first(machine->cores[core].cpus)];
}

/* Adds a core to the cell's last run if it fits there, and otherwise starts a run. */
static void add_core(struct cy_cell *cell, const cy_set *cpus, unsigned int **spare_offsets)
{
	unsigned int first = hwloc_bitmap_first(cpus), size = 0, *offsets = *spare_offsets;

	cy_set_for_each(cpu, cpus)
		offsets[size++] = cpu - first;
	if (cell->runs_end > cell->runs) {
		struct cy_run *run = cell->runs_end - 1;

		if (run->size == size && first - run->base < LONG_BIT &&
		    memcmp(run->offsets, offsets, size * sizeof(*offsets)) == 0) {
			run->cores |= 1UL << (first - run->base);
			return;
		}
	}
	*cell->runs_end++ = (struct cy_run){ 1, first, size, offsets };
	*spare_offsets += size;
}

static struct cy_cell *start_cell(struct cy_chooser *chooser, const struct cy_cpu *row)
{
	struct cy_cell *cell = &chooser->cells[chooser->n_cells++];
	struct cy_run *runs = cell == chooser->cells ? chooser->runs : cell[-1].runs_end;
	struct cy_site *site = &chooser->sites[row->node];

	*cell = (struct cy_cell){ site, { row->package, row->llc }, runs, runs };
	site->cells = site->cells ?: cell;
	site->cells_end = cell + 1;
	site->one_package = site->cells->group[CY_PACKAGES] == row->package;
	return cell;
}

/* Cells, and the cores in them, follow the order of node, package, cache and first CPU. */
static void make_cells(struct cy_chooser *chooser)
{
	const struct cy_machine *machine = chooser->machine;
	unsigned int *spare_offsets = chooser->offsets;
	struct cy_item *order = chooser->order;
	struct cy_cell *cell = nullptr;

	for (unsigned int core = 0; core < machine->n_cores; core++) {
		const struct cy_cpu *row = row_of(machine, core);
		uint64_t place = (uint64_t)row->node << 32 | row->package << 16 | row->llc;

		order[core] = (struct cy_item){ ~place, core };
	}
	cy_sort_items(order, machine->n_cores);
	for (unsigned int i = 0; i < machine->n_cores; i++) {
		if (!cell || order[i].key != order[i - 1].key)
			cell = start_cell(chooser, row_of(machine, order[i].id));
		add_core(cell, machine->cores[order[i].id].cpus, &spare_offsets);
		chooser->largest_core = MAX(chooser->largest_core, cell->runs_end[-1].size);
	}
}

static void merge_islands(struct cy_chooser *chooser, unsigned int from, unsigned int to)
{
	for (unsigned int n = 0; from != to && n < chooser->machine->n_nodes; n++)
		if (chooser->sites[n].island == from)
			chooser->sites[n].island = to;
}

static void relate_nodes(struct cy_chooser *chooser)
{
	const struct cy_machine *machine = chooser->machine;
	const size_t n = machine->n_nodes;

	chooser->least_gap = UINT32_MAX;
	for (size_t a = 0; a < n; a++) {
		chooser->sites[a].island = a;
		for (size_t b = 0; b < a; b++)
			if (chooser->sites[a].cells && chooser->sites[b].cells)
				chooser->least_gap =
					MIN(chooser->least_gap, cy_node_gap(machine, a, b));
	}
	for (unsigned int i = 0; i < chooser->n_cells; i++) {
		const struct cy_cell *cell = &chooser->cells[i];
		int first = hwloc_bitmap_first(machine->packages[cell->group[CY_PACKAGES]].cpus);

		merge_islands(chooser, cell->site->island,
			      chooser->sites[machine->cpu[first].node].island);
	}
}

/* Hands out parts of one block. Without a block it only adds up their sizes. */
struct carver {
	char *block;
	size_t used;
};

static void *carve(struct carver *carver, size_t size)
{
	void *part = carver->block ? carver->block + carver->used : nullptr;

	carver->used += roundup(size, _Alignof(max_align_t));
	return part;
}

#define CARVE(carver, array, count) ((array) = carve(carver, (count) * sizeof(typeof(*(array)))))

static void carve_cover(struct carver *carver, struct cy_cover *cover, size_t count)
{
	CARVE(carver, cover->items, count);
	CARVE(carver, cover->sums, count + 1);
	CARVE(carver, cover->chosen, count);
}

static size_t lay_out(struct cy_chooser *c, char *block)
{
	const struct cy_machine *machine = c->machine;
	const size_t cpus = hwloc_bitmap_weight(machine->cpus), cores = machine->n_cores;
	const size_t nodes = machine->n_nodes, picks = cores + nodes;
	const size_t groups[CY_LEVELS] = { machine->n_packages, machine->n_llcs };
	struct carver carver = { block, 0 };

	carve(&carver, sizeof(*c));
	/* A run's window may reach into the word after the last. */
	CARVE(&carver, c->free, c->n_words + 1);
	CARVE(&carver, c->keep, c->n_words + 1);
	CARVE(&carver, c->sites, nodes);
	CARVE(&carver, c->chosen_sites, nodes);
	CARVE(&carver, c->steps, nodes + 1);
	CARVE(&carver, c->growth, nodes);
	CARVE(&carver, c->grown, nodes);
	carve_cover(&carver, &c->node_cover, nodes);
	carve_cover(&carver, &c->island_cover, nodes);
	for (int level = 0; level < CY_LEVELS; level++) {
		carve_cover(&carver, &c->covers[level], groups[level]);
		CARVE(&carver, c->groups[level], groups[level]);
	}
	for (int level = 0; level <= CY_LEVELS; level++)
		CARVE(&carver, c->within[level].at, cores);
	CARVE(&carver, c->marks, picks);
	CARVE(&carver, c->runs, cores);
	CARVE(&carver, c->cells, cores);
	CARVE(&carver, c->lots, cores);
	CARVE(&carver, c->offsets, cpus);
	CARVE(&carver, c->order, picks);
	CARVE(&carver, c->unsorted, picks);
	CARVE(&carver, c->picks.at, picks);
	CARVE(&carver, c->best_picks.at, picks);
	CARVE(&carver, c->reach, cpus + 1);
	/* Last, since it is large and seldom touched. */
	CARVE(&carver, c->teams, (MIN(nodes, CY_TEAM) + 1) * (cpus + 1));
	return carver.used;
}

struct cy_chooser *cy_chooser_new(const struct cy_machine *machine)
{
	struct cy_chooser sketch = {
		.machine = machine,
		.n_words = hwloc_bitmap_nr_ulongs(machine->cpus),
	};
	struct cy_chooser *chooser = calloc(1, lay_out(&sketch, nullptr));

	if (!chooser)
		return nullptr;
	*chooser = sketch;
	lay_out(chooser, (char *)chooser);
	make_cells(chooser);
	relate_nodes(chooser);
	return chooser;
}

void cy_chooser_free(struct cy_chooser *chooser)
{
	free(chooser);
}

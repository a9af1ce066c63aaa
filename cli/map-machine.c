/*
 * The machine is a grid of boxes, one for each NUMA node. A box holds shelves of tiles, and a tile
 * is one cache, or as many of its cores as fit the width:
 *
 *	cache 0
 *	0  1   2  3   4  5   6  7
 *	·hk··  ·····  ━━ A web ━━━
 *	▁▁ ▁▁  ▃▃ ▅▅  ▇▇ ▆▆  ▇▇ ▁▁
 */
#include "cli/cpus.h"
#include "cli/map.h"

enum { MOST_NUMBERED_CPUS = 64, WIDEST_CPU = 7, NONE = -1 };
enum { FRAME = 4, TILE_GAP = 3, NARROWEST_BOX = 30, NARROWEST_NAMED_TILE = 20 };
enum row { TITLES, NUMBERS, OWNERS, LOADS, ROWS };

struct cpu {
	int number, numa, package, cache, core;
	bool efficient;
	const char *owner; /* nullptr: nobody */
	const char *use;   /* the owner's mode, or what else the CPU is for */
	double load;
};

/* CPUs that stand side by side. */
struct span {
	const struct cpu *first, *end;
};

struct layout {
	const struct cy_map *map;
	bool numbered; /* with room for each CPU's number, rather than a column each */
	int cpu_width, thread_gap, core_gap;
	int width; /* inside a box */
};

typedef bool alike(const struct cpu *a, const struct cpu *b);

static bool same_node(const struct cpu *a, const struct cpu *b)
{
	return a->numa == b->numa;
}

static bool same_cache(const struct cpu *a, const struct cpu *b)
{
	return a->package == b->package && a->cache == b->cache && a->efficient == b->efficient;
}

static bool same_core(const struct cpu *a, const struct cpu *b)
{
	return a->core == b->core && a->core != NONE && same_cache(a, b);
}

static bool same_use(const struct cpu *a, const struct cpu *b)
{
	return cy_streq(a->owner, b->owner) && cy_streq(a->use, b->use);
}

/* The CPUs from `first` on that are like it. */
static struct span take(const struct cpu *first, const struct cpu *end, alike *like)
{
	const struct cpu *cpu = first + (first < end);

	while (cpu < end && like(first, cpu))
		cpu++;
	return (struct span){ first, cpu };
}

#define cy_for_each_span(part, whole, like)                             \
	for (struct span part = take((whole).first, (whole).end, like); \
	     (part).first < (whole).end; (part) = take((part).end, (whole).end, like))

static int gap_before(const struct layout *layout, const struct cpu *cpu)
{
	return same_core(cpu - 1, cpu) ? layout->thread_gap : layout->core_gap;
}

static int span_width(const struct layout *layout, struct span span)
{
	int width = layout->cpu_width;

	for (const struct cpu *cpu = span.first + 1; cpu < span.end; cpu++)
		width += gap_before(layout, cpu) + layout->cpu_width;
	return width;
}

/* A solid band for an owner and a dotted one for the rest, with as much of a name as fits. */
static void draw_band(const struct layout *layout, struct span band, struct cy_buf *out)
{
	const struct cpu *cpu = band.first;
	CY_AUTO_BUF struct cy_buf label = {};
	int width = span_width(layout, band);
	const char *fill = "·";

	if (cpu->owner) {
		struct cy_badge badge = cy_map_badge(layout->map, cpu->owner);
		bool lent = cy_streq(cpu->use, "reserved");

		fill = lent ? "╍" : layout->map->screen->colour ? " " : "━";
		cy_buf_printf(out, CY_ON_COLOUR, badge.colour);
		cy_buf_printf(&label, " %c %s ", badge.letter, cpu->owner);
		if ((int)label.length + lent > width) {
			cy_buf_truncate(&label, 0);
			cy_buf_putc(&label, badge.letter);
		}
	} else {
		cy_buf_puts(out, CY_FAINT);
		if ((int)strlen(cpu->use) + 4 <= width)
			cy_buf_printf(&label, " %s ", cpu->use);
		else if (!cy_streq(cpu->use, "pool"))
			cy_buf_printf(&label, "%.*s", width, cpu->use);
	}
	width -= (int)label.length;
	cy_buf_repeat(out, fill, width / 2);
	cy_buf_puts(out, cy_buf_text(&label));
	cy_buf_repeat(out, fill, width - width / 2);
	cy_buf_puts(out, CY_PLAIN);
}

static void draw_load(const struct layout *layout, const struct cpu *cpu, struct cy_buf *out)
{
	static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	int level = (int)(MIN(MAX(cpu->load, 0), 1) * 6 + 0.5);

	if (cpu->owner)
		cy_buf_printf(out, CY_IN_COLOUR, cy_map_badge(layout->map, cpu->owner).colour);
	else
		cy_buf_puts(out, level ? "" : CY_FAINT);
	cy_buf_repeat(out, bars[level], layout->cpu_width);
	cy_buf_puts(out, CY_PLAIN);
}

/* CPUs that have no number of their own are listed here, and the list matters more. */
static void draw_title(const struct layout *layout, struct span tile, int width, struct cy_buf *out)
{
	CY_AUTO_BUF struct cy_buf name = {};
	CY_AUTO_BUF struct cy_buf list = {};
	struct cy_cpus cpus = {};
	const char *comma;

	if (tile.first->cache != NONE)
		cy_buf_printf(&name, "cache %d", tile.first->cache);
	if (tile.first->efficient)
		cy_buf_puts(&name, name.length ? ", efficiency" : "efficiency");
	if (!layout->numbered) {
		for (const struct cpu *cpu = tile.first; cpu < tile.end; cpu++)
			cpus.has[cpu->number] = true;
		cy_buf_cpus(&list, &cpus);
		if (width < NARROWEST_NAMED_TILE)
			cy_buf_truncate(&name, 0);
		cy_buf_printf(&name, "%s%s", name.length ? ": " : "", cy_buf_text(&list));
	}
	if (name.data && (int)name.length > width && (comma = memrchr(name.data, ',', width - 1))) {
		cy_buf_truncate(&name, comma + 1 - name.data);
		cy_buf_puts(&name, "…");
	}
	cy_buf_puts(out, CY_FAINT);
	cy_buf_fit(out, cy_buf_text(&name), width);
	cy_buf_puts(out, CY_PLAIN);
}

/* Room for "cache 10" or a short list, however few the CPUs. */
static int tile_width(const struct layout *layout, struct span tile)
{
	return MAX(span_width(layout, tile), 8);
}

static void draw_tile(const struct layout *layout, struct span tile, int width,
		      struct cy_buf rows[ROWS])
{
	draw_title(layout, tile, width, &rows[TITLES]);
	for (const struct cpu *cpu = tile.first; cpu < tile.end; cpu++) {
		int gap = cpu == tile.first ? 0 : gap_before(layout, cpu);

		cy_buf_printf(&rows[NUMBERS], "%*s%-*d", gap, "", layout->cpu_width, cpu->number);
		cy_buf_repeat(&rows[LOADS], " ", gap);
		draw_load(layout, cpu, &rows[LOADS]);
	}
	cy_for_each_span(band, tile, same_use) {
		if (band.first != tile.first)
			cy_buf_repeat(&rows[OWNERS], " ", gap_before(layout, band.first));
		draw_band(layout, band, &rows[OWNERS]);
	}
	for (enum row row = NUMBERS; row < ROWS; row++)
		cy_buf_repeat(&rows[row], " ", width - span_width(layout, tile));
}

/* The next tile of a cache. One that is too wide is cut between cores, into even parts. */
static struct span take_tile(const struct layout *layout, const struct cpu *first,
			     const struct cpu *end)
{
	struct span rest = take(first, end, same_cache);
	struct span tile = take(first, rest.end, same_core);
	int parts = MAX(howmany(span_width(layout, rest), MAX(layout->width, 1)), 1);

	cy_for_each_span(core, rest, same_core) {
		struct span wider = { first, core.end };

		if (span_width(layout, wider) > layout->width ||
		    (core.first - first) * parts >= rest.end - first)
			break;
		tile = wider;
	}
	return tile;
}

static void draw_inside(const struct layout *layout, const char *line, struct cy_buf *box)
{
	cy_buf_puts(box, CY_FAINT "│ " CY_PLAIN);
	cy_buf_fit(box, line, layout->width);
	cy_buf_puts(box, CY_FAINT " │" CY_PLAIN "\n");
}

/* The tiles that fit side by side. */
static struct span take_shelf(const struct layout *layout, const struct cpu *first,
			      const struct cpu *end)
{
	struct span shelf = { first, first };

	for (int used = 0; shelf.end < end; used += TILE_GAP) {
		struct span tile = take_tile(layout, shelf.end, end);

		if (used && used + tile_width(layout, tile) > layout->width)
			break;
		used += tile_width(layout, tile);
		shelf.end = tile.end;
	}
	return shelf;
}

/* Returns where the next shelf starts. */
static const struct cpu *draw_shelf(const struct layout *layout, struct span rest,
				    struct cy_buf *box)
{
	struct span shelf = take_shelf(layout, rest.first, rest.end);
	bool titled = !layout->numbered || rest.first->cache != NONE;
	struct cy_buf rows[ROWS] = {};

	while (rest.first < shelf.end) {
		struct span tile = take_tile(layout, rest.first, rest.end);
		bool alone = tile.first == shelf.first && tile.end == shelf.end;

		for (enum row row = 0; tile.first > shelf.first && row < ROWS; row++)
			cy_buf_puts(&rows[row], CY_FAINT " ┊ " CY_PLAIN);
		draw_tile(layout, tile, alone ? layout->width : tile_width(layout, tile), rows);
		rest.first = tile.end;
	}
	for (enum row row = 0; row < ROWS; row++) {
		if ((row != NUMBERS || layout->numbered) && (row != TITLES || titled))
			draw_inside(layout, cy_buf_text(&rows[row]), box);
		box->failed |= rows[row].failed;
		cy_buf_free(&rows[row]);
	}
	return shelf.end;
}

static void draw_edge(const struct layout *layout, const char *left, const struct cy_buf *label,
		      const char *right, struct cy_buf *box)
{
	int width = MIN(cy_text_width(cy_buf_text(label)), layout->width);

	cy_buf_printf(box, CY_FAINT "%s─", left);
	cy_buf_fit(box, cy_buf_text(label), width);
	cy_buf_repeat(box, "─", layout->width - width + 1);
	cy_buf_printf(box, "%s" CY_PLAIN "\n", right);
}

static void draw_box(const struct layout *layout, struct span node, struct cy_buf *box)
{
	CY_AUTO_BUF struct cy_buf label = {};
	int numa = node.first->numa, package = node.first->package;
	const json_t *pool;

	cy_buf_printf(&label, "numa%d", numa);
	pool = json_object_get(layout->map->pools, cy_buf_text(&label));
	cy_buf_truncate(&label, 0);
	if (numa == NONE)
		cy_buf_puts(&label, " in no node ");
	else
		cy_buf_printf(&label, CY_PLAIN CY_BOLD " node %d " CY_PLAIN CY_FAINT, numa);
	if (package != NONE && package == node.end[-1].package)
		cy_buf_printf(&label, "· package %d ", package);
	draw_edge(layout, "╭", &label, "╮", box);
	while (node.first < node.end)
		node.first = draw_shelf(layout, node, box);
	cy_buf_truncate(&label, 0);
	if (*cy_json_text(pool, "cpus"))
		cy_buf_printf(&label, " pool: %s allocated, %s used ",
			      CY_FIGURE_STR(pool, "allocated.vcores"),
			      CY_FIGURE_STR(pool, "utilization.vcores"));
	draw_edge(layout, "╰", &label, "╯", box);
}

/* Sets a box to the right of those that `row` holds, which take `indent` columns. */
static void join(struct cy_buf *row, int indent, const struct cy_buf *box)
{
	CY_AUTO_BUF struct cy_buf left = *row;
	const char *a = cy_buf_text(&left), *b = cy_buf_text(box);

	*row = (struct cy_buf){ .failed = left.failed || box->failed };
	for (; *a || *b; a = cy_next_line(a), b = cy_next_line(b)) {
		cy_buf_fit(row, a, indent);
		cy_buf_fit(row, b, cy_text_width(b));
		cy_buf_putc(row, '\n');
	}
}

/* Of the widest node, with all its caches side by side. */
static int natural_width(const struct layout *layout, struct span machine)
{
	int widest = NARROWEST_BOX;

	cy_for_each_span(node, machine, same_node) {
		int width = -TILE_GAP;

		cy_for_each_span(cache, node, same_cache)
			width += TILE_GAP + tile_width(layout, cache);
		widest = MAX(widest, width);
	}
	return widest;
}

static int count_shelves(const struct layout *layout, struct span machine)
{
	int count = 0;

	cy_for_each_span(node, machine, same_node)
		for (const struct cpu *at = node.first; at < node.end; count++)
			at = take_shelf(layout, at, node.end).end;
	return count;
}

/* A small machine's CPUs grow for as long as its nodes stay in one row. */
static void size_cells(struct layout *layout, struct span machine, int n_nodes)
{
	int highest = 0, room = (layout->map->screen->columns + 1) / n_nodes - FRAME - 1;
	struct layout larger;
	bool threaded = false;

	for (const struct cpu *cpu = machine.first; cpu < machine.end; cpu++) {
		highest = MAX(highest, cpu->number);
		threaded |= cpu > machine.first && same_core(cpu - 1, cpu);
	}
	layout->numbered = machine.end - machine.first <= MOST_NUMBERED_CPUS;
	layout->cpu_width = !layout->numbered ? 1 : highest < 100 ? 2 : highest < 1000 ? 3 : 4;
	layout->thread_gap = layout->numbered;
	layout->core_gap = layout->thread_gap + threaded;
	for (larger = *layout; layout->numbered && larger.cpu_width++ < WIDEST_CPU;)
		if (natural_width(&larger, machine) <= room)
			*layout = larger;
}

/* As narrow as they can be without another shelf, so that the shelves come out even. */
static void size_boxes(struct layout *layout, struct span machine)
{
	struct layout smaller;
	int n_shelves;

	layout->width = MIN(natural_width(layout, machine), layout->map->screen->columns - FRAME);
	n_shelves = count_shelves(layout, machine);
	for (smaller = *layout;
	     smaller.width-- > NARROWEST_BOX && count_shelves(&smaller, machine) <= n_shelves;)
		*layout = smaller;
}

/* Returns how many boxes go in a row. */
static int lay_out(struct layout *layout, struct span machine)
{
	int n_nodes = 0, abreast;

	cy_for_each_span(node, machine, same_node)
		n_nodes++;
	if (!n_nodes)
		return 1;
	size_cells(layout, machine, n_nodes);
	size_boxes(layout, machine);
	abreast = (layout->map->screen->columns + 1) / (layout->width + FRAME + 1);
	return howmany(n_nodes, howmany(n_nodes, abreast));
}

static void draw_boxes(const struct cy_map *map, struct span machine, struct cy_buf *out)
{
	CY_AUTO_BUF struct cy_buf row = {};
	struct layout layout = { .map = map };
	int abreast = lay_out(&layout, machine), column = 0;

	cy_for_each_span(node, machine, same_node) {
		CY_AUTO_BUF struct cy_buf box = {};

		draw_box(&layout, node, &box);
		join(&row, column * (layout.width + FRAME + 1), &box);
		if (++column < abreast && node.end < machine.end)
			continue;
		cy_buf_puts(out, cy_buf_text(&row));
		out->failed |= row.failed;
		cy_buf_truncate(&row, 0);
		column = 0;
	}
}

static int compare_cpus(const void *left, const void *right)
{
	const struct cpu *a = left, *b = right;
	const int orders[] = {
		CY_COMPARE((unsigned int)a->numa, (unsigned int)b->numa), /* NONE comes last */
		CY_COMPARE(a->package, b->package),
		CY_COMPARE(a->efficient, b->efficient),
		CY_COMPARE(a->cache, b->cache),
		CY_COMPARE(a->core, b->core),
	};

	for (size_t i = 0; i < CY_COUNT(orders); i++)
		if (orders[i])
			return orders[i];
	return CY_COMPARE(a->number, b->number);
}

static int index_of(const json_t *cpu, const char *key)
{
	const json_t *index = json_object_get(cpu, key);

	return json_is_integer(index) ? (int)json_integer_value(index) : NONE;
}

static size_t read_cpus(const struct cy_map *map, struct cpu *cpus)
{
	struct cy_cpus housekeeping = {}, pooled = {};
	const char *name;
	size_t i, count = 0;
	json_t *entry;

	cy_cpus_add(&housekeeping, cy_json_text(map->node, "housekeeping"));
	json_object_foreach(map->pools, name, entry)
		cy_cpus_add(&pooled, cy_json_text(entry, "cpus"));
	json_array_foreach(map->cpus, i, entry) {
		struct cpu cpu = {
			.number = index_of(entry, "cpu"),
			.numa = index_of(entry, "numa"),
			.package = index_of(entry, "package"),
			.cache = index_of(entry, "llc"),
			.core = index_of(entry, "core"),
			.efficient = cy_streq(cy_json_text(entry, "kind"), "efficiency"),
			.owner = json_string_value(json_object_get(entry, "owner")),
			.load = cy_json_number(entry, "load"),
		};

		if (cpu.number < 0 || cpu.number >= CY_MAX_CPUS)
			continue;
		if (cpu.owner)
			cpu.use = cy_json_text(json_object_get(map->containers, cpu.owner), "mode");
		else if (housekeeping.has[cpu.number])
			cpu.use = "hk";
		else
			cpu.use = pooled.has[cpu.number] ? "pool" : "free";
		cpus[count++] = cpu;
	}
	qsort(cpus, count, sizeof(*cpus), compare_cpus);
	return count;
}

void cy_map_draw_machine(const struct cy_map *map, struct cy_buf *out)
{
	CY_AUTO_FREE struct cpu *cpus = calloc(json_array_size(map->cpus) + 1, sizeof(*cpus));

	if (!cpus) {
		out->failed = true;
		return;
	}
	draw_boxes(map, (struct span){ cpus, cpus + read_cpus(map, cpus) }, out);
	cy_buf_printf(out,
		      CY_FAINT
		      "  %s exclusive  ╍╍ reserved  ·· pool  hk housekeeping  ▁▄▇ load" CY_PLAIN
		      "\n",
		      map->screen->colour ? "██" : "━━");
}

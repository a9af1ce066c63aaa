#include "cli/map.h"

#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/mount.h"

#define ENTER_OWN_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_OWN_SCREEN "\033[?25h\033[?1049l"

const char *cy_json_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

double cy_json_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

struct cy_short_text cy_figure_text(double figure)
{
	return cy_decimal_text((int64_t)(figure * 10 + 0.5), 1, "");
}

struct cy_badge cy_map_badge(const struct cy_map *map, const char *owner)
{
	static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	static const int colours[] = { 75, 215, 114, 176, 221, 80, 210, 147, 149, 218, 180 };
	size_t number = json_integer_value(json_object_get(map->owners, owner));

	return (struct cy_badge){ letters[number % strlen(letters)],
				  colours[number % CY_COUNT(colours)] };
}

static void number_owners(struct cy_map *map)
{
	json_t *cpu;
	size_t i;

	json_array_foreach(map->cpus, i, cpu) {
		const char *owner = cy_json_text(cpu, "owner");

		if (*owner && !json_object_get(map->owners, owner))
			json_object_set_new(
				map->owners, owner,
				json_integer((json_int_t)json_object_size(map->owners)));
	}
}

static void draw_heading(const struct cy_map *map, bool simulated, struct cy_buf *out)
{
	const json_t *node = map->node;

	cy_buf_printf(out,
		      CY_BOLD "cpuyard" CY_PLAIN "%s  %s vcores: " CY_BOLD "%s" CY_PLAIN
			      " allocated, " CY_BOLD "%s" CY_PLAIN " in use",
		      simulated ? CY_AMBER " (simulated)" CY_PLAIN : "",
		      CY_FIGURE_STR(node, "capacity.vcores"),
		      CY_FIGURE_STR(node, "allocated.vcores"),
		      CY_FIGURE_STR(node, "utilization.vcores"));
	cy_buf_printf(out,
		      CY_FAINT " · " CY_PLAIN "%s GiB: " CY_BOLD "%s" CY_PLAIN " allocated\n\n",
		      cy_figure_text(cy_json_number(node, "capacity.mb") / 1024).text,
		      cy_figure_text(cy_json_number(node, "allocated.mb") / 1024).text);
}

static int draw(const char *mount, const struct cy_screen *screen, struct cy_error *err)
{
	CY_AUTO_BUF struct cy_buf text = {};
	CY_AUTO_BUF struct cy_buf out = {};
	json_auto_t *owners = json_object();
	json_auto_t *overview = nullptr;
	struct cy_map map = { .screen = screen, .owners = owners };
	json_error_t flaw;
	int r = cy_mount_read(mount, "overview.json", &text, err);

	if (r < 0)
		return r;
	overview = json_loadb(cy_buf_text(&text), text.length, 0, &flaw);
	if (!overview ||
	    json_unpack_ex(overview, &flaw, 0, "{so so so so so si}", "node", &map.node, "cpus",
			   &map.cpus, "pools", &map.pools, "queues", &map.queues, "containers",
			   &map.containers, "n_containers", &map.n_containers) < 0)
		return cy_fail(err, EINVAL, "%s/overview.json: %s", mount, flaw.text);
	number_owners(&map);
	draw_heading(&map, json_is_true(json_object_get(overview, "simulated")), &out);
	cy_map_draw_machine(&map, &out);
	cy_map_draw_queues(&map, &out);
	cy_map_draw_containers(&map, &out);
	if (out.failed)
		return cy_fail_oom(err);
	cy_screen_show(screen, out.data);
	return 0;
}

static void switch_screen(const struct cy_screen *screen, const char *code)
{
	if (screen->terminal) {
		fputs(code, stdout);
		fflush(stdout);
	}
}

/* Once a picture has been drawn, the daemon may be away for a while: it could be restarting. */
static int watch(const char *mount, struct cy_error *err)
{
	const struct timespec interval = { .tv_sec = 1 };
	struct cy_screen screen = cy_screen_detect();
	sigset_t signals;
	int r = cy_mount_check(mount, err);
	int caught = -1;

	if (r < 0)
		return r;
	sigemptyset(&signals);
	for (const int *s = (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGTSTP, 0 }; *s; s++)
		sigaddset(&signals, *s);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	switch_screen(&screen, ENTER_OWN_SCREEN);
	while (caught != SIGINT && caught != SIGTERM && caught != SIGHUP && !ferror(stdout)) {
		struct cy_error trouble;

		screen = cy_screen_detect();
		screen.in_place = screen.terminal;
		if (draw(mount, &screen, &trouble) < 0)
			cy_screen_show(&screen, trouble.text);
		if (!screen.terminal)
			cy_screen_show(&screen, "\n");
		caught = sigtimedwait(&signals, nullptr, &interval);
		if (caught == SIGTSTP) {
			switch_screen(&screen, LEAVE_OWN_SCREEN);
			raise(SIGSTOP);
			switch_screen(&screen, ENTER_OWN_SCREEN);
		}
	}
	switch_screen(&screen, LEAVE_OWN_SCREEN);
	return 0;
}

static int map(const struct cy_call *call, struct cy_error *err)
{
	struct cy_screen screen = cy_screen_detect();

	return call->option ? watch(call->mount, err) : draw(call->mount, &screen, err);
}

const struct cy_command cy_map_command = {
	.name = "map",
	.usage = "[--watch]",
	.summary = "Draw the machine, the queues and the containers",
	.help = "Each NUMA node is a box. In it, each cache has a column for each CPU, with its owner\n"
		"above its load; the threads of a core stand together. Colour is for terminals, and\n"
		"$NO_COLOR turns it off. In a pipe the width is $COLUMNS, or 100.\n"
		"\n"
		"  --watch        draw again every second, until Ctrl-C\n",
	.option = "watch",
	.main = map,
};

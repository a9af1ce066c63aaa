/* cpuyardd: joins the engine and the mount in one event loop. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

#include "common/log.h"
#include "daemon/notify.h"
#include "daemon/options.h"
#include "fusefs/fusefs.h"

enum { CALLS, TERMINATE, INTERRUPT, HANG_UP, CHILD, WATCHDOG, EVENTS };

struct daemon {
	struct event_base *loop;
	struct cy_engine *engine;
	struct cy_fs *fs;
	struct event *events[EVENTS];
	bool stopping, unmounted;
};

static void on_calls(evutil_socket_t fd, short what, void *context)
{
	struct daemon *daemon = context;

	if (cy_fs_serve(daemon->fs) == -ENODEV)
		daemon->unmounted = daemon->stopping = true;
}

static void on_signal(evutil_socket_t signal, short what, void *context)
{
	struct daemon *daemon = context;

	if (signal != SIGHUP)
		daemon->stopping = true;
	else if (!daemon->stopping)
		cy_engine_reload(daemon->engine);
}

static void on_child(evutil_socket_t signal, short what, void *context)
{
	struct daemon *daemon = context;

	if (daemon->fs)
		cy_fs_child_ended(daemon->fs);
}

static void on_watchdog(evutil_socket_t fd, short what, void *context)
{
	cy_notify("WATCHDOG=1");
}

static bool listen_for(struct daemon *daemon, int slot, int fd, short what,
		       event_callback_fn callback, cy_usec every)
{
	const struct timeval interval = { every / CY_SECOND, every % CY_SECOND };

	daemon->events[slot] =
		event_new(daemon->loop, fd, (short)(what | EV_PERSIST), callback, daemon);
	return daemon->events[slot] &&
	       event_add(daemon->events[slot], every ? &interval : nullptr) == 0;
}

static void finish_work(struct daemon *daemon)
{
	while (!cy_engine_is_idle(daemon->engine))
		event_base_loop(daemon->loop, EVLOOP_ONCE);
}

static int serve(struct daemon *daemon, const char *mount, struct cy_error *err)
{
	cy_usec watchdog = cy_watchdog_interval();
	int r;

	if (!listen_for(daemon, TERMINATE, SIGTERM, EV_SIGNAL, on_signal, 0) ||
	    !listen_for(daemon, INTERRUPT, SIGINT, EV_SIGNAL, on_signal, 0) ||
	    !listen_for(daemon, HANG_UP, SIGHUP, EV_SIGNAL, on_signal, 0) ||
	    !listen_for(daemon, CHILD, SIGCHLD, EV_SIGNAL, on_child, 0) ||
	    (watchdog && !listen_for(daemon, WATCHDOG, -1, 0, on_watchdog, watchdog)))
		return cy_fail_oom(err);
	/* Callers wait at the mount until the node has settled. */
	r = cy_fs_mount(mount, daemon->engine, &daemon->fs, err)
		    ?: cy_engine_start(daemon->engine, err);
	finish_work(daemon);
	if (r < 0)
		return r;
	if (!listen_for(daemon, CALLS, cy_fs_fd(daemon->fs), EV_READ, on_calls, 0))
		return cy_fail_oom(err);
	malloc_trim(0);
	cy_notify("READY=1");
	while (!daemon->stopping)
		event_base_loop(daemon->loop, EVLOOP_ONCE);
	cy_notify("STOPPING=1");
	event_del(daemon->events[CALLS]);
	finish_work(daemon);
	return daemon->unmounted ? cy_fail(err, ENODEV, "%s was unmounted", mount) : 0;
}

static void daemon_clear(struct daemon *daemon)
{
	for (int slot = 0; slot < EVENTS; slot++)
		if (daemon->events[slot])
			event_free(daemon->events[slot]);
	if (daemon->fs)
		cy_fs_unmount(daemon->fs);
	cy_engine_free(daemon->engine);
	if (daemon->loop)
		event_base_free(daemon->loop);
}

static int run(const struct cy_options *options, struct cy_error *err)
{
	CY_AUTO(daemon_clear) struct daemon daemon = { .loop = event_base_new() };
	int r = daemon.loop ? cy_options_check_paths(options, err) : cy_fail_oom(err);

	r = r ?: cy_engine_new(&options->engine, daemon.loop, &daemon.engine, err);
	if (r < 0)
		return r;
	return options->reset ? cy_engine_reset(daemon.engine, err)
			      : serve(&daemon, options->mount, err);
}

static void prepare_process(void)
{
	struct rlimit files;

	/* Each container with processes takes descriptors. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	mallopt(M_ARENA_MAX, 1);
	/* Left to itself, the threshold rises until the text of a large file is never given back.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
}

int main(int argc, char **argv)
{
	const struct cy_options options = cy_options_parse(argc, argv);
	struct cy_error err;

	prepare_process();
	if (run(&options, &err) == 0)
		return EXIT_SUCCESS;
	cy_log(LOG_ERR, "%s", err.text);
	return EXIT_FAILURE;
}

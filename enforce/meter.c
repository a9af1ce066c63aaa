#include "enforce/meter.h"

#include <fcntl.h>

#include "common/clock.h"
#include "enforce/process.h"
#include "enforce/site.h"

struct thread_times {
	pid_t thread;
	int64_t ran, waited; /* nanoseconds */
};

struct cy_meter {
	const struct cy_backend *backend;
	const struct cy_mounts *mounts;
	unsigned int owned;    /* a bit for each controller in which it has a cgroup of its own */
	int cpu_fd;	       /* kept open, as an idle container costs no more than this read */
	struct cy_buf threads; /* of thread_times, by id */
	cy_usec threads_read_at;
	int64_t ran, waited;
	bool brought_memory;	 /* which is still charged elsewhere */
	const char *memory_path; /* in the same allocation */
	char path[];
};

#define DIR_OF(meter, controller)                                   \
	CY_DIR_OF((meter)->mounts, (meter)->mounts->of[controller], \
		  (controller) == CY_MEMORY ? (meter)->memory_path : (meter)->path)

static bool owns(const struct cy_meter *meter, enum cy_controller controller)
{
	return meter->owned & 1U << controller;
}

static bool has_brought_memory(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	return cy_note_get(&enforcer->notes, CY_BROUGHT_NOTE(site->key));
}

bool cy_meter_is_stale(const struct cy_meter *meter, const struct cy_enforcer *enforcer,
		       const struct cy_site *site)
{
	return meter->brought_memory != has_brought_memory(enforcer, site);
}

struct cy_meter *cy_meter_new(const struct cy_enforcer *enforcer, const struct cy_site *site)
{
	unsigned int memory = enforcer->mounts.of[CY_MEMORY];
	const char *memory_path = memory == CY_NO_HIERARCHY ? site->path
							    : cy_path_of(&enforcer->mounts, memory,
									 site->dir[memory]);
	size_t apart = cy_streq(memory_path, site->path) ? 0 : strlen(site->path) + 1;
	struct cy_meter *meter = calloc(1, sizeof(*meter) + apart + strlen(memory_path) + 1);

	if (!meter)
		return nullptr;
	meter->backend = enforcer->backend;
	meter->mounts = &enforcer->mounts;
	stpcpy(meter->path, site->path);
	stpcpy(meter->path + apart, memory_path);
	meter->memory_path = meter->path + apart;
	meter->cpu_fd = -1;
	meter->threads_read_at = cy_now();
	meter->brought_memory = has_brought_memory(enforcer, site);
	for (enum cy_controller c = 0; c <= CY_MEMORY; c++) {
		unsigned int h = enforcer->mounts.of[c];

		if (h != CY_NO_HIERARCHY && cy_site_owns(site, h))
			meter->owned |= 1U << c;
	}
	return meter;
}

void cy_meter_free(struct cy_meter *meter)
{
	if (!meter)
		return;
	cy_closep(&meter->cpu_fd);
	cy_buf_free(&meter->threads);
	free(meter);
}

static int64_t parse(const struct cy_cgroup_file *file, const char *text)
{
	int64_t number = cy_cg_field(text, file->key);

	return file->per_second ? number / (file->per_second / CY_SECOND) : number;
}

/* Negative if it cannot be read. */
static int64_t read_number(const struct cy_meter *meter, const struct cy_cgroup_file *file)
{
	CY_AUTO_BUF struct cy_buf text = {};

	if (!file->name || !owns(meter, file->controller) ||
	    cy_cg_read(DIR_OF(meter, file->controller), file->name, &text) < 0)
		return -1;
	return parse(file, text.data);
}

cy_usec cy_meter_peek_cpu(const struct cy_meter *meter)
{
	return read_number(meter, &meter->backend->cpu_time);
}

static cy_usec read_cpu(struct cy_meter *meter)
{
	const struct cy_cgroup_file *file = &meter->backend->cpu_time;
	char text[64];

	/* The second try is for a cgroup that was removed and made again. */
	for (int tries = 0; tries < 2 && owns(meter, file->controller); tries++) {
		ssize_t length =
			meter->cpu_fd < 0 ? -1 : pread(meter->cpu_fd, text, sizeof(text) - 1, 0);

		if (length > 0) {
			text[length] = '\0';
			return parse(file, text);
		}
		cy_closep(&meter->cpu_fd);
		meter->cpu_fd = open(CY_JOIN(DIR_OF(meter, file->controller), file->name),
				     O_RDONLY | O_CLOEXEC);
	}
	return -1;
}

static void list_members(const struct cy_meter *meter, const char *file, struct cy_pids *pids)
{
	cy_cg_members(DIR_OF(meter, owns(meter, CY_CPUACCT) ? CY_CPUACCT : CY_CPUSET), file, pids);
	cy_pids_tidy(pids);
}

/* A thread that is new to us counts only if all its time may have passed since the last look. */
static void read_threads(struct cy_meter *meter)
{
	CY_AUTO_BUF struct cy_buf earlier = meter->threads;
	const struct thread_times *old = (const struct thread_times *)earlier.data;
	size_t n_old = earlier.length / sizeof(*old);
	CY_AUTO_PIDS struct cy_pids threads = {};
	CY_AUTO_BUF struct cy_buf text = {};
	cy_usec since = meter->threads_read_at;
	size_t i = 0;

	meter->threads = (struct cy_buf){};
	meter->threads_read_at = cy_now();
	list_members(meter, meter->backend->threads_file, &threads);
	cy_for_each_pid(thread, &threads) {
		struct thread_times now = { thread }, before = { thread };
		char *at;

		if (cy_cg_read(CY_PATH("/proc/%d", thread), "schedstat", &text) < 0)
			continue;
		now.ran = strtoll(text.data, &at, 10);
		now.waited = strtoll(at, nullptr, 10);
		while (i < n_old && old[i].thread < thread)
			i++;
		if (i < n_old && old[i].thread == thread)
			before = old[i];
		else if ((now.ran + now.waited) / 1000 > cy_now() - since)
			before = now;
		meter->ran += MAX(now.ran - before.ran, 0);
		meter->waited += MAX(now.waited - before.waited, 0);
		cy_buf_add(&meter->threads, &now, sizeof(now));
	}
}

static int64_t read_memory(const struct cy_meter *meter)
{
	int64_t charged = read_number(meter, &meter->backend->memory_used);
	CY_AUTO_PIDS struct cy_pids pids = {};
	int64_t resident = 0;

	if (charged < 0 || meter->brought_memory)
		list_members(meter, "cgroup.procs", &pids);
	cy_for_each_pid(pid, &pids)
		resident += cy_process_private_bytes(pid);
	return MAX(charged, resident);
}

static void add_numa_line(const char *line, const cy_set *local_nodes, int64_t *local, int64_t *all)
{
	char *at = (char *)line;

	while ((at = strpbrk(at, "N\n")) && *at == 'N') {
		unsigned int node = (unsigned int)strtoul(at + 1, &at, 10);
		int64_t amount = *at == '=' ? strtoll(at + 1, &at, 10) : 0;

		*all += amount;
		*local += hwloc_bitmap_isset(local_nodes, node) ? amount : 0;
	}
}

static int64_t read_local(const struct cy_meter *meter, const cy_set *local_nodes)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int64_t local = 0, all = 0;

	if (!local_nodes || !owns(meter, CY_MEMORY) ||
	    cy_cg_read(DIR_OF(meter, CY_MEMORY), "memory.numa_stat", &text) < 0)
		return 1000;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		for (const char *const *start = meter->backend->numa_lines; *start; start++)
			if (cy_skip_prefix(line, *start))
				add_numa_line(line, local_nodes, &local, &all);
	return all ? local * 1000 / all : 1000;
}

void cy_meter_zero(struct cy_meter *meter, struct cy_reading *reading)
{
	const struct cy_backend *backend = meter->backend;
	const int64_t times[] = { read_cpu(meter), read_number(meter, &backend->wait_time),
				  read_number(meter, &backend->throttled_time) };

	reading->cpu = MAX(times[0], 0);
	reading->wait = MAX(times[1], 0);
	reading->throttled = MAX(times[2], 0);
}

void cy_meter_read(struct cy_meter *meter, const cy_set *local_nodes, bool full,
		   struct cy_reading *reading)
{
	const struct cy_backend *backend = meter->backend;
	bool has_own_count = owns(meter, backend->cpu_time.controller);
	cy_usec cpu = read_cpu(meter);
	cy_usec wait, throttled;

	if (has_own_count && (cpu == reading->cpu || cpu < 0) && !full)
		return;
	wait = read_number(meter, &backend->wait_time);
	if (wait < 0)
		read_threads(meter);
	throttled = read_number(meter, &backend->throttled_time);
	if (cpu >= 0 || !has_own_count)
		reading->cpu = has_own_count ? cpu : meter->ran / 1000;
	reading->wait = wait < 0 ? meter->waited / 1000 : wait;
	reading->throttled = MAX(throttled, 0);
	reading->memory = read_memory(meter);
	reading->local = read_local(meter, local_nodes);
}

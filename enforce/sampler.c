#include "enforce/sampler.h"

#include <utlist.h>

#include "common/clock.h"
#include "common/thread.h"
#include "enforce/meter.h"
#include "enforce/watcher.h"

constexpr cy_usec PERIOD = CY_SECOND * 19 / 20;
/* A mean over less time than this says little. */
constexpr cy_usec SHORTEST = CY_SECOND / 10;

/* An idle container's memory changes only as the kernel reclaims it. */
enum { IDLE_ROUNDS_PER_FULL_READ = 256 };
/* With more containers, the idle ones are read every other round, which is within two seconds. */
enum { MANY = 256 };

struct cy_probe {
	struct cy_container *container;
	struct cy_meter *meter;
	struct cy_reading reading;
	struct cy_usage usage;
	cy_usec mean_since, cpu_then;
	cy_set *local_nodes;
	unsigned int rounds;
	bool complete; /* it has been read in full */
	bool closed;   /* it has had its last reading, or is to be freed */
	bool is_new;   /* its usage has not been published */
	struct cy_probe *prev, *next, *prev_new, *next_new;
};

struct cpu_times {
	int64_t busy, all, load;
};

/* The lock covers all but the probes' meters, and is never held over the reading of a container. */
struct cy_sampler {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	const struct cy_watcher *watcher;
	struct cy_probe *probes, *news;
	unsigned int n_probes;
	struct cy_probe *in_hand;
	bool in_hand_dropped;
	cy_set *nodes; /* the thread's copy of the local nodes of that one */
	struct cpu_times *cpus;
	cy_usec cpus_read_at;
	bool parked, stopping;
};

static void unlock(struct cy_sampler **sampler)
{
	pthread_mutex_unlock(&(*sampler)->lock);
}

#define LOCKED(sampler)                              \
	CY_AUTO(unlock) struct cy_sampler *locked_ = \
		(pthread_mutex_lock(&(sampler)->lock), (sampler))

static void parse_cpu_times(struct cy_sampler *sampler, char *text)
{
	enum { IDLE = 3, IOWAIT = 4, COLUMNS = 8 };

	for (char *at = text; (at = strstr(at, "\ncpu"));) {
		size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);
		struct cpu_times now = {};
		struct cpu_times *times = cpu < CY_MAX_CPUS ? &sampler->cpus[cpu] : nullptr;

		for (int column = 0; column < COLUMNS; column++) {
			int64_t ticks = strtoll(at, &at, 10);

			now.all += ticks;
			now.busy += column == IDLE || column == IOWAIT ? 0 : ticks;
		}
		if (!times || now.all <= times->all)
			continue;
		now.load =
			MIN(MAX(now.busy - times->busy, 0) * 1000 / (now.all - times->all), 1000);
		*times = now;
	}
}

/* Called and returns with the lock held. */
static void read_cpus(struct cy_sampler *sampler)
{
	CY_AUTO_BUF struct cy_buf text = {};
	int r;

	sampler->cpus_read_at = cy_now();
	pthread_mutex_unlock(&sampler->lock);
	r = cy_cg_read("/proc", "stat", &text);
	pthread_mutex_lock(&sampler->lock);
	if (r == 0)
		parse_cpu_times(sampler, text.data);
}

/* A counter that went back has started again from nothing. */
static cy_usec rise(cy_usec was, cy_usec is)
{
	return is >= was ? is - was : is;
}

/* `now` is when its CPU time was read. The other figures may have taken long since. */
static void take(struct cy_sampler *sampler, struct cy_probe *probe,
		 const struct cy_reading *reading, cy_usec now)
{
	struct cy_usage *usage = &probe->usage;
	const struct cy_usage was = *usage;

	usage->cpu += rise(probe->reading.cpu, reading->cpu);
	usage->cpu_wait += rise(probe->reading.wait, reading->wait);
	usage->throttled += rise(probe->reading.throttled, reading->throttled);
	usage->now[CY_MB] = reading->memory >> 20;
	probe->reading = *reading;
	if (now - probe->mean_since >= SHORTEST) {
		usage->now[CY_VCORES] =
			(usage->cpu - probe->cpu_then) * CY_VCORE / (now - probe->mean_since);
		probe->mean_since = now;
		probe->cpu_then = usage->cpu;
	}
	if (probe->is_new || memcmp(&was, usage, sizeof(was)) == 0)
		return;
	probe->is_new = true;
	DL_APPEND2(sampler->news, probe, prev_new, next_new);
}

static void free_probe(struct cy_sampler *sampler, struct cy_probe *probe)
{
	DL_DELETE(sampler->probes, probe);
	sampler->n_probes--;
	cy_meter_free(probe->meter);
	hwloc_bitmap_free(probe->local_nodes);
	free(probe);
}

/* Returns the next probe. */
static struct cy_probe *sample(struct cy_sampler *sampler, struct cy_probe *probe)
{
	struct cy_reading reading = probe->reading;
	bool full = !probe->complete || ++probe->rounds % IDLE_ROUNDS_PER_FULL_READ == 0;
	cy_set *nodes = probe->local_nodes ? sampler->nodes : nullptr;
	struct cy_probe *next;
	cy_usec now;

	if (!full && sampler->n_probes > MANY && !probe->usage.now[CY_VCORES] && probe->rounds % 2)
		return probe->next;
	if (nodes)
		hwloc_bitmap_copy(nodes, probe->local_nodes);
	probe->complete = true;
	sampler->in_hand = probe;
	sampler->in_hand_dropped = false;
	pthread_mutex_unlock(&sampler->lock);
	now = cy_now();
	cy_meter_read(probe->meter, nodes, full, &reading);
	pthread_mutex_lock(&sampler->lock);
	sampler->in_hand = nullptr;
	next = probe->next;
	if (sampler->in_hand_dropped)
		free_probe(sampler, probe);
	else if (!probe->closed)
		take(sampler, probe, &reading, now);
	return next;
}

static void *run(void *context)
{
	struct cy_sampler *sampler = context;
	LOCKED(sampler);

	for (cy_usec due = 0; !sampler->stopping;) {
		if (!sampler->probes && cy_now() >= due) {
			sampler->parked = true;
			pthread_cond_wait(&sampler->wake, &sampler->lock);
			sampler->parked = false;
			due = cy_now() + PERIOD;
			read_cpus(sampler);
		} else if (cy_now() < due) {
			pthread_cond_timedwait(
				&sampler->wake, &sampler->lock,
				&(struct timespec){ due / CY_SECOND, due % CY_SECOND * 1000 });
		} else {
			due = cy_now() + PERIOD;
			read_cpus(sampler);
			for (struct cy_probe *probe = sampler->probes; probe;)
				probe = sample(sampler, probe);
			if (sampler->news)
				cy_watcher_wake(sampler->watcher);
		}
	}
	return nullptr;
}

static int start(struct cy_sampler *sampler)
{
	pthread_condattr_t monotonic;

	pthread_mutex_init(&sampler->lock, nullptr);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->wake, &monotonic);
	return cy_start_thread(&sampler->thread, run, sampler);
}

static void free_sampler(struct cy_sampler *sampler)
{
	hwloc_bitmap_free(sampler->nodes);
	free(sampler->cpus);
	free(sampler);
}

int cy_sampler_new(const struct cy_enforcer *enforcer, struct cy_sampler **sampler,
		   struct cy_error *err)
{
	struct cy_sampler *made = calloc(1, sizeof(*made));
	int r;

	if (!made)
		return cy_fail_oom(err);
	made->watcher = enforcer->watcher;
	made->nodes = cy_set_new();
	/* Pages that are never touched cost nothing. */
	made->cpus = calloc(CY_MAX_CPUS, sizeof(*made->cpus));
	r = made->nodes && made->cpus ? start(made) : -ENOMEM;
	if (r < 0) {
		free_sampler(made);
		return cy_fail(err, -r, "cannot start the sampler's thread: %s", strerror(-r));
	}
	*sampler = made;
	return 0;
}

void cy_sampler_free(struct cy_sampler *sampler)
{
	if (!sampler)
		return;
	pthread_mutex_lock(&sampler->lock);
	sampler->stopping = true;
	pthread_cond_signal(&sampler->wake);
	pthread_mutex_unlock(&sampler->lock);
	pthread_join(sampler->thread, nullptr);
	while (sampler->probes)
		free_probe(sampler, sampler->probes);
	free_sampler(sampler);
}

static void withdraw_news(struct cy_sampler *sampler, struct cy_probe *probe)
{
	if (probe->is_new)
		DL_DELETE2(sampler->news, probe, prev_new, next_new);
	probe->is_new = false;
}

static void drop(struct cy_sampler *sampler, struct cy_probe *probe)
{
	LOCKED(sampler);

	withdraw_news(sampler, probe);
	if (probe == sampler->in_hand)
		sampler->in_hand_dropped = true;
	else
		free_probe(sampler, probe);
}

static struct cy_probe *add(struct cy_enforcer *enforcer, const struct cy_cell *cell)
{
	struct cy_sampler *sampler = enforcer->sampler;
	struct cy_probe *probe = calloc(1, sizeof(*probe));

	if (!probe || !(probe->meter = cy_meter_new(enforcer, cell->site))) {
		free(probe);
		return nullptr;
	}
	probe->container = cell->container;
	probe->usage = cell->container->usage;
	probe->cpu_then = probe->usage.cpu;
	probe->mean_since = cy_now();
	probe->rounds = (unsigned int)cell->container->serial;
	probe->reading.local = 1000;
	if (!cell->site->fresh)
		cy_meter_zero(probe->meter, &probe->reading);
	LOCKED(sampler);
	DL_APPEND(sampler->probes, probe);
	sampler->n_probes++;
	if (sampler->parked)
		pthread_cond_signal(&sampler->wake);
	return probe;
}

static void set_local_nodes(struct cy_enforcer *enforcer, const struct cy_cell *cell)
{
	const struct cy_layout *layout = &enforcer->settled;
	CY_AUTO_SET cy_set *cpus = layout->machine->n_nodes > 1 ? cy_set_new() : nullptr;
	CY_AUTO_SET cy_set *nodes = cpus ? cy_set_new() : nullptr;

	if (nodes) {
		cy_layout_cpus(layout, cell->site->record, cpus);
		cy_layout_nodes(layout, cpus, nodes);
	}
	LOCKED(enforcer->sampler);
	hwloc_bitmap_free(cell->probe->local_nodes);
	cell->probe->local_nodes = nodes ? hwloc_bitmap_dup(nodes) : nullptr;
	cell->probe->complete = cell->probe->closed = false;
}

void cy_sampler_follow(struct cy_enforcer *enforcer, struct cy_cell *cell, bool moved)
{
	bool wanted = cell->site && cell->site->record->state != CY_PENDING;

	if (cell->probe &&
	    (moved || !wanted || cy_meter_is_stale(cell->probe->meter, enforcer, cell->site)))
		drop(enforcer->sampler, CY_TAKE(cell->probe));
	if (wanted && !cell->probe)
		cell->probe = add(enforcer, cell);
	if (cell->probe)
		set_local_nodes(enforcer, cell);
}

void cy_sampler_read_last(struct cy_sampler *sampler, const struct cy_cell *cell)
{
	struct cy_probe *probe = cell->probe;
	struct cy_reading reading;
	cy_usec cpu;

	if (!probe)
		return;
	pthread_mutex_lock(&sampler->lock);
	probe->closed = true;
	reading = probe->reading;
	pthread_mutex_unlock(&sampler->lock);
	cpu = cy_meter_peek_cpu(probe->meter);
	reading.cpu = MAX(reading.cpu, cpu);
	LOCKED(sampler);
	take(sampler, probe, &reading, cy_now());
}

void cy_sampler_publish(struct cy_sampler *sampler, const struct cy_cell *cell)
{
	LOCKED(sampler);

	for (struct cy_probe *probe;
	     (probe = cell ? cell->probe : sampler->news) && probe->is_new;) {
		cy_container_set_usage(probe->container, &probe->usage);
		withdraw_news(sampler, probe);
	}
}

pid_t cy_sampler_fork(struct cy_sampler *sampler)
{
	/* What the child reads afresh is lost with it. */
	cy_sampler_cpu_load(sampler, 0);
	LOCKED(sampler);

	return fork();
}

int64_t cy_sampler_cpu_load(struct cy_sampler *sampler, int cpu)
{
	LOCKED(sampler);

	/* With nothing to sample the thread sleeps, and the mean is that since the last reader. */
	if (sampler->parked && cy_now() - sampler->cpus_read_at > PERIOD / 2)
		read_cpus(sampler);
	return cpu >= 0 && cpu < CY_MAX_CPUS ? sampler->cpus[cpu].load : 0;
}

int64_t cy_sampler_local_memory(struct cy_sampler *sampler, const struct cy_cell *cell)
{
	LOCKED(sampler);

	return cell->probe ? cell->probe->reading.local : -1;
}

#include "daemon/worker.h"

#include <semaphore.h>
#include <sys/eventfd.h>

#include "common/macro.h"
#include "common/thread.h"

struct cy_worker {
	pthread_t thread;
	bool has_thread;
	sem_t started, finished;
	int wake_fd;
	struct event *woken;
	cy_job *work, *done; /* no work: the thread ends */
	void *context;
};

static void *run(void *argument)
{
	struct cy_worker *worker = argument;

	while (TEMP_FAILURE_RETRY(sem_wait(&worker->started)) == 0 && worker->work) {
		worker->work(worker->context);
		sem_post(&worker->finished);
		eventfd_write(worker->wake_fd, 1);
	}
	return nullptr;
}

static void on_finished(evutil_socket_t fd, short what, void *argument)
{
	struct cy_worker *worker = argument;
	eventfd_t count;

	if (eventfd_read(fd, &count) == 0 && sem_trywait(&worker->finished) == 0)
		worker->done(worker->context);
}

struct cy_worker *cy_worker_new(struct event_base *loop, void *context)
{
	struct cy_worker *worker = calloc(1, sizeof(*worker));

	if (!worker)
		return nullptr;
	worker->context = context;
	sem_init(&worker->started, 0, 0);
	sem_init(&worker->finished, 0, 0);
	worker->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (worker->wake_fd >= 0)
		worker->woken =
			event_new(loop, worker->wake_fd, EV_READ | EV_PERSIST, on_finished, worker);
	worker->has_thread = worker->woken && event_add(worker->woken, nullptr) == 0 &&
			     cy_start_thread(&worker->thread, run, worker) == 0;
	if (!worker->has_thread)
		cy_worker_free(CY_TAKE(worker));
	return worker;
}

void cy_worker_free(struct cy_worker *worker)
{
	if (!worker)
		return;
	if (worker->has_thread) {
		cy_worker_start(worker, nullptr, nullptr);
		pthread_join(worker->thread, nullptr);
	}
	if (worker->woken)
		event_free(worker->woken);
	cy_closep(&worker->wake_fd);
	free(worker);
}

void cy_worker_start(struct cy_worker *worker, cy_job *work, cy_job *done)
{
	worker->work = work;
	worker->done = done;
	sem_post(&worker->started);
}

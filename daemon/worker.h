/* One thread for what is slow, one job at a time. The loop hears when a job is done. */
#pragma once

#include <event2/event.h>

struct cy_worker;

typedef void cy_job(void *context);

struct cy_worker *cy_worker_new(struct event_base *loop, void *context);
/* It must have no job. */
void cy_worker_free(struct cy_worker *worker);
/* `work` runs on the worker, and then `done` on the loop's thread. */
void cy_worker_start(struct cy_worker *worker, cy_job *work, cy_job *done);

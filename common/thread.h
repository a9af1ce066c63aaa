/* Threads for work that must not hold up the one which serves the mount. */
#pragma once

#include <pthread.h>

/* It takes no signals, and where the kernel can, it gives way to any task that wakes. */
int cy_background_thread(pthread_t *thread, void *(*run)(void *context), void *context);

/* The one way in which Weir starts a thread. */
#pragma once

#include <pthread.h>

/* The thread blocks every signal, so that none of the program's ever reaches it. `name` has at
 * most 15 characters. With a NULL `thread` it is detached. Returns 0 or an errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);

/* How many of these threads are running, so that the program's own can be counted. */
int threads_of_weir(void);

#ifdef HAVE_LIBFABRIC
#include "transport/ofi/library.h"

#include "base/settings_text.h"
#include "base/table.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

struct libfabric libfabric;

/* Providers take these from the environment alone. A value that the user has set stands. */
static const char *const defaults[][2] = {
    /* The cache keeps a region registered, and open to writing by peers, after it is closed. Its
     * monitor also patches the C library. */
    {"FI_MR_CACHE_MAX_COUNT", "0"},
    {"FI_MR_CACHE_MONITOR", "disabled"},
    /* ofi_rxm gives each connection 2 MiB of receives unless they share one queue. Its completion
     * queue has room for those, and for 128 sends times the "universe". */
    {"FI_OFI_RXM_USE_SRX", "1"},
    {"FI_OFI_RXM_MSG_RX_SIZE", "512"},
    {"FI_UNIVERSE_SIZE", "32"},
    /* They abort the process if a peer is stopped for 10 s when it is first called. */
    {"FI_PSM2_CONN_TIMEOUT", "86400"},
    {"FI_PSM3_CONN_TIMEOUT", "86400"},
    /* It would leave files behind a job that dies. */
    {"FI_EFA_ENABLE_SHM_TRANSFER", "0"},
};
_Static_assert(32 * 128 >= 2 * OPERATIONS_LIMIT, "ofi_rxm's completion queue cannot overrun");

static char *load(void)
{
    void *handle = dlopen("libfabric.so.1", RTLD_NOW);
    if (!handle || !(*(void **)&libfabric.version = dlsym(handle, "fi_version")) ||
        !(*(void **)&libfabric.getinfo = dlsym(handle, "fi_getinfo")) ||
        !(*(void **)&libfabric.dupinfo = dlsym(handle, "fi_dupinfo")) ||
        !(*(void **)&libfabric.freeinfo = dlsym(handle, "fi_freeinfo")) ||
        !(*(void **)&libfabric.fabric = dlsym(handle, "fi_fabric")) ||
        !(*(void **)&libfabric.strerror = dlsym(handle, "fi_strerror")))
        return text_printf("libfabric cannot be loaded: %s", dlerror());
    return NULL;
}

static struct table open_descriptors(void)
{
    struct table open = {0};
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return open;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            table_put(&open, strtoul(entry->d_name, NULL, 10), &libfabric);
    table_remove(&open, (uint64_t)dirfd(folder));
    closedir(folder);
    return open;
}

static void close_new_on_exec(struct table *before)
{
    struct table after = open_descriptors();
    TABLE_EACH (entry, &after)
        if (!table_get(before, entry->key))
            fcntl((int)entry->key, F_SETFD, FD_CLOEXEC);
    table_clear(&after);
    table_clear(before);
}

char *libfabric_enter(char *(*open)(void *argument), void *argument)
{
    /* Some providers install signal handlers, even by being loaded, and some start threads, which
     * inherit a mask that blocks everything. */
    struct sigaction actions[NSIG];
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &actions[number]);
    bool ours[COUNT_OF(defaults)];
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        ours[i] = !getenv(defaults[i][0]) && setenv(defaults[i][0], defaults[i][1], 0) == 0;
    struct table descriptors = open_descriptors();

    char *fault = load();
    if (!fault)
        fault = open(argument);

    close_new_on_exec(&descriptors);
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (ours[i])
            unsetenv(defaults[i][0]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (!sigaction(number, NULL, &now) && now.sa_handler != actions[number].sa_handler)
            sigaction(number, &actions[number], NULL);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return fault;
}
#endif

/* The PMIx client, for prterun, Open MPI's mpiexec and `srun --mpi=pmix`.
 *
 * The library is opened only under such a launcher, so only its header is needed to build Weir. */
#include "base/error.h"
#include "boot/launcher.h"

#include <stdlib.h>

static bool is_under_pmix(void)
{
    return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

#ifdef HAVE_PMIX
#include "boot/ancestors.h"

#include <dlfcn.h>
#include <pmix.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define LIBRARY "libpmix.so.2"
#define FUNCTIONS(each)                                                                            \
    each(Init) each(Finalize) each(Abort) each(Put) each(Commit) each(Fence) each(Get)             \
        each(Register_event_handler) each(Error_string)

static struct {
#define DECLARE(name) __typeof__(PMIx_##name) *(name);
    FUNCTIONS(DECLARE)
} pmix;

static pmix_proc_t self;
static _Atomic bool lost, closed = true;

static void require(pmix_status_t status, const char *call)
{
    if (status != PMIX_SUCCESS)
        fatal("the launcher refused %s: %s", call, pmix.Error_string(status));
}

static void on_lost_connection(size_t id, pmix_status_t status, const pmix_proc_t *source,
                               pmix_info_t *info, size_t info_count, pmix_info_t *results,
                               size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                               void *data)
{
    (void)id, (void)status, (void)source, (void)info, (void)info_count, (void)results;
    (void)result_count;
    lost = true;
    if (done)
        done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

/* A session may begin after MPI_Finalize, so this can happen more than once. */
static void stay_connected(void)
{
    if (!closed)
        return;
    sigset_t all, before; /* PMIx's thread must take none of the program's signals */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pmix_status_t status = pmix.Init(&self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    require(status, "PMIx_Init");
    pmix_status_t losses[] = {PMIX_ERR_LOST_CONNECTION, PMIX_ERR_UNREACH};
    pmix.Register_event_handler(losses, COUNT_OF(losses), NULL, 0, on_lost_connection, NULL, NULL);
    lost = false;
    closed = false;
}

static void put(int round, const void *data, size_t bytes)
{
    pmix_key_t key;
    snprintf(key, sizeof key, "weir.%d", round);
    pmix_value_t value = {PMIX_BYTE_OBJECT, .data.bo = {(char *)data, bytes}};
    require(pmix.Put(PMIX_GLOBAL, key, &value), "PMIx_Put");
    require(pmix.Commit(), "PMIx_Commit");
}

/* Values are collected here, on each host's server: the ranks that put them may have finished by
 * the time that they are wanted. */
static void fence(void)
{
    pmix_info_t collect = {PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    require(pmix.Fence(NULL, 0, &collect, 1), "PMIx_Fence");
}

/* What the value points to is the caller's to free. A missing one that is optional has no type. */
static pmix_value_t fetch(pmix_rank_t rank, const char *name, bool optional)
{
    stay_connected();
    pmix_key_t key;
    snprintf(key, sizeof key, "%s", name);
    pmix_info_t how = {PMIX_OPTIONAL, .value = {PMIX_BOOL, .data.flag = true}};
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_value_t *found = NULL, value = {0};
    pmix_status_t status = pmix.Get(&owner, key, optional ? &how : NULL, optional, &found);
    if (status == PMIX_SUCCESS)
        value = *found;
    else if (!optional)
        require(status, "PMIx_Get");
    free(found);
    return value;
}

static void *get(int round, int rank, size_t *bytes)
{
    char key[32];
    snprintf(key, sizeof key, "weir.%d", round);
    pmix_value_t value = fetch((pmix_rank_t)rank, key, false);
    if (value.type != PMIX_BYTE_OBJECT)
        fatal("the launcher returned a damaged PMIx value from rank %d", rank);
    *bytes = value.data.bo.size;
    return value.data.bo.bytes;
}

static char *mapping(void)
{
    pmix_value_t value = fetch(PMIX_RANK_WILDCARD, PMIX_ANL_MAP, true);
    return value.type == PMIX_STRING ? value.data.string : NULL;
}

static void abort_job(int status)
{
    if (!closed)
        pmix.Abort(status, "", NULL, 0);
}

static void finalize(void)
{
    if (!atomic_exchange(&closed, true))
        pmix.Finalize(NULL, 0);
}

static void allow_exit(bool allowed)
{
    if (allowed)
        finalize();
}

static bool is_gone(void)
{
    return lost && !closed;
}

static void bind_symbol(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    if (!address)
        fatal("the installed libpmix lacks %s", name);
    memcpy(function, &address, sizeof address);
}

static void load(void)
{
    const int how = RTLD_NOW | RTLD_GLOBAL; /* its plug-ins need it global */
    void *library = dlopen(LIBRARY, how);
    char *launchers = library ? NULL : ancestors_find_library(LIBRARY);
    if (launchers)
        library = dlopen(launchers, how);
    free(launchers);
    if (!library)
        fatal("this launcher speaks PMIx, but %s; install libpmix2, or add its folder to "
              "LD_LIBRARY_PATH",
              dlerror());
#define BIND(name) bind_symbol(library, "PMIx_" #name, &pmix.name);
    FUNCTIONS(BIND)
}

const struct launcher *pmix_connect(void)
{
    static const struct launcher launcher = {"PMIx",    put,      fence,   get,       mapping,
                                             abort_job, finalize, is_gone, allow_exit};
    if (!is_under_pmix())
        return NULL;
    load();
    job.size = (int)fetch(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, false).data.uint32;
    job.rank = (int)self.rank;
    pmix_value_t appnum = fetch(self.rank, PMIX_APPNUM, true);
    job.appnum = appnum.type == PMIX_UINT32 ? (int)appnum.data.uint32 : 0;
    return &launcher;
}
#else
const struct launcher *pmix_connect(void)
{
    if (is_under_pmix())
        fatal("this launcher speaks PMIx, but Weir was built without pmix.h: install libpmix-dev "
              "and build it again, or use srun --mpi=pmi2 or Weir's mpiexec");
    return NULL;
}
#endif

#include "diagnose/leaks.h"

#include "base/error.h"
#include "coll/coll.h"
#include "observe/check.h"
#include "observe/finding.h"

#include <stdio.h>

static void report_unreceived(const struct event *message, void *unused)
{
    (void)unused;
    check_unreceived(message);
}

static void count_object(void *object, void *count)
{
    (void)object;
    ++*(int *)count;
}

static void report_objects(void)
{
    static const struct {
        enum handle_kind kind;
        const char *name;
    } kinds[] = {
        {HANDLE_REQUEST, "request"},
        {HANDLE_MESSAGE, "matched message"},
        {HANDLE_COMM, "communicator"},
        {HANDLE_GROUP, "group"},
        {HANDLE_DATATYPE, "datatype"},
        {HANDLE_OP, "operation"},
        {HANDLE_WIN, "window"},
        {HANDLE_FILE, "file"},
        {HANDLE_ERRHANDLER, "error handler"},
    };
    char list[COUNT_OF(kinds) * 32];
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int count = 0;
        handle_each(kinds[i].kind, count_object, &count);
        if (count)
            length +=
                (size_t)snprintf(list + length, sizeof list - length, "%s%d %s%s",
                                 length ? ", " : "", count, kinds[i].name, count > 1 ? "s" : "");
    }
    if (length)
        warn("check: leaked at MPI_Finalize: %s", list);
}

static void count_active(void *request, void *count)
{
    *(int *)count += ((const struct request *)request)->active;
}

static void report_requests(void)
{
    int count = 0;
    handle_each(HANDLE_REQUEST, count_active, &count);
    if (count)
        finding_print("%d request%s still active at MPI_Finalize. Complete each with a wait or a "
                      "test before its handle is overwritten",
                      count, count > 1 ? "s were" : " was");
}

void leaks_report(void)
{
    coll_barrier(comm_job);
    engine_poll();
    p2p_each_early_arrival(report_unreceived, NULL);
    check_unfinished();
    report_requests();
    report_objects();
}

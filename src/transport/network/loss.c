#include "transport/network/loss.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"
#include "endpoint/transport.h"
#include "process/process.h"
#include "transport/network/interface.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define LAUNCHERS_TURN (800 * MILLISECOND)
#define RANKS_TURN (50 * MILLISECOND)
enum { TURNS = 16 };

/* Word of a peer's leaving comes by TCP, and so may overtake its last packets on a fabric. */
#define LAST_PACKETS_TIME (250 * MILLISECOND)

/* Under fault tolerance. Word of a death mostly comes before the launcher has to be asked. */
#define VERDICT_PERIOD (10 * MILLISECOND)
#define ACCUSING_PERIOD SECOND

struct noted_loss {
    int64_t due, accuse_at;
    bool orderly;
    char cause[];
};

struct losses losses = {.due = INT64_MAX};

static struct table noted; /* by process */

static int64_t delay_of(int process, enum loss_kind kind)
{
    const struct endpoint *endpoint = endpoint_find(process);
    if (kind == LOSS_FAREWELL)
        return endpoint && endpoint->transport->read ? LAST_PACKETS_TIME : 0;
    if (settings.fault_tolerance)
        return VERDICT_PERIOD;
    return (kind == LOSS_DEPARTURE ? LAUNCHERS_TURN : 0) + job.rank % TURNS * RANKS_TURN;
}

void loss_note(int process, enum loss_kind kind, const char *cause, ...)
{
    if (kind == LOSS_DEPARTURE && losses.closing && process_in_own_job(process) &&
        !settings.fault_tolerance)
        kind = LOSS_FAREWELL;
    struct noted_loss *loss = table_get(&noted, (uint64_t)process);
    if (kind == LOSS_NONE || (loss && (loss->orderly || kind != LOSS_FAREWELL)) ||
        (kind == LOSS_FAREWELL && !loss && !endpoint_find(process)))
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, cause);
    vsnprintf(text, sizeof text, cause, arguments);
    va_end(arguments);
    loss = memory_resize(loss, sizeof *loss + strlen(text) + 1);
    *loss = (struct noted_loss){.due = clock_now() + delay_of(process, kind),
                                .orderly = kind == LOSS_FAREWELL};
    memcpy(loss->cause, text, strlen(text) + 1);
    table_put(&noted, (uint64_t)process, loss);
    losses.due = MIN(losses.due, loss->due);
}

bool loss_forget(int process)
{
    struct noted_loss *loss = table_remove(&noted, (uint64_t)process);
    bool was_noted = loss;
    free(loss);
    return was_noted;
}

/* The process may be alive, so only its launcher can end the doubt: by word that it has finished,
 * or by killing it, after which death_note() ends the endpoint. */
static void await_verdict(int process, struct noted_loss *loss, int64_t now)
{
    const struct endpoint *endpoint = endpoint_find(process);
    if (endpoint && endpoint_ended(endpoint)) {
        loss_forget(process);
        return;
    }
    loss->orderly = process_has_finished(process);
    if (!loss->orderly && now >= loss->accuse_at) {
        loss->accuse_at = now + ACCUSING_PERIOD;
        process_suspect(process);
    }
    loss->due = now + delay_of(process, loss->orderly ? LOSS_FAREWELL : LOSS_DEPARTURE);
    losses.due = MIN(losses.due, loss->due);
}

static void settle(int process, const struct noted_loss *loss)
{
    bool matters = !loss->orderly && process_is_connected(process);
    char *cause = !matters ? NULL : memory_copy_of(loss->cause, strlen(loss->cause) + 1);
    struct endpoint *endpoint = endpoint_find(process);
    if (endpoint)
        endpoint_end(endpoint, cause ? ENDPOINT_FAILED : ENDPOINT_CLOSED);
    loss_forget(process);
    if (cause)
        fatal("lost %s: %s", process_name(process), cause);
}

bool losses_settle(int64_t now)
{
    size_t count = 0;
    bool any = false;
    int *due = memory_zeroed(noted.count + 1, sizeof *due);
    losses.due = INT64_MAX;
    TABLE_EACH (entry, &noted) {
        const struct noted_loss *loss = entry->value;
        if (loss->due <= now && !(loss->orderly && losses.fabric_busy))
            due[count++] = (int)entry->key;
        else
            losses.due = MIN(losses.due, loss->due);
    }
    for (size_t i = 0; i < count; i++) {
        struct noted_loss *loss = table_get(&noted, (uint64_t)due[i]);
        if (loss && settings.fault_tolerance && !loss->orderly && process_is_connected(due[i])) {
            await_verdict(due[i], loss, now);
        } else if (loss) {
            settle(due[i], loss);
            any = true;
        }
    }
    free(due);
    return any;
}

void descriptors_check(int error)
{
    struct rlimit limit;
    if (error == ENFILE)
        fatal("out of file descriptors: host %s has reached its limit, fs.file-max",
              own_host_name());
    if (error == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        fatal("out of file descriptors: the limit is %llu (ulimit -n), and this rank needs one for "
              "each peer that it talks to over the network",
              (unsigned long long)limit.rlim_cur);
}

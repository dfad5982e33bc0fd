/* Carries ranks' requests to the front and the answers back, and answers other hosts' lookups from
 * the board. Nobody keeps a copy of another host's addresses. */
#include "agent/host.h"
#include "base/futex.h"

#include <string.h>
#include <unistd.h>

static void (*look)(void);

static struct {
    bool *is_at, *is_excused; /* by slot */
    int arrived, excused;
    bool renews_memory;
} fence;

static void answer(int slot, const void *data, size_t bytes)
{
    struct board_page *reply = board_reply(host.board, slot);
    reply->bytes = bytes;
    memcpy(reply->data, data, bytes);
    host.board->slots[slot].answers++;
    futex_wake(&host.board->slots[slot].answers);
}

static void pass_fence_if_full(void)
{
    if (!fence.arrived || fence.arrived + fence.excused < host.size)
        return;
    fence.arrived = 0;
    if (fence.renews_memory) {
        static int renewed = -1;
        if (renewed >= 0)
            close(renewed);
        host.board->mpiexec.renewed_memory = renewed = board_create_host_memory();
    }
    fence.renews_memory = false;
    memset(fence.is_at, 0, (size_t)host.size * sizeof *fence.is_at);
    TELL_FRONT(MESSAGE_FENCE);
}

static void join_fence(int slot, bool renews_memory)
{
    if (fence.is_excused[slot] || fence.is_at[slot])
        return;
    fence.is_at[slot] = true;
    fence.arrived++;
    fence.renews_memory |= renews_memory;
    pass_fence_if_full();
}

void requests_excuse(int slot)
{
    fence.arrived -= fence.is_at[slot];
    fence.is_excused[slot] = true;
    fence.excused++;
    pass_fence_if_full();
}

static void serve(const struct board_request *request)
{
    int slot = request->slot, subject = request->subject;
    bool is_rank = subject >= 0 && subject < host.orders.hosts.ranks;
    switch (request->kind) {
    case REQUEST_FENCE:
    case REQUEST_NEW_MEMORY:
        join_fence(slot, request->kind == REQUEST_NEW_MEMORY);
        break;
    case REQUEST_ADDRESSES:
        if (is_rank)
            TELL_FRONT(MESSAGE_LOOK_UP, subject, host.ranks[slot]);
        else
            answer(slot, "", 0);
        break;
    case REQUEST_HERALD:
        TELL_FRONT(MESSAGE_HERALD, host.ranks[slot], subject != 0);
        break;
    case REQUEST_WATCH:
        if (host.outlives_deaths)
            deaths_watch_program(slot);
        break;
    case REQUEST_SUSPECT:
        if (is_rank && host.outlives_deaths)
            TELL_FRONT(MESSAGE_SUSPECT, subject,
                       accusation_make(host.ranks[slot], host.board->slots[slot].programs));
        break;
    case REQUEST_ADOPT:
        table_put(&host.spawned, (uint64_t)subject, &host);
        break;
    default:
        look();
    }
}

static void read_requests(struct watcher *watcher)
{
    struct board_request requests[256];
    ssize_t count =
        read(watcher->descriptor, requests, sizeof requests) / (ssize_t)sizeof *requests;
    for (const struct board_request *each = requests; each < requests + count; each++)
        if (each->slot >= 0 && each->slot < host.size)
            serve(each);
}

int requests_open(void (*on_look)(void))
{
    static struct watcher requests = {.ready = read_requests};
    int ends[2];
    pipe_make(ends, 0);
    look = on_look;
    fence.is_at = memory_zeroed((size_t)host.size, sizeof *fence.is_at);
    fence.is_excused = memory_zeroed((size_t)host.size, sizeof *fence.is_excused);
    requests.descriptor = ends[0];
    loop_watch(&requests, true);
    return ends[1];
}

bool requests_receive(const struct control_message *message)
{
    char addresses[ADDRESSES_LIMIT];
    int slot = board_slot_of(host.board, message->rank);
    if (message->kind == MESSAGE_FENCE) {
        for (slot = 0; slot < host.size; slot++)
            answer(slot, "", 0);
    } else if (message->kind == MESSAGE_LOOK_UP && slot >= 0) {
        size_t bytes = board_read_addresses(host.board, slot, addresses);
        TELL_FRONT(MESSAGE_ADDRESSES, (int)message->number, .data = addresses, .bytes = bytes);
    } else if (message->kind == MESSAGE_ADDRESSES && slot >= 0 &&
               message->bytes <= ADDRESSES_LIMIT) {
        answer(slot, message->data, message->bytes);
    } else {
        return false;
    }
    return true;
}

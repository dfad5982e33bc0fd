/* Carries ranks' requests to the front and the answers back, and answers other hosts' lookups from
 * the board. Nobody keeps a copy of another host's addresses. */
#include "agent/host.h"
#include "base/futex.h"

#include <string.h>
#include <unistd.h>

static void (*look)(void);

static void answer(int slot, const void *data, size_t bytes)
{
    struct board_page *reply = board_reply(host.board, slot);
    reply->bytes = bytes;
    memcpy(reply->data, data, bytes);
    host.board->slots[slot].answers++;
    futex_wake(&host.board->slots[slot].answers);
}

static void join_fence(void)
{
    static int arrived;
    arrived = (arrived + 1) % host.size;
    if (!arrived)
        TELL_FRONT(MESSAGE_FENCE);
}

static void read_requests(struct watcher *watcher)
{
    struct board_request requests[256];
    ssize_t count =
        read(watcher->descriptor, requests, sizeof requests) / (ssize_t)sizeof *requests;
    for (const struct board_request *each = requests; each < requests + count; each++) {
        if (each->slot < 0 || each->slot >= host.size)
            continue;
        if (each->kind == REQUEST_FENCE)
            join_fence();
        else if (each->kind != REQUEST_ADDRESSES)
            look();
        else if (each->rank >= 0 && each->rank < host.orders.hosts.ranks)
            TELL_FRONT(MESSAGE_LOOK_UP, each->rank, host.ranks[each->slot]);
        else
            answer(each->slot, "", 0);
    }
}

int requests_open(void (*on_look)(void))
{
    static struct watcher requests = {.ready = read_requests};
    int ends[2];
    pipe_make(ends, 0);
    look = on_look;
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

/* Takes the place of src/transport/network, and plays every rank of every other host. Such a rank
 * has room for anything, drops what it is sent, and sends whatever a posted receive waits for. Its
 * address is fetched once, when the endpoint opens, as a real network does. */
#include "base/error.h"
#include "boot/boot.h"
#include "p2p/flow.h"
#include "p2p/match/context.h"
#include "p2p/receive.h"
#include "p2p/wire.h"
#include "transport/network/network.h"

#include <stdlib.h>
#include <sys/eventfd.h>

enum { ADDRESS_BYTES = 200, PLENTY = 1 << 30 };

struct owed_answer {
    struct link link;
    struct endpoint *from;
    struct credit_answer frame;
};

static struct list answers;
static uint64_t frame[FRAME_LIMIT_LEAST / sizeof(uint64_t)];

static void open_endpoint(struct endpoint *endpoint)
{
    char address[ADDRESS_BYTES];
    if (boot_lookup(endpoint->process, "network", address, sizeof address) != sizeof address)
        fatal("rank %d has no address", endpoint->process);
    endpoint->state = ENDPOINT_OPEN;
}

static void *reserve(struct endpoint *to, size_t bytes)
{
    (void)to, (void)bytes;
    return frame;
}

static void commit(struct endpoint *to, size_t bytes, bool more_follows)
{
    (void)bytes, (void)more_follows;
    struct owed_answer answer = {.from = to};
    struct control *control = memcpy(&answer.frame.control, frame, sizeof *control);
    if (control->kind == FRAME_CREDIT_REQUEST)
        *control = (struct control){.kind = FRAME_CREDIT_ANSWER, .amount = PLENTY};
    else if (control->kind == FRAME_FLUSH)
        control->kind = FRAME_FLUSHED;
    else
        return;
    list_append(&answers, memory_copy_of(&answer, sizeof answer));
}

static void find_receive(struct context *context, void *found)
{
    LIST_EACH (link, &context->posted.entries) {
        struct receive *receive = receive_of((struct queue_entry *)link);
        if (receive->peer != ANY && boot_local_rank_of(receive->peer) < 0)
            *(struct receive **)found = receive;
    }
}

static struct receive *waiting_receive(void)
{
    struct receive *receive = NULL;
    context_each(find_receive, &receive);
    return receive;
}

/* The payload is zeroes, except that eight bytes are taken for the id of a new communicator. */
static void satisfy(const struct receive *receive)
{
    struct {
        struct envelope envelope;
        uint64_t payload[16];
    } message = {0};
    size_t bytes = (size_t)receive->data.bytes;
    if (bytes > sizeof message.payload)
        fatal("a receive waits for %zu bytes from another host", bytes);
    if (bytes == sizeof(uint64_t))
        message.payload[0] = (UINT64_C(1) << 62) + ((uint64_t)receive->entry.tag << 8);
    envelope_write(&message.envelope, FRAME_EAGER, receive->entry.source, receive->entry.tag,
                   receive->context);
    struct endpoint *from = endpoint_of(receive->peer);
    struct control request = {.kind = FRAME_CREDIT_REQUEST, .amount = 4 * KIB};
    if (flow_of(from)->lent < request.amount)
        frame_deliver(from, &request, sizeof request);
    frame_deliver(from, &message, sizeof message.envelope + bytes);
}

static bool poll_hosts(const struct intake *intake)
{
    (void)intake;
    struct owed_answer *answer = (struct owed_answer *)list_pop(&answers);
    if (answer) {
        frame_deliver(answer->from, &answer->frame, sizeof answer->frame);
        free(answer);
        return true;
    }
    struct receive *receive = waiting_receive();
    if (receive)
        satisfy(receive);
    return receive;
}

static bool before_sleep(int *descriptor, int64_t *timeout)
{
    static int never_ready;
    (void)timeout;
    *descriptor = never_ready = never_ready ? never_ready : eventfd(0, EFD_CLOEXEC);
    return list_empty(&answers) && !waiting_receive();
}

static const struct transport other_hosts = {.name = "mock",
                                             .frame_limit = sizeof frame,
                                             .open = open_endpoint,
                                             .reserve = reserve,
                                             .commit = commit,
                                             .poll = poll_hosts,
                                             .before_sleep = before_sleep};

const struct transport *network_start(bool spans_hosts)
{
    (void)spans_hosts;
    boot_publish("network", (char[ADDRESS_BYTES]){0}, ADDRESS_BYTES);
    return &other_hosts;
}

const struct transport *network_for(int process)
{
    (void)process;
    return &other_hosts;
}

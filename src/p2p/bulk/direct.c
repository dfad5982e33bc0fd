#include "p2p/bulk/direct.h"

#include "engine/source.h"
#include "p2p/bulk/outgoing.h"

#define CHUNK_MOST (512 * KIB)
#define READ_MOST (16 * MIB)
#define PAGE (4 * KIB)

/* A share's word is generation << 32 | first unclaimed chunk << 16 | one past the last. The
 * generation keeps a slow sender out of a share that has been given to another message. */
enum { CHUNK_BITS = 16, CHUNKS_MOST = (1 << CHUNK_BITS) - 1 };

/* In a share's count of bytes: some chunk could not be copied. */
#define REFUSED ((uint64_t)1 << 63)

enum chunk_outcome { CHUNKS_REMAIN, CHUNKS_COPIED, CHUNKS_REFUSED };

struct shares shares;

static struct progress_source remote_reads = {.name = "a read from another host"};

static int64_t chunk_bytes(int64_t bytes)
{
    return ROUND_UP(MAX(MIN((bytes + 1) / 2, CHUNK_MOST), bytes / CHUNKS_MOST + 1), PAGE);
}

/* Sets the chunk's range, or returns false if none is left. */
static bool chunk_claim(struct copy_share *share, uint64_t generation, bool from_front,
                        int64_t bytes, int64_t *offset, int64_t *length)
{
    /* Relaxed: the word only divides the work. The buffers were handed over by frames. */
    uint64_t word = atomic_load_explicit(&share->unclaimed, memory_order_relaxed), front, back;
    do {
        front = word >> CHUNK_BITS & CHUNKS_MOST;
        back = word & CHUNKS_MOST;
        if (word >> 32 != generation || front == back)
            return false;
    } while (!atomic_compare_exchange_weak_explicit(
        &share->unclaimed, &word, from_front ? word + (1 << CHUNK_BITS) : word - 1,
        memory_order_relaxed, memory_order_relaxed));
    *offset = (int64_t)(from_front ? front : back - 1) * chunk_bytes(bytes);
    *length = MIN(chunk_bytes(bytes), bytes - *offset);
    return true;
}

/* Only the side that is last learns the outcome. */
static enum chunk_outcome chunk_done(struct copy_share *share, enum transport_result result,
                                     int64_t length, int64_t bytes)
{
    if (result != TRANSPORT_DONE) /* Relaxed: the addition below publishes it. */
        atomic_fetch_or_explicit(&share->copied, REFUSED, memory_order_relaxed);
    /* Pairs with the other side's: whoever comes last has all the copies behind it. */
    uint64_t copied = (uint64_t)length + atomic_fetch_add_explicit(&share->copied, (uint64_t)length,
                                                                   memory_order_acq_rel);
    if ((copied & ~REFUSED) != (uint64_t)bytes)
        return CHUNKS_REMAIN;
    return copied & REFUSED ? CHUNKS_REFUSED : CHUNKS_COPIED;
}

static enum transport_result transfer_read(struct transfer *transfer, char *base, int64_t offset,
                                           int64_t bytes)
{
    enum transport_result result;
    struct endpoint *from = transfer->from;
    WORK(WORK_COPYING, from->process, bytes,
         result = from->transport->read(from, base + offset, &transfer->ticket.memory,
                                        (size_t)offset, (size_t)bytes, &transfer->completion));
    return result;
}

static void receiver_copy_chunk(struct task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    struct endpoint *from = transfer->from;
    struct copy_share *share = &from->transport->shares(from, true)[transfer->share];
    int64_t offset, length;
    if (!chunk_claim(share, transfer->generation, true, transfer->end, &offset, &length))
        return;
    enum transport_result result =
        transfer_read(transfer, transfer->receive->data.base, offset, length);
    if (result == TRANSPORT_DONE)
        transfer_note(transfer, length);
    enum chunk_outcome outcome = chunk_done(share, result, length, transfer->end);
    if (outcome == CHUNKS_REMAIN)
        task_post(task);
    else if (outcome == CHUNKS_COPIED)
        transfer_finish(transfer);
    else
        transfer_clear_to_send(transfer, NULL);
}

static void sender_copy_chunk(struct task *task)
{
    struct send *send = CONTAINER_OF(task, struct send, task);
    struct endpoint *to = send->to;
    const struct cts *cts = &send->cts;
    struct copy_share *share = &to->transport->shares(to, false)[cts->share];
    int64_t offset, length;
    enum transport_result result;
    if (!chunk_claim(share, cts->generation, false, send->end, &offset, &length))
        return;
    WORK(WORK_COPYING, send->peer, length,
         result = to->transport->write(to, &cts->memory, (size_t)offset, send->data.base + offset,
                                       (size_t)length, NULL));
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE) && result == TRANSPORT_DONE)
        send_event(EVENT_TRANSFER_CONTINUE, send, length);
    enum chunk_outcome outcome = chunk_done(share, result, length, send->end);
    if (outcome == CHUNKS_REMAIN) {
        task_post(task);
    } else if (outcome == CHUNKS_COPIED) {
        control_send(to, FRAME_FINISH_RECEIVE, cts->transfer, false, 0);
        send_finish(send);
    } else {
        send_pipeline(send);
    }
}

void direct_help(struct send *send)
{
    if (!(send->ticket.flags & TICKET_HELPS) || send->cts.share >= COPY_SHARES)
        frame_refuse(send->to, "a request for a direct copy that cannot be made");
    send->task.run = sender_copy_chunk;
    task_post(&send->task);
}

/* False if all shares are in use, and then the receiver copies alone. */
static bool share_begin(struct transfer *transfer)
{
    _Static_assert(COPY_SHARES == 64, "one bit for each");
    struct endpoint *from = transfer->from;
    struct remote_memory memory;
    void *token;
    if (shares.taken == UINT64_MAX ||
        !from->transport->expose(from, transfer->receive->data.base, (size_t)transfer->end, &memory,
                                 &token))
        return false;
    transfer->share = __builtin_ctzll(~shares.taken);
    shares.taken |= (uint64_t)1 << transfer->share;
    struct copy_share *share = &from->transport->shares(from, true)[transfer->share];
    int64_t chunk = chunk_bytes(transfer->end), chunks = (transfer->end + chunk - 1) / chunk;
    transfer->generation = ++shares.generation;
    /* Relaxed: the CTS publishes these. */
    atomic_store_explicit(&share->copied, 0, memory_order_relaxed);
    atomic_store_explicit(&share->unclaimed,
                          (uint64_t)transfer->generation << 32 | (uint64_t)chunks,
                          memory_order_relaxed);
    transfer_clear_to_send(transfer, &memory);
    transfer->task.run = receiver_copy_chunk;
    task_post(&transfer->task);
    return true;
}

void direct_end(struct transfer *transfer)
{
    if (transfer->share >= 0)
        shares.taken &= ~((uint64_t)1 << transfer->share);
}

static void read_end(struct transfer *transfer, bool refused)
{
    if (refused) {
        transfer->offset = 0;
        transfer_clear_to_send(transfer, NULL);
        return;
    }
    transfer->offset += transfer->reading;
    transfer_note(transfer, transfer->reading);
    if (transfer->offset == transfer->end)
        transfer_finish(transfer);
    else
        task_post(&transfer->task);
}

static void read_done(struct completion *completion)
{
    struct transfer *transfer = CONTAINER_OF(completion, struct transfer, completion);
    source_end(&remote_reads);
    engine.activity++;
    transfer->read_pending = false;
    if (transfer->from)
        read_end(transfer, completion->failed);
    else
        transfer_fail(transfer);
}

static void read_alone(struct task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    transfer->reading = MIN(transfer->end - transfer->offset, READ_MOST);
    transfer->completion = (struct completion){.done = read_done};
    enum transport_result result =
        transfer_read(transfer, transfer->receive->data.base, transfer->offset, transfer->reading);
    transfer->read_pending = result == TRANSPORT_PENDING;
    if (result == TRANSPORT_PENDING)
        source_begin(&remote_reads);
    else if (result == TRANSPORT_RETRY)
        task_post(task);
    else
        read_end(transfer, result == TRANSPORT_DENIED);
}

bool direct_begin(struct transfer *transfer)
{
    const struct transport *transport = transfer->from->transport;
    if (!transport->read)
        return false;
    if (transfer->arrival) { /* it may move, so it must be filled at once */
        struct run *run = transfer->arrival->runs;
        if (!transport->shares_memory || run->room < transfer->end ||
            transfer_read(transfer, run->bytes, 0, transfer->end) != TRANSPORT_DONE)
            return false;
        transfer_finish(transfer);
        return true;
    }
    if (transfer->receive->data.type)
        return false;
    if (transport->shares_memory && transfer->ticket.flags & TICKET_HELPS && share_begin(transfer))
        return true;
    transfer->task.run = read_alone;
    read_alone(&transfer->task);
    return true;
}

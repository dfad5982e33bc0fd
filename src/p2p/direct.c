#include "p2p/direct.h"

#include "p2p/outgoing.h"
#include "transport/shm/access.h"

#define SHARED_LEAST (24 * KIB) /* below this, a second system call costs more than it saves */
#define CHUNK_MOST (512 * KIB)
#define READ_MOST (16 * MIB)
#define PAGE (4 * KIB)

/* A share's word is generation << 32 | first unclaimed chunk << 16 | one past the last. The
 * generation keeps a slow sender out of a share that has been given to another message. */
enum { CHUNK_BITS = 16, CHUNKS_MOST = (1 << CHUNK_BITS) - 1 };

static int64_t chunk_bytes(int64_t bytes)
{
    return ROUND_UP(MAX(MIN((bytes + 1) / 2, CHUNK_MOST), bytes / CHUNKS_MOST + 1), PAGE);
}

/* Sets the chunk's range, or returns false if none is left. */
static bool chunk_claim(struct share *share, uint64_t generation, bool from_front, int64_t bytes,
                        int64_t *offset, int64_t *length)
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

static bool chunk_was_last(struct share *share, int64_t length, int64_t bytes)
{
    /* Pairs with the other side's: whoever comes last has all the copies behind it. */
    return atomic_fetch_add_explicit(&share->copied, length, memory_order_acq_rel) + length ==
           bytes;
}

static enum transport_result transfer_read(struct transfer *transfer, char *base, int64_t offset,
                                           int64_t bytes)
{
    enum transport_result result;
    struct endpoint *from = transfer->from;
    WORK(WORK_COPYING, from->rank, bytes,
         result = from->transport->read(from, base + offset, &transfer->ticket.memory,
                                        (size_t)offset, (size_t)bytes, &transfer->completion));
    return result;
}

static void receiver_copy_chunk(struct task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    struct share *share = share_of(NULL, transfer->share);
    int64_t offset, length;
    if (!chunk_claim(share, transfer->generation, true, transfer->end, &offset, &length))
        return;
    transfer_read(transfer, transfer->receive->data.base, offset, length);
    transfer_note(transfer, length);
    if (chunk_was_last(share, length, transfer->end))
        transfer_finish(transfer);
    else
        task_post(task);
}

static void sender_copy_chunk(struct task *task)
{
    struct send *send = CONTAINER_OF(task, struct send, task);
    const struct clearance *clearance = &send->clearance;
    struct share *share = share_of(send->to, (int)clearance->share);
    int64_t offset, length;
    if (!chunk_claim(share, clearance->generation, false, send->end, &offset, &length))
        return;
    WORK(WORK_COPYING, send->to->rank, length,
         access_write(send->to, &clearance->memory, (size_t)offset, send->data.base + offset,
                      (size_t)length, NULL));
    if (EVENT_WANTED(EVENT_TRANSFER_CONTINUE))
        send_event(EVENT_TRANSFER_CONTINUE, send, length);
    if (!chunk_was_last(share, length, send->end)) {
        task_post(task);
        return;
    }
    control_send(send->to, FRAME_FINISH_RECEIVE, clearance->transfer, false, 0);
    send_finish(send);
}

void direct_help(struct send *send)
{
    if (send->to->transport != &shm_transport || send->clearance.share >= SHARES || send->data.type)
        frame_refuse(send->to, "a request for a direct copy that cannot be made");
    if (!send->clearance.memory.key && !access_allowed(send->to))
        return; /* the receiver will claim every chunk */
    send->task.run = sender_copy_chunk;
    task_post(&send->task);
}

static bool share_begin(struct transfer *transfer)
{
    static uint32_t generation;
    struct remote_memory memory;
    void *token;
    if (!access_expose(transfer->from, transfer->receive->data.base, (size_t)transfer->end, &memory,
                       &token) ||
        (transfer->share = share_take()) < 0)
        return false;
    struct share *share = share_of(NULL, transfer->share);
    int64_t chunk = chunk_bytes(transfer->end), chunks = (transfer->end + chunk - 1) / chunk;
    transfer->generation = ++generation;
    /* Relaxed: the clearance publishes these. */
    atomic_store_explicit(&share->copied, 0, memory_order_relaxed);
    atomic_store_explicit(&share->unclaimed, (uint64_t)generation << 32 | (uint64_t)chunks,
                          memory_order_relaxed);
    transfer_clear(transfer, &memory);
    transfer->task.run = receiver_copy_chunk;
    task_post(&transfer->task);
    return true;
}

static void read_advance(struct transfer *transfer)
{
    transfer->offset += transfer->reading;
    transfer_note(transfer, transfer->reading);
    if (transfer->offset == transfer->end)
        transfer_finish(transfer);
    else
        task_post(&transfer->task);
}

static void read_done(struct completion *completion)
{
    frames.handled++;
    read_advance(CONTAINER_OF(completion, struct transfer, completion));
}

static void read_alone(struct task *task)
{
    struct transfer *transfer = CONTAINER_OF(task, struct transfer, task);
    transfer->reading = MIN(transfer->end - transfer->offset, READ_MOST);
    enum transport_result result =
        transfer_read(transfer, transfer->receive->data.base, transfer->offset, transfer->reading);
    if (result == TRANSPORT_DONE)
        read_advance(transfer);
    else if (result == TRANSPORT_PENDING)
        frames.sent++; /* so that deadlock detection sees something in flight */
    else if (result == TRANSPORT_RETRY)
        task_post(task);
    else if (result == TRANSPORT_DENIED && transfer->offset == 0)
        transfer_clear(transfer, NULL);
    else if (result == TRANSPORT_DENIED)
        frame_refuse(transfer->from, "a buffer that can be read only in part");
}

bool direct_begin(struct transfer *transfer)
{
    struct endpoint *from = transfer->from;
    bool local = from->transport == &shm_transport;
    if (!from->transport->read || (local && !transfer->ticket.memory.key && !access_allowed(from)))
        return false;
    if (transfer->arrival) { /* it may move, so it must be filled at once */
        struct run *run = transfer->arrival->runs;
        if (!local || run->room < transfer->end)
            return false;
        transfer_read(transfer, run->bytes, 0, transfer->end);
        transfer_finish(transfer);
        return true;
    }
    if (transfer->receive->data.type)
        return false;
    if (local && transfer->end >= SHARED_LEAST && share_begin(transfer))
        return true;
    transfer->task.run = read_alone;
    transfer->completion.done = read_done;
    read_alone(&transfer->task);
    return true;
}

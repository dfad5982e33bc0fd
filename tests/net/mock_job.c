#include "mock_job.h"

#include "endpoint/presence.h"

#include <string.h>

struct mock mock;
struct job job = {.rank = OWN_RANK, .size = JOB_RANKS, .host_count = 1};
struct settings settings = {.interface = "auto", .link_timeout = 30 * SECOND};
struct frames frames;

struct endpoints endpoints;
struct attention attention = {.helper_running = true};
const struct intake mock_intake = {&mock.enough, &(uint64_t){0}, 0};

bool observing;

void event_work_begin(enum work work, int peer)
{
    (void)work, (void)peer;
}

void event_work_end(void)
{
}

void helper_unpark(void)
{
}

struct endpoint *endpoint_open(int rank)
{
    struct endpoint *peer = memory_zeroed(1, sizeof *peer);
    table_put(&endpoints.by_process, (uint64_t)rank, peer);
    *peer = (struct endpoint){.process = rank, .transport = mock.transport};
    mock.transport->open(peer);
    return peer;
}

void frame_deliver(struct endpoint *from, const void *frame, size_t bytes)
{
    assert_int_equal((uintptr_t)frame % 8, 0);
    assert_in_range(bytes, 1, mock.transport->frame_limit);
    frames.handled++;
    if (mock.on_frame)
        mock.on_frame(from, frame, bytes);
}

void frame_refuse(const struct endpoint *from, const char *what)
{
    if (!mock.on_refusal)
        fail_msg("rank %d was refused for %s", from->process, what);
    longjmp(*mock.on_refusal, 1);
}

int boot_host_of(int rank)
{
    (void)rank;
    return 0;
}

const char *boot_host_name(int rank)
{
    (void)rank;
    return "mock";
}

void boot_publish(const char *key, const void *value, size_t bytes)
{
    (void)key, (void)value, (void)bytes;
}

size_t boot_lookup(int rank, const char *key, void *value, size_t room)
{
    (void)rank, (void)key;
    memcpy(value, mock.card, MIN(room, mock.card_bytes));
    return mock.card_bytes;
}

const uint8_t *boot_secret(void)
{
    static const uint8_t secret[JOB_SECRET_BYTES] = "the secret of the mock job";
    return secret;
}

size_t mock_random(size_t limit)
{
    static unsigned short state[3];
    if (!state[0]) {
        const char *seed = getenv("TEST_SEED");
        state[0] = 1;
        state[2] = seed ? (unsigned short)strtoul(seed, NULL, 0) : 0;
    }
    return (size_t)nrand48(state) % limit;
}

int mock_fresh_rank(bool lower)
{
    static int used;
    used++;
    assert_true(used < OWN_RANK);
    return lower ? OWN_RANK - used : OWN_RANK + used;
}

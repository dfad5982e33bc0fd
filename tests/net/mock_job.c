#include "mock_job.h"

#include "endpoint/outbox.h"
#include "endpoint/presence.h"
#include "observe/account.h"

#include <string.h>

struct mock mock;
struct job job = {.rank = OWN_RANK, .size = JOB_RANKS, .host_count = 1};
struct settings settings = {.interface = "auto", .link_timeout = 30 * SECOND};
struct frames frames;

bool observing;

void event_work_begin(enum work work, int peer)
{
    (void)work, (void)peer;
}

void event_work_end(void)
{
}

struct attention attention = {.helper_running = true};

void helper_unpark(void)
{
}

void outbox_drop(struct endpoint *to)
{
    (void)to;
}

static const struct transport *mock_reaching(int process)
{
    (void)process;
    return mock.transport;
}

void mock_use(const struct transport *transport)
{
    static struct transport_offer offer = {.reaching = mock_reaching};
    mock.transport = transport;
    transport_offer(&offer);
}

void mock_poll(void)
{
    mock.transport->poll(&(struct intake){&mock.enough, &(uint64_t){0}, 0});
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

uint64_t boot_job_id(void)
{
    return OWN_JOB;
}

struct process_id process_id_of(int process)
{
    return (struct process_id){process < JOB_RANKS ? OWN_JOB : OTHER_JOB, process % JOB_RANKS};
}

int process_of_id(struct process_id id)
{
    if ((id.job != OWN_JOB && id.job != OTHER_JOB) || id.rank < 0 || id.rank >= JOB_RANKS)
        return -1;
    return (int)id.rank + (id.job == OTHER_JOB ? JOB_RANKS : 0);
}

void process_suspect(int process)
{
    (void)process;
}

bool process_has_finished(int process)
{
    (void)process;
    return false;
}

bool process_is_connected(int process)
{
    (void)process;
    return true;
}

const char *process_name(int process)
{
    (void)process;
    return "a mock rank";
}

size_t process_address(int rank, void *value, size_t room)
{
    (void)rank, (void)room;
    return network_address_pack(&mock.listeners, &(struct fabric_address){0}, value);
}

void account_network(char *text)
{
    free(text);
}

const uint8_t *process_secret(int process)
{
    static const uint8_t secrets[][JOB_SECRET_BYTES] = {"the secret of the mock job",
                                                        "and that of the other job"};
    return secrets[process >= JOB_RANKS];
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

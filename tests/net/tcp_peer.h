/* The other end of a TCP channel, played by hand over loopback. */
#pragma once

#include "mock_job.h"
#include "transport/network/loss.h"
#include "transport/tcp/channel.h"
#include "transport/tcp/greeting.h"
#include "transport/tcp/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define POLL_UNTIL(condition)                                                                      \
    for (int64_t end_ = clock_now() + 20 * SECOND; !(condition); mock_poll())                      \
    assert_true(clock_now() < end_)

/* The peers of these tests come and go, which is no fault while closing. */
static inline int start_transport(void **state)
{
    (void)state;
    mock_use(tcp_start());
    tcp_listen(false);
    losses.closing = true;
    return 0;
}

static inline int call_listener(void)
{
    union socket_address address;
    socklen_t length =
        address_to_socket(&own_listeners.each[0].address, own_listeners.each[0].port, &address);
    int descriptor = socket(address.any.sa_family, SOCK_STREAM, 0);
    assert_return_code(connect(descriptor, &address.any, length), errno);
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor;
}

/* Polls the transport until all has come, or returns false if it hangs up. */
static inline bool take(int descriptor, void *to, size_t bytes)
{
    int64_t end = clock_now() + 20 * SECOND;
    for (size_t at = 0; at < bytes; mock_poll()) {
        ssize_t got = recv(descriptor, (char *)to + at, bytes - at, MSG_DONTWAIT);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return false;
        at += got > 0 ? (size_t)got : 0;
        assert_true(clock_now() < end);
    }
    return true;
}

static inline void put(int descriptor, const void *from, size_t bytes)
{
    assert_int_equal(send(descriptor, from, bytes, MSG_NOSIGNAL), bytes);
}

static inline struct greeting hello_from(int rank)
{
    struct greeting hello = {GREETING_VERSION,
                             GREETING_HELLO,
                             process_id_of(rank),
                             process_id_of(OWN_RANK),
                             {0},
                             {0},
                             0};
    random_fill(hello.caller_nonce, NONCE_BYTES);
    hello.proof = greeting_proof(OWN_RANK, &hello);
    return hello;
}

static inline struct greeting answer_to(struct greeting greeting)
{
    assert_int_equal(greeting.proof, greeting_proof(process_of_id(greeting.to), &greeting));
    assert_int_equal(process_of_id(greeting.from), OWN_RANK);
    if (greeting.step++ == GREETING_HELLO)
        random_fill(greeting.listener_nonce, NONCE_BYTES);
    greeting.from = greeting.to;
    greeting.to = process_id_of(OWN_RANK);
    greeting.proof = greeting_proof(OWN_RANK, &greeting);
    return greeting;
}

/* Calls, and gets as far as the challenge. */
static inline int call_with(struct greeting hello, struct greeting *challenge)
{
    int descriptor = call_listener();
    put(descriptor, &hello, sizeof hello);
    assert_true(take(descriptor, challenge, sizeof *challenge));
    return descriptor;
}

static inline int connect_as(int rank)
{
    struct greeting greeting;
    int descriptor = call_with(hello_from(rank), &greeting);
    greeting = answer_to(greeting);
    put(descriptor, &greeting, sizeof greeting);
    if (rank > OWN_RANK && rank < JOB_RANKS) {
        assert_true(take(descriptor, &greeting, sizeof greeting));
        assert_int_equal(greeting.step, GREETING_CHOICE);
    }
    POLL_UNTIL(channel_of(rank)->state == CHANNEL_OPEN);
    return descriptor;
}

static inline bool commit_number(int rank, uint64_t number)
{
    void *frame = mock.transport->reserve(endpoint_of(rank), sizeof number);
    if (frame) {
        memcpy(frame, &number, sizeof number);
        mock.transport->commit(endpoint_of(rank), sizeof number, false);
    }
    return frame;
}

static inline void expect_number(int descriptor, uint64_t number)
{
    uint64_t record[2];
    assert_true(take(descriptor, record, sizeof record));
    assert_int_equal(record[1], number);
}

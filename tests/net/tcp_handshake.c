/* Who is admitted over TCP, and how a pair comes to have one connection. */
#include "tcp_peer.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

static void expect_hang_up(int descriptor)
{
    assert_false(take(descriptor, &(char){0}, 1));
    close(descriptor);
}

static void expect_refusal(int descriptor, struct greeting greeting)
{
    put(descriptor, &greeting, sizeof greeting);
    expect_hang_up(descriptor);
}

static struct greeting of_another_job(struct greeting greeting)
{
    greeting.proof = siphash((const uint8_t *)"another job's secret", &greeting,
                             offsetof(struct greeting, proof));
    return greeting;
}

/* Adds an address to those of the other ranks. Without `listens`, calls to it are refused. */
static int offer_address(const char *text, bool listens)
{
    struct listener_address endpoint = {0};
    int bits;
    assert_true(subnet_parse(text, &endpoint.address, &bits));
    union socket_address address;
    socklen_t length = address_to_socket(&endpoint.address, 0, &address);
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_return_code(bind(descriptor, &address.any, length), errno);
    assert_return_code(getsockname(descriptor, &address.any, &length), errno);
    if (listens)
        assert_return_code(listen(descriptor, 8), errno);
    endpoint.port = address.v4.sin_port;
    mock.listeners.each[mock.listeners.count++] = endpoint;
    return descriptor;
}

static int take_call(int listener, struct greeting *hello)
{
    int descriptor;
    POLL_UNTIL((descriptor = accept(listener, NULL, NULL)) >= 0);
    assert_true(take(descriptor, hello, sizeof *hello));
    return descriptor;
}

/* For a rank above ours. */
static int admit_call(int listener)
{
    struct greeting greeting;
    int descriptor = take_call(listener, &greeting);
    greeting = answer_to(greeting);
    put(descriptor, &greeting, sizeof greeting);
    assert_true(take(descriptor, &greeting, sizeof greeting));
    assert_int_equal(greeting.step, GREETING_RESPONSE);
    return descriptor;
}

static int clear_addresses(void **state)
{
    (void)state;
    mock.listeners.count = 0;
    return 0;
}

static void siphash_gives_the_published_values(void **state)
{
    (void)state;
    static const uint64_t lengths_and_hashes[][2] = {
        {0, 0x726fdb47dd0e0e31}, {1, 0x74f839c593dc67fd},  {7, 0xab0200f58b01d137},
        {8, 0x93f5f5799a932462}, {15, 0xa129ca6149be45e5}, {63, 0x958a324ceb064572}};
    uint8_t counting[64];
    for (size_t i = 0; i < sizeof counting; i++)
        counting[i] = (uint8_t)i;
    for (size_t i = 0; i < COUNT_OF(lengths_and_hashes); i++)
        assert_int_equal(siphash(counting, counting, lengths_and_hashes[i][0]),
                         lengths_and_hashes[i][1]);
}

static void subnets_read_as_people_write_them(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int bits; /* 0 if it is no subnet */
    } cases[] = {{"10.1.0.0/16", 112}, {" 10.1.0.0 / 16\r\n", 112},
                 {"10.1.2.3", 128},    {"FD00::/8", 8},
                 {"10.1.0.0/33", 0},   {"fd00::/129", 0},
                 {"10.1.0.0/", 0},     {"10.1.0.0/-1", 0},
                 {"10.1.0.0/8x", 0},   {"10.1/16", 0},
                 {"eth0", 0},          {"", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct in6_addr address;
        int bits;
        assert_int_equal(subnet_parse(cases[i].text, &address, &bits) ? bits : 0, cases[i].bits);
    }
}

static void one_host_listens_on_loopback_only(void **state)
{
    (void)state;
    char text[INET6_ADDRSTRLEN];
    assert_int_equal(own_listeners.count, 1);
    assert_string_equal(address_text(&own_listeners.each[0].address, text), "127.0.0.1");
}

static void wrong_hellos_get_no_answer(void **state)
{
    (void)state;
    expect_refusal(call_listener(), of_another_job(hello_from(mock_fresh_rank(true))));
    expect_refusal(call_listener(), hello_from(-1));
    expect_refusal(call_listener(), hello_from(-JOB_RANKS - 1));
    expect_refusal(call_listener(), hello_from(OWN_RANK));
    struct greeting misdirected = hello_from(1);
    misdirected.to.rank = 2;
    misdirected.proof = greeting_proof(OWN_RANK, &misdirected);
    expect_refusal(call_listener(), misdirected);
    for (size_t byte = 0; byte < sizeof(struct greeting); byte++) {
        struct greeting damaged = hello_from(1);
        ((uint8_t *)&damaged)[byte] ^= 1 << mock_random(8);
        expect_refusal(call_listener(), damaged);
    }
}

static void a_recorded_handshake_admits_nobody(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true);
    struct greeting hello = hello_from(rank), first, challenge;
    close(call_with(hello, &first));
    expect_refusal(call_with(hello, &challenge), answer_to(first));
    int descriptor = call_with(hello, &challenge);
    expect_refusal(descriptor, challenge);
    descriptor = call_with(hello, &challenge);
    expect_refusal(descriptor, of_another_job(answer_to(challenge)));
    assert_int_equal(channel_of(rank)->state, CHANNEL_UNCONNECTED);
    descriptor = connect_as(rank);
    expect_refusal(call_listener(), hello);
    assert_int_equal(channel_of(rank)->state, CHANNEL_OPEN);
    close(descriptor);
}

static int open_descriptors(void)
{
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    assert_non_null(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void strangers_are_few_and_delay_nobody(void **state)
{
    (void)state;
    enum { STRANGERS = 640 };
    int strangers[STRANGERS], before = open_descriptors(), rank = mock_fresh_rank(true);
    struct greeting greeting;
    int slow = call_with(hello_from(rank), &greeting);
    for (int i = 0; i < STRANGERS; i++) {
        uint8_t garbage[2 * sizeof greeting];
        random_fill(garbage, sizeof garbage);
        strangers[i] = call_listener();
        put(strangers[i], garbage, i % 2 ? mock_random(sizeof garbage) : 0);
        mock_poll();
    }
    close(connect_as(mock_fresh_rank(false)));
    assert_in_range(open_descriptors() - before - STRANGERS, 0, 64 + 3);
    greeting = answer_to(greeting);
    put(slow, &greeting, sizeof greeting);
    POLL_UNTIL(channel_of(rank)->state == CHANNEL_OPEN);
    close(slow);
    for (int i = 0; i < STRANGERS; i++)
        close(strangers[i]);
}

static void the_last_descriptor_goes_to_a_rank_not_a_stranger(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true);
    close(connect_as(mock_fresh_rank(true)));
    POLL_UNTIL(tcp.open_count == 0 && !handshakes_evict_stranger());
    int stranger = call_listener(), caller = socket(AF_INET, SOCK_STREAM, 0), last = dup(caller);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)last + 1, before.rlim_max});
    close(last);
    POLL_UNTIL(fcntl(last, F_GETFD) >= 0);
    close(caller); /* connect_as() makes its own */
    close(connect_as(rank));
    expect_hang_up(stranger);
    setrlimit(RLIMIT_NOFILE, &before);
}

static void crossing_calls_leave_one_connection(void **state)
{
    (void)state;
    int listener = offer_address("127.0.0.2", true);
    for (int variant = 0; variant < 4; variant++) {
        bool we_choose = variant & 1, ours_wins = variant & 2;
        int rank = mock_fresh_rank(!we_choose);
        struct greeting hello, challenge, last;
        commit_number(rank, 7);
        int ours = take_call(listener, &hello), theirs = call_with(hello_from(rank), &challenge);
        int winner = ours_wins ? ours : theirs;
        struct greeting answer = answer_to(ours_wins ? hello : challenge);
        put(winner, &answer, sizeof answer);
        if (we_choose || ours_wins)
            assert_true(take(winner, &last, sizeof last));
        if (!we_choose && ours_wins) {
            assert_int_equal(channel_of(rank)->state, CHANNEL_UNCONNECTED);
            answer = answer_to(last);
            put(winner, &answer, sizeof answer);
        }
        expect_number(winner, 7);
        expect_hang_up(ours_wins ? theirs : ours);
        close(winner);
    }
    close(listener);
}

static void bad_addresses_are_passed_over(void **state)
{
    (void)state;
    int refusing = offer_address("127.0.0.2", false), mute = offer_address("127.0.0.3", true);
    int impostor = offer_address("127.0.0.4", true), real = offer_address("127.0.0.5", true);
    commit_number(mock_fresh_rank(false), 7);
    struct greeting hello;
    int deceived = take_call(impostor, &hello);
    expect_refusal(deceived, of_another_job(answer_to(hello)));
    close(take_call(real, &hello)); /* as if thrown out with the strangers */
    int descriptor = admit_call(real);
    expect_number(descriptor, 7);
    close(descriptor), close(refusing), close(mute), close(impostor), close(real);
}

static void frames_wait_for_the_connection_within_a_bound(void **state)
{
    (void)state;
    int listener = offer_address("127.0.0.2", true), rank = mock_fresh_rank(false);
    uint64_t count = 0;
    while (commit_number(rank, count))
        assert_true(++count * record_size(sizeof count) <= BUFFER_BYTES);
    assert_true(count > 0);
    assert_false(mock.transport->drained());
    int descriptor = admit_call(listener);
    for (uint64_t number = 0; number < count; number++)
        expect_number(descriptor, number);
    POLL_UNTIL(mock.transport->drained());
    close(descriptor), close(listener);
}

static void another_job_is_reached_under_its_own_secret(void **state)
{
    (void)state;
    int namesake = JOB_RANKS + OWN_RANK, descriptor = connect_as(namesake);
    commit_number(namesake, 7);
    expect_number(descriptor, 7);
    put(descriptor, FAREWELL, FAREWELL_BYTES);
    close(descriptor);
    struct greeting hello = hello_from(JOB_RANKS + 1);
    hello.proof = greeting_proof(JOB_RANKS + 1, &hello);
    expect_refusal(call_listener(), hello);
    hello.from.job = OWN_JOB + OTHER_JOB;
    hello.proof = greeting_proof(OWN_RANK, &hello);
    expect_refusal(call_listener(), hello);
}

static void diagnosis_finds_that_a_peer_has_exited(void **state)
{
    (void)state;
    int refusing = offer_address("127.0.0.2", false);
    for (int diagnosis = 0; diagnosis < 2; diagnosis++) {
        int rank = mock_fresh_rank(true);
        losses.closing = false;
        commit_number(rank, diagnosis ? FRAMES_DIAGNOSIS : FRAMES_P2P);
        POLL_UNTIL(!channel_find(rank) || channel_find(rank)->state == CHANNEL_GONE);
        if (diagnosis)
            POLL_UNTIL(endpoint_of(rank)->state == ENDPOINT_CLOSED);
        assert_int_equal(loss_forget(rank), !diagnosis); /* else it would end the job */
    }
    losses.closing = true;
    close(refusing);
}

static void one_rank_holds_few_handshakes(void **state)
{
    (void)state;
    enum { CALLS = 20 * LISTENERS_LIMIT };
    int calls[CALLS], answered = 0, rank = mock_fresh_rank(true);
    for (int i = 0; i < CALLS; i++) {
        struct greeting greeting = hello_from(rank);
        put(calls[i] = call_listener(), &greeting, sizeof greeting);
        answered += take(calls[i], &greeting, sizeof greeting);
    }
    assert_int_equal(answered, 2 * LISTENERS_LIMIT);
    for (int i = 0; i < CALLS; i++)
        close(calls[i]);
    POLL_UNTIL(tcp.handshake_count == 0);
    close(connect_as(rank));
}

static void the_soft_limit_on_descriptors_is_raised(void **state)
{
    (void)state;
    POLL_UNTIL(tcp.open_count == 0 && !handshakes_evict_stranger());
    int listener = offer_address("127.0.0.2", true);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)listener + 1, before.rlim_max});
    commit_number(mock_fresh_rank(false), 7);
    setrlimit(RLIMIT_NOFILE, &before);
    int descriptor = admit_call(listener);
    expect_number(descriptor, 7);
    close(descriptor), close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siphash_gives_the_published_values),
        cmocka_unit_test(subnets_read_as_people_write_them),
        cmocka_unit_test(one_host_listens_on_loopback_only),
        cmocka_unit_test(wrong_hellos_get_no_answer),
        cmocka_unit_test(a_recorded_handshake_admits_nobody),
        cmocka_unit_test(strangers_are_few_and_delay_nobody),
        cmocka_unit_test(the_last_descriptor_goes_to_a_rank_not_a_stranger),
        cmocka_unit_test(another_job_is_reached_under_its_own_secret),
        cmocka_unit_test_setup(diagnosis_finds_that_a_peer_has_exited, clear_addresses),
        cmocka_unit_test(one_rank_holds_few_handshakes),
        cmocka_unit_test_setup(the_soft_limit_on_descriptors_is_raised, clear_addresses),
        cmocka_unit_test_setup(crossing_calls_leave_one_connection, clear_addresses),
        cmocka_unit_test_setup(bad_addresses_are_passed_over, clear_addresses),
        cmocka_unit_test_setup(frames_wait_for_the_connection_within_a_bound, clear_addresses),
    };
    return cmocka_run_group_tests(tests, start_transport, NULL);
}

/* The bytes of an open TCP channel: when they leave, and a seeded fuzz of their parser. */
#include "tcp_peer.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum { ITEMS = 24, LONGEST_RAW = 100000, STREAM_ROOM = ITEMS * (BUFFER_BYTES + LONGEST_RAW) };

/* A frame of the fuzz starts with a byte that says how many raw bytes follow it. */
static size_t raw_length(uint8_t first)
{
    return first < 160 ? 0 : first < 240 ? first - 159U : (first - 239U) * (LONGEST_RAW / 16U) - 3;
}

/* Everything that was sent or delivered, without prefixes and padding. */
struct transcript {
    uint8_t bytes[STREAM_ROOM];
    size_t length;
};
static struct transcript sent, delivered;
static struct endpoint *raw_peer;
static size_t raw_left;

static void *sink_space(struct raw_sink *sink, size_t *bytes)
{
    (void)sink;
    *bytes = 1 + mock_random(raw_left);
    return delivered.bytes + delivered.length;
}

static void sink_filled(struct raw_sink *sink, size_t bytes)
{
    (void)sink;
    assert_in_range(bytes, 1, raw_left);
    delivered.length += bytes;
    raw_left -= bytes;
    if (!raw_left)
        raw_peer->raw = NULL;
}

static void transcribe(struct endpoint *from, const void *frame, size_t bytes)
{
    static struct raw_sink sink = {sink_space, sink_filled};
    assert_false(mock.enough);
    memcpy(delivered.bytes + delivered.length, frame, bytes);
    delivered.length += bytes;
    raw_left = raw_length(*(const uint8_t *)frame);
    raw_peer = from;
    from->raw = raw_left ? &sink : NULL;
    mock.enough = mock_random(3) == 0;
}

static void invent(uint8_t *to, size_t bytes)
{
    size_t value = mock_random(256), step = 1 + mock_random(255);
    for (size_t i = 0; i < bytes; i++, value += step + (i >> 8))
        sent.bytes[sent.length++] = to[i] = (uint8_t)value;
}

static size_t compose(uint8_t *stream, size_t prefixes[ITEMS])
{
    static uint64_t record[BUFFER_BYTES / 8];
    size_t length = sent.length = delivered.length = 0;
    for (int item = 0; item < ITEMS; item++) {
        size_t kind = mock_random(16);
        size_t bytes =
            kind == 0 ? TCP_FRAME_LIMIT : 1 + mock_random(kind == 1 ? TCP_FRAME_LIMIT : 100);
        uint8_t *frame = record_begin(record, bytes);
        invent(frame, bytes);
        prefixes[item] = length;
        memcpy(stream + length, record, record_size(bytes));
        length += record_size(bytes);
        invent(stream + length, raw_length(frame[0]));
        length += raw_length(frame[0]);
    }
    return length;
}

static void poll_once(void)
{
    mock.enough = false;
    mock_poll();
    int descriptor;
    if (!list_empty(&tcp.unparsed))
        assert_false(mock.transport->before_sleep(&descriptor, &(int64_t){SECOND}));
}

/* Sends it in random pieces and hangs up. Returns whether the transport refused it. */
static bool feed(const uint8_t *stream, size_t length)
{
    const int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
    struct endpoint *const peer = endpoint_of(rank);
    jmp_buf refusal;
    mock.on_refusal = &refusal;
    mock.on_frame = transcribe;
    if (!setjmp(refusal)) {
        for (size_t at = 0; at < length; poll_once()) {
            size_t piece = 1 + mock_random(mock_random(2) ? 24 : 40000);
            ssize_t taken = send(descriptor, stream + at, MIN(piece, length - at), MSG_DONTWAIT);
            at += taken > 0 ? (size_t)taken : 0;
        }
        shutdown(descriptor, SHUT_WR);
        while (!endpoint_ended(peer))
            poll_once();
    }
    bool refused = !endpoint_ended(peer);
    endpoint_end(peer, ENDPOINT_FAILED);
    close(descriptor);
    mock.enough = false;
    mock.on_refusal = NULL;
    mock.on_frame = NULL;
    return refused;
}

static uint8_t stream[STREAM_ROOM];

static void a_valid_stream_arrives_whole_however_it_is_cut(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        size_t prefixes[ITEMS], length = compose(stream, prefixes);
        assert_false(feed(stream, length));
        assert_int_equal(delivered.length, sent.length);
        assert_int_equal(memcmp(delivered.bytes, sent.bytes, sent.length), 0);
    }
}

static void a_damaged_prefix_is_refused(void **state)
{
    (void)state;
    static const uint32_t lengths[] = {0, TCP_FRAME_LIMIT + 1, INT32_MAX, UINT32_MAX - 7};
    for (size_t round = 0; round < 100; round++) {
        size_t prefixes[ITEMS], length = compose(stream, prefixes), item = mock_random(ITEMS);
        if (round < COUNT_OF(lengths))
            memcpy(stream + prefixes[item], (uint32_t[]){lengths[round], ~lengths[round]}, 8);
        else
            stream[prefixes[item] + mock_random(8)] ^= 1 + mock_random(255);
        uint64_t before = frames.handled;
        assert_true(feed(stream, length));
        assert_int_equal(frames.handled - before, item);
    }
}

/* The mock checks each frame's length and alignment, and a sanitizer the rest. */
static void any_damage_stays_within_bounds(void **state)
{
    (void)state;
    for (int round = 0; round < 200; round++) {
        size_t prefixes[ITEMS], length = compose(stream, prefixes);
        for (size_t left = 1 + mock_random(3); left > 0; left--) {
            uint8_t *place = stream + prefixes[mock_random(ITEMS)];
            uint32_t lie = (uint32_t)mock_random(mock_random(2) ? 200 : TCP_FRAME_LIMIT + 100);
            if (mock_random(2))
                memcpy(place, (uint32_t[]){lie, ~lie}, 8);
            else
                place[8] = (uint8_t)lie;
        }
        length -= mock_random(length / 2);
        feed(stream, length);
        assert_true(delivered.length <= length);
    }
}

static bool is_kept_back(int rank)
{
    return channel_of(rank)->output.end > 0;
}

static int frames_kept_back(int rank, int descriptor, bool polls_between)
{
    enum { FRAMES = 500 };
    int kept = 0;
    mock_poll();
    for (uint64_t number = 0; number < FRAMES; number++) {
        assert_true(commit_number(rank, number));
        assert_true(number > 0 || !is_kept_back(rank));
        kept += is_kept_back(rank);
        if (polls_between)
            mock_poll();
    }
    int epoll;
    if (is_kept_back(rank))
        assert_false(mock.transport->before_sleep(&epoll, &(int64_t){SECOND}));
    mock_poll();
    assert_false(is_kept_back(rank));
    for (uint64_t number = 0; number < FRAMES; number++)
        expect_number(descriptor, number);
    return kept;
}

static void only_bursts_are_coalesced(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
    assert_true(frames_kept_back(rank, descriptor, false) > 0);
    assert_int_equal(frames_kept_back(rank, descriptor, true), 0);
    settings.progress = PROGRESS_START;
    assert_int_equal(frames_kept_back(rank, descriptor, false), 0);
    settings.progress = PROGRESS_AUTO;
    attention.helper_running = false;
    assert_int_equal(frames_kept_back(rank, descriptor, false), 0);
    close(descriptor);
}

static void a_header_leaves_with_its_payload(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
    *(uint64_t *)mock.transport->reserve(endpoint_of(rank), sizeof(uint64_t)) = 7;
    mock.transport->commit(endpoint_of(rank), sizeof(uint64_t), true);
    assert_true(is_kept_back(rank));
    char payload[] = "payload", got[sizeof payload];
    assert_int_equal(mock.transport->send_raw(endpoint_of(rank), payload, sizeof payload),
                     sizeof payload);
    assert_false(is_kept_back(rank));
    expect_number(descriptor, 7);
    assert_true(take(descriptor, got, sizeof got));
    assert_string_equal(got, payload);
    close(descriptor);
}

static void a_full_socket_loses_nothing(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
    enum { NUMBERS = 100000 };
    int small = 4096;
    setsockopt(channel_of(rank)->socket.descriptor, SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
    int refusals = 0;
    for (uint64_t next = 0, expected = 0; expected < NUMBERS;) {
        while (next < NUMBERS && commit_number(rank, next))
            next++;
        refusals += next < NUMBERS;
        uint64_t records[4096][2], count = MIN(next - expected, COUNT_OF(records));
        assert_true(take(descriptor, records, count * sizeof *records));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(records[i][1], expected++);
    }
    assert_true(refusals > 0);
    close(descriptor);
}

static void only_a_peer_that_took_leave_may_go(void **state)
{
    (void)state;
    for (int takes_leave = 1; takes_leave >= 0; takes_leave--) {
        int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
        const struct endpoint *peer = endpoint_of(rank);
        char last_words[sizeof FAREWELL] = "";
        POLL_UNTIL(mock.transport->drained());
        assert_true(take(descriptor, last_words, strlen(FAREWELL)));
        assert_string_equal(last_words, FAREWELL);
        POLL_UNTIL(tcp.open_count == 1);
        losses.closing = false;
        put(descriptor, FAREWELL, takes_leave ? strlen(FAREWELL) : 0);
        close(descriptor);
        POLL_UNTIL(tcp.open_count == 0);
        if (takes_leave)
            POLL_UNTIL(peer->state == ENDPOINT_CLOSED);
        assert_int_equal(loss_forget(rank), !takes_leave); /* else it would end the job */
        losses.closing = true;
    }
}

static void closing_sends_what_was_committed_and_frees_the_socket(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true);
    for (int meeting = 0; meeting < 2; meeting++) {
        int descriptor = connect_as(rank), ours = channel_of(rank)->socket.descriptor;
        setsockopt(ours, SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        uint64_t count = 0;
        while (commit_number(rank, count))
            count++;
        endpoint_forget(rank);
        put(descriptor, "unread", strlen("unread"));
        for (uint64_t number = 0; number < count; number++)
            expect_number(descriptor, number);
        char last_words[sizeof FAREWELL] = "";
        assert_false(take(descriptor, last_words, sizeof last_words));
        assert_string_equal(last_words, FAREWELL);
        close(descriptor);
        POLL_UNTIL(fcntl(ours, F_GETFD) < 0);
        assert_null(endpoint_find(rank));
    }
}

/* As for a user who is past fs.pipe-user-pages-soft. */
int fcntl(int descriptor, int command, ...)
{
    errno = EPERM;
    return command == F_SETPIPE_SZ ? -1 : (int)syscall(SYS_fcntl, descriptor, command, 0);
}

static void bytes_are_copied_if_the_pipe_cannot_grow(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true), descriptor = connect_as(rank);
    char payload[] = "payload", got[sizeof payload];
    assert_int_equal(mock.transport->lend_raw(endpoint_of(rank), payload, sizeof payload),
                     sizeof payload);
    *(volatile char *)payload = 'x'; /* a socket that had borrowed the page would show this */
    assert_true(take(descriptor, got, sizeof got));
    assert_string_equal(got, "payload");
    close(descriptor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_valid_stream_arrives_whole_however_it_is_cut),
        cmocka_unit_test(a_damaged_prefix_is_refused),
        cmocka_unit_test(any_damage_stays_within_bounds),
        cmocka_unit_test(a_header_leaves_with_its_payload),
        cmocka_unit_test(a_full_socket_loses_nothing),
        cmocka_unit_test(only_a_peer_that_took_leave_may_go),
        cmocka_unit_test(closing_sends_what_was_committed_and_frees_the_socket),
        cmocka_unit_test(bytes_are_copied_if_the_pipe_cannot_grow),
        cmocka_unit_test(only_bursts_are_coalesced),
    };
    return cmocka_run_group_tests(tests, start_transport, NULL);
}

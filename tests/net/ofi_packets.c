/* The packets of the libfabric transport, over a mock provider that turns them back to their sender
 * in any order, twice, damaged or not at all. */
#include "mock_job.h"
#include "transport/network/proof.h"
#include "transport/ofi/packet.h"

enum { MOST = 256 };

static struct receive {
    void *to;
    struct fabric_operation *operation;
} receives[MOST];

static struct datagram {
    size_t bytes;
    union {
        struct packet_header header;
        uint8_t all[PACKET_BYTES];
    };
} in_flight[MOST];

static struct fabric_operation *unfinished[MOST];
static size_t receive_count, in_flight_count, unfinished_count;
static uint64_t next_expected;

static ssize_t mock_recv(struct fid_ep *endpoint, void *to, size_t bytes, void *registration,
                         fi_addr_t from, void *context)
{
    (void)endpoint, (void)bytes, (void)registration, (void)from;
    receives[receive_count++] = (struct receive){to, context};
    return 0;
}

static ssize_t mock_send(struct fid_ep *endpoint, const void *from, size_t bytes,
                         void *registration, fi_addr_t to, void *context)
{
    (void)endpoint, (void)registration, (void)to;
    if (mock_random(4) == 0)
        return -FI_EAGAIN;
    assert_true(in_flight_count < PACKET_WINDOW + 8); /* and a few reports */
    in_flight[in_flight_count].bytes = bytes;
    memcpy(in_flight[in_flight_count++].all, from, bytes);
    unfinished[unfinished_count++] = context;
    return 0;
}

static struct datagram take_turned_back(size_t which)
{
    struct datagram datagram = in_flight[which];
    in_flight[which] = in_flight[--in_flight_count];
    datagram.header.from = datagram.header.to;
    datagram.header.to = OWN_RANK;
    datagram.header.proof = packet_proof(process_secret(OWN_RANK), &datagram.header);
    return datagram;
}

static void progress(void)
{
    while (unfinished_count) {
        struct fabric_operation *operation = unfinished[--unfinished_count];
        operation->finished(operation, 0, 0);
    }
    packets_flush();
}

static void arrive(const struct datagram *datagram)
{
    assert_true(receive_count > 0);
    struct receive receive = receives[--receive_count];
    memcpy(receive.to, datagram->all, datagram->bytes);
    receive.operation->finished(receive.operation, datagram->bytes, 0);
    progress();
}

static bool commit_number(struct endpoint *peer, uint64_t number, size_t bytes)
{
    void *frame = packet_reserve(peer, bytes);
    if (frame) {
        memcpy(memset(frame, 0, bytes), &number, sizeof number);
        packet_commit(peer, bytes, false);
    }
    return frame;
}

static void expect_next(struct endpoint *from, const void *frame, size_t bytes)
{
    (void)from, (void)bytes;
    assert_int_equal(*(const uint64_t *)frame, next_expected++);
}

static void frames_keep_their_order_and_their_window(void **state)
{
    (void)state;
    enum { FRAMES = 5000 };
    struct endpoint *peer = endpoint_of(mock_fresh_rank(true));
    mock.on_frame = expect_next;
    for (uint64_t next = 0; next_expected < FRAMES || in_flight_count; progress()) {
        while (next < FRAMES &&
               commit_number(peer, next, 8 + mock_random(next % 3 ? 100 : OFI_FRAME_LIMIT - 7)))
            next++;
        if (!in_flight_count)
            continue;
        struct datagram datagram = take_turned_back(mock_random(in_flight_count));
        struct datagram forged = datagram;
        forged.all[mock_random(PACKET_HEADER_BYTES)] ^= 1 + mock_random(255);
        memset(forged.all + PACKET_HEADER_BYTES, 0xff, 16);
        arrive(&forged);
        for (size_t copies = 1 + mock_random(2); copies > 0; copies--)
            arrive(&datagram);
    }
    mock.on_frame = NULL;
}

static bool is_refused(const struct datagram *datagram)
{
    jmp_buf refusal;
    mock.on_refusal = &refusal;
    struct receive receive = receives[receive_count - 1];
    if (setjmp(refusal)) {
        receives[receive_count++] = receive;
        return true;
    }
    arrive(datagram);
    return false;
}

static void impossible_packets_are_refused(void **state)
{
    (void)state;
    for (int round = 0; round < 1000; round++) {
        assert_true(commit_number(endpoint_of(mock_fresh_rank(true)), 0, 8 + mock_random(1000)));
        while (!in_flight_count)
            progress();
        struct datagram datagram = take_turned_back(0);
        size_t room = datagram.bytes - PACKET_HEADER_BYTES - sizeof(struct wire_record);
        uint32_t lie = (uint32_t)(room + 1 + mock_random(round % 2 ? 8 : INT32_MAX));
        switch (mock_random(5)) {
        case 0:
            datagram.header.sequence += PACKET_WINDOW + 1 + mock_random(1000);
            break;
        case 1:
            datagram.header.delivered += 2 + mock_random(1000);
            break;
        case 2:
            datagram.bytes -= 1 + mock_random(room);
            break;
        case 3:
            memcpy(datagram.all + PACKET_HEADER_BYTES, (uint32_t[]){lie, ~lie}, 8);
            break;
        default:
            datagram.all[PACKET_HEADER_BYTES + mock_random(8)] ^= 1 + mock_random(255);
        }
        datagram.header.proof = packet_proof(process_secret(OWN_RANK), &datagram.header);
        uint64_t before = frames.handled;
        assert_true(is_refused(&datagram));
        assert_int_equal(frames.handled, before);
    }
}

static void packets_of_an_earlier_meeting_are_dropped(void **state)
{
    (void)state;
    int rank = mock_fresh_rank(true);
    struct datagram latest[2];
    for (int meeting = 0; meeting < 2; meeting++) {
        endpoint_forget(rank);
        uint64_t before = frames.handled;
        if (meeting) { /* with no endpoint, and then with a new one */
            arrive(&latest[0]);
            assert_null(endpoint_find(rank));
        }
        for (uint64_t number = 0; number < 2; number++) {
            assert_true(commit_number(endpoint_of(rank), number, 8));
            while (!in_flight_count)
                progress();
            if (meeting)
                arrive(&latest[0]);
            latest[meeting] = take_turned_back(0);
            arrive(&latest[meeting]);
            assert_int_equal(frames.handled, before + number + 1);
        }
    }
}

static struct fabric_operation *withheld[OPERATIONS_LIMIT];
static size_t withheld_count;

static ssize_t withhold_send(struct fid_ep *endpoint, const void *from, size_t bytes,
                             void *registration, fi_addr_t to, void *context)
{
    (void)endpoint, (void)from, (void)bytes, (void)registration, (void)to;
    assert_true(withheld_count < OPERATIONS_LIMIT);
    withheld[withheld_count++] = context;
    return 0;
}

static void the_provider_holds_no_more_than_its_queues_do(void **state)
{
    (void)state;
    enum { PEERS = 10 * OPERATIONS_LIMIT / PACKET_WINDOW };
    fabric.endpoint->msg->send = withhold_send;
    int ranks[PEERS], committed[PEERS] = {0};
    for (int i = 0; i < PEERS; i++)
        ranks[i] = mock_fresh_rank(false);
    for (int completed = 0; completed < PEERS * PACKET_WINDOW; packets_flush()) {
        for (int i = 0; i < PEERS; i++)
            while (committed[i] < PACKET_WINDOW &&
                   commit_number(endpoint_of(ranks[i]), 0, OFI_FRAME_LIMIT))
                committed[i]++;
        assert_true(withheld_count > 0);
        for (; withheld_count; completed++, withheld_count--)
            withheld[withheld_count - 1]->finished(withheld[withheld_count - 1], 0, 0);
    }
}

static void mock_open(struct endpoint *peer)
{
    struct ofi_channel *channel = peer->channel = memory_zeroed(1, sizeof *channel);
    static uint32_t lives;
    *channel =
        (struct ofi_channel){.peer = peer, .id = process_id_of(peer->process), .life = ++lives};
}

static void mock_close(struct endpoint *peer)
{
    free(peer->channel);
}

int main(void)
{
    static struct fi_ops_msg operations = {.recv = mock_recv, .send = mock_send};
    fabric.endpoint = &(struct fid_ep){.msg = &operations};
    fabric.info = &(struct fi_info){.rx_attr = &(struct fi_rx_attr){.size = 4},
                                    .domain_attr = &(struct fi_domain_attr){0}};
    mock_use(&(struct transport){.frame_limit = OFI_FRAME_LIMIT,
                                 .open = mock_open,
                                 .close = mock_close,
                                 .reserve = packet_reserve});
    packets_start();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_keep_their_order_and_their_window),
        cmocka_unit_test(packets_of_an_earlier_meeting_are_dropped),
        cmocka_unit_test(impossible_packets_are_refused),
        cmocka_unit_test(the_provider_holds_no_more_than_its_queues_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

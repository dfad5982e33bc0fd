/* Feeds the agent's parser with damaged messages and orders. Whatever it accepts must be safe to
 * use, and must encode to the same bytes again.
 *
 * By itself this is a quick seeded test. With -DFUZZING and -fsanitize=fuzzer it is a target for
 * libFuzzer, and `agent_parser FILE` writes a first input for that. */
#include "base/error.h"
#include "control/orders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : (warn("line %d: " #condition, __LINE__), abort()))

static int accepted;

static void check_orders(const char *data, size_t bytes)
{
    struct orders orders;
    if (orders_decode(&orders, data, bytes)) {
        accepted++;
        struct byte_buffer again = {0};
        orders_encode(&orders, &again);
        EXPECT(again.bytes == bytes && memcmp(again.data, data, bytes) == 0);
        free(again.data);
        int first = host_map_first_rank(&orders.hosts, orders.host);
        EXPECT(host_map_host_of(&orders.hosts, first) == orders.host);
        EXPECT(orders.host_names.items[host_map_host_of(&orders.hosts, orders.hosts.ranks - 1)]);
        EXPECT(orders.programs[orders.program_count - 1].arguments.items[0] && orders.binding);
    }
    orders_free(&orders);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t bytes)
{
    const char *data = (const char *)input;
    struct control_message message;
    for (ptrdiff_t used; (used = message_read(data, bytes, &message)) > 0; data += used) {
        EXPECT((size_t)used <= bytes && message.data + message.bytes < data + used);
        bytes -= (size_t)used;
        if (message.kind == MESSAGE_ORDERS)
            check_orders(message.data, message.bytes);
    }
    return 0;
}

#ifndef FUZZING
static struct byte_buffer good_input(void)
{
    struct strings words = {(char *[]){"a b", "", "C=$d", NULL}, 3};
    struct ordered_program programs[] = {{words, words, "/tmp", NULL, 4, true},
                                         {.arguments = words, .path = "bin", .ranks = 3}};
    struct orders orders = {.host_names = words,
                            .host = 2,
                            .programs = programs,
                            .program_count = 2,
                            .inherited = words,
                            .binding = "auto",
                            .heartbeat = 1000};
    for (const char *host = "0011202"; *host; host++)
        host_map_append(&orders.hosts, *host - '0');
    struct byte_buffer encoded = {0}, input = {0};
    orders_encode(&orders, &encoded);
    message_write(&input,
                  &(struct control_message){MESSAGE_ORDERS, 0, 0, encoded.data, encoded.bytes});
    message_write(&input, &(struct control_message){MESSAGE_INPUT, 1, 2, "typed", 5});
    free(encoded.data);
    free(orders.hosts.segments);
    return input;
}

int main(int argc, char **argv)
{
    struct byte_buffer good = good_input();
    FILE *seed = argc > 1 ? fopen(argv[1], "w") : NULL;
    EXPECT(!seed || (fwrite(good.data, good.bytes, 1, seed) == 1 && fclose(seed) == 0));
    LLVMFuzzerTestOneInput((uint8_t *)good.data, good.bytes);
    EXPECT(accepted == 1);
    srandom(1);
    for (int trial = 0; trial < 100000; trial++) {
        size_t bytes = trial % 8 ? good.bytes : 1 + (size_t)random() % good.bytes;
        uint8_t *input = memory_copy_of(good.data, bytes);
        for (long changes = 1 + random() % 3; changes; changes--)
            input[(size_t)random() % bytes] =
                (uint8_t)(long[]){0, 1, 2, 0x7f, 0xff, random()}[random() % 6];
        LLVMFuzzerTestOneInput(input, bytes);
        free(input);
    }
    EXPECT(accepted > 1000 && accepted < 90000);
    free(good.data);
    return 0;
}
#endif

/* What the transports and one-sided calls use: pieces at any offset, and signatures. */
#include "base/handle.h"
#include "datatype/op.h"
#include "datatype/strided.h"
#include "model.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct datatype *type_of(MPI_Datatype handle)
{
    return handle_find(HANDLE_DATATYPE, HANDLE_VALUE(handle));
}

static void run_append(void *argument, char *address, int64_t bytes)
{
    char **next = argument;
    memcpy(*next, address, (size_t)bytes);
    *next += bytes;
}

static void check_pieces(struct datatype *type, struct sample *sample)
{
    struct data data = data_of(sample->base, sample->count, type);
    char *packed = zeroed(sample->bytes), *visited = zeroed(sample->bytes), *next = visited;
    int most = between(0, 1) ? 20 : 5000;
    for (long offset = 0, bytes; offset < sample->bytes; offset += bytes) {
        bytes = between(1, most);
        bytes = MIN(bytes, sample->bytes - offset);
        data_pack(&data, offset, packed + offset, bytes);
        data_each_run(&data, offset, bytes, run_append, &next);
    }
    CHECK(memcmp(packed, sample->packed, (size_t)sample->bytes) == 0);
    CHECK(memcmp(visited, sample->packed, (size_t)sample->bytes) == 0);
    memset(sample->memory, 0, (size_t)sample->room);
    for (long end = sample->bytes, bytes; end > 0; end -= bytes) {
        bytes = between(1, most);
        bytes = MIN(bytes, end);
        data_unpack(&data, end - bytes, packed + end - bytes, bytes);
    }
    CHECK(sample_holds(sample, sample->bytes));
    free(packed);
    free(visited);
}

static void pieces_at_any_offset(void **state)
{
    (void)state;
    for (int trial = 0; trial < 1500; trial++) {
        struct model model = model_random(between(1, 4));
        struct sample sample = sample_of(&model);
        check_pieces(type_of(model.type), &sample);
        sample_free(&sample);
        model_free(&model);
    }
}

/* Lists that are long enough to be copied as grains, in every size that has a loop of its own. */
static void long_lists_of_short_runs(void **state)
{
    (void)state;
    enum { RUNS = 40, PITCH = 300 };
    for (int grain = 1; grain <= 70; grain++) {
        int lengths[RUNS], places[RUNS], bytes = 0;
        char spread[RUNS * PITCH], expected[RUNS * PITCH], packed[RUNS * PITCH];
        char again[RUNS * PITCH] = {0}, *base = spread + PITCH;
        memset(spread, 0, sizeof spread);
        for (int i = 0; i < RUNS; i++) {
            lengths[i] = grain * (int)between(1, 3);
            places[i] = (i * 7 % RUNS - 1) * PITCH + (int)between(0, 50);
            for (int at = 0; at < lengths[i]; at++)
                expected[bytes++] = base[places[i] + at] = (char)between(1, 127);
        }
        MPI_Datatype list;
        MPI_Type_indexed(RUNS, lengths, places, MPI_BYTE, &list);
        struct data from = data_of(base, 1, type_of(list));
        struct data to = data_of(again + PITCH, 1, type_of(list));
        for (long offset = 0, taken; offset < bytes; offset += taken) {
            taken = between(1, 9 * grain);
            taken = MIN(taken, bytes - offset);
            data_pack(&from, offset, packed + offset, taken);
            data_unpack(&to, offset, packed + offset, taken);
        }
        CHECK(memcmp(packed, expected, (size_t)bytes) == 0);
        CHECK(memcmp(again, spread, sizeof spread) == 0);
        MPI_Type_free(&list);
    }
}

static void every_size_and_stride_leaves_the_gaps(void **state)
{
    (void)state;
    enum { COUNT = 131 };
    for (long each = 1; each <= 70; each++) {
        for (long stride = each; stride <= each + 33; stride++) {
            long room = (COUNT - 1) * stride + each;
            char *packed = zeroed(COUNT * each), *again = zeroed(COUNT * each);
            char *spread = zeroed(room);
            for (long i = 0; i < COUNT * each; i++)
                packed[i] = (char)(i % 127 + 1);
            strided_copy(spread, stride, packed, each, each, COUNT);
            for (long i = 0; i <= room; i++)
                CHECK_EQUAL(spread[i], i < room && i % stride < each
                                           ? packed[i / stride * each + i % stride]
                                           : 0);
            strided_copy(again, each, spread, stride, each, COUNT);
            CHECK(memcmp(again, packed, (size_t)(COUNT * each + 1)) == 0);
            free(packed);
            free(again);
            free(spread);
        }
    }
}

static void packed_pairs_reduce_into_padded_ones(void **state)
{
    (void)state;
    struct {
        short value;
        int index;
    } target[] = {{5, 1}, {5, 1}, {5, 1}};
    unsigned char packed[] = {5, 0, 0, 0, 0, 0, 4, 0, 9, 0, 0, 0};
    struct datatype *pair = type_of(MPI_SHORT_INT);
    struct data data = data_of(target, 3, pair);
    op_unpack(op_predefined(MPI_MINLOC), pair, &data, 6, packed, sizeof packed);
    CHECK(target[0].value == 5 && target[0].index == 1);
    CHECK(target[1].value == 5 && target[1].index == 0);
    CHECK(target[2].value == 4 && target[2].index == 9);
}

static void bytes_take_arithmetic_only_when_one_sided(void **state)
{
    (void)state;
    CHECK_EQUAL(op_check(op_predefined(MPI_SUM), type_of(MPI_BYTE), true), MPI_SUCCESS);
    CHECK_EQUAL(op_check(op_predefined(MPI_SUM), type_of(MPI_BYTE), false), MPI_ERR_OP);
}

static uint64_t signature_of(MPI_Datatype handle, int64_t bytes)
{
    return data_signature(&(struct data){NULL, bytes, type_of(handle)}, bytes);
}

static void signatures_ignore_grouping(void **state)
{
    (void)state;
    MPI_Datatype vector;
    MPI_Type_vector(3, 1, 2, MPI_2INT, &vector);
    CHECK_EQUAL(signature_of(vector, 20), signature_of(MPI_INT, 20));
    CHECK(signature_of(MPI_FLOAT, 20) != signature_of(MPI_INT, 20));
    CHECK(signature_of(MPI_FLOAT_INT, 8) != signature_of(MPI_INT, 8));
    CHECK_EQUAL(signature_of(MPI_FLOAT_INT, 4), signature_of(MPI_FLOAT, 4));
    CHECK_EQUAL(signature_of(MPI_PACKED, 20), 0);
    MPI_Type_free(&vector);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_at_any_offset),
        cmocka_unit_test(long_lists_of_short_runs),
        cmocka_unit_test(every_size_and_stride_leaves_the_gaps),
        cmocka_unit_test(packed_pairs_reduce_into_padded_ones),
        cmocka_unit_test(bytes_take_arithmetic_only_when_one_sided),
        cmocka_unit_test(signatures_ignore_grouping),
    };
    test_begin(&argc, &argv);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return test_end() || failures;
}

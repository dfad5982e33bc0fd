/* Nesting of any depth is survived or refused, and takes no more time than its size. */
#include "check.h"

#include <arpa/inet.h>
#include <string.h>

enum { FIELDS = 200000, GAP_LIMIT = 512, DIMENSIONS = 100000 };

static int record[FIELDS], packed[FIELDS];

static void replace(MPI_Datatype *type, MPI_Datatype by)
{
    if (*type != MPI_INT)
        MPI_Type_free(type);
    *type = by;
}

/* Sets a view of the type in external32, and returns its extent there. */
static MPI_Aint extent_in_file(MPI_Datatype type)
{
    MPI_File file;
    MPI_Aint extent;
    MPI_File_open(MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    CHECK_CLASS(MPI_File_set_view(file, 0, MPI_BYTE, type, "external32", MPI_INFO_NULL),
                MPI_SUCCESS);
    CHECK_CLASS(MPI_File_get_type_extent(file, type, &extent), MPI_SUCCESS);
    MPI_File_close(&file);
    return extent;
}

/* A record that was made by appending one field at a time. */
static void check_appended(void)
{
    MPI_Datatype type = MPI_INT, longer;
    for (int i = 1; i < FIELDS; i++) {
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4L * i},
                               (MPI_Datatype[]){type, i % 2 ? MPI_FLOAT : MPI_INT}, &longer);
        replace(&type, longer);
        record[i] = i;
    }
    MPI_Type_commit(&type);
    MPI_Aint position = 0;
    MPI_Pack_external("external32", record, 1, type, packed, sizeof packed, &position);
    memset(record, 0, sizeof record);
    position = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &position, record, 1, type);
    for (int i = 0; i < FIELDS; i++)
        CHECK(record[i] == i && ntohl((uint32_t)packed[i]) == (uint32_t)i);
    MPI_Status status;
    int elements;
    MPI_Sendrecv(record, 1, MPI_INT, 0, 0, packed, 1, type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_elements(&status, type, &elements);
    CHECK_EQUAL(elements, 1);
    CHECK_EQUAL(extent_in_file(type), sizeof record);
    MPI_Type_free(&type);
}

/* Each level holds the one below twice, so there are 2^50 paths to the bottom. */
static void check_shared(void)
{
    MPI_Datatype type = MPI_INT, twice;
    MPI_Aint lower, extent = sizeof(int);
    for (int level = 0; level < 50; level++) {
        MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, extent + 4, 2 * extent + 8},
                               (MPI_Datatype[]){type, type, MPI_FLOAT}, &twice);
        replace(&type, twice);
        MPI_Type_get_extent(type, &lower, &extent);
    }
    MPI_Type_commit(&type);
    CHECK_EQUAL(extent_in_file(type), extent);
    MPI_Type_free(&type);
}

/* Appending fields with uneven gaps is refused at the limit, and the deepest type still works. */
static void check_gaps(void)
{
    MPI_Datatype type = MPI_INT, longer;
    int fields = 1, error = MPI_SUCCESS;
    while (error == MPI_SUCCESS && fields < FIELDS / 3) {
        MPI_Aint place = 4L * (3 * fields - fields % 2);
        error = MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, place},
                                       (MPI_Datatype[]){type, MPI_INT}, &longer);
        if (error == MPI_SUCCESS) {
            replace(&type, longer);
            fields++;
        }
    }
    CHECK_CLASS(error, MPI_ERR_ARG);
    CHECK(fields > GAP_LIMIT);
    MPI_Type_commit(&type);
    int position = 0;
    MPI_Pack(record, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF);
    for (int i = 0; i < fields; i++)
        CHECK_EQUAL(packed[i], record[3 * i - i % 2]);
    MPI_Type_free(&type);
}

static void check_dimensions(void)
{
    static int sizes[DIMENSIONS], kinds[DIMENSIONS], lengths[DIMENSIONS], grid[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
        sizes[i] = grid[i] = i == 0 ? 2 : 1;
        kinds[i] = MPI_DISTRIBUTE_BLOCK;
        lengths[i] = MPI_DISTRIBUTE_DFLT_DARG;
    }
    MPI_Datatype type;
    MPI_Aint lower, extent;
    MPI_Type_create_darray(2, 1, DIMENSIONS, sizes, kinds, lengths, grid, MPI_ORDER_C, MPI_INT,
                           &type);
    MPI_Type_get_true_extent(type, &lower, &extent);
    CHECK(lower == sizeof(int) && extent == sizeof(int));
    MPI_Type_free(&type);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    check_appended();
    check_shared();
    check_gaps();
    check_dimensions();
    return test_end();
}

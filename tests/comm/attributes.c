/* Attributes: their callbacks, their lifetime and the predefined ones. */
#include "exercise.h"

static char deleted[32]; /* values are letters, noted as they are deleted */
static int refusal = MPI_SUCCESS;
static const char letters[] = "abcdef";

static int note(void *value)
{
    if (refusal == MPI_SUCCESS)
        deleted[strlen(deleted)] = *(char *)value;
    return refusal;
}

static void check_deleted(const char *expected)
{
    CHECK(strcmp(deleted, expected) == 0);
    memset(deleted, 0, sizeof deleted);
}

static int copy_next(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *keep)
{
    (void)comm, (void)key;
    *(char **)copy = (char *)value + 1;
    *keep = 1;
    return extra ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int comm_note(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)extra;
    CHECK(size_of(comm) > 0);
    return note(value);
}

static int type_note(MPI_Datatype type, int key, void *value, void *extra)
{
    (void)type, (void)key, (void)extra;
    return note(value);
}

static int window_note(MPI_Win window, int key, void *value, void *extra)
{
    (void)window, (void)key, (void)extra;
    return note(value);
}

static void *get(MPI_Comm comm, int key)
{
    void *value;
    int found;
    CHECK_CLASS(MPI_Comm_get_attr(comm, key, &value, &found), MPI_SUCCESS);
    return found ? value : NULL;
}

static void communicators(void)
{
    int advancing, same, uncopied, failing;
    MPI_Comm_create_keyval(copy_next, comm_note, &advancing, NULL);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, comm_note, &same, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &uncopied, NULL);
    MPI_Comm_create_keyval(copy_next, MPI_COMM_NULL_DELETE_FN, &failing, &failing);
    MPI_Comm comm, copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, advancing, (void *)&letters[5]);
    MPI_Comm_set_attr(comm, advancing, (void *)&letters[0]);
    check_deleted("f");
    MPI_Comm_set_attr(comm, same, (void *)&letters[2]);
    MPI_Comm_set_attr(comm, uncopied, (void *)&letters[3]);
    MPI_Comm_free_keyval(&(int){same});
    CHECK_CLASS(MPI_Comm_free_keyval(&same), MPI_SUCCESS); /* it is still in use */
    CHECK_EQUAL(same, MPI_KEYVAL_INVALID);
    MPI_Comm_dup(comm, &copy);
    CHECK(get(copy, advancing) == &letters[1] && !get(copy, uncopied));

    refusal = MPI_ERR_OTHER;
    CHECK_CLASS(MPI_Comm_free(&copy), MPI_ERR_OTHER);
    CHECK_CLASS(MPI_Comm_delete_attr(copy, advancing), MPI_ERR_OTHER);
    refusal = MPI_SUCCESS;
    MPI_Comm_free(&copy);
    check_deleted("cb");

    MPI_Comm_set_attr(comm, failing, (void *)letters);
    CHECK_CLASS(MPI_Comm_dup(comm, &copy), MPI_ERR_OTHER);
    CHECK(copy == MPI_COMM_NULL);
    check_deleted("cb");
    MPI_Comm_delete_attr(comm, advancing);
    MPI_Comm_free(&comm);
    check_deleted("ac");
    CHECK_CLASS(MPI_Type_set_attr(MPI_INT, advancing, NULL), MPI_ERR_KEYVAL);
    MPI_Comm_free_keyval(&advancing);
    MPI_Comm_free_keyval(&uncopied);
    MPI_Comm_free_keyval(&failing);
}

static void datatypes_and_windows(void)
{
    int key, found;
    void *value;
    MPI_Datatype type;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, type_note, &key, NULL);
    MPI_Type_set_attr(MPI_INT, key, (void *)letters);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_get_attr(type, key, &value, &found);
    CHECK(found && value == letters);
    MPI_Type_free(&type);
    MPI_Type_delete_attr(MPI_INT, key);
    MPI_Type_free_keyval(&key);
    check_deleted("aa");

    static int memory[4];
    MPI_Win window;
    MPI_Win_create(memory, sizeof memory, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_get_attr(window, MPI_WIN_BASE, &value, &found);
    CHECK(found && value == memory);
    MPI_Win_get_attr(window, MPI_WIN_SIZE, &value, &found);
    CHECK(found && *(MPI_Aint *)value == sizeof memory);
    MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, &value, &found);
    CHECK(found && *(int *)value == 4);
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, window_note, &key, NULL);
    MPI_Win_set_attr(window, key, (void *)&letters[4]);
    MPI_Win_free_keyval(&key);
    MPI_Win_free(&window);
    check_deleted("e");
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    return_errors();
    CHECK_EQUAL(*(int *)get(MPI_COMM_WORLD, MPI_TAG_UB), INT32_MAX);
    CHECK(*(int *)get(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE) >= ranks); /* it counts slots */
    CHECK_EQUAL(*(int *)get(MPI_COMM_WORLD, MPI_APPNUM), 0);
    CHECK_EQUAL(*(int *)get(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
    CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
    CHECK_CLASS(MPI_Comm_free_keyval(&(int){MPI_TAG_UB}), MPI_ERR_KEYVAL);
    communicators();
    datatypes_and_windows();

    /* MPI_Finalize deletes MPI_COMM_SELF's first, newest first, while MPI still works. */
    for (int i = 0; i < 3; i++) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, comm_note, &key, NULL);
        MPI_Comm_set_attr(i < 2 ? MPI_COMM_SELF : MPI_COMM_WORLD, key, (void *)&letters[i]);
        MPI_Comm_free_keyval(&key);
    }
    MPI_Finalize();
    check_deleted("bac");
    return 0;
}

/* Spawning: arguments, info keys, error codes, and programs that cannot be started. */
#include "peers.h"

static char *odd_words[] = {"child", ":", "", "two words", "$HOME\n'\"", "-n", NULL};

static int attribute(int key)
{
    int *value, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    CHECK(found);
    return *value;
}

static void be_child(MPI_Comm parent, int argc, char **argv)
{
    char name[MPI_MAX_OBJECT_NAME], directory[64] = "";
    MPI_Comm_get_name(parent, name, &(int){0});
    CHECK(strcmp(name, "MPI_COMM_PARENT") == 0);
    if (strcmp(argv[1], "child") == 0) {
        CHECK_EQUAL(argc, 7);
        for (int i = 0; odd_words[i]; i++)
            CHECK(strcmp(argv[1 + i], odd_words[i]) == 0);
        exercise_both(parent, 1);
    } else {
        CHECK_EQUAL(attribute(MPI_APPNUM), rank > 0);
        CHECK_EQUAL(strcmp(argv[1], "second") == 0, rank > 0);
        CHECK_EQUAL(getcwd(directory, sizeof directory) && strcmp(directory, "/") == 0, rank > 0);
        CHECK_EQUAL(getenv("GIVEN") && strcmp(getenv("GIVEN"), "a b") == 0, rank > 0);
    }
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&parent);
    CHECK_EQUAL(parent, MPI_COMM_NULL);
}

static void one_program(char *self)
{
    MPI_Comm children;
    int codes[2] = {-1, -1}, root = ranks - 1, sockets = count_entries("/proc/self/fd", "socket:");
    MPI_Comm_spawn(rank == root ? self : NULL, rank == root ? odd_words : NULL,
                   rank == root ? 2 : -5, MPI_INFO_NULL, root, MPI_COMM_WORLD, &children, codes);
    CHECK(codes[0] == MPI_SUCCESS && codes[1] == MPI_SUCCESS);
    exercise_both(children, 0);
    int to_herald = getenv("WEIR_FAULT_TOLERANCE") != NULL;
    if (!getenv("WEIR_TRANSPORT") && !getenv("WEIR_HOSTS")) /* so it went through shared memory */
        CHECK(count_entries("/proc/self/fd", "socket:") <= sockets + to_herald);
    MPI_Comm_disconnect(&children);
}

static void several_programs(char *self)
{
    char *slash = strrchr(self, '/'), *folder = realpath(self, NULL);
    *strrchr(folder, '/') = '\0';
    MPI_Info infos[2] = {MPI_INFO_NULL};
    MPI_Info_create(&infos[1]);
    MPI_Info_set(infos[1], "wdir", "/");
    MPI_Info_set(infos[1], "path", folder);
    MPI_Info_set(infos[1], "host", "localhost");
    MPI_Info_set(infos[1], "env", "OTHER=1\nGIVEN=a b");
    MPI_Info_set(infos[1], "soft", "7:12, 2:-4:-3");
    char *commands[] = {self, slash + 1}, *first[] = {"first", NULL}, *second[] = {"second", NULL};
    int codes[4], size;
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, commands, (char **[]){first, second}, (int[]){1, 3}, infos, 0,
                            MPI_COMM_WORLD, &children, codes);
    MPI_Comm_remote_size(children, &size);
    CHECK_EQUAL(size, 3);
    for (int i = 0; i < 4; i++)
        CHECK_CLASS(codes[i], i < 3 ? MPI_SUCCESS : MPI_ERR_SPAWN);
    MPI_Comm_disconnect(&children);
    MPI_Info_free(&infos[1]);
    free(folder);
}

static void failures(void)
{
    MPI_Comm comm, children;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const char *const cases[][2] = {{"/no/such/program", "was not found"},
                                    {"/", "could not be run"},
                                    {"true", "without completing MPI_Init"},
                                    {"false", "ended with status 1"}};
    for (int i = 0; i < 4; i++) {
        int codes[2] = {0};
        int error =
            MPI_Comm_spawn(cases[i][0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, comm, &children, codes);
        char words[MPI_MAX_ERROR_STRING];
        MPI_Error_string(error, words, &(int){0});
        CHECK_CLASS(error, MPI_ERR_SPAWN);
        CHECK(strstr(words, cases[i][0]) && strstr(words, cases[i][1]));
        CHECK_CLASS(codes[1], MPI_ERR_SPAWN);
        CHECK_EQUAL(children, MPI_COMM_NULL);
    }
    CHECK_CLASS(MPI_Comm_spawn("true", MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, comm, &children,
                               MPI_ERRCODES_IGNORE),
                rank == 0 ? MPI_ERR_ARG : MPI_ERR_SPAWN);
    CHECK_CLASS(MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, ranks, comm, &children,
                               MPI_ERRCODES_IGNORE),
                MPI_ERR_ROOT);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    CHECK(attribute(MPI_UNIVERSE_SIZE) >= (parent == MPI_COMM_NULL ? ranks : 1));
    if (parent != MPI_COMM_NULL) {
        be_child(parent, argc, argv);
        return test_end();
    }
    failures();
    one_program(argv[0]);
    several_programs(argv[0]);
    return test_end();
}

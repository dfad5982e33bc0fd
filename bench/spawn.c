/* Dynamic processes: how long one round of spawning a child, exchanging a message with it and
 * disconnecting takes, and what a thousand rounds leave behind in the parent. */
#include "yardstick.h"

#include <dirent.h>

enum { TIMED_ROUNDS = 9, WARM_ROUNDS = 20, MANY_ROUNDS = 1000 };

static char *self;

static void converse(MPI_Comm other)
{
    int sent = 42, received = 0;
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    require(received == sent, "the message between parent and child");
    MPI_Comm_disconnect(&other);
}

static double spawn_rounds(int rounds)
{
    double start = now();
    for (int round = 0; round < rounds; round++) {
        MPI_Comm child;
        MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                       MPI_ERRCODES_IGNORE);
        converse(child);
    }
    return (now() - start) / rounds;
}

static double round_time(int unused)
{
    (void)unused;
    return 1e3 * spawn_rounds(TIMED_ROUNDS);
}

/* Private and shared memory, without the pages of code, which the kernel maps as it likes. */
static double resident_kib(void)
{
    double kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot read /proc/self/status");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "RssAnon:", 8) == 0 || strncmp(line, "RssShmem:", 9) == 0)
            kib += strtod(strchr(line, ':') + 1, NULL);
    if (status)
        fclose(status);
    return kib;
}

static double descriptors(void)
{
    int count = 0;
    DIR *entries = opendir("/proc/self/fd");
    require(entries != NULL, "cannot read /proc/self/fd");
    while (entries && readdir(entries))
        count++;
    if (entries)
        closedir(entries);
    return count;
}

/* Of this program or of mpiexec, dead ones that nobody has collected included. */
static double processes(void)
{
    int count = 0;
    DIR *entries = opendir("/proc");
    for (const struct dirent *each; entries && (each = readdir(entries));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/%s/comm", each->d_name);
        int file = open(path, O_RDONLY);
        count += file >= 0 && read(file, name, sizeof name - 1) > 0 &&
                 (strncmp(name, "spawn.", 6) == 0 || strcmp(name, "mpiexec\n") == 0);
        if (file >= 0)
            close(file);
    }
    if (entries)
        closedir(entries);
    return count;
}

static double (*const stocks[])(void) = {resident_kib, descriptors, processes};

/* The pause lets the children end, so that the next round finds all of them gone. */
static void take_stock(int rounds, double *values)
{
    spawn_rounds(rounds - 1);
    usleep(200000);
    spawn_rounds(1);
    usleep(200000);
    for (size_t i = 0; i < COUNT_OF(stocks); i++)
        values[i] = stocks[i]();
}

/* Weir remembers the last few thousand communicators that were freed, however they were made. That
 * table is filled first, so that it is not taken for growth. */
static void free_many_communicators(void)
{
    for (int i = 0; i < 5000; i++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Comm_free(&copy);
    }
}

static double growth(int stock)
{
    static double before[COUNT_OF(stocks)], after[COUNT_OF(stocks)];
    if (after[0] == 0) {
        free_many_communicators();
        take_stock(WARM_ROUNDS, before);
        take_stock(MANY_ROUNDS, after);
    }
    return after[stock] > before[stock] ? after[stock] - before[stock] : 0;
}

static const struct measure measures[] = {
    {"spawn-round", round_time, 0, "ms"},
    {"growth-memory", growth, 0, "KiB"},
    {"growth-descriptors", growth, 1, "count"},
    {"growth-processes", growth, 2, "count"},
};

int main(int argc, char **argv)
{
    self = argv[0];
    if (argc > 1)
        return run_measures(argc, argv, measures, COUNT_OF(measures));
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    require(parent != MPI_COMM_NULL, "name a measure, or list");
    converse(parent);
    return MPI_Finalize();
}

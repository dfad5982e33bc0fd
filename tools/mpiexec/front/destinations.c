#include "front/destinations.h"

#include "front/front.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output_file {
    struct destination destination;
    struct line_order order;
};

static struct destination shown[3];
static struct output_file **files; /* two for each rank */

static int compare_paths(const void *one, const void *other)
{
    const struct output_file *a = one, *b = other;
    return strcmp(a->destination.target.path, b->destination.target.path);
}

/* A job may have more files than we may hold open, so only pipes and devices stay open. */
static void create(struct output_target *target, char *path)
{
    for (char *slash = strchr(path + !!*path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    struct stat file;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0 || fstat(descriptor, &file) != 0)
        fatal("cannot write the job's output to %s: %s", path, strerror(errno));
    target->descriptor = S_ISREG(file.st_mode) ? -1 : descriptor;
    if (S_ISREG(file.st_mode))
        close(descriptor);
}

static struct output_file *file_at(char *path)
{
    static void *by_path;
    struct output_file *file = memory_zeroed(1, sizeof *file);
    file->destination.target.path = path;
    file->destination.order = &file->order;
    struct output_file **known = tsearch(file, &by_path, compare_paths);
    if (!known)
        fatal("out of memory (see ulimit -v)");
    if (*known == file) {
        create(&file->destination.target, path);
    } else {
        free(path);
        free(file);
    }
    return *known;
}

static bool streams_lead_to_one_place(void)
{
    struct stat output, error;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

void destinations_open(void)
{
    static struct line_order orders[3];
    bool shared = streams_lead_to_one_place();
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        shown[stream].target.descriptor = stream;
        shown[stream].order = &orders[shared ? STDOUT_FILENO : stream];
        shown[stream].order->is_terminal = isatty(stream);
    }
    if (!plan.output.files[0] && !plan.output.files[1])
        return;
    files = memory_zeroed(2 * (size_t)plan.ranks, sizeof(struct output_file *));
    for (int i = 0; i < 2 * plan.ranks; i++)
        if (plan.output.files[i % 2] && !(i % 2 && plan.output.merged))
            files[i] = file_at(plan_expand(plan.output.files[i % 2], i / 2));
}

struct destination *destination_shown(int stream)
{
    return &shown[stream];
}

struct destination *destination_file(int rank, int stream)
{
    struct output_file *file = files ? files[2 * rank + stream - STDOUT_FILENO] : NULL;
    return file ? &file->destination : NULL;
}

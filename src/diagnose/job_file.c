#include "diagnose/job_file.h"

#include "base/error.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "observe/json.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char closing[] = "\n]}\n";
enum { CLOSING_BYTES = sizeof closing - 1, IDENTITY_LIMIT = 160 };

uint64_t job_file_ancestor(void)
{
    static bool known;
    static uint64_t ancestor;
    const char *parent = known || !boot_is_mpiexecs_own() ? NULL : getenv("WEIR_PARENT");
    known = true;
    return parent ? (ancestor = strtoull(parent, NULL, 16)) : ancestor;
}

/* How the file starts, which tells this job's from an older one's. */
static size_t identity_of(const struct job_file *file, char text[IDENTITY_LIMIT])
{
    return (size_t)snprintf(text, IDENTITY_LIMIT,
                            "%s{\"format\":\"%s\",\"version\":%d,\"job\":\"%016" PRIx64 "\"",
                            file->before, file->format, file->version,
                            job_file_ancestor() ? job_file_ancestor() : boot_job_id());
}

static void write_opening(const struct job_file *file, FILE *out)
{
    char identity[IDENTITY_LIMIT];
    identity_of(file, identity);
    fputs(identity, out);
    json_write_text(out, ",\"program\":", program_invocation_short_name);
    fprintf(out, ",\"size\":%d,\"eager_limit\":%" PRId64 "%s", job.size, settings.eager_limit,
            file->after);
}

/* Moves to where the next element goes, and writes what belongs before it. */
static bool seek_past_elements(const struct job_file *file, FILE *stream)
{
    char identity[IDENTITY_LIMIT], found[IDENTITY_LIMIT];
    size_t length = identity_of(file, identity);
    if (fread(found, 1, length, stream) != length || memcmp(found, identity, length) != 0 ||
        fseek(stream, -CLOSING_BYTES - 1, SEEK_END) != 0)
        return false;
    bool empty = fgetc(stream) == '[';
    fseek(stream, -CLOSING_BYTES, SEEK_END);
    fputs(empty ? "" : ",", stream);
    return true;
}

/* With no elements, empties the file. Returns NULL, or why it failed. */
static const char *job_file_write(const struct job_file *file, const char *elements, size_t bytes)
{
    int descriptor = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r+");
    if (!stream)
        return strerror(errno);
    /* Only ranks and jobs that end apart contend, so a file system without locks is no reason to
     * stop. */
    TEMP_FAILURE_RETRY(fcntl(descriptor, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    if (!elements || !seek_past_elements(file, stream)) {
        if (ftruncate(descriptor, 0) != 0) {
            const char *cause = errno == EINVAL ? "it is not a regular file" : strerror(errno);
            fclose(stream);
            return cause;
        }
        rewind(stream);
        write_opening(file, stream);
    }
    if (elements) {
        fputc('\n', stream);
        fwrite(elements, 1, bytes, stream);
    }
    fputs(closing, stream);
    bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? strerror(errno) : NULL;
}

void job_file_begin(const struct job_file *file)
{
    const char *cause = job_file_write(file, NULL, 0);
    if (cause)
        fatal("%s is '%s', but that cannot be written: %s", file->setting, file->path, cause);
}

void job_file_add(const struct job_file *file, const char *elements, size_t bytes)
{
    static const struct job_file *warned_of;
    const char *cause = bytes ? job_file_write(file, elements, bytes) : NULL;
    if (cause && warned_of != file) {
        warned_of = file;
        warn("'%s' is incomplete, since it cannot be written: %s", file->path, cause);
    }
}

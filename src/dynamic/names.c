/* An entry is named HASH-FAMILY, and holds its publisher's host and the port's name. The publisher
 * keeps a lock on it, by which its own host can tell an entry that a crash left behind. */
#include "dynamic/names.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "boot/boot.h"
#include "boot/discovery.h"
#include "transport/network/proof.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HASH_LETTERS = 32, ENTRY_NAME_BYTES = 64, PORT_LIMIT = 1024 };

struct name_entry {
    uint64_t host;
    char port[PORT_LIMIT];
};

struct published_name {
    struct link link;
    int file;
    char name[ENTRY_NAME_BYTES];
};

uint64_t names_inherited_family;

static struct list published;
static int directory = -1;

uint64_t names_family(void)
{
    return names_inherited_family ? names_inherited_family : boot_job_id();
}

/* The home directory is what the hosts of a cluster share. An account that has none to write in,
 * as in many containers, can publish only to its own host. */
static int directory_open(int class)
{
    if (directory >= 0)
        return MPI_SUCCESS;
    char path[PATH_MAX];
    const char *chosen = getenv("WEIR_NAMES"), *home = getenv("HOME");
    if (chosen && *chosen)
        snprintf(path, sizeof path, "%s", chosen);
    else if (home && access(home, W_OK) == 0)
        snprintf(path, sizeof path, "%s/.weir-names", home);
    else
        snprintf(path, sizeof path, "/tmp/weir-names-%u", geteuid());
    struct stat status;
    int opened = mkdir(path, S_IRWXU) == 0 || errno == EEXIST
                     ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
    if (opened < 0)
        return fail(class,
                    "cannot use %s for published names: %s; WEIR_NAMES chooses another place", path,
                    strerror(errno));
    if (fstat(opened, &status) != 0 || status.st_uid != geteuid() ||
        status.st_mode & (S_IRWXG | S_IRWXO)) {
        close(opened);
        return fail(class,
                    "%s is for published names, so it must be yours and closed to others (chmod "
                    "700); WEIR_NAMES chooses another place",
                    path);
    }
    directory = opened;
    return MPI_SUCCESS;
}

static void entry_name_of(const char *service, char name[ENTRY_NAME_BYTES])
{
    static const uint8_t keys[2][SIPHASH_KEY_BYTES] = {{0}, {1}};
    snprintf(name, ENTRY_NAME_BYTES, "%016" PRIx64 "%016" PRIx64 "-%016" PRIx64,
             siphash(keys[0], service, strlen(service)), siphash(keys[1], service, strlen(service)),
             names_family());
}

/* False if there is no such entry. One whose publisher is known to be gone is removed. */
static bool entry_read(const char *name, struct name_entry *entry, int64_t *published_at)
{
    int file = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    struct flock lock = {.l_type = F_WRLCK};
    bool found = read(file, entry, sizeof *entry) == sizeof *entry && fstat(file, &status) == 0;
    if (found && entry->host == discovery_own_host() && fcntl(file, F_OFD_GETLK, &lock) == 0 &&
        lock.l_type == F_UNLCK) {
        unlinkat(directory, name, 0);
        found = false;
    }
    close(file);
    entry->port[PORT_LIMIT - 1] = '\0';
    if (found)
        *published_at = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
    return found;
}

/* The entry appears whole, and only if there is none. Returns its file, or -1 with errno set. */
static int entry_write(const char *name, const char *port)
{
    char draft[ENTRY_NAME_BYTES];
    snprintf(draft, sizeof draft, "new-%016" PRIx64 "-%d", boot_job_id(), job.rank);
    int file = openat(directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
        return -1;
    struct name_entry entry = {0};
    if (fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        entry.host = discovery_own_host();
    snprintf(entry.port, sizeof entry.port, "%s", port);
    errno = ENOSPC;
    bool written = write(file, &entry, sizeof entry) == sizeof entry && fdatasync(file) == 0 &&
                   linkat(directory, draft, directory, name, 0) == 0;
    int error = errno;
    unlinkat(directory, draft, 0);
    if (!written)
        close(file);
    errno = error;
    return written ? file : -1;
}

int names_publish(const char *service, const char *port)
{
    if (strlen(port) >= MIN(PORT_LIMIT, MPI_MAX_PORT_NAME))
        return fail(MPI_ERR_PORT, "port_name has %zu characters, but can have at most %d",
                    strlen(port), MIN(PORT_LIMIT, MPI_MAX_PORT_NAME) - 1);
    TRY(directory_open(MPI_ERR_SERVICE));
    struct published_name ours = {0};
    entry_name_of(service, ours.name);
    if (entry_read(ours.name, &(struct name_entry){0}, &(int64_t){0}))
        return fail(MPI_ERR_SERVICE, "the name '%.100s' has been published already", service);
    ours.file = entry_write(ours.name, port);
    if (ours.file < 0)
        return fail(MPI_ERR_SERVICE, "cannot publish the name '%.100s': %s", service,
                    strerror(errno));
    struct published_name *kept = memory_copy_of(&ours, sizeof ours);
    list_append(&published, &kept->link);
    return MPI_SUCCESS;
}

static void withdraw(struct published_name *ours)
{
    /* Another process may have unpublished the name, and published it again. */
    struct stat held, named;
    if (fstat(ours->file, &held) == 0 && fstatat(directory, ours->name, &named, 0) == 0 &&
        held.st_ino == named.st_ino)
        unlinkat(directory, ours->name, 0);
    close(ours->file);
    list_remove(&published, &ours->link);
    free(ours);
}

int names_unpublish(const char *service, const char *port)
{
    TRY(directory_open(MPI_ERR_SERVICE));
    char name[ENTRY_NAME_BYTES];
    struct name_entry entry;
    entry_name_of(service, name);
    if (!entry_read(name, &entry, &(int64_t){0}))
        return fail(MPI_ERR_SERVICE, "this job has not published the name '%.100s'", service);
    if (strcmp(entry.port, port) != 0)
        return fail(MPI_ERR_SERVICE, "the name '%.100s' was published with another port", service);
    unlinkat(directory, name, 0);
    LIST_EACH_SAFE (link, &published) {
        struct published_name *ours = CONTAINER_OF(link, struct published_name, link);
        if (strcmp(ours->name, name) == 0)
            withdraw(ours);
    }
    return MPI_SUCCESS;
}

void names_withdraw(void)
{
    LIST_EACH_SAFE (link, &published)
        withdraw(CONTAINER_OF(link, struct published_name, link));
}

/* The newest entry of any family. Opening the directory afresh makes NFS look at it again. */
static bool search(const char *name, struct name_entry *newest)
{
    int reopened = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = reopened < 0 ? NULL : fdopendir(reopened);
    if (!entries)
        return false;
    int64_t best = INT64_MIN;
    for (const struct dirent *each; best < INT64_MAX && (each = readdir(entries));) {
        struct name_entry entry;
        int64_t when;
        if (strncmp(each->d_name, name, HASH_LETTERS) != 0 ||
            !entry_read(each->d_name, &entry, &when))
            continue;
        if (strcmp(each->d_name, name) == 0)
            when = INT64_MAX;
        if (when > best)
            *newest = entry;
        best = MAX(best, when);
    }
    closedir(entries);
    return best > INT64_MIN;
}

int names_look_up(const char *service, char *port, size_t room)
{
    TRY(directory_open(MPI_ERR_NAME));
    char name[ENTRY_NAME_BYTES];
    struct name_entry entry;
    entry_name_of(service, name);
    if (!entry_read(name, &entry, &(int64_t){0}) && !search(name, &entry))
        return fail(MPI_ERR_NAME, "no job of this user has published the name '%.100s'", service);
    snprintf(port, room, "%s", entry.port);
    return MPI_SUCCESS;
}

#include "boot/neighbour.h"

#include "base/settings.h"
#include "boot/discovery.h"
#include "boot/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t inode_of(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) == 0 ? file.st_ino : 0;
}

/* /proc shows a process's files only to its own user and group, and only if it may dump core. */
static uint64_t own_locality(void)
{
    struct stat pids;
    if (settings_force_network() || prctl(PR_GET_DUMPABLE) != 1 ||
        stat("/proc/self/ns/pid", &pids) != 0)
        return 0;
    uint64_t locality = discovery_own_host();
    const uint64_t facts[] = {pids.st_ino, geteuid(), getegid()};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        locality = (locality ^ facts[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return locality | 1;
}

const struct seat_contact *neighbour_own_contact(void)
{
    static struct seat_contact own;
    if (!own.pid) {
        boot.board->memory_is_shared = true;
        own = (struct seat_contact){.locality = own_locality(),
                                    .board_inode = inode_of(boot.board_descriptor),
                                    .memory_inode = inode_of(boot.host_memory),
                                    .seat = job.local_rank,
                                    .pid = getpid(),
                                    .board = boot.board_descriptor,
                                    .memory = boot.host_memory};
    }
    return &own;
}

static int open_file_of(pid_t pid, int descriptor, uint64_t inode, struct stat *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    if (stat(path, file) != 0)
        return -1;
    errno = ESTALE;
    return S_ISREG(file->st_mode) && file->st_ino == inode ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

struct neighbour_job *neighbour_open(const struct seat_contact *contact, uint64_t id)
{
    struct neighbour_job *neighbour = memory_allocate(sizeof *neighbour);
    struct stat file;
    *neighbour = (struct neighbour_job){.id = id, .board_descriptor = -1};
    neighbour->memory = open_file_of(contact->pid, contact->memory, contact->memory_inode, &file);
    if (neighbour->memory >= 0)
        neighbour->board_descriptor =
            open_file_of(contact->pid, contact->board, contact->board_inode, &file);
    if (neighbour->board_descriptor >= 0)
        neighbour->board = board_map(neighbour->board_descriptor);
    if (!neighbour->board) {
        int error = errno;
        neighbour_close(neighbour);
        errno = error;
        return NULL;
    }
    neighbour->board_bytes = (size_t)file.st_size;
    neighbour->seats = neighbour->board->size;
    return neighbour;
}

void neighbour_close(struct neighbour_job *neighbour)
{
    if (neighbour->board)
        munmap(neighbour->board, neighbour->board_bytes);
    if (neighbour->board_descriptor >= 0)
        close(neighbour->board_descriptor);
    if (neighbour->memory >= 0)
        close(neighbour->memory);
    free(neighbour);
}

bool neighbour_is_condemned(const struct neighbour_job *neighbour, int seat)
{
    return neighbour->board->slots[seat].condemned;
}

/* A script may run another program in the same slot, which is then of another job. */
static bool is_replaced(const struct neighbour_job *neighbour, int seat)
{
    uint64_t id = neighbour->board->id + (uint64_t)neighbour->board->slots[seat].programs;
    return (int64_t)(id - neighbour->id) > 0;
}

bool neighbour_has_exited(const struct neighbour_job *neighbour, int seat)
{
    return board_is_vacant(neighbour->board_descriptor, seat) || is_replaced(neighbour, seat);
}

bool neighbour_has_left(const struct neighbour_job *neighbour, int seat)
{
    return neighbour_has_exited(neighbour, seat) &&
           (neighbour->board->slots[seat].state == RANK_FINALIZED || is_replaced(neighbour, seat));
}

/* Without fault tolerance one rank's death ends its whole job, so it is enough to look at one rank
 * that has not finalized. */
bool neighbour_has_died(const struct neighbour_job *neighbour)
{
    for (int seat = 0; seat < neighbour->seats; seat++) {
        enum rank_state state = neighbour->board->slots[seat].state;
        if (state == RANK_ACTIVE || state == RANK_ABORTED)
            return (state == RANK_ABORTED ||
                    board_deserted(neighbour->board, neighbour->board_descriptor, seat)) &&
                   !is_replaced(neighbour, seat);
    }
    return false;
}

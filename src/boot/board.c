#include "boot/board.h"

#include "base/error.h"
#include "base/futex.h"
#include "boot/cpu_quota.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOARD_MAGIC 0x5765697242640003 /* "WeirBd", and the layout's version */

/* A slot has two pages of addresses, so that one can be read while the other is written, and one
 * for replies. */
enum { REPLY_PAGE = 2, PAGES_A_SLOT };

static size_t page_offset(int size, int slot, size_t page)
{
    return ROUND_UP(sizeof(struct board) + (size_t)size * sizeof(struct slot),
                    sizeof(struct board_page)) +
           ((size_t)slot * PAGES_A_SLOT + page) * sizeof(struct board_page);
}

bool boot_may_grow_memory(uint64_t bytes)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_FSIZE, &files) != 0 || bytes <= files.rlim_cur)
        return true;
    errno = EFBIG;
    return false;
}

static int create_memory(const char *name, size_t bytes)
{
    if (bytes && !boot_may_grow_memory(bytes))
        fatal("cannot create %zu bytes of shared memory: %s (see ulimit -f)", bytes,
              strerror(errno));
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    if (descriptor < 0 || (bytes && ftruncate(descriptor, (off_t)bytes) != 0))
        fatal("cannot create shared memory with memfd_create: %s%s", strerror(errno),
              errno == EMFILE ? " (see ulimit -n)" : "");
    return descriptor;
}

static struct board *map(int descriptor, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED && errno == ENOMEM)
        fatal("out of memory: cannot map %zu bytes (see ulimit -v)", bytes);
    return memory == MAP_FAILED ? NULL : memory;
}

struct board *board_create(int size, size_t appendix_bytes, int *descriptor)
{
    size_t bytes = page_offset(size, size, 0) + appendix_bytes;
    *descriptor = create_memory("weir-job", bytes);
    struct board *board = map(*descriptor, bytes);
    if (!board || getrandom(&board->id, sizeof board->id, 0) < 0 ||
        getrandom(board->secret, sizeof board->secret, 0) < 0)
        fatal("cannot set up the job: %s", strerror(errno));
    board->size = size;
    board->cpu_quota = size > 1 ? cpu_quota_read("/proc/self/cgroup", "/sys/fs/cgroup") : 1;
    board->magic = BOARD_MAGIC;
    return board;
}

int board_create_host_memory(void)
{
    return create_memory("weir-host", 0);
}

struct board *board_map(int descriptor)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0 || file.st_size < (off_t)sizeof(struct board))
        return NULL;
    struct board *board = map(descriptor, (size_t)file.st_size);
    if (board && board->magic != BOARD_MAGIC) {
        munmap(board, (size_t)file.st_size);
        return NULL;
    }
    return board;
}

static struct board_page *page_of(struct board *board, int slot, size_t page)
{
    return (void *)((char *)board + page_offset(board->size, slot, page));
}

char *board_appendix(struct board *board)
{
    return (char *)page_of(board, board->size, 0);
}

struct fate *board_fates(struct board *board)
{
    return (void *)(board_appendix(board) + board->mpiexec.fates_offset);
}

struct board_page *board_reply(struct board *board, int slot)
{
    return page_of(board, slot, REPLY_PAGE);
}

void board_publish(struct board *board, int slot, const void *addresses, size_t bytes)
{
    struct board_page *spare = page_of(board, slot, (board->slots[slot].publications + 1) % 2);
    /* Pairs with the fence below: whoever sees any of this also sees the previous count. */
    atomic_thread_fence(memory_order_release);
    spare->bytes = bytes;
    memcpy(spare->data, addresses, bytes);
    board->slots[slot].publications++;
}

size_t board_read_addresses(struct board *board, int slot, void *addresses)
{
    for (;;) {
        uint32_t publications = board->slots[slot].publications;
        const struct board_page *page = page_of(board, slot, publications % 2);
        size_t bytes = MIN(page->bytes, ADDRESSES_LIMIT);
        memcpy(addresses, page->data, bytes);
        atomic_thread_fence(memory_order_acquire);
        if (board->slots[slot].publications == publications)
            return bytes;
    }
}

void board_list_ranks(struct board *board, const struct host_map *hosts, int host)
{
    struct slot *slot = board->slots;
    struct host_walk walk = {.map = hosts, .host = host};
    for (struct strided_ranks ranks; host_walk_next(&walk, &ranks);)
        for (int i = 0; i < ranks.count; i++)
            slot++->rank = ranks.first + i * ranks.stride;
}

static int compare_with_slot(const void *rank, const void *slot)
{
    return *(const int *)rank - ((const struct slot *)slot)->rank;
}

int board_slot_of(const struct board *board, int rank)
{
    const struct slot *found =
        bsearch(&rank, board->slots, (size_t)board->size, sizeof *found, compare_with_slot);
    return found ? (int)(found - board->slots) : -1;
}

static struct flock lock_of(int slot)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
}

bool board_claim(int descriptor, int slot)
{
    struct flock lock = lock_of(slot);
    return fcntl(descriptor, F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

pid_t board_holder(int descriptor, int slot)
{
    struct flock lock = lock_of(slot);
    return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? MAX(lock.l_pid, 0)
                                                                            : 0;
}

bool board_is_vacant(int descriptor, int slot)
{
    struct flock lock = lock_of(slot);
    return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

bool board_deserted(struct board *board, int descriptor, int slot)
{
    /* Looked at twice, since the rank may finalize and exit in between, or a script's next
     * program may take over. */
    struct slot *watched = &board->slots[slot];
    int programs = watched->programs;
    return watched->state == RANK_ACTIVE && board_is_vacant(descriptor, slot) &&
           watched->state == RANK_ACTIVE && watched->programs == programs;
}

bool board_left(struct board *board, int descriptor, int slot, int programs)
{
    struct slot *watched = &board->slots[slot];
    return watched->programs > programs ||
           (watched->programs == programs && watched->state == RANK_FINALIZED &&
            board_is_vacant(descriptor, slot) && watched->state == RANK_FINALIZED);
}

void board_barrier(struct board *board)
{
    uint32_t passed = board->barriers;
    if (atomic_fetch_add(&board->arrived, 1) + 1 == (uint32_t)board->size) {
        board->arrived = 0;
        board->barriers++;
        futex_wake(&board->barriers);
    }
    while (board->barriers == passed)
        futex_wait(&board->barriers, passed, FOREVER);
}

bool board_await_ending(struct board *board, int64_t timeout)
{
    futex_wait(&board->ending, 0, timeout);
    return board->ending;
}

bool board_ask_for_last_words(struct board *board, int descriptor)
{
    if (!atomic_exchange(&board->ending, true))
        futex_wake(&board->ending);
    for (int i = 0; i < board->size; i++)
        if (board->slots[i].has_last_words && !board_is_vacant(descriptor, i))
            return false;
    return true;
}

void lifeline_arm(int pipe, pid_t victim)
{
    fcntl(pipe, F_SETOWN, victim);
    fcntl(pipe, F_SETSIG, SIGKILL);
    fcntl(pipe, F_SETFL, O_ASYNC);
}

#include "boot/board.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BOARD_MAGIC 0x5765697242640001 /* "WeirBd", and the layout's version */

static size_t cards_offset(int size)
{
    return ROUND_UP(sizeof(struct board) + (size_t)size * sizeof(struct slot), sizeof(struct card));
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

struct board *board_create(int size, int *descriptor)
{
    size_t bytes = cards_offset(size) + 2 * (size_t)size * sizeof(struct card);
    *descriptor = create_memory("weir-job", bytes);
    struct board *board = map(*descriptor, bytes);
    if (!board || getrandom(&board->id, sizeof board->id, 0) < 0 ||
        getrandom(board->secret, sizeof board->secret, 0) < 0)
        fatal("cannot set up the job: %s", strerror(errno));
    board->size = size;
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

struct card *board_card(struct board *board, int slot, int round)
{
    struct card *cards = (void *)((char *)board + cards_offset(board->size));
    return &cards[2 * slot + round % 2];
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

/* Also true of the caller's own slot. */
static bool is_vacant(int descriptor, int slot)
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
    return watched->state == RANK_ACTIVE && is_vacant(descriptor, slot) &&
           watched->state == RANK_ACTIVE && watched->programs == programs;
}

bool board_left(struct board *board, int descriptor, int slot, int programs)
{
    struct slot *watched = &board->slots[slot];
    return watched->programs > programs ||
           (watched->programs == programs && watched->state == RANK_FINALIZED &&
            is_vacant(descriptor, slot) && watched->state == RANK_FINALIZED);
}

static void sleep_while(_Atomic uint32_t *word, uint32_t value, int64_t timeout)
{
    struct timespec span = clock_span(timeout);
    syscall(SYS_futex, word, FUTEX_WAIT, value, timeout > 0 ? &span : NULL);
}

static void advance(_Atomic uint32_t *word)
{
    atomic_fetch_add(word, 1);
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void board_barrier(struct board *board)
{
    uint32_t passed = board->barriers;
    if (atomic_fetch_add(&board->arrived, 1) + 1 == (uint32_t)board->size) {
        board->arrived = 0;
        advance(&board->barriers);
    }
    while (board->barriers == passed)
        sleep_while(&board->barriers, passed, 0);
}

bool board_await_ending(struct board *board, int64_t timeout)
{
    sleep_while(&board->ending, 0, timeout);
    return board->ending;
}

void board_hear_last_words(struct board *board, int descriptor)
{
    advance(&board->ending);
    int64_t deadline = clock_now() + LAST_WORDS_TIME;
    for (int i = 0; i < board->size; i++)
        while (board->slots[i].has_last_words && !is_vacant(descriptor, i) &&
               clock_now() < deadline)
            sleep_while(&board->slots[i].has_last_words, true, 2 * MILLISECOND);
}

void lifeline_arm(int pipe, pid_t victim)
{
    fcntl(pipe, F_SETOWN, victim);
    fcntl(pipe, F_SETSIG, SIGKILL);
    fcntl(pipe, F_SETFL, O_ASYNC);
}

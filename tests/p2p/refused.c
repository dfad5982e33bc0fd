/* The kernel may begin to refuse direct copies at any time, on either side or both.
 * Usage: refused RANK_BITS */
#include "check.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { LARGEST = 1 << 20 };

/* As for memory that only its owner can reach: each call fails, but another might not. */
static void refuse_direct_copies(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EFAULT),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void exchange(int round)
{
    static int out[LARGEST], in[LARGEST];
    for (int count = 4096; count <= LARGEST; count *= 4) {
        for (int i = 0; i < count; i++)
            out[i] = i + round + rank;
        MPI_Sendrecv(out, count, MPI_INT, 1 - rank, 0, in, count, MPI_INT, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++)
            CHECK_EQUAL(in[i], i + round + 1 - rank);
    }
}

int main(int argc, char **argv)
{
    test_begin(&argc, &argv);
    for (int round = 0; round < 12; round++) {
        if (round == 2 && strtol(argv[1], NULL, 0) >> rank & 1)
            refuse_direct_copies();
        exchange(round);
    }
    return test_end();
}

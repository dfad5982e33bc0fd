/* Many crashes happen inside malloc(), so the handler allocates nothing, and the `weir` tool names
 * the frames in a process of its own. */
#include "observe/crash.h"

#include "boot/boot.h"
#include "observe/site.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

enum { FRAMES_SHOWN = 48, TOOL_SECONDS = 20, HANDLER_STACK_BYTES = 256 * 1024 };

static const struct crash_signal {
    int number;
    const char *name;
} crash_signals[] = {{SIGSEGV, "SIGSEGV"},
                     {SIGBUS, "SIGBUS"},
                     {SIGFPE, "SIGFPE"},
                     {SIGILL, "SIGILL"},
                     {SIGABRT, "SIGABRT"}};

static struct {
    pid_t process;        /* the rank itself: a child that it forks is none of our business */
    _Atomic pid_t thread; /* the one that is reporting */
    volatile bool unwinding;
    sigjmp_buf unwound;
    uintptr_t frames[FRAMES_SHOWN]; /* return addresses */
    volatile int count;
    char names[16 * 1024], text[32 * 1024];
} crash;

/* The frames of the handler itself end where one was interrupted instead of calling. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    int interrupted;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    if (interrupted || (crash.count > 0 && address))
        crash.frames[crash.count++] = address + (interrupted != 0);
    return crash.count < FRAMES_SHOWN ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* On a stack that was overwritten the unwinder may crash too, and on_crash() then jumps back. */
static void unwind(void)
{
    crash.unwinding = true;
    if (!sigsetjmp(crash.unwound, 1))
        _Unwind_Backtrace(note_frame, NULL);
    crash.unwinding = false;
}

static bool write_sites(int file)
{
    for (int i = 0; i < crash.count; i++) {
        struct site site = site_locate((const void *)crash.frames[i]);
        char line[sizeof site.module + 32];
        int length = snprintf(line, sizeof line, "0x%" PRIx64 " %s\n", site.address, site.module);
        if (write(file, line, (size_t)length) != length)
            return false;
    }
    return lseek(file, 0, SEEK_SET) == 0;
}

/* posix_spawn() would allocate, and fork() would wait for the allocator's locks. */
static void run_tool(int input, int output)
{
    static char tool[PATH_MAX];
    static char *const arguments[] = {tool, "report", "--resolve=frames", NULL};
    if (!site_find_tool(tool))
        return;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        dup2(input, STDIN_FILENO);
        dup2(output, STDOUT_FILENO);
        alarm(TOOL_SECONDS);
        execv(tool, arguments);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

/* Without the tool, the addresses and files stand in for the names. */
static void name_frames(void)
{
    int sites = memfd_create("weir-sites", MFD_CLOEXEC);
    int names = memfd_create("weir-names", MFD_CLOEXEC);
    if (!write_sites(sites))
        return;
    run_tool(sites, names);
    if (pread(names, crash.names, sizeof crash.names - 1, 0) <= 0 &&
        pread(sites, crash.names, sizeof crash.names - 1, 0) <= 0)
        crash.names[0] = '\0';
}

/* One write, so that the backtraces of several ranks do not mix. */
static void report(int number, const siginfo_t *info)
{
    const struct crash_signal *signal = crash_signals;
    while (signal + 1 < crash_signals + COUNT_OF(crash_signals) && signal->number != number)
        signal++;
    char *at = crash.text, *end = crash.text + sizeof crash.text;
    at +=
        snprintf(at, (size_t)(end - at), "weir: rank %d: crashed with %s", job.rank, signal->name);
    if (info->si_code > 0 && (number == SIGSEGV || number == SIGBUS))
        at += snprintf(at, (size_t)(end - at), " at address 0x%" PRIxPTR, (uintptr_t)info->si_addr);
    *at++ = '\n';
    bool whole = crash.count < FRAMES_SHOWN;
    for (char *rest = crash.names, *name; (name = strsep(&rest, "\t\n")) && *name;) {
        if (strlen(name) + 16 > (size_t)(end - at))
            break;
        at = stpcpy(stpcpy(stpcpy(at, "  "), name), "\n");
        if (strncmp(name, "main() ", strlen("main() ")) == 0) {
            whole = true;
            break;
        }
    }
    if (!whole)
        at = stpcpy(at, "  ...\n");
    TEMP_FAILURE_RETRY(write(STDERR_FILENO, crash.text, (size_t)(at - crash.text)));
}

static void on_crash(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* A program that passes the signal on to us, or put us back with signal(), gives no `info`. */
    static siginfo_t sent = {.si_code = SI_USER};
    struct sigaction present;
    if (sigaction(number, NULL, &present) != 0 || present.sa_sigaction != on_crash ||
        !(present.sa_flags & SA_SIGINFO))
        info = &sent;
    pid_t self = (pid_t)syscall(SYS_gettid), reporter = 0;
    if (getpid() == crash.process) {
        if (atomic_compare_exchange_strong(&crash.thread, &reporter, self)) {
            unwind();
            name_frames();
            report(number, info);
        } else if (reporter != self) {
            sleep(2 * TOOL_SECONDS); /* the first thread is about to end the process */
        } else if (crash.unwinding) {
            siglongjmp(crash.unwound, 1);
        }
    }
    signal(number, SIG_DFL);
    /* A fault comes again when its instruction is retried. A signal that was sent is sent again,
     * and held back until the handler has returned. */
    if (info->si_code <= 0) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        pthread_sigmask(SIG_BLOCK, &only, NULL);
        raise(number);
    }
}

/* A thread that has overflowed its stack needs another for the handler. */
static void give_handler_a_stack(void)
{
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = mmap(NULL, HANDLER_STACK_BYTES, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
                      .ss_size = HANDLER_STACK_BYTES};
    if (stack.ss_sp != MAP_FAILED)
        sigaltstack(&stack, NULL);
}

void crash_watch(void)
{
    crash.process = getpid();
    const struct sigaction ours = {.sa_sigaction = on_crash,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        struct sigaction present;
        int number = crash_signals[i].number;
        if (sigaction(number, NULL, &present) != 0 || present.sa_handler != SIG_DFL)
            continue;
        if (number == SIGSEGV)
            give_handler_a_stack();
        sigaction(number, &ours, NULL);
    }
}

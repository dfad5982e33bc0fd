#include "agent/agent.h"

#include "agent/host.h"
#include "base/settings_text.h"
#include "control/connection.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPAWNING_SLICE (50 * MILLISECOND)
#define TIME_TO_CLEAN_UP SECOND /* for what removes a dead rank's files, and holds its pipes */

struct agent_host host;

static enum { AWAITING_ORDERS, RUNNING, LINGERING, KILLING, DRAINING, DONE } phase;
static bool spawning, must_reap, childless;
static int64_t last_words_until, cleaning_until;

void tell_front_text(enum message_kind kind, int status, const char *format, ...)
{
    static char text[CHUNK_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    TELL_FRONT(kind, .number = status, .data = text, .bytes = strlen(text));
}

const char *where(void)
{
    static char *text;
    if (!text && host.orders.hosts.hosts > 1)
        text = text_printf(" on %s", host.orders.host_names.items[host.orders.host]);
    return text ? text : "";
}

static int find_deserter(void)
{
    for (int slot = 0; slot < host.size; slot++)
        if (board_deserted(host.board, host.board_descriptor, slot))
            return slot;
    return -1;
}

/* A rank may abort only because another has died. That death is the cause to report, even if
 * its status has yet to reach us. */
static void look_for_abort(void)
{
    static bool told;
    int slot = host.board->first_to_fail - 1;
    if (told || slot < 0 || slot >= host.size ||
        (!host.orders.tolerates_deaths && host.slots.count && find_deserter() >= 0))
        return;
    told = true;
    TELL_FRONT(MESSAGE_ABORTED, host.ranks[slot], host.board->slots[slot].abort_status);
}

void agent_tell_exit(int slot, int how)
{
    int64_t state = host.board->slots[slot].state;
    TELL_FRONT(MESSAGE_EXITED, host.ranks[slot], state << EXIT_STATE_SHIFT | how);
}

static void reap(void)
{
    /* The ranks' process group must last until all have joined it, which a zombie sees to. */
    if (spawning && host.outlives_deaths)
        return;
    int how;
    pid_t pid;
    while ((pid = waitpid(-1, &how, WNOHANG)) > 0) {
        const int *rank = table_remove(&host.slots, (uint64_t)pid);
        int slot = rank ? (int)(rank - host.ranks) : -1;
        if (rank && phase == RUNNING && !(host.outlives_deaths && deaths_take_exit(slot, how)))
            agent_tell_exit(slot, how);
        if (table_remove(&host.spawned, (uint64_t)pid) && phase <= LINGERING)
            TELL_FRONT(MESSAGE_ORPHAN_ENDED, .number = how);
    }
    childless = pid < 0;
    must_reap = false;
    if (phase == RUNNING)
        look_for_abort();
}

/* Looks for the changes in the ranks' state that come with no exit of a child. */
static void inspect(void)
{
    static bool told_of_activity;
    for (int slot = 0; slot < host.size && !told_of_activity; slot++) {
        told_of_activity = host.board->slots[slot].state == RANK_ACTIVE;
        if (told_of_activity)
            TELL_FRONT(MESSAGE_ACTIVE, .rank = host.ranks[slot]);
    }
    if (host.outlives_deaths)
        deaths_inspect();
    /* A deserter must be seen twice, so that an exit status has had time to tell more. */
    static int suspect = -1;
    int deserter = host.orders.tolerates_deaths ? -1 : find_deserter();
    if (deserter >= 0 && deserter == suspect)
        TELL_FRONT(MESSAGE_DESERTED, host.ranks[deserter], host.board->slots[deserter].pid);
    suspect = deserter;
    look_for_abort();
}

static void signal_ranks(int number)
{
    if (phase != RUNNING || !host.group)
        return;
    kill(-host.group, number);
    TABLE_EACH (entry, &host.slots)
        if (getpgid((pid_t)entry->key) != host.group)
            kill((pid_t)entry->key, number);
}

static void kill_ranks(void)
{
    if (phase != RUNNING && phase != LINGERING)
        return;
    close(host.lifeline);
    TABLE_EACH (entry, &host.slots)
        kill((pid_t)entry->key, SIGKILL);
    phase = KILLING;
    must_reap = true;
    cleaning_until = clock_now() + TIME_TO_CLEAN_UP;
}

static void hear_last_words(void)
{
    if (board_ask_for_last_words(host.board, host.board_descriptor) ||
        clock_now() > last_words_until) {
        last_words_until = 0;
        TELL_FRONT(MESSAGE_LAST_WORDS_SAID);
    } else {
        loop_reached(clock_now() + 2 * MILLISECOND);
    }
}

static void run_ranks(void)
{
    static int64_t inspected;
    if (spawning) {
        for (int64_t until = clock_now() + SPAWNING_SLICE; spawning && clock_now() < until;)
            spawning = spawn_next_rank() && host.started < host.size;
        inspected = clock_now();
        loop_hurry();
    }
    if (last_words_until)
        hear_last_words();
    deaths_advance();
    while (loop_reached(inspected + WATCH_INTERVAL)) {
        inspect();
        inspected = clock_now();
    }
}

void agent_advance(void)
{
    if (must_reap)
        reap();
    if (phase == RUNNING)
        run_ranks();
    if (phase == LINGERING && (childless || leftovers_settled()))
        kill_ranks();
    if (phase == KILLING && (childless || !pipes_are_open() || loop_reached(cleaning_until))) {
        leftovers_kill();
        phase = DRAINING;
    }
    if (phase == DRAINING && pipes_drain()) {
        phase = DONE;
        TELL_FRONT(MESSAGE_DONE);
    }
}

void agent_note_child(void)
{
    must_reap = true;
}

static bool take_orders(const struct control_message *message)
{
    if (phase != AWAITING_ORDERS || !orders_decode(&host.orders, message->data, message->bytes))
        return false;
    /* So we inherit whatever the ranks start, even outside their process group. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    spawn_prepare();
    if (host.orders.tolerates_deaths)
        deaths_start();
    phase = RUNNING;
    spawning = true;
    return true;
}

bool agent_receive(const struct control_message *message)
{
    if (message->kind == MESSAGE_ORDERS)
        return take_orders(message);
    if (phase == AWAITING_ORDERS)
        return false;
    switch (message->kind) {
    case MESSAGE_CREDIT:
        pipes_take_credit(message->number);
        return true;
    case MESSAGE_CLOSE_STREAM:
        pipes_close_stream((int)message->number);
        return true;
    case MESSAGE_INPUT:
        return feed_take(message->data, message->bytes);
    case MESSAGE_SIGNAL:
        signal_ranks((int)message->number);
        return true;
    case MESSAGE_LAST_WORDS:
        spawning = host.outlives_deaths = false;
        last_words_until = clock_now() + LAST_WORDS_TIME;
        return true;
    case MESSAGE_FINISH:
        phase = phase == RUNNING ? LINGERING : phase;
        must_reap = true;
        return true;
    case MESSAGE_KILL:
        kill_ranks();
        return true;
    case MESSAGE_DIED:
    case MESSAGE_SUSPECT:
    case MESSAGE_FINISHED:
        return deaths_receive(message);
    default:
        return requests_receive(message);
    }
}

void agent_attach(void (*tell_front)(const struct control_message *))
{
    host.tell_front = tell_front;
}

/* The rest is for an agent in a process of its own. */

static struct connection front;
static bool front_is_stopped; /* by Ctrl-Z, so that its silence means nothing */
static int exit_status;

static void send_to_front(const struct control_message *message)
{
    connection_send(&front, message);
}

static bool on_message(struct connection *connection, const struct control_message *message)
{
    (void)connection;
    front_is_stopped = message->kind == MESSAGE_SIGNAL && message->number == SIGTSTP;
    return agent_receive(message);
}

static void on_end(struct connection *connection, enum connection_end how)
{
    (void)connection;
    if (how == CONNECTION_DAMAGED)
        warn("the agent cannot read what it was sent; mpiexec --agent is for mpiexec's own use");
    exit_status = phase != DONE;
    kill_ranks();
    pipes_close_stream(STDOUT_FILENO);
    pipes_close_stream(STDERR_FILENO);
}

static void on_signal(int number)
{
    if (number == SIGCHLD)
        agent_note_child();
    else if (sigismember(&ending_signals, number))
        TELL_FRONT(MESSAGE_SIGNAL, .number = number);
    else
        signal_ranks(number);
}

static bool has_work(void)
{
    if (phase == DONE)
        return front.unsent.bytes > 0;
    return phase != AWAITING_ORDERS || connection_is_open(&front);
}

int agent_serve(void)
{
    dprintf(STDOUT_FILENO, "\n" GREETING_START GREETING_VERSION "\n");
    loop_start(on_signal);
    agent_attach(send_to_front);
    int ends[2];
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
        ends[stream] = fcntl(stream, F_DUPFD_CLOEXEC, 0);
        fcntl(stream, F_SETFL, fcntl(stream, F_GETFL) | O_NONBLOCK);
    }
    front = (struct connection){.on_message = on_message, .on_end = on_end};
    connection_open(&front, ends[STDIN_FILENO], ends[STDOUT_FILENO]);
    for (int64_t beat = clock_now(); has_work();) {
        loop_wait();
        while (phase != AWAITING_ORDERS && loop_reached(beat + host.orders.heartbeat)) {
            beat = clock_now();
            if (!front_is_stopped)
                connection_beat(&front);
        }
        agent_advance();
    }
    return exit_status;
}

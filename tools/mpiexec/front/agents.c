/* The front's end of its agents. All logins begin at once, and each agent's orders are already in
 * its pipe when it starts, so a host's ranks wait for nothing but their own login. */
#include "agent/agent.h"
#include "base/settings.h"
#include "front/front.h"
#include "front/output.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define STARTING_SLICE (50 * MILLISECOND)
#define TIME_TO_EXIT (3 * SECOND) /* for a command whose agent has ended */
enum { WORDS_LIMIT = 1000, SPARE_DESCRIPTORS = 20 };

struct agent_link {
    struct connection connection;
    struct watcher errors;    /* the command's standard error */
    struct byte_buffer words; /* the end of what came from there */
    pid_t pid;
    bool owes_answer, is_over, is_lost;
    /* For a host that is lost to a job that goes on, while its ranks may still be alive. */
    int beats_to_wait, wait_status;
    enum connection_end loss;
};

static struct agent_link *links;
static int started, owing, doubtful;
static bool starting;

bool agents_are_in_process(void)
{
    return plan.host_count == 1 && plan.hosts->is_local;
}

bool agents_is_lost(int host)
{
    return links[host].is_lost;
}

bool agents_are_in_doubt(void)
{
    return doubtful > 0;
}

static void note_answer(struct agent_link *link)
{
    owing -= link->owes_answer;
    link->owes_answer = false;
}

static bool on_message(struct connection *connection, const struct control_message *message)
{
    struct agent_link *link = CONTAINER_OF(connection, struct agent_link, connection);
    if (message->kind != MESSAGE_LAST_WORDS_SAID && message->kind != MESSAGE_DONE)
        return front_receive((int)(link - links), message);
    link->is_over |= message->kind == MESSAGE_DONE;
    note_answer(link);
    return true;
}

static void from_own_agent(const struct control_message *message)
{
    on_message(&links->connection, message);
    loop_hurry();
}

void agents_tell(int host, const struct control_message *message)
{
    if (agents_are_in_process()) {
        agent_receive(message);
        loop_hurry();
    } else if (!links[host].is_over) {
        connection_send(&links[host].connection, message);
    }
}

void agents_broadcast(const struct control_message *message)
{
    for (int host = 0; host < started; host++)
        agents_tell(host, message);
}

void agents_tell_all(enum message_kind kind, int64_t number)
{
    bool is_question = kind == MESSAGE_LAST_WORDS || kind == MESSAGE_FINISH || kind == MESSAGE_KILL;
    for (int host = 0; host < started; host++) {
        if (is_question && !links[host].is_over && !links[host].owes_answer) {
            links[host].owes_answer = true;
            owing++;
        }
        agents_tell(host, &(struct control_message){kind, .number = number});
    }
}

bool agents_have_answered(void)
{
    return owing == 0;
}

static void read_errors(struct watcher *watcher)
{
    struct byte_buffer *words = &CONTAINER_OF(watcher, struct agent_link, errors)->words;
    char data[4096];
    ssize_t bytes = read(watcher->descriptor, data, sizeof data);
    if (bytes > 0) {
        buffer_add(words, data, (size_t)bytes);
        buffer_drop(words, words->bytes - MIN(words->bytes, WORDS_LIMIT));
    } else if (bytes == 0 || errno != EAGAIN) {
        loop_close(watcher);
    }
}

/* Returns the command's wait status. It is killed if it is still there at the deadline. */
static int await_command(struct agent_link *link, int64_t deadline)
{
    int how = 0;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    while (link->pid && waitpid(link->pid, &how, WNOHANG) == 0) {
        if (clock_now() >= deadline)
            kill(-link->pid, SIGKILL);
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = 20 * MILLISECOND});
    }
    link->pid = 0;
    struct pollfd errors = {link->errors.descriptor, .events = POLLIN};
    for (int i = 0; i < 64 && link->errors.watching && poll(&errors, 1, 0) > 0; i++)
        read_errors(&link->errors);
    return how;
}

static void give_up_on(struct agent_link *link)
{
    link->is_over = link->is_lost = true;
    note_answer(link);
}

static void on_end(struct connection *connection, enum connection_end how)
{
    static bool explained;
    struct agent_link *link = CONTAINER_OF(connection, struct agent_link, connection);
    if (link->is_over)
        return;
    give_up_on(link);
    if (how != CONNECTION_CLOSED)
        kill(-link->pid, SIGTERM);
    if (settings.fault_tolerance && !connection->awaits_greeting && how != CONNECTION_VERSION) {
        link->beats_to_wait = HOST_LOSS_BEATS;
        link->loss = how;
        doubtful++;
        relay_lose((int)(link - links));
        input_taken((int)(link - links));
        return;
    }
    if (explained)
        return;
    explained = true;
    int wait_status = await_command(link, clock_now() + TIME_TO_EXIT);
    buffer_add(&link->words, "", 1);
    login_explain((int)(link - links), connection, how, wait_status, link->words.data);
}

/* The command has a session of its own, so that Ctrl-C reaches the front alone, and so that ssh
 * has no terminal on which to ask for a password. */
static OUT_OF_LINE pid_t start_command(const struct agent_command *command, const int streams[3])
{
    static volatile int error;
    error = 0;
    pid_t pid = vfork();
    if (pid == 0) {
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        child_prepare(streams);
        execvpe(command->words.items[0], command->words.items, command->environment.items);
        error = errno;
        _exit(127);
    }
    if (pid < 0 || error)
        front_fail(1, "cannot run %s, which starts the job on other hosts: %s",
                   command->words.items[0], strerror(pid < 0 ? errno : error));
    return MAX(pid, 0);
}

static void log_in(struct agent_link *link, int host)
{
    int input[2], output[2], errors[2];
    pipe_make(input, 1);
    pipe_make(output, 0);
    pipe_make(errors, 0);
    struct agent_command command = login_command(host);
    link->pid = start_command(&command, (int[]){input[0], output[1], errors[1]});
    free(command.words.items);
    free(command.environment.items);
    close(input[0]);
    close(output[1]);
    close(errors[1]);
    link->connection = (struct connection){on_message, on_end, .awaits_greeting = true};
    connection_open(&link->connection, output[0], input[1]);
    link->errors = (struct watcher){errors[0], .ready = read_errors};
    loop_watch(&link->errors, true);
    link->is_over = !link->pid;
}

static void start_next(void)
{
    int host = started++;
    if (!agents_are_in_process())
        log_in(&links[host], host);
    struct byte_buffer orders = {0};
    briefing_write(host, &orders);
    agents_tell(host, &(struct control_message){MESSAGE_ORDERS, .data = orders.data,
                                                .bytes = orders.bytes});
    free(orders.data);
    output_admit(host);
    survivors_brief(host);
    starting = started < plan.host_count;
    if (!starting)
        input_start();
}

void agents_start(void)
{
    uintmax_t needed = 3 * (uintmax_t)plan.host_count + SPARE_DESCRIPTORS;
    uintmax_t limit = agents_are_in_process() ? 0 : descriptors_reserve(needed);
    if (limit)
        fatal("%d hosts need %ju open files in mpiexec, but the limit is %ju (see ulimit -Hn)",
              plan.host_count, needed, limit);
    links = memory_zeroed((size_t)plan.host_count, sizeof *links);
    agent_attach(from_own_agent);
    starting = true;
}

/* Gives up a lost host's ranks once its keeper has vouched for their deaths, or time has. */
static void judge_lost_host(struct agent_link *link, bool has_beaten)
{
    if (link->pid && waitpid(link->pid, &link->wait_status, WNOHANG) != 0)
        link->pid = 0;
    bool cleared =
        WIFEXITED(link->wait_status) && WEXITSTATUS(link->wait_status) == STATUS_HOST_CLEARED;
    link->beats_to_wait = cleared ? 0 : link->beats_to_wait - has_beaten;
    if (link->beats_to_wait)
        return;
    doubtful--;
    link->wait_status |= await_command(link, 0);
    buffer_add(&link->words, "", 1);
    int host = (int)(link - links);
    char *how = login_describe_loss(host, link->loss, link->wait_status, link->words.data);
    survivors_lose_host(host, how);
    free(how);
}

void agents_advance(void)
{
    static int64_t beat;
    for (int64_t until = clock_now() + STARTING_SLICE; starting && clock_now() < until;)
        start_next();
    if (starting)
        loop_hurry();
    if (agents_are_in_process()) {
        agent_advance();
        return;
    }
    bool has_beaten = false;
    while (loop_reached(beat + briefing_heartbeat())) {
        beat = clock_now();
        has_beaten = true;
        for (int host = 0; host < started; host++)
            connection_beat(&links[host].connection);
    }
    for (int host = 0; doubtful && host < started; host++)
        if (links[host].beats_to_wait)
            judge_lost_host(&links[host], has_beaten);
}

/* If such a login has just succeeded, its agent finds its input closed, and cleans up. */
bool agents_abandon_logins(void)
{
    bool any = starting;
    starting = false;
    for (struct agent_link *link = links; link < links + started; link++) {
        if (link->connection.awaits_greeting && !link->is_over) {
            give_up_on(link);
            connection_close(&link->connection);
            kill(-link->pid, SIGTERM);
            any = true;
        }
    }
    return any;
}

/* Passes on the agent's own warnings, and leaves out the login's banners. */
static void show_warnings(struct byte_buffer *words)
{
    static const char start[] = "weir: ";
    buffer_add(words, "", 1);
    for (char *rest = words->data, *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, start, strlen(start)) == 0)
            output_notice(line + strlen(start), strlen(line + strlen(start)));
}

void agents_stop(void)
{
    if (agents_are_in_process())
        return;
    for (int host = 0; host < started; host++)
        loop_close(&links[host].connection.writer);
    int64_t deadline = clock_now() + TIME_TO_EXIT;
    for (struct agent_link *link = links; link < links + started; link++) {
        await_command(link, deadline);
        if (!link->is_lost)
            show_warnings(&link->words);
    }
}

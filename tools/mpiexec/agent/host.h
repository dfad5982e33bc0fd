/* What the agent's files share. Ranks are known here by their slots on the board. */
#pragma once

#include "base/error.h"
#include "boot/board.h"
#include "control/loop.h"
#include "control/orders.h"

extern struct agent_host {
    struct orders orders;
    void (*tell_front)(const struct control_message *);
    struct board *board;
    int board_descriptor;
    /* These are not read from the board, where a rank's stray write could change them. */
    int size;
    int *ranks;           /* by slot */
    pid_t group;          /* of all the ranks */
    struct table slots;   /* by pid, for the ranks that are alive: a pointer into `ranks` */
    struct table spawned; /* by pid: the mpiexec of each job that a rank has spawned */
    int started;          /* ranks, so far */
    bool outlives_deaths; /* the job goes on without a rank, and has not begun to end */
    int lifeline;         /* closing this kills the group */
} host;

#define TELL_FRONT(...) host.tell_front(&(struct control_message){.kind = __VA_ARGS__})

/* Sends a NOTICE or a FAILED. */
void tell_front_text(enum message_kind kind, int status, const char *format, ...) PRINTF_LIKE(3, 4);

/* " on HOST" if the job has several, for such a text. */
const char *where(void);

/* spawn.c */
void spawn_prepare(void);
bool spawn_next_rank(void); /* false if it has told the front why it could not */

/* environment.c. The result lasts until the next call. */
void environment_start(const char *job);
char **environment_of(int slot, int program);

/* pipes.c: the ranks' standard output and error, which are read while the front gives credit. */
void pipes_start(void);
void pipes_add(int slot, int stream, int descriptor);
void pipes_take_credit(int64_t bytes);
void pipes_close_stream(int stream);
bool pipes_are_open(void);
bool pipes_are_held_up(void);
bool pipes_drain(void); /* once the writers are dead; true when all is sent */

/* feed.c: the ranks' standard input. */
int feed_open(int slot);         /* what the rank reads */
void feed_close(int descriptor); /* once the rank has it */
bool feed_take(const char *data, size_t bytes);

/* requests.c: what ranks ask of other hosts. */
int requests_open(void (*on_look)(void)); /* returns the end that ranks write to */
bool requests_receive(const struct control_message *message);
void requests_excuse(int slot); /* from all fences, since it has died */

/* deaths.c: for a job that goes on after a death. */
void deaths_start(void);
bool deaths_take_exit(int slot, int how); /* false if it is no death; else this tells the front */
void deaths_watch_program(int slot);
void deaths_inspect(void);
void deaths_advance(void);
bool deaths_receive(const struct control_message *message);

/* agent.c */
void agent_tell_exit(int slot, int how);

/* leftovers.c: what the ranks started. */
bool leftovers_settled(void); /* after a good job: false while they are worth waiting for */
void leftovers_kill(void);

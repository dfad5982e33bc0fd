/* The front carries out the plan: it starts an agent for each host, relays the job's input and
 * output, and sees that the job ends as a whole. Hosts are known here by their places in the plan.
 */
#pragma once

#include "base/error.h"
#include "boot/board.h"
#include "control/connection.h"
#include "control/orders.h"
#include "plan.h"

/* supervise.c */
int front_run(void); /* returns the job's exit status */
bool front_receive(int host, const struct control_message *message); /* false if it is nonsense */
void front_fail(int status, const char *format, ...) PRINTF_LIKE(2, 3); /* the first one counts */
const char *front_name_rank(int rank); /* "rank 2 on node7", until the next call */
void front_note_exit(int rank, int code);

/* relay.c: the fences and look-ups that involve several agents. */
void relay_fence(int host);
bool relay_look_up(const struct control_message *message); /* or its answer */
void relay_excuse(int host);                               /* from fences, for good */
void relay_lose(int host);

/* survivors.c: for a job that goes on after a death. */
void survivors_start(void);
void survivors_brief(int host); /* of the deaths that came before its orders */
bool survivors_receive(const struct control_message *message);
bool survivors_take_exit(int rank, enum rank_state state); /* false if the rank has not died */
void survivors_note_mpi(void);                             /* some rank has called MPI_Init */
void survivors_lose_host(int host, const char *how);       /* once its ranks must be dead */
int survivors_status(void); /* what the job's status is if nothing else has failed */

/* other_jobs.c: the front's end of the job's herald. */
void other_jobs_answer(int rank, bool for_other_hosts);
void other_jobs_take_leave(bool aborted);

/* agents.c */
/* An agent kills its ranks after SILENT_BEATS_LIMIT beats without a word from the front. So this
 * many beats after the front has hung up on it, they are dead, whatever became of the link. */
enum { HOST_LOSS_BEATS = SILENT_BEATS_LIMIT + 4 };

bool agents_is_lost(int host);
bool agents_are_in_doubt(void); /* whether some lost host's ranks may still be alive */
bool agents_are_in_process(void);
void agents_start(void);
void agents_advance(void);
void agents_tell(int host, const struct control_message *message);
void agents_broadcast(const struct control_message *message);
void agents_tell_all(enum message_kind kind, int64_t number);
bool agents_abandon_logins(void); /* that have not yet led to an agent; true if there were any */
bool agents_have_answered(void);  /* the latest LAST_WORDS, FINISH or KILL, or are lost */
void agents_stop(void);

/* briefing.c */
void briefing_write(int host, struct byte_buffer *orders);
int64_t briefing_heartbeat(void);

/* login.c: the command that starts a host's agent, and what its failures mean. */
struct agent_command {
    struct strings words, environment;
};

struct agent_command login_command(int host); /* the caller frees the two arrays */
bool login_withholds(const char *entry);      /* of our environment, from srun */
char *login_describe_loss(int host, enum connection_end how, int wait_status, char *words);
void login_explain(int host, const struct connection *connection, enum connection_end how,
                   int wait_status, char *words);

/* input.c */
bool input_is_direct(void);
void input_start(void);
void input_taken(int host); /* or the host is lost */

/* What boot/ needs from whatever started the job, and the state that its files share.
 *
 * A launcher is foreign if it is not Weir's own mpiexec. Under one, ranks exchange values in
 * numbered rounds: in each, a rank puts at most one, and all fence. */
#pragma once

#include "boot/board.h"
#include "boot/herald_contact.h"

struct launcher {
    const char *name;
    void (*put)(int round, const void *value, size_t bytes);
    void (*fence)(void);
    /* The value is the caller's to free. */
    void *(*get)(int round, int rank, size_t *bytes);
    /* The launcher's idea of the placement, as "(vector,(0,4,128))", or NULL. The caller frees it.
     */
    char *(*mapping)(void);
    void (*abort)(int status);
    void (*finalize)(void);
    bool (*is_gone)(void);
    /* While true, the process may end without finalize(), and yet may still make requests. */
    void (*allow_exit)(bool allowed);
};

/* Each sets job.rank, job.size and job.appnum, or fails if the environment shows that the process
 * was not started that way. */
const struct launcher *pmi_connect(void);
const struct launcher *pmix_connect(void);
bool mpiexec_connect(void);
void singleton_connect(void);

extern struct boot {
    bool identified, started;
    const struct launcher *foreign; /* or NULL */
    int rounds;                     /* begun so far */
    struct board *board;
    int board_descriptor, host_memory;
    struct slot *_Atomic slot; /* this rank's. Sequentially consistent: it publishes the board. */
    struct host_map hosts;
    int host; /* this rank's */
} boot;

/* own.c: what mpiexec does in place of a foreign launcher. */
void mpiexec_join(void);
void mpiexec_fence(void);
size_t mpiexec_fetch_addresses(int rank, char *addresses);
void mpiexec_fetch_herald(bool for_other_hosts, struct herald_contact *contact);
void mpiexec_wake(void);                         /* to look at the board */
void mpiexec_tell(struct board_request request); /* one that gets no answer */

/* deaths.c: takes on mpiexec's fault tolerance, or ends the job if the launcher has none. */
void deaths_check_launcher(void);

/* foreign.c: learns which ranks share this host, and shares a board with them. */
void foreign_join(void);
const char *foreign_host_name(int host);
void *foreign_get(int round, int rank, size_t *bytes); /* from any thread */

/* Starts to watch for the end of the job: see watch.c. */
void watch_start(void);

/* Passing the board and the host's memory from the host's first rank to the others. */
int handover_listen(char *name, size_t room);
void handover_give(int listener);
void handover_take(const char *name, const uint8_t *secret);

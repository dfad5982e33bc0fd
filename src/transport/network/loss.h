/* Ends the endpoint of a peer that has left, and the job too, with one message, if it was lost.
 *
 * A transport may learn of that anywhere, so it only notes it, and a later poll acts. Many ranks
 * notice the same loss, and the launcher knows best why a rank died. So a rank holds its message
 * back for a moment, and is usually ended before it has to speak.
 *
 * Under fault tolerance a lost peer is only a suspect, which its launcher is asked to kill. */
#pragma once

#include "base/base.h"

enum loss_kind {
    LOSS_NONE,
    LOSS_FAREWELL,  /* it has left in good order */
    LOSS_DEPARTURE, /* it is gone without a word, which is no fault while MPI is being finalized */
    LOSS_SILENCE    /* its host does not answer */
};

extern struct losses {
    bool closing;
    bool fabric_busy; /* it may still hold a leaving peer's last packets */
    int64_t due;      /* when losses_settle() is to be called; INT64_MAX if nothing is noted */
} losses;

/* The first loss of a process stands, unless a later one shows that it left in good order. */
COLD void loss_note(int process, enum loss_kind kind, const char *cause, ...) PRINTF_LIKE(3, 4);

/* For a transport's close(). Returns whether a loss had been noted. */
bool loss_forget(int process);

/* Acts on the losses that are due; returns whether any was settled. */
COLD bool losses_settle(int64_t now);

/* Ends the job if this errno says that descriptors have run out, which is no fault of the peer. */
COLD void descriptors_check(int error);

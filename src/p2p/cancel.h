/* Messages that are never received. A cancellation names one that has left by its number, and the
 * receiver's answer tells whether it was still among the early arrivals. One that its receiver has
 * discarded, because the communicator was freed there, counts as cancelled too. */
#pragma once

#include "p2p/send.h"

void cancel_start(void);
int send_cancel(struct request *request);

/* Whether the send waits for the answer to a cancellation. */
bool send_is_cancelling(const struct request *request);

/* The same for a send that has begun, from a task or a handler too. */
void send_withdraw(struct send *send);

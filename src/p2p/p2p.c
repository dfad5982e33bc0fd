#include "p2p/p2p.h"

#include "base/error.h"
#include "boot/boot.h"
#include "p2p/bulk/outgoing.h"
#include "p2p/bulk/transfer.h"
#include "p2p/cancel.h"
#include "p2p/credit/held.h"
#include "p2p/credit/lender.h"
#include "p2p/ending.h"
#include "p2p/match/ask.h"
#include "p2p/trouble.h"

void p2p_start(void)
{
    if (job.size > 1 << SOURCE_BITS)
        fatal("the job has %d ranks, but the limit is %d", job.size, 1 << SOURCE_BITS);
    flows_start();
    receive_start();
    outgoing_start();
    transfer_start();
    credit_start();
    held_start();
    ask_start();
    cancel_start();
    ending_start();
    trouble_start();
}

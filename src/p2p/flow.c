#include "p2p/flow.h"

#include "p2p/bulk/transfer.h"
#include "p2p/credit/held.h"
#include "p2p/credit/lender.h"
#include "p2p/match/ask.h"
#include "p2p/trouble.h"

#include <stdlib.h>

struct flow *flow_open(struct endpoint *endpoint)
{
    struct flow *flow = endpoint->flow = memory_zeroed(1, sizeof *flow);
    flow->endpoint = endpoint;
    credit_open(flow);
    return flow;
}

static void on_ended(struct endpoint *endpoint)
{
    struct flow *flow = endpoint->flow;
    if (endpoint->state == ENDPOINT_FAILED)
        contexts_note_death();
    if (!flow)
        return;
    holdings_drop(flow);
    while (!list_empty(&flow->sends))
        send_strand(CONTAINER_OF(flow->sends.first, struct send, flow_link));
    transfers_strand(flow);
    holders_drop(flow);
    credit_close(flow);
    free(flow->copy_paths);
    free(flow);
    endpoint->flow = NULL;
}

void flows_start(void)
{
    static struct endpoint_watcher watcher = {.ended = on_ended};
    endpoint_watch(&watcher);
}

/* Joins the agents' fences, and passes look-ups between them. Neither waits for a lost host. */
#include "base/table.h"
#include "front/front.h"

static struct table arrived, excused; /* by host; none is in both */
static struct table unanswered;       /* by the rank that asks: the host that has been asked */

static void pass_fence_if_full(void)
{
    if (!arrived.count || arrived.count + excused.count < (size_t)plan.host_count)
        return;
    table_clear(&arrived);
    agents_tell_all(MESSAGE_FENCE, 0);
}

void relay_fence(int host)
{
    if (!table_get(&excused, (uint64_t)host))
        table_put(&arrived, (uint64_t)host, &plan.hosts[host]);
    pass_fence_if_full();
}

void relay_excuse(int host)
{
    table_remove(&arrived, (uint64_t)host);
    table_put(&excused, (uint64_t)host, &plan.hosts[host]);
    pass_fence_if_full();
}

static void answer_with_nothing(int rank)
{
    agents_tell(plan.placement[rank].host,
                &(struct control_message){MESSAGE_ADDRESSES, rank, .data = ""});
}

bool relay_look_up(const struct control_message *message)
{
    int host = plan.placement[message->rank].host;
    if (message->kind == MESSAGE_ADDRESSES) {
        table_remove(&unanswered, (uint64_t)message->rank);
        agents_tell(host, message);
    } else if (message->number < 0 || message->number >= plan.ranks) {
        return false;
    } else if (agents_is_lost(host)) {
        answer_with_nothing((int)message->number);
    } else {
        table_put(&unanswered, (uint64_t)message->number, &plan.hosts[host]);
        agents_tell(host, message);
    }
    return true;
}

void relay_lose(int host)
{
    relay_excuse(host);
    TABLE_EACH (entry, &unanswered)
        if (entry->value == &plan.hosts[host])
            answer_with_nothing((int)entry->key);
}

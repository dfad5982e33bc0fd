/* Over a stream, a payload beyond the eager limit may go right behind its envelope, to save a round
 * trip. That needs no credit: a receiver with no receive posted drops the payload, and asks for it
 * later. So it is done only while that peer's receives have been coming first. */
#pragma once

#include "p2p/send.h"

enum { PROMPT_MATCHES_NEEDED = 4 };

static inline bool send_goes_ahead(const struct send *send)
{
    /* Beyond a mebibyte, a round trip hardly counts. */
    return send->to->transport->send_raw && send->state == SEND_LEAVING && !send->data.type &&
           send->data.bytes > 4 * KIB && send->data.bytes <= MIB &&
           settings.progress == PROGRESS_AUTO && !settings.check &&
           send->to->flow->prompt_matches == PROMPT_MATCHES_NEEDED;
}

static inline void ahead_note_match(struct flow *flow, bool prompt)
{
    flow->prompt_matches =
        prompt ? (uint8_t)MIN(flow->prompt_matches + 1, PROMPT_MATCHES_NEEDED) : 0;
}

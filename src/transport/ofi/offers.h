/* Which of libfabric's offers to try, and in what order. */
#pragma once

#include "transport/network/interface.h"
#include "transport/ofi/library.h"
#include "transport/ofi/ofi.h"

/* Best first. */
enum offer_class {
    OFFER_HARDWARE,
    OFFER_HARDWARE_POLLED, /* psm3, which cannot wake a sleeper, on an adapter that verbs also has
                            */
    OFFER_SOFTWARE,
    OFFER_LAST_RESORT /* reliability emulated over datagrams */
};

struct offer {
    struct fi_info *info;
    enum offer_class class;
    struct adapter adapter;
    const struct interface *interface; /* NULL unless it is addressed by IP */
    int position;                      /* in libfabric's list */
    bool beside_best;                  /* on the same network as the best, and as fast */
};

struct offers {
    int count;
    struct offer *each;
    struct fi_info *list;
    struct interfaces external, allowed;
};

struct offers offers_gather(const struct fabric_wish *wish);
void offers_free(struct offers *offers);

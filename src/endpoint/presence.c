#include "endpoint/presence.h"

static struct presence unshared;

struct attention attention = {.own = &unshared};

void helper_unpark(void)
{
    atomic_store(&attention.helper_parked, false);
    bell_ring(&attention.own->helper);
}

/* Which ranks of this job are known here to have died. */
#pragma once

#include "diagnose/rank_set.h"

int dead_rank_count(void);

/* Tidy. The caller frees it. */
struct rank_set dead_ranks(void);

/* These take over what rank 0 and a host's first rank do. */
int lowest_living_rank(void);
bool is_first_living_on_host(void);

/* Probes. An early arrival is found at once. A held send has to be asked for, which outlasts one
 * call of MPI_Iprobe, so while a context has holders it remembers the patterns that were probed.
 *
 * Invariant: what a pattern has found is what a receive with that pattern would get, unless an
 * early arrival matches too. A receive that could take it, or its cancellation, clears it. Nothing
 * else does, and a pattern is forgotten only after every holder has answered for it, so a program
 * can cycle through any number of them. */
#pragma once

#include "p2p/match/early.h"

/* What a probe tells of a message. */
struct sighting {
    int peer, source, tag;
    int64_t bytes;
    int round; /* of a synchronous send, or -1 */
};

struct probes {
    struct table by_pattern;
    struct queue unanswered; /* patterns that have found nothing */
    struct queue found;      /* the envelopes that the others have found */
    int64_t unanswered_count;
};

/* Looks once, without making progress. */
bool probe_look(const struct route *from, struct sighting *sighting);

bool p2p_iprobe(const struct route *from, struct sighting *sighting);
int p2p_probe(const struct route *from, struct sighting *sighting);

/* The error, if any, of a non-blocking probe that has found nothing. */
int probe_error(const struct route *from);

/* Matched probes. They set `*claimant`, which must stay in place until receive_claimed(). */
bool p2p_improbe(const struct route *from, struct arrival **claimant);
int p2p_mprobe(const struct route *from, struct arrival **claimant);

/* An offer matches no receive. `first` says that it is the earliest of all that its sender holds.
 */
void probes_report(struct context *context, int process, const struct rts *offer, bool first);

/* Clears what was found that this pattern matches. */
void probes_clear_found(struct context *context, int source, int tag);

void probes_free(struct context *context);

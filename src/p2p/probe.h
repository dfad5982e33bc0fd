/* Probes. An early arrival is found at once. A held send has to be asked for, which outlasts one
 * call of MPI_Iprobe, so while a context has holders it keeps a small table of recent patterns.
 *
 * Invariant: what a pattern has found is what a receive with that pattern would get, unless an
 * early arrival matches too. A receive that could take it, or its cancellation, clears it. */
#pragma once

#include "p2p/early.h"

/* What a probe tells of a message. */
struct sighting {
    int peer, source, tag;
    int64_t bytes;
};

struct probe {
    int peer, source, tag;
    uint64_t order; /* among the context's posted receives */
    int64_t entered_at;
    bool found;
    struct sighting sighting;
};

/* Looks once, without making progress. */
bool probe_look(const struct route *from, struct sighting *sighting);

bool p2p_iprobe(const struct route *from, struct sighting *sighting);
void p2p_probe(const struct route *from, struct sighting *sighting);

/* Matched probes. They set `*claimant`, which must stay in place until receive_claimed(). */
bool p2p_improbe(const struct route *from, struct arrival **claimant);
void p2p_mprobe(const struct route *from, struct arrival **claimant);

/* For ask.c and receive.c. */
struct probe *probe_next(const struct context *context, int source, uint64_t cursor);
void probe_report(struct context *context, uint64_t order, const struct endpoint *from,
                  const struct announcement *offer);
void probes_note_receive(struct context *context, int source, int tag);

/* Clears what was found at this source; frees the table if the context has no holders left. */
void probes_forget(struct context *context, int source);

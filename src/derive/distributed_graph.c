/* MPI_Dist_graph_create: any rank may name any edge, and both of its ends must learn of it. Edges
 * travel as in Bruck's all-to-all, so a rank talks to about 2 log p others and holds only the edges
 * that pass through it. */
#include "base/error.h"
#include "coll/coll.h"
#include "comm/topology.h"
#include "derive/derive.h"

#include <stdlib.h>

/* An edge on its way to one of its ends. */
struct graph_parcel {
    struct edge edge;
    int to;
    int64_t origin, index; /* the rank that named it, and its place among that rank's edges */
};

struct graph_parcels {
    struct graph_parcel *all;
    int64_t count;
};

static struct graph_parcels parcels_address(const struct edge *edges, int64_t count, int rank)
{
    struct graph_parcels parcels = {memory_zeroed(2 * (size_t)count + 1, sizeof *parcels.all), 0};
    for (int64_t i = 0; i < count; i++) {
        struct edge edge = edges[i];
        parcels.all[parcels.count++] = (struct graph_parcel){edge, edge.source, rank, i};
        if (edge.destination != edge.source)
            parcels.all[parcels.count++] = (struct graph_parcel){edge, edge.destination, rank, i};
    }
    return parcels;
}

/* Sends to the rank `distance` above ours, and receives from the one as far below. */
static int shift(struct comm *comm, int distance, struct data out, struct data in)
{
    return coll_shift(comm, (comm->rank + distance) % comm->size, out,
                      (comm->rank + comm->size - distance) % comm->size, in);
}

/* Passes on the parcels whose remaining distance has `bit` set. */
static int parcels_forward(struct graph_parcels *parcels, struct comm *comm, int bit)
{
    const int64_t each = sizeof *parcels->all;
    struct graph_parcel *out = memory_zeroed((size_t)parcels->count + 1, each);
    int64_t kept = 0, leaving = 0, coming = 0;
    for (int64_t i = 0; i < parcels->count; i++) {
        int distance = (parcels->all[i].to + comm->size - comm->rank) % comm->size;
        *(distance & bit ? &out[leaving++] : &parcels->all[kept++]) = parcels->all[i];
    }
    int error = shift(comm, bit, data_of_bytes(&leaving, sizeof leaving),
                      data_of_bytes(&coming, sizeof coming));
    if (error != MPI_SUCCESS)
        coming = 0;
    parcels->count = kept + coming;
    parcels->all = memory_resize(parcels->all, (size_t)((parcels->count + 1) * each));
    if (error == MPI_SUCCESS)
        error = shift(comm, bit, data_of_bytes(out, leaving * each),
                      data_of_bytes(parcels->all + kept, coming * each));
    free(out);
    return error;
}

static int order_as_named(const void *one, const void *other)
{
    const struct graph_parcel *a = one, *b = other;
    int64_t difference = a->origin != b->origin ? a->origin - b->origin : a->index - b->index;
    return (difference > 0) - (difference < 0);
}

static struct topology *topology_of_edges(const struct graph_parcels *in, int rank, bool weighted)
{
    int sources = 0, destinations = 0;
    for (int64_t i = 0; i < in->count; i++) {
        sources += in->all[i].edge.destination == rank;
        destinations += in->all[i].edge.source == rank;
    }
    struct topology *graph = topology_of_degrees(sources, destinations, weighted);
    for (int64_t i = in->count - 1; i >= 0; i--) {
        const struct edge *edge = &in->all[i].edge;
        if (edge->destination == rank) {
            graph->neighbours.sources[--sources] = edge->source;
            if (weighted)
                graph->source_weights[sources] = edge->weight;
        }
        if (edge->source == rank) {
            graph->neighbours.destinations[--destinations] = edge->destination;
            if (weighted)
                graph->destination_weights[destinations] = edge->weight;
        }
    }
    return graph;
}

int derive_distributed_graph(struct comm *comm, const struct edge *edges, int64_t count,
                             bool weighted)
{
    struct graph_parcels parcels = parcels_address(edges, count, comm->rank);
    int error = MPI_SUCCESS;
    for (int bit = 1; bit < comm->size && error == MPI_SUCCESS; bit *= 2)
        error = parcels_forward(&parcels, comm, bit);
    if (error == MPI_SUCCESS) {
        qsort(parcels.all, (size_t)parcels.count, sizeof *parcels.all, order_as_named);
        topology_attach(comm, topology_of_edges(&parcels, comm->rank, weighted));
    }
    free(parcels.all);
    return error;
}

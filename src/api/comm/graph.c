/* Graph and distributed graph topologies. */
#include "api/comm/arguments.h"
#include "api_calls.h"
#include "derive/derive.h"

#include <stdlib.h>

int api_topo_test(struct comm *comm, int *status)
{
    *status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

static int graph_argument(const struct comm *comm)
{
    return topology_argument(comm, MPI_GRAPH, "graph");
}

static int nodes_argument(const struct comm *comm, int nnodes, const int ends[], const int edges[])
{
    TRY(intracomm_argument(comm));
    TRY(index_argument(nnodes, comm->size + 1, MPI_ERR_ARG, "nnodes"));
    TRY(array_argument(ends, nnodes, "index"));
    int end = 0;
    for (int node = 0; node < nnodes; end = ends[node++])
        if (ends[node] < end)
            return fail(MPI_ERR_ARG, "index[%d] is %d, but must be at least %d", node, ends[node],
                        end);
    return ranks_argument(edges, end, nnodes, "edges");
}

int api_graph_create(struct comm *comm_old, int nnodes, const int indx[], const int edges[],
                     int reorder, MPI_Comm *comm_graph)
{
    (void)reorder;
    *comm_graph = MPI_COMM_NULL;
    TRY(nodes_argument(comm_old, nnodes, indx, edges));
    struct comm *comm;
    TRY(derive_prefix(comm_old, nnodes, &comm));
    if (comm)
        topology_attach(comm, topology_of_graph(nnodes, indx, edges, comm->rank));
    return child_return(comm, comm_old, comm_graph);
}

int api_graph_map(struct comm *comm, int nnodes, const int indx[], const int edges[], int *newrank)
{
    TRY(nodes_argument(comm, nnodes, indx, edges));
    *newrank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int api_graphdims_get(struct comm *comm, int *nnodes, int *nedges)
{
    TRY(graph_argument(comm));
    *nnodes = comm->size;
    *nedges = graph_first_edge(comm->topology, comm->size);
    return MPI_SUCCESS;
}

int api_graph_get(struct comm *comm, int maxindex, int maxedges, int indx[], int edges[])
{
    int nnodes, nedges;
    TRY(api_graphdims_get(comm, &nnodes, &nedges));
    TRY(integers_return(comm->topology->ends, nnodes, indx, maxindex, "index"));
    return integers_return(comm->topology->edges, nedges, edges, maxedges, "edges");
}

int api_graph_neighbors_count(struct comm *comm, int rank, int *nneighbors)
{
    TRY(graph_argument(comm));
    TRY(rank_argument(rank, comm, "rank"));
    *nneighbors = comm->topology->ends[rank] - graph_first_edge(comm->topology, rank);
    return MPI_SUCCESS;
}

int api_graph_neighbors(struct comm *comm, int rank, int maxneighbors, int neighbors[])
{
    int count;
    TRY(api_graph_neighbors_count(comm, rank, &count));
    return integers_return(comm->topology->edges + graph_first_edge(comm->topology, rank), count,
                           neighbors, maxneighbors, "neighbors");
}

static int weights_argument(const int weights[], int64_t count, const char *name)
{
    if (weights == MPI_UNWEIGHTED || count == 0)
        return MPI_SUCCESS;
    if (!weights || weights == MPI_WEIGHTS_EMPTY)
        return fail(MPI_ERR_ARG, "%s is empty, but must hold %lld weights", name, (long long)count);
    for (int64_t i = 0; i < count; i++)
        if (weights[i] < 0)
            return fail(MPI_ERR_ARG, "%s[%lld] is %d, but must not be negative", name, (long long)i,
                        weights[i]);
    return MPI_SUCCESS;
}

static int hints_argument(const struct comm *parent, MPI_Info info, struct info **given)
{
    TRY(intracomm_argument(parent));
    return info_argument(info, given);
}

static int duplicate_with_hints(struct comm *parent, const struct info *given, struct comm **comm)
{
    TRY(derive_private(parent, comm));
    if (given)
        comm_update_hints(*comm, given);
    return MPI_SUCCESS;
}

int api_dist_graph_create_adjacent(struct comm *comm_old, int indegree, const int sources[],
                                   const int sourceweights[], int outdegree,
                                   const int destinations[], const int destweights[], MPI_Info info,
                                   int reorder, MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    *comm_dist_graph = MPI_COMM_NULL;
    struct info *given;
    TRY(hints_argument(comm_old, info, &given));
    TRY(size_argument(indegree, "indegree"));
    TRY(size_argument(outdegree, "outdegree"));
    TRY(ranks_argument(sources, indegree, comm_old->size, "sources"));
    TRY(ranks_argument(destinations, outdegree, comm_old->size, "destinations"));
    TRY(weights_argument(sourceweights, indegree, "sourceweights"));
    TRY(weights_argument(destweights, outdegree, "destweights"));
    bool weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    if (indegree && outdegree && !weighted && sourceweights != destweights)
        return fail(MPI_ERR_ARG, "MPI_UNWEIGHTED must be given for both directions or neither");

    struct comm *comm;
    TRY(duplicate_with_hints(comm_old, given, &comm));
    struct topology *graph = topology_of_degrees(indegree, outdegree, weighted);
    for (int i = 0; i < indegree; i++) {
        graph->neighbours.sources[i] = sources[i];
        if (weighted)
            graph->source_weights[i] = sourceweights[i];
    }
    for (int i = 0; i < outdegree; i++) {
        graph->neighbours.destinations[i] = destinations[i];
        if (weighted)
            graph->destination_weights[i] = destweights[i];
    }
    topology_attach(comm, graph);
    return child_return(comm, comm_old, comm_dist_graph);
}

int api_dist_graph_create(struct comm *comm_old, int n, const int sources[], const int degrees[],
                          const int destinations[], const int weights[], MPI_Info info, int reorder,
                          MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    *comm_dist_graph = MPI_COMM_NULL;
    struct info *given;
    TRY(hints_argument(comm_old, info, &given));
    TRY(size_argument(n, "n"));
    TRY(ranks_argument(sources, n, comm_old->size, "sources"));
    TRY(array_argument(degrees, n, "degrees"));
    int64_t count = 0;
    for (int i = 0; i < n; count += degrees[i++])
        TRY(size_argument(degrees[i], "a degree"));
    TRY(ranks_argument(destinations, count, comm_old->size, "destinations"));
    TRY(weights_argument(weights, count, "weights"));

    struct comm *comm;
    TRY(duplicate_with_hints(comm_old, given, &comm));
    bool weighted = weights != MPI_UNWEIGHTED;
    struct edge *edges = memory_zeroed(count, sizeof *edges);
    int64_t next = 0;
    for (int i = 0; i < n; i++)
        for (int64_t end = next + degrees[i]; next < end; next++)
            edges[next] =
                (struct edge){sources[i], destinations[next], weighted ? weights[next] : 0};
    int error = derive_distributed_graph(comm, edges, count, weighted);
    free(edges);
    if (error == MPI_SUCCESS)
        return child_return(comm, comm_old, comm_dist_graph);
    comm_release(comm);
    return error;
}

int api_dist_graph_neighbors_count(struct comm *comm, int *indegree, int *outdegree, int *weighted)
{
    TRY(topology_argument(comm, MPI_DIST_GRAPH, "distributed graph"));
    *indegree = comm->neighbours->source_count;
    *outdegree = comm->neighbours->destination_count;
    *weighted = comm->topology->source_weights != NULL;
    return MPI_SUCCESS;
}

static int weights_return(const int *from, int count, int *to, int room, const char *name)
{
    if (!from || to == MPI_UNWEIGHTED)
        return MPI_SUCCESS;
    return integers_return(from, count, to == MPI_WEIGHTS_EMPTY ? NULL : to, room, name);
}

int api_dist_graph_neighbors(struct comm *comm, int maxindegree, int sources[], int sourceweights[],
                             int maxoutdegree, int destinations[], int destweights[])
{
    int in, out, weighted;
    TRY(api_dist_graph_neighbors_count(comm, &in, &out, &weighted));
    const struct topology *graph = comm->topology;
    TRY(integers_return(graph->neighbours.sources, in, sources, maxindegree, "sources"));
    TRY(integers_return(graph->neighbours.destinations, out, destinations, maxoutdegree,
                        "destinations"));
    TRY(weights_return(graph->source_weights, in, sourceweights, maxindegree, "sourceweights"));
    return weights_return(graph->destination_weights, out, destweights, maxoutdegree,
                          "destweights");
}

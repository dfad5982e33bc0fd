/* Cartesian topologies. */
#include "api/comm/arguments.h"
#include "api_calls.h"
#include "derive/derive.h"

#include <stdlib.h>

static int grid_argument(const struct comm *comm)
{
    return topology_argument(comm, MPI_CART, "Cartesian");
}

/* The product of the extents that are not 0, saturated past any int. */
static int extents_argument(int ndims, const int dims[], int least, int64_t *product)
{
    if (ndims < 0)
        return fail(MPI_ERR_DIMS, "ndims is %d, but must not be negative", ndims);
    TRY(array_argument(dims, ndims, "dims"));
    *product = 1;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < least)
            return fail(MPI_ERR_DIMS, "dims[%d] is %d, but must be at least %d", i, dims[i], least);
        *product = MIN(*product * MAX(dims[i], 1), (int64_t)INT32_MAX + 1);
    }
    return MPI_SUCCESS;
}

int api_dims_create(int nnodes, int ndims, int dims[])
{
    int64_t fixed;
    TRY(extents_argument(ndims, dims, 0, &fixed));
    if (nnodes < 1)
        return fail(MPI_ERR_ARG, "nnodes is %d, but must be at least 1", nnodes);
    int open = 0;
    for (int i = 0; i < ndims; i++)
        open += dims[i] == 0;
    if (open ? nnodes % fixed != 0 : nnodes != fixed)
        return fail(MPI_ERR_DIMS, "nnodes is %d, but must be %s%lld, the product of the given dims",
                    nnodes, open ? "a multiple of " : "", (long long)fixed);
    int *factors = memory_zeroed(open, sizeof *factors);
    grid_balance((int)(nnodes / fixed), open, factors);
    for (int i = 0, next = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = factors[next++];
    free(factors);
    return MPI_SUCCESS;
}

static int shape_argument(const struct comm *comm, int ndims, const int dims[], const int periods[],
                          int64_t *size)
{
    TRY(intracomm_argument(comm));
    TRY(extents_argument(ndims, dims, 1, size));
    TRY(array_argument(periods, ndims, "periods"));
    if (*size > comm->size)
        return fail(MPI_ERR_DIMS, "dims make a grid of %lld ranks, but the communicator has %d",
                    (long long)*size, comm->size);
    return MPI_SUCCESS;
}

int api_cart_create(struct comm *comm_old, int ndims, const int dims[], const int periods[],
                    int reorder, MPI_Comm *comm_cart)
{
    (void)reorder;
    *comm_cart = MPI_COMM_NULL;
    int64_t size;
    TRY(shape_argument(comm_old, ndims, dims, periods, &size));
    struct comm *comm;
    TRY(derive_prefix(comm_old, (int)size, &comm));
    if (comm)
        topology_attach(comm, topology_of_grid(ndims, dims, periods, comm->rank));
    return child_return(comm, comm_old, comm_cart);
}

int api_cart_map(struct comm *comm, int ndims, const int dims[], const int periods[], int *newrank)
{
    int64_t size;
    TRY(shape_argument(comm, ndims, dims, periods, &size));
    *newrank = comm->rank < size ? comm->rank : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

int api_cart_sub(struct comm *comm, const int remain_dims[], MPI_Comm *newcomm)
{
    *newcomm = MPI_COMM_NULL;
    TRY(grid_argument(comm));
    const struct topology *grid = comm->topology;
    int count = grid->dimension_count, kept = 0, color = 0;
    TRY(array_argument(remain_dims, count, "remain_dims"));
    int *coordinates = memory_zeroed(3 * (size_t)count, sizeof(int));
    int *extents = coordinates + count, *periodic = extents + count;
    grid_coordinates(grid, comm->rank, coordinates);
    for (int i = 0; i < count; i++) {
        if (remain_dims[i]) {
            extents[kept] = grid->extents[i];
            periodic[kept++] = grid->periodic[i];
        } else {
            color = color * grid->extents[i] + coordinates[i];
        }
    }
    struct comm *child;
    int error = derive_split(comm, color, 0, &child);
    if (error == MPI_SUCCESS)
        topology_attach(child, topology_of_grid(kept, extents, periodic, child->rank));
    free(coordinates);
    return error != MPI_SUCCESS ? error : child_return(child, comm, newcomm);
}

int api_cartdim_get(struct comm *comm, int *ndims)
{
    TRY(grid_argument(comm));
    *ndims = comm->topology->dimension_count;
    return MPI_SUCCESS;
}

int api_cart_coords(struct comm *comm, int rank, int maxdims, int coords[])
{
    TRY(grid_argument(comm));
    TRY(rank_argument(rank, comm, "rank"));
    int count = comm->topology->dimension_count;
    if (maxdims < count)
        return fail(MPI_ERR_ARG, "maxdims is %d, but the grid has %d dimensions", maxdims, count);
    TRY(array_argument(coords, count, "coords"));
    grid_coordinates(comm->topology, rank, coords);
    return MPI_SUCCESS;
}

int api_cart_get(struct comm *comm, int maxdims, int dims[], int periods[], int coords[])
{
    TRY(api_cart_coords(comm, comm->rank, maxdims, coords));
    const struct topology *grid = comm->topology;
    TRY(integers_return(grid->extents, grid->dimension_count, dims, maxdims, "dims"));
    return integers_return(grid->periodic, grid->dimension_count, periods, maxdims, "periods");
}

int api_cart_rank(struct comm *comm, const int coords[], int *rank)
{
    TRY(grid_argument(comm));
    const struct topology *grid = comm->topology;
    TRY(array_argument(coords, grid->dimension_count, "coords"));
    int found = 0;
    for (int i = 0; i < grid->dimension_count; i++) {
        found = grid_step(grid, found, i, coords[i]);
        if (found < 0)
            return fail(MPI_ERR_ARG, "coords[%d] is %d, but must be from 0 to %d", i, coords[i],
                        grid->extents[i] - 1);
    }
    *rank = found;
    return MPI_SUCCESS;
}

int api_cart_shift(struct comm *comm, int direction, int disp, int *rank_source, int *rank_dest)
{
    TRY(grid_argument(comm));
    TRY(index_argument(direction, comm->topology->dimension_count, MPI_ERR_ARG, "direction"));
    int source = grid_step(comm->topology, comm->rank, direction, -(int64_t)disp);
    int destination = grid_step(comm->topology, comm->rank, direction, disp);
    *rank_source = source < 0 ? MPI_PROC_NULL : source;
    *rank_dest = destination < 0 ? MPI_PROC_NULL : destination;
    return MPI_SUCCESS;
}

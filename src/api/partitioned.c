/* Partitioned communication. */
#include "partitioned/partitioned.h"
#include "api/call.h"
#include "api_calls.h"
#include "comm/info.h"

static int init(struct partitioned_plan plan, MPI_Datatype datatype, struct comm *comm,
                MPI_Info info_handle, MPI_Request *request)
{
    struct info *info;
    int64_t elements;
    if (plan.partitions < 1)
        return fail(MPI_ERR_ARG, "partitions is %d, but must be at least 1", plan.partitions);
    TRY(count_argument(plan.count, "count"));
    TRY(datatype_argument(datatype, "datatype", &plan.type));
    if (__builtin_mul_overflow(plan.count, (int64_t)plan.partitions, &elements))
        return fail(MPI_ERR_COUNT, "%d partitions of %lld elements overflow", plan.partitions,
                    (long long)plan.count);
    TRY(buffer_argument(plan.buffer, elements, plan.type, "buf"));
    if (plan.rank != MPI_PROC_NULL)
        TRY(rank_argument(plan.rank, comm, plan.sending ? "dest" : "source"));
    TRY(tag_argument(plan.tag, "tag"));
    TRY(info_argument(info_handle, &info));
    *request = request_publish(partitioned_new(&plan, comm));
    return MPI_SUCCESS;
}

int api_psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype,
                   int dest, int tag, struct comm *comm, MPI_Info info, MPI_Request *request)
{
    return init((struct partitioned_plan){true, (void *)buf, partitions, count, NULL, dest, tag},
                datatype, comm, info, request);
}

int api_precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                   int tag, struct comm *comm, MPI_Info info, MPI_Request *request)
{
    return init((struct partitioned_plan){false, buf, partitions, count, NULL, dest, tag}, datatype,
                comm, info, request);
}

/* Marks the partitions `list[first..last]`, or `first..last` themselves if there is no list. */
static int mark_ready(struct request *request, const int *list, int first, int last)
{
    struct partitioned *send;
    TRY(partitioned_of(request, true, &send));
    /* A bad number must not leave the others half done. Only a repeat shows in the second pass. */
    for (int64_t i = first; i <= last; i++)
        TRY(partitioned_check_ready(send, list ? list[i] : (int)i));
    for (int64_t i = first; i <= last; i++) {
        if (list)
            TRY(partitioned_check_ready(send, list[i]));
        partitioned_ready(send, list ? list[i] : (int)i);
    }
    return MPI_SUCCESS;
}

static int ready(MPI_Request handle, const int *list, int first, int last)
{
    struct request *request;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, handle, "request", &request));
    return call_blame(request->target, mark_ready(request, list, first, last));
}

int api_pready(int partition, MPI_Request request)
{
    return ready(request, NULL, partition, partition);
}

int api_pready_range(int partition_low, int partition_high, MPI_Request request)
{
    if (partition_low > partition_high)
        return fail(MPI_ERR_ARG, "partition_low is %d, but must not exceed partition_high, %d",
                    partition_low, partition_high);
    return ready(request, NULL, partition_low, partition_high);
}

int api_pready_list(int length, const int array_of_partitions[], MPI_Request request)
{
    TRY(count_argument(length, "length"));
    if (length > 0)
        TRY(pointer_argument(array_of_partitions, "array_of_partitions"));
    return ready(request, array_of_partitions, 0, length - 1);
}

int api_parrived(MPI_Request request, int partition, int *flag)
{
    struct request *found;
    struct partitioned *receive;
    if (request == MPI_REQUEST_NULL) {
        *flag = true;
        return MPI_SUCCESS;
    }
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, request, "request", &found));
    TRY(call_blame(found->target, partitioned_of(found, false, &receive)));
    return call_blame(found->target, partitioned_arrived(receive, partition, flag));
}

/* Starting, cancelling and freeing requests; generalized requests. */
#include "api/p2p/request.h"
#include "api/ending.h"
#include "api_calls.h"

#include <stdlib.h>

int api_start(MPI_Request *request)
{
    struct request *found;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, *request, "request", &found));
    int error;
    if (!found->persistent)
        error = fail(MPI_ERR_REQUEST, "the request is not persistent, so it cannot be started");
    else if (found->active)
        error =
            fail(MPI_ERR_REQUEST, "the request is still active: wait for it before starting it");
    else
        error = found->kind->start(found);
    return error == MPI_SUCCESS ? error : call_blame(found->target, error);
}

int api_startall(int count, MPI_Request array_of_requests[])
{
    TRY(request_array_argument(count, array_of_requests));
    for (int i = 0; i < count; i++)
        TRY(api_start(&array_of_requests[i]));
    return MPI_SUCCESS;
}

int api_cancel(MPI_Request *request)
{
    struct request *found;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, *request, "request", &found));
    int error;
    if (!found->active)
        error = fail(MPI_ERR_REQUEST, "the request is not active, so there is nothing to cancel");
    else if (!found->kind->cancel)
        error = fail(MPI_ERR_REQUEST, "only sends, receives and generalized requests can be "
                                      "cancelled");
    else
        error = found->kind->cancel(found);
    return call_blame(found->target, error);
}

int api_request_free(MPI_Request *request)
{
    struct request *found;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, *request, "request", &found));
    if (found->active && !found->done && found->kind->must_be_waited_for)
        return call_blame(found->target,
                          fail(MPI_ERR_REQUEST, "the request is active, and of a kind that must be "
                                                "completed with a wait or test call"));
    recorded_operations_begin(); /* they may need a communicator that only this request holds */
    if (found->active && !found->done && found->holds_comm && !found->join)
        request_outlive_handle(found, (struct comm *)found->target);
    return request_release(request, found);
}

struct generalized {
    struct request request;
    uint32_t handle; /* stays valid for MPI_Grequest_complete after MPI_Request_free */
    bool freed;
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
};

static int callback_error(int error, const char *which)
{
    return error == MPI_SUCCESS
               ? error
               : fail(error, "the %s function of a generalized request returned this error", which);
}

static void generalized_blocker(struct request *request, struct blocker *blocker)
{
    (void)request;
    blocker->cause = CAUSE_PROGRAM;
}

static int generalized_query(struct request *request)
{
    const struct generalized *generalized = (struct generalized *)request;
    MPI_Status status = {.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
    int error = MPI_SUCCESS;
    if (generalized->query)
        UNLOCKED(error = generalized->query(generalized->state, &status));
    request->has_envelope = true;
    request->source = status.MPI_SOURCE;
    request->tag = status.MPI_TAG;
    request->bytes = abi_status_bytes(&status);
    request->cancelled = abi_status_cancelled(&status);
    return callback_error(error, "query");
}

static int generalized_cancel(struct request *request)
{
    const struct generalized *generalized = (struct generalized *)request;
    int error = MPI_SUCCESS, complete = request->done;
    if (generalized->cancel)
        UNLOCKED(error = generalized->cancel(generalized->state, complete));
    return callback_error(error, "cancel");
}

const struct request_kind generalized_kind = {
    .blocker = generalized_blocker, .cancel = generalized_cancel, .finish = generalized_query};

int generalized_free(struct request *request)
{
    struct generalized *generalized = (struct generalized *)request;
    generalized->freed = true;
    if (!request->done)
        return MPI_SUCCESS;
    handle_free(generalized->handle);
    int error = MPI_SUCCESS;
    if (generalized->free)
        UNLOCKED(error = generalized->free(generalized->state));
    free(generalized);
    return callback_error(error, "free");
}

int api_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                       MPI_Request *request)
{
    struct generalized *generalized = memory_allocate(sizeof *generalized);
    *generalized = (struct generalized){
        .query = query_fn, .free = free_fn, .cancel = cancel_fn, .state = extra_state};
    request_init(&generalized->request, &generalized_kind);
    request_activate(&generalized->request);
    *request = request_publish(&generalized->request);
    generalized->handle = HANDLE_VALUE(*request);
    engine.generalized_pending++;
    return MPI_SUCCESS;
}

int api_grequest_complete(MPI_Request request)
{
    struct request *found;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, request, "request", &found));
    if (found->kind != &generalized_kind || found->done)
        return fail(MPI_ERR_REQUEST, "the request is not a generalized one that is still pending");
    engine.generalized_pending--;
    request_complete(found);
    return ((struct generalized *)found)->freed ? generalized_free(found) : MPI_SUCCESS;
}

int api_test_cancelled(const MPI_Status *status, int *flag)
{
    *flag = abi_status_cancelled(status);
    return MPI_SUCCESS;
}

/* The wait and test family, and MPI_Request_get_status*, which look without consuming. */
#include "api/p2p/request.h"
#include "api_calls.h"
#include "p2p/trouble.h"

enum manner { WAIT, TEST, LOOK };

/* Sets `*request` to NULL if the handle is null or inactive. */
ALWAYS_INLINE int active_argument(MPI_Request handle, struct request **request)
{
    *request = NULL;
    if (handle == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    TRY(HANDLE_ARGUMENT(HANDLE_REQUEST, handle, "a request", request));
    if (!(*request)->active)
        *request = NULL;
    return MPI_SUCCESS;
}

ALWAYS_INLINE struct request *active_of(MPI_Request handle)
{
    struct request *request = handle_find(HANDLE_REQUEST, HANDLE_VALUE(handle));
    return request && request->active ? request : NULL;
}

static void status_empty(MPI_Status *status)
{
    status_from_request(status, &(struct request){0});
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

/* Whether there is something to tell the program. */
ALWAYS_INLINE bool has_news(struct request *request)
{
    return request->done || request_is_suspended(request);
}

/* The request stays active. */
COLD static int report_unfinished(struct request *request, MPI_Status *status)
{
    status_from_request(status, &(struct request){0});
    if (!request_is_suspended(request))
        return MPI_ERR_PENDING;
    return call_blame(request->target, trouble_explain(MPIX_ERR_PROC_FAILED_PENDING, ANY));
}

ALWAYS_INLINE int report(MPI_Request *handle, struct request *request, MPI_Status *status,
                         enum manner manner)
{
    if (unlikely(!request->done))
        return report_unfinished(request, status);
    int error = request_error(request);
    status_from_request(status, request);
    if (unlikely(error != MPI_SUCCESS))
        call_blame(request->target, error);
    if (manner == LOOK)
        return error;
    EVENT(EVENT_REQUEST_NOTIFY, .request = request);
    request->active = false;
    int freeing = request->persistent ? MPI_SUCCESS : request_release(handle, request);
    return error != MPI_SUCCESS ? error : freeing;
}

ALWAYS_INLINE int complete_one(MPI_Request *handle, int *flag, MPI_Status *status,
                               enum manner manner)
{
    struct request *request;
    TRY(active_argument(*handle, &request));
    recorded_operations_begin();
    if (request && !request->done) {
        while (manner == WAIT && !has_news(request))
            request_wait_among(request, true);
        if (manner != WAIT)
            engine_poll_until(&request->done);
    }
    *flag = !request || request->done;
    if (manner != WAIT && unlikely(observing) && !*flag)
        request_note_failed_poll(request);
    if (!request)
        status_empty(status);
    return request && has_news(request) ? report(handle, request, status, manner) : MPI_SUCCESS;
}

int api_wait(MPI_Request *request, MPI_Status *status)
{
    int flag;
    return complete_one(request, &flag, status, WAIT);
}

int api_test(MPI_Request *request, int *flag, MPI_Status *status)
{
    return complete_one(request, flag, status, TEST);
}

int api_request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return complete_one(&request, flag, status, LOOK);
}

/* An array of handles, and what a look over it has found. */
struct request_survey {
    struct wait wait;
    int count;
    const MPI_Request *handles;
    int active, unfinished;
    int first_done;     /* or -1 */
    bool any_will_do;   /* the look stops at the first that is done */
    uint64_t completed; /* `requests_completed` at the last look that found none done */
};

static int survey_take(struct request_survey *survey)
{
    int active = 0, first_done = -1, unfinished = 0;
    for (int i = 0; i < survey->count && !(survey->any_will_do && first_done >= 0); i++) {
        struct request *request;
        TRY(active_argument(survey->handles[i], &request));
        if (!request)
            continue;
        active++;
        unfinished += !request->done;
        if (first_done < 0 && has_news(request))
            first_done = i;
    }
    survey->completed = requests_completed;
    survey->active = active;
    survey->first_done = first_done;
    survey->unfinished = unfinished;
    return MPI_SUCCESS;
}

static int survey_begin(struct request_survey *survey, int count, const MPI_Request *handles,
                        bool any_will_do)
{
    TRY(request_array_argument(count, handles));
    recorded_operations_begin();
    survey->count = count;
    survey->handles = handles;
    survey->any_will_do = any_will_do;
    return survey_take(survey);
}

static int statuses_argument(int count, const MPI_Status *statuses)
{
    return count > 0 && statuses != MPI_STATUSES_IGNORE
               ? pointer_argument(statuses, "array_of_statuses")
               : MPI_SUCCESS;
}

ALWAYS_INLINE MPI_Status *status_at(MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* MPI_ERROR is set only once some request has failed, and then in every status. */
COLD static int error_in_status(MPI_Status *statuses, int position, int index, int error,
                                int so_far)
{
    for (int i = so_far ? position : 0; statuses != MPI_STATUSES_IGNORE && i <= position; i++)
        statuses[i].MPI_ERROR = i == position ? error : MPI_SUCCESS;
    if (error == MPI_SUCCESS || error == MPI_ERR_PENDING)
        return MPI_ERR_IN_STATUS;
    const char *words = error_words(error);
    return fail(MPI_ERR_IN_STATUS, "request %d failed: %s", index,
                words ? words : "see its status");
}

COLD static bool any_has_fault(int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        struct request *request = active_of(handles[i]);
        if (request &&
            (request->done ? error_is_fault(request->error) : request_is_suspended(request)))
            return true;
    }
    return false;
}

/* Whether it will be done without any rank's program doing more. */
COLD static bool ends_by_itself(struct request *request)
{
    tasks_run(); /* one of them may be about to complete it */
    if (request->done)
        return true;
    struct blocker blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
    request->kind->blocker(request, &blocker);
    const struct context *context = context_find(blocker.context);
    /* An agreement names the setup context, and goes on although that is broken. */
    bool fails = context && context->error && context->id % CONTEXT_USES != CONTEXT_SETUP;
    return blocker.cause == CAUSE_IN_FLIGHT || (blocker.cause != CAUSE_PROGRAM && fails);
}

/* Once one request has met a death, the program must hear of it. The others may wait for ranks that
 * in turn wait for this one to recover, so they are left pending. */
ALWAYS_INLINE int report_all(int count, MPI_Request *handles, MPI_Status *statuses,
                             enum manner manner)
{
    int result = MPI_SUCCESS, last = count - 1;
    uint64_t interruptions = 0;
    bool fault = false;
    for (int i = 0; i < count; i++) {
        struct request *request;
        int error = active_argument(handles[i], &request);
        if (unlikely(error != MPI_SUCCESS))
            return error;
        while (request && !request->done) {
            if (unlikely(engine.interruptions != interruptions) && !fault)
                fault = any_has_fault(count - i, handles + i);
            interruptions = engine.interruptions;
            if (unlikely(fault) && (manner != WAIT || !ends_by_itself(request)))
                break;
            for (struct request *later;
                 last > i && (!(later = active_of(handles[last])) || later->done);)
                last--;
            request_wait_among(request, i == last);
        }
        if (request)
            error = report(&handles[i], request, status_at(statuses, i), manner);
        else
            status_empty(status_at(statuses, i));
        if (unlikely(error != MPI_SUCCESS || result != MPI_SUCCESS)) {
            result = error_in_status(statuses, i, i, error, result);
            fault |= error_is_fault(error);
        }
    }
    return result;
}

int api_waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
    TRY(request_array_argument(count, array_of_requests));
    TRY(statuses_argument(count, array_of_statuses));
    recorded_operations_begin();
    if (array_of_statuses == MPI_STATUSES_IGNORE) /* a loop of its own, with less in it */
        return report_all(count, array_of_requests, MPI_STATUSES_IGNORE, WAIT);
    return report_all(count, array_of_requests, array_of_statuses, WAIT);
}

/* The first request's. */
static void any_blocker(struct wait *wait, struct blocker *blocker)
{
    const struct request_survey *survey = (struct request_survey *)wait;
    for (int i = 0; i < survey->count; i++) {
        struct request *request = active_of(survey->handles[i]);
        if (request && !request->done) {
            request->kind->blocker(request, blocker);
            blocker->one_of_several = survey->any_will_do && survey->active > 1;
            return;
        }
    }
}

COLD static void survey_note_failed_poll(struct request_survey *survey)
{
    struct blocker blocker = {.cause = CAUSE_PROGRAM, .peer = -1, .tag = -1};
    any_blocker(&survey->wait, &blocker);
    event_poll_failed(&blocker);
}

static int test_all(int count, MPI_Request *handles, int *flag, MPI_Status *statuses,
                    enum manner manner)
{
    struct request_survey survey;
    TRY(survey_begin(&survey, count, handles, false));
    TRY(statuses_argument(count, statuses));
    if (survey.unfinished && engine_poll())
        TRY(survey_take(&survey));
    *flag = !survey.unfinished;
    if (unlikely(observing) && !*flag)
        survey_note_failed_poll(&survey);
    if (*flag || (unlikely(engine.interruptions) && any_has_fault(count, handles)))
        return report_all(count, handles, statuses, manner);
    return MPI_SUCCESS;
}

int api_testall(int count, MPI_Request array_of_requests[], int *flag,
                MPI_Status *array_of_statuses)
{
    return test_all(count, array_of_requests, flag, array_of_statuses, TEST);
}

int api_request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                               MPI_Status *array_of_statuses)
{
    return test_all(count, (MPI_Request *)array_of_requests, flag, array_of_statuses, LOOK);
}

static bool any_done(struct wait *wait)
{
    struct request_survey *survey = (struct request_survey *)wait;
    if (survey->completed == requests_completed)
        return false;
    for (int i = 0; i < survey->count; i++) {
        struct request *request = active_of(survey->handles[i]);
        if (request && has_news(request))
            return true;
    }
    survey->completed = requests_completed;
    return false;
}

static int survey_for_any(struct request_survey *survey, int count, const MPI_Request *handles,
                          enum manner manner)
{
    TRY(survey_begin(survey, count, handles, true));
    if (!survey->active || survey->first_done >= 0)
        return MPI_SUCCESS;
    survey->wait = (struct wait){.done = any_done, .blocker = any_blocker, .only_looks = true};
    if (manner == WAIT)
        engine_wait(&survey->wait);
    if (manner == WAIT || engine_poll())
        TRY(survey_take(survey));
    if (unlikely(observing) && survey->first_done < 0)
        survey_note_failed_poll(survey);
    return MPI_SUCCESS;
}

static int complete_any(int count, MPI_Request *handles, int *index, int *flag, MPI_Status *status,
                        enum manner manner)
{
    struct request_survey survey;
    TRY(survey_for_any(&survey, count, handles, manner));
    *flag = !survey.active || survey.first_done >= 0;
    *index = survey.first_done >= 0 ? survey.first_done : MPI_UNDEFINED;
    if (!survey.active)
        status_empty(status);
    if (survey.first_done < 0)
        return MPI_SUCCESS;
    return complete_one(&handles[*index], flag, status, manner);
}

int api_waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
    int flag;
    return complete_any(count, array_of_requests, index, &flag, status, WAIT);
}

int api_testany(int count, MPI_Request array_of_requests[], int *index, int *flag,
                MPI_Status *status)
{
    return complete_any(count, array_of_requests, index, flag, status, TEST);
}

int api_request_get_status_any(int count, const MPI_Request array_of_requests[], int *index,
                               int *flag, MPI_Status *status)
{
    return complete_any(count, (MPI_Request *)array_of_requests, index, flag, status, LOOK);
}

static int complete_some(int count, MPI_Request *handles, int *outcount, int *indices,
                         MPI_Status *statuses, enum manner manner)
{
    struct request_survey survey;
    TRY(count > 0 ? pointer_argument(indices, "array_of_indices") : MPI_SUCCESS);
    TRY(statuses_argument(count, statuses));
    TRY(survey_for_any(&survey, count, handles, manner));
    int result = MPI_SUCCESS, found = 0;
    for (int i = survey.first_done; i >= 0 && i < count; i++) {
        struct request *request;
        TRY(active_argument(handles[i], &request));
        if (!request || !has_news(request))
            continue;
        int error = report(&handles[i], request, status_at(statuses, found), manner);
        if (error != MPI_SUCCESS || result != MPI_SUCCESS)
            result = error_in_status(statuses, found, i, error, result);
        indices[found++] = i;
    }
    *outcount = survey.active ? found : MPI_UNDEFINED;
    return result;
}

int api_waitsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses,
                         WAIT);
}

int api_testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(incount, array_of_requests, outcount, array_of_indices, array_of_statuses,
                         TEST);
}

int api_request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                int array_of_indices[], MPI_Status *array_of_statuses)
{
    return complete_some(incount, (MPI_Request *)array_of_requests, outcount, array_of_indices,
                         array_of_statuses, LOOK);
}

/* MPI_T's performance variables: the counters, and the sums of the time account. Sums can be
 * started, stopped, reset and written for each handle; levels are continuous and read-only. */
#include "api/tool/tool.h"

#include "endpoint/frame.h"
#include "observe/counters.h"
#include "observe/observers.h"
#include "observe/ticks.h"

#include <stdio.h>
#include <stdlib.h>

struct variable {
    char name[48], help[96];
    const int64_t *value;
    int class;
    enum category category;
    bool observed; /* it moves only while someone is observing */
};

struct variable_handle {
    struct link link;
    const struct variable *variable;
    bool started;
    int64_t from; /* the variable's value at the start */
    int64_t kept; /* the sum before that; of a timer, in nanoseconds */
};

struct tool_session {
    struct link link;
    struct list handles;
};

enum { VARIABLE_LIMIT = COUNTERS + USES + 6 };

static struct variable variables[VARIABLE_LIMIT];
static int variable_count;
static struct list sessions;

static void define(const char *name, const char *help, const void *value, int class,
                   enum category category)
{
    struct variable *variable = &variables[variable_count++];
    *variable = (struct variable){.value = value, .class = class, .category = category};
    variable->observed = (uintptr_t)value - (uintptr_t)&totals < sizeof totals;
    snprintf(variable->name, sizeof variable->name, "weir_%s", name);
    snprintf(variable->help, sizeof variable->help, "%s", help);
    for (char *space; (space = strchr(variable->name, ' '));)
        *space = '_';
}

static void define_all(void)
{
    const int classes[] = {[COUNTER_SIZE] = MPI_T_PVAR_CLASS_SIZE,
                           [COUNTER_LEVEL] = MPI_T_PVAR_CLASS_LEVEL,
                           [COUNTER_PEAK] = MPI_T_PVAR_CLASS_HIGHWATERMARK,
                           [COUNTER_EVENTS] = MPI_T_PVAR_CLASS_COUNTER,
                           [COUNTER_BYTES] = MPI_T_PVAR_CLASS_AGGREGATE};
    for (const struct counter *row = counter_table; row < counter_table + COUNTERS; row++) {
        bool of_time = row->value == &counters.helper_runs || row->value == &counters.sleeps;
        define(row->name, row->help, row->value, classes[row->kind],
               of_time ? CATEGORY_TIME : CATEGORY_FLOW);
    }
    define("frames_sent", "Frames that this rank has sent", &frames.sent, MPI_T_PVAR_CLASS_COUNTER,
           CATEGORY_MESSAGES);
    define("frames_handled", "Frames that this rank has taken in", &frames.handled,
           MPI_T_PVAR_CLASS_COUNTER, CATEGORY_MESSAGES);
    define("bytes_moved_in_calls", "Bytes of messages moved, in or out, inside the program's calls",
           &totals.bytes_moved_in_calls, MPI_T_PVAR_CLASS_AGGREGATE, CATEGORY_MESSAGES);
    define("bytes_moved_by_helper", "Bytes of messages moved, in or out, by the helper thread",
           &totals.bytes_moved_by_helper, MPI_T_PVAR_CLASS_AGGREGATE, CATEGORY_MESSAGES);
    define("time_in_calls", "Seconds in MPI calls", &totals.call_ticks, MPI_T_PVAR_CLASS_TIMER,
           CATEGORY_TIME);
    define("time_in_helper", "Seconds that the helper thread was at work", &totals.helper_ticks,
           MPI_T_PVAR_CLASS_TIMER, CATEGORY_TIME);
    for (int use = 0; use < USES; use++) {
        char name[40], help[80];
        snprintf(name, sizeof name, "%s_%s", use < WORKS ? "work" : "wait", use_name(use));
        snprintf(help, sizeof help, "Seconds of MPI calls spent %s: %s",
                 use < WORKS ? "at work" : "waiting", use_name(use));
        define(name, help, &totals.ticks[use], MPI_T_PVAR_CLASS_TIMER, CATEGORY_TIME);
    }
}

static int performance_count(void)
{
    if (!variable_count)
        define_all();
    return variable_count;
}

static const char *performance_name(int index)
{
    return variables[index].name;
}

static enum category performance_category(int index)
{
    return variables[index].category;
}

static void session_clear(struct tool_session *session)
{
    LIST_EACH (link, &session->handles)
        if (((struct variable_handle *)link)->variable->observed)
            tool_listeners_add(-1);
    tool_free_handles(&session->handles);
}

static void performance_finalize(void)
{
    LIST_EACH (link, &sessions)
        session_clear((struct tool_session *)link);
    tool_free_handles(&sessions);
}

const struct catalogue performance_catalogue = {performance_count, performance_name,
                                                performance_category, performance_finalize};

static bool is_timer(const struct variable *variable)
{
    return variable->class == MPI_T_PVAR_CLASS_TIMER;
}

static bool is_sum(const struct variable *variable)
{
    return is_timer(variable) || variable->class == MPI_T_PVAR_CLASS_COUNTER ||
           variable->class == MPI_T_PVAR_CLASS_AGGREGATE;
}

int api_t_pvar_get_num(int *num_pvar)
{
    return catalogue_get_num(&performance_catalogue, num_pvar);
}

int api_t_pvar_get_index(const char *name, int var_class, int *pvar_index)
{
    int index;
    REQUIRE_READY(pvar_index, MPI_T_ERR_INVALID);
    TRY(catalogue_get_index(&performance_catalogue, name, &index));
    REQUIRE(variables[index].class == var_class, MPI_T_ERR_INVALID_NAME);
    *pvar_index = index;
    return MPI_SUCCESS;
}

int api_t_pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                        MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                        int *bind, int *readonly, int *continuous, int *atomic)
{
    REQUIRE_INDEX(pvar_index, performance_count());
    const struct variable *variable = &variables[pvar_index];
    tool_give_text(variable->name, name, name_len);
    tool_give_text(variable->help, desc, desc_len);
    GIVE(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
    GIVE(var_class, variable->class);
    GIVE(datatype, is_timer(variable) ? MPI_DOUBLE : MPI_UNSIGNED_LONG_LONG);
    GIVE(enumtype, MPI_T_ENUM_NULL);
    GIVE(bind, MPI_T_BIND_NO_OBJECT);
    GIVE(readonly, !is_sum(variable));
    GIVE(continuous, !is_sum(variable));
    GIVE(atomic, is_sum(variable));
    return MPI_SUCCESS;
}

int api_t_pvar_session_create(MPI_T_pvar_session *session)
{
    REQUIRE_READY(session, MPI_T_ERR_INVALID);
    struct tool_session *made = memory_zeroed(1, sizeof *made);
    list_append(&sessions, &made->link);
    *session = (MPI_T_pvar_session)made;
    return MPI_SUCCESS;
}

#define REQUIRE_SESSION(session)                                                                   \
    REQUIRE_READY(tool_handle_is_live(&sessions, session), MPI_T_ERR_INVALID_SESSION)

static struct list *handles_of(MPI_T_pvar_session session)
{
    return &((struct tool_session *)session)->handles;
}

int api_t_pvar_session_free(MPI_T_pvar_session *session)
{
    REQUIRE_SESSION(session ? *session : NULL);
    session_clear((struct tool_session *)*session);
    list_remove(&sessions, (struct link *)*session);
    free(*session);
    *session = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

int api_t_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void *obj_handle,
                            MPI_T_pvar_handle *handle, int *count)
{
    (void)obj_handle;
    REQUIRE_SESSION(session);
    REQUIRE_INDEX(pvar_index, performance_count());
    REQUIRE(handle && count, MPI_T_ERR_INVALID);
    struct variable_handle *made = memory_allocate(sizeof *made);
    const struct variable *variable = &variables[pvar_index];
    *made = (struct variable_handle){.variable = variable, .started = !is_sum(variable)};
    list_append(handles_of(session), &made->link);
    if (variable->observed)
        tool_listeners_add(1);
    *handle = (MPI_T_pvar_handle)made;
    *count = 1;
    return MPI_SUCCESS;
}

static int handle_argument(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                           struct variable_handle **found)
{
    REQUIRE_SESSION(session);
    REQUIRE(tool_handle_is_live(handles_of(session), handle), MPI_T_ERR_INVALID_HANDLE);
    *found = (struct variable_handle *)handle;
    return MPI_SUCCESS;
}

int api_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    struct variable_handle *found;
    TRY(handle_argument(session, handle ? *handle : NULL, &found));
    if (found->variable->observed)
        tool_listeners_add(-1);
    list_remove(handles_of(session), &found->link);
    free(found);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

static int64_t value_of(const struct variable_handle *handle)
{
    int64_t gain = handle->started ? *handle->variable->value - handle->from : 0;
    if (!is_timer(handle->variable))
        return handle->kept + gain;
    ticks_calibrate();
    return handle->kept + ticks_span(gain);
}

static void sum_stop(struct variable_handle *handle)
{
    handle->kept = value_of(handle);
    handle->started = false;
}

static void sum_start(struct variable_handle *handle)
{
    sum_stop(handle);
    handle->from = *handle->variable->value;
    handle->started = true;
}

static void sum_reset(struct variable_handle *handle)
{
    handle->from = *handle->variable->value;
    handle->kept = 0;
}

/* Changes one sum, or all the sums of a session. `refusal` is for a variable that is no sum. */
static int change_sums(MPI_T_pvar_session session, MPI_T_pvar_handle handle,
                       void (*change)(struct variable_handle *handle), int refusal)
{
    if (handle == MPI_T_PVAR_ALL_HANDLES) {
        REQUIRE_SESSION(session);
        LIST_EACH (link, handles_of(session))
            if (is_sum(((struct variable_handle *)link)->variable))
                change((struct variable_handle *)link);
        return MPI_SUCCESS;
    }
    struct variable_handle *found;
    TRY(handle_argument(session, handle, &found));
    REQUIRE(is_sum(found->variable), refusal);
    change(found);
    return MPI_SUCCESS;
}

int api_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return change_sums(session, handle, sum_start, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

int api_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return change_sums(session, handle, sum_stop, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

int api_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    return change_sums(session, handle, sum_reset, MPI_T_ERR_PVAR_NO_WRITE);
}

int api_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    struct variable_handle *found;
    TRY(handle_argument(session, handle, &found));
    REQUIRE(buf, MPI_T_ERR_INVALID);
    if (is_timer(found->variable))
        *(double *)buf = (double)value_of(found) / SECOND;
    else
        *(unsigned long long *)buf = (unsigned long long)value_of(found);
    return MPI_SUCCESS;
}

int api_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    TRY(api_t_pvar_read(session, handle, buf));
    return api_t_pvar_reset(session, handle);
}

int api_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf)
{
    struct variable_handle *found;
    TRY(handle_argument(session, handle, &found));
    REQUIRE(buf, MPI_T_ERR_INVALID);
    REQUIRE(is_sum(found->variable), MPI_T_ERR_PVAR_NO_WRITE);
    sum_reset(found);
    if (is_timer(found->variable))
        found->kept = (int64_t)(*(const double *)buf * SECOND);
    else
        memcpy(&found->kept, buf, sizeof found->kept);
    return MPI_SUCCESS;
}

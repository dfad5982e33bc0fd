#include "observe/python.h"

#include "base/settings_text.h"
#include "base/table.h"
#include "observe/site.h"

#include <dlfcn.h>
#include <pthread.h>

/* A program that keeps compiling new code must not make this table grow without end. */
enum { FUNCTIONS_MOST = 1 << 14 };

/* Public functions of Python 3.10 and later, under their own names. */
#define PYTHON_FUNCTIONS(X)                                                                        \
    X(int, Py_IsInitialized, void)                                                                 \
    X(void, Py_DecRef, void *)                                                                     \
    X(void, Py_IncRef, void *)                                                                     \
    X(int, PyGC_Disable, void)                                                                     \
    X(int, PyGC_Enable, void)                                                                      \
    X(void *, PyGILState_GetThisThreadState, void)                                                 \
    X(int, PyGILState_Ensure, void)                                                                \
    X(void, PyGILState_Release, int)                                                               \
    X(void *, PyInterpreterState_Main, void)                                                       \
    X(void *, PyInterpreterState_ThreadHead, void *)                                               \
    X(void *, PyThreadState_Next, void *)                                                          \
    X(void *, PyThreadState_GetFrame, void *)                                                      \
    X(void *, PyFrame_GetBack, void *)                                                             \
    X(void *, PyFrame_GetCode, void *)                                                             \
    X(int, PyFrame_GetLineNumber, void *)                                                          \
    X(void *, PyObject_GetAttrString, void *, const char *)                                        \
    X(const char *, PyUnicode_AsUTF8, void *)                                                      \
    X(void, PyErr_Fetch, void **, void **, void **)                                                \
    X(void, PyErr_Restore, void *, void *, void *)

#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
#define LOOK_UP(result, name, ...)                                                                 \
    present &= (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name)) != NULL;

static struct {
    PYTHON_FUNCTIONS(DECLARE)
} python;

static bool present;

/* A free-threaded interpreter has no lock that would guard the table. */
static pthread_mutex_t functions_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct table functions; /* by code object, each of which is kept alive */

static void python_find(void)
{
    present = true;
    PYTHON_FUNCTIONS(LOOK_UP)
    dlerror(); /* so that the program does not find our failures there */
}

bool python_is_present(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, python_find);
    return present;
}

static void *own_thread_state(void)
{
    return python_is_present() && python.Py_IsInitialized() ? python.PyGILState_GetThisThreadState()
                                                            : NULL;
}

bool python_is_only_thread(void)
{
    void *thread = own_thread_state();
    return thread && !python.PyThreadState_Next(thread) &&
           python.PyInterpreterState_ThreadHead(python.PyInterpreterState_Main()) == thread;
}

static char *attribute_text(void *object, const char *name)
{
    void *type, *value, *traceback;
    python.PyErr_Fetch(&type, &value, &traceback);
    void *attribute = python.PyObject_GetAttrString(object, name);
    const char *found = attribute ? python.PyUnicode_AsUTF8(attribute) : NULL;
    char *text = text_printf("%s", found ? found : "?");
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    python.Py_DecRef(attribute);
    python.PyErr_Restore(type, value, traceback);
    return text;
}

static const struct script_function *function_of(void *code)
{
    static const struct script_function unknown = {"?", "<too many functions>"};
    pthread_mutex_lock(&functions_mutex);
    struct script_function *function = table_get(&functions, (uintptr_t)code);
    if (!function && functions.count < FUNCTIONS_MOST) {
        function = memory_allocate(sizeof *function);
        function->name = attribute_text(code, "co_name");
        function->file = attribute_text(code, "co_filename");
        python.Py_IncRef(code);
        table_put(&functions, (uintptr_t)code, function);
    }
    pthread_mutex_unlock(&functions_mutex);
    return function ? function : &unknown;
}

int python_capture(struct script_frame *frames, int room)
{
    void *thread = own_thread_state();
    if (!thread)
        return 0;
    int lock = python.PyGILState_Ensure(), count = 0;
    bool collecting = python.PyGC_Disable(); /* a finalizer could call MPI */
    for (void *frame = python.PyThreadState_GetFrame(thread), *caller; frame; frame = caller) {
        void *code = python.PyFrame_GetCode(frame);
        frames[count++] =
            (struct script_frame){function_of(code), python.PyFrame_GetLineNumber(frame)};
        caller = count < room ? python.PyFrame_GetBack(frame) : NULL;
        python.Py_DecRef(code);
        python.Py_DecRef(frame);
    }
    if (collecting)
        python.PyGC_Enable();
    python.PyGILState_Release(lock);
    return count;
}

int python_frames_below(const void *const *addresses, int count)
{
    const char *interpreter = module_of(*(void **)&python.Py_IsInitialized).name;
    int below = 1;
    while (below < count && module_of(addresses[below]).name != interpreter)
        below++;
    return below;
}

/* Questions about the library, the host and the time. */
#include "api/call.h"
#include "api_calls.h"
#include "base/clock.h"
#include "boot/boot.h"
#include "comm/hardware.h"
#include "comm/info.h"
#include "comm/name.h"
#include "observe/observers.h"

int api_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int api_get_library_version(char *version, int *resultlen)
{
    return text_return("Weir " WEIR_VERSION, version, MPI_MAX_LIBRARY_VERSION_STRING, resultlen);
}

int api_get_processor_name(char *name, int *resultlen)
{
    return text_return(boot_host_name(job.rank), name, MPI_MAX_PROCESSOR_NAME, resultlen);
}

int api_get_hw_resource_info(MPI_Info *hw_info)
{
    struct hardware_level levels[HARDWARE_LEVELS];
    hardware_locate(levels);
    struct info *info = info_new();
    for (int i = 0; i < HARDWARE_LEVELS; i++)
        if (levels[i].present)
            info_set(info, levels[i].name, levels[i].instance >= 0 ? "true" : "false");
    *hw_info = info_publish(info);
    return MPI_SUCCESS;
}

double api_wtime(void)
{
    return (double)clock_now() / SECOND;
}

double api_wtick(void)
{
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return (double)tick.tv_sec + (double)tick.tv_nsec / SECOND;
}

/* It is there for profiling tools to intercept. */
int api_pcontrol(const int level)
{
    observers.region = level;
    return MPI_SUCCESS;
}

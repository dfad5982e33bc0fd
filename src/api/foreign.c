#include "api/foreign.h"

#include "abi.h"
#include "base/error.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *soname, *abi;
} libraries[] = {
    {"libmpi_abi.so.1", "the standard ABI"},
    {"libmpi.so.12", "MPICH's ABI"},
    {"libmpich.so.12", "MPICH's ABI"},
    {"libmpi.so.40", "Open MPI's ABI"},
};

static int library_check(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = basename(library->dlpi_name);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strncmp(name, libraries[i].soname, strlen(libraries[i].soname)) == 0 &&
            strcmp(libraries[i].abi, ABI_NAME) != 0)
            fatal("this program has parts for %s and parts for %s (%s), whose handles differ. "
                  "Install or rebuild all its parts for one MPI",
                  ABI_NAME, libraries[i].abi, name);
    return 0;
}

int foreign_mpi_refuse(void)
{
    if (getenv("LD_AUDIT") || getenv("LD_PRELOAD"))
        dl_iterate_phdr(library_check, NULL);
    return MPI_SUCCESS;
}

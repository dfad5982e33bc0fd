/* Keeps two MPIs out of one process. */
#pragma once

/* The first library that defines an MPI call answers it, even for code that was built for another
 * ABI and would hand over its own handles. If Weir has replaced this program's MPI and such code is
 * loaded, this ends the process and says what to do. Otherwise it returns MPI_SUCCESS. */
int foreign_mpi_refuse(void);

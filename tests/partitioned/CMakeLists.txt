weir_mpi_test(rounds RANKS 1 2 3)
weir_mpi_test(matching RANKS 1 2)
weir_mpi_test(progress RANKS 2 ENV WEIR_PROGRESS=auto)
weir_mpi_test(limits RANKS 1 2)

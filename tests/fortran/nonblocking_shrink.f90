! MPIX_Comm_ishrink gives its communicator to a Fortran variable, although rank 0 dies only after
! the others have made the call.
program nonblocking_shrink
    use mpi_f08_ext
    implicit none
    type(MPI_Comm), asynchronous :: survivors
    type(MPI_Request) :: request
    integer :: me, ranks, other, count

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    if (me == 0) then
        do other = 1, ranks - 1
            call MPI_Recv(count, 1, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        end do
        call kill(getpid(), 9)
    end if
    call MPIX_Comm_ishrink(MPI_COMM_WORLD, survivors, request)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Send(me, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Allreduce(1, count, 1, MPI_INTEGER, MPI_SUM, survivors)
    call check(count == ranks - 1, 'the number of survivors')
    call MPI_Comm_free(survivors)
    call MPI_Finalize()
end program

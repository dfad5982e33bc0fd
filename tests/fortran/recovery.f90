! The last rank dies, and the others recover through mpi_f08_ext, mpi_ext and mpif-ext.h in turn.
program recovery
    use mpi_f08
    use mpi_f08_ext
    implicit none
    type(MPI_Comm) :: survivors
    type(MPI_Group) :: failed
    type(MPI_Request) :: request
    integer, asynchronous :: flag
    integer(MPI_ADDRESS_KIND) :: tolerant
    integer :: me, ranks, code, class, count
    logical :: found

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_FT, tolerant, found)
    call check(found .and. tolerant == 1, 'the attribute MPI_FT')
    call MPI_Barrier(MPI_COMM_WORLD, code)
    if (me == ranks - 1) call kill(getpid(), 9)
    call MPI_Recv(count, 1, MPI_INTEGER, ranks - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
    call MPI_Error_class(code, class)
    call check(class == MPIX_ERR_PROC_FAILED, 'the class of a receive from the dead')

    call MPIX_Comm_get_failed(MPI_COMM_WORLD, failed)
    call MPI_Group_size(failed, count)
    call check(count == 1, 'the failed group')
    call MPI_Group_free(failed)
    call MPIX_Comm_ack_failed(MPI_COMM_WORLD, ranks, count)
    call check(count == 1, 'the number acknowledged')
    flag = not(ishft(1, me))
    call MPIX_Comm_iagree(MPI_COMM_WORLD, flag, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    call check(code == MPI_SUCCESS .and. flag == -ishft(1, ranks - 1), 'the nonblocking agreement')
    call MPIX_Comm_revoke(MPI_COMM_WORLD)
    call MPIX_Comm_shrink(MPI_COMM_WORLD, survivors)
    call MPI_Comm_size(survivors, count)
    call check(count == ranks - 1, 'shrinking')

    call with_module(survivors%MPI_VAL)
    call with_include_file(survivors%MPI_VAL)
    call MPI_Comm_free(survivors)
    call MPI_Finalize()
end program

subroutine with_module(survivors)
    use mpi
    use mpi_ext
    implicit none
    integer :: survivors, flag, failed, count, code

    flag = 6
    call MPIX_Comm_agree(survivors, flag, code)
    call check(code == MPI_SUCCESS .and. flag == 6, 'the agreement')
    call MPIX_Comm_failure_ack(MPI_COMM_WORLD, code)
    call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, code)
    call MPI_Group_size(failed, count, code)
    call check(count == 1, 'the acknowledged group')
    call MPI_Group_free(failed, code)
end subroutine

subroutine with_include_file(survivors)
    implicit none
    include 'mpif.h'
    include 'mpif-ext.h'
    integer :: survivors, code, class, unused
    logical :: revoked

    call check(OMPI_HAVE_MPI_EXT_FTMPI == 1, 'the constant that programs test')
    call MPIX_Comm_revoke(survivors, code)
    call MPIX_Comm_is_revoked(survivors, revoked, code)
    call check(revoked, 'revoking')
    call MPI_Barrier(survivors, code)
    call MPI_Error_class(code, class, unused)
    call check(class == MPIX_ERR_REVOKED .and. class == MPI_ERR_REVOKED, 'the class once revoked')
end subroutine

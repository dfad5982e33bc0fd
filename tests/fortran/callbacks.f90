! mpi_f08: every kind of callback gets its arguments as Fortran expects them.
module handlers
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    integer :: raised = MPI_SUCCESS
    integer(MPI_ADDRESS_KIND) :: deleted = 0
contains
    subroutine multiply(in, inout, count, datatype)
        type(c_ptr), value :: in, inout
        integer :: count
        type(MPI_Datatype) :: datatype
        integer, pointer :: a(:), b(:)
        call check(datatype == MPI_INTEGER, 'the datatype of a reduction')
        call c_f_pointer(in, a, [count])
        call c_f_pointer(inout, b, [count])
        b = a * b
    end subroutine

    subroutine note_error(comm, code)
        type(MPI_Comm) :: comm
        integer :: code
        call check(comm == MPI_COMM_WORLD, 'the communicator of an error')
        call MPI_Error_class(code, raised)
    end subroutine

    subroutine add_state(comm, key, state, value, copy, copied, error)
        type(MPI_Comm) :: comm
        integer :: key, error
        integer(MPI_ADDRESS_KIND) :: state, value, copy
        logical :: copied
        copy = value + state
        copied = comm == MPI_COMM_WORLD
        error = MPI_SUCCESS
    end subroutine

    subroutine note_deletion(comm, key, value, state, error)
        type(MPI_Comm) :: comm
        integer :: key, error
        integer(MPI_ADDRESS_KIND) :: value, state
        deleted = value
        error = MPI_SUCCESS
    end subroutine

    subroutine query(state, status, error)
        integer(MPI_ADDRESS_KIND) :: state
        type(MPI_Status) :: status
        integer :: error
        call MPI_Status_set_elements_x(status, MPI_INTEGER, state, error)
    end subroutine

    subroutine release(state, error)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: error
        state = 0
        error = MPI_SUCCESS
    end subroutine

    subroutine cancel(state, complete, error)
        integer(MPI_ADDRESS_KIND) :: state
        logical :: complete
        integer :: error
        if (.not. complete) state = state + 1
        error = MPI_SUCCESS
    end subroutine
end module

program callbacks
    use handlers
    implicit none
    integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40
    integer(MPI_ADDRESS_KIND), volatile :: value
    integer(MPI_COUNT_KIND) :: count
    integer :: n, products(2), key, error
    logical :: found
    type(MPI_Op) :: op
    type(MPI_Comm) :: copy
    type(MPI_Errhandler) :: handler
    type(MPI_Request) :: request
    type(MPI_Status) :: status

    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, n)
    call MPI_Op_create(multiply, .true., op)
    call MPI_Allreduce([2, 3], products, 2, MPI_INTEGER, op, MPI_COMM_WORLD)
    call check(all(products == [2**n, 3**n]), 'a reduction')
    call MPI_Op_free(op)

    call MPI_Comm_create_keyval(add_state, note_deletion, key, 7_MPI_ADDRESS_KIND)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, large)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy)
    call MPI_Comm_get_attr(copy, key, value, found)
    call MPI_Comm_free(copy)
    call check(found .and. value == large + 7 .and. deleted == value, 'attributes')

    value = large
    call MPI_Grequest_start(query, release, cancel, value, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_elements_x(status, MPI_INTEGER, count)
    call check(count == large + 1 .and. value == 0, 'a generalized request')

    call MPI_Comm_create_errhandler(note_error, handler)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler)
    call MPI_Send(n, 1, MPI_INTEGER, n, 0, MPI_COMM_WORLD, error)
    call check(raised == MPI_ERR_RANK .and. error /= MPI_SUCCESS, 'an error handler')
    call MPI_Errhandler_free(handler)
    call MPI_Finalize()
end program

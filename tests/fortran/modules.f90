! What a program takes from the modules themselves: operators, MPI_Sizeof, the predefined keys and
! the records of their types. This is also built with the modules of MPICH and of Open MPI.
program modules
    use mpi_f08
    implicit none
    type(MPI_Comm) :: copy
    class(*), allocatable :: anything
    integer :: bytes, total

    call MPI_Init()
    call MPI_Comm_dup(MPI_COMM_WORLD, copy)
    call check(copy /= MPI_COMM_WORLD .and. .not. copy == MPI_COMM_NULL, 'operators')
    allocate(anything, source=copy)
    call check(same_type(anything), 'a handle in a polymorphic variable')
    call MPI_Sizeof([1d0, 2d0], bytes)
    call check(bytes == 8, 'MPI_Sizeof')
    total = 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy)
    call MPI_Comm_size(copy, bytes)
    call check(total == bytes, 'MPI_IN_PLACE')
    call MPI_Comm_free(copy)
    call check(copy == MPI_COMM_NULL, 'a freed handle')
    call old_module()
    call MPI_Finalize()
contains
    logical function same_type(value)
        class(*), intent(in) :: value
        same_type = same_type_as(value, anything) .and. storage_size(value) == 32
    end function
end program

subroutine old_module()
    use mpi
    implicit none
    integer(MPI_ADDRESS_KIND) :: value, address
    integer :: e, window, bytes(4), memory(3)
    logical :: found

    call MPI_Sizeof(1d0, bytes(1), e)
    call MPI_Sizeof([1, 2], bytes(2), e)
    call MPI_Sizeof((1.0, 2.0), bytes(3), e)
    call MPI_Sizeof(1_2, bytes(4), e)
    call check(all(bytes == [8, 4, 8, 2]), 'MPI_Sizeof in use mpi')

    call check(of_world(MPI_TAG_UB) >= 32767, 'MPI_TAG_UB')
    call check(of_world(MPI_HOST) == MPI_PROC_NULL, 'MPI_HOST')
    call check(of_world(MPI_IO) == MPI_ANY_SOURCE, 'MPI_IO')
    call check(abs(2 * of_world(MPI_WTIME_IS_GLOBAL) - 1) == 1, 'MPI_WTIME_IS_GLOBAL')
    call check(of_world(MPI_APPNUM) == 0, 'MPI_APPNUM')
    call check(of_world(MPI_UNIVERSE_SIZE) >= 1, 'MPI_UNIVERSE_SIZE')
    call check(of_world(MPI_LASTUSEDCODE) >= MPI_ERR_LASTCODE, 'MPI_LASTUSEDCODE')

    call MPI_Win_create(memory, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, e)
    call MPI_Get_address(memory, address, e)
    call check(of_window(MPI_WIN_BASE) == address, 'MPI_WIN_BASE')
    call check(of_window(MPI_WIN_SIZE) == 12, 'MPI_WIN_SIZE')
    call check(of_window(MPI_WIN_DISP_UNIT) == 4, 'MPI_WIN_DISP_UNIT')
    call check(of_window(MPI_WIN_CREATE_FLAVOR) == MPI_WIN_FLAVOR_CREATE, 'MPI_WIN_CREATE_FLAVOR')
    call check(of_window(MPI_WIN_MODEL) == MPI_WIN_UNIFIED, 'MPI_WIN_MODEL')
    call MPI_Win_free(window, e)
contains
    integer(MPI_ADDRESS_KIND) function of_world(key)
        integer, intent(in) :: key
        call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, found, e)
        call check(found, 'a key of the world')
        of_world = value
    end function

    integer(MPI_ADDRESS_KIND) function of_window(key)
        integer, intent(in) :: key
        call MPI_Win_get_attr(window, key, value, found, e)
        call check(found, 'a key of a window')
        of_window = value
    end function
end subroutine

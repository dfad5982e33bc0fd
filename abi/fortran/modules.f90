! The modules mpi and mpi_f08, and their extensions. They hold constants and interfaces; the
! procedures are written in C. The included files are generated from abi/api.txt and mpi.h.

module weir_shared
    use, intrinsic :: iso_c_binding, only: c_int
    implicit none
    private :: c_int
    include 'shared.inc'

    type, bind(C) :: MPI_Status
        integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
        integer(c_int), private :: internal(5)
    end type

    interface MPI_Sizeof
        subroutine MPI_Sizeof_f08ts(x, size, ierror)
            type(*), intent(in) :: x(..)
            integer, intent(out) :: size
            integer, optional, intent(out) :: ierror
        end subroutine
    end interface
contains
    include 'operators.inc'
end module

module mpi
    use, intrinsic :: iso_c_binding, only: c_ptr
    use weir_shared
    implicit none
    private :: c_ptr
    include 'mpi.inc'

    interface
        subroutine MPI_F_sync_reg(buf)
            !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
            type(*) :: buf(*)
        end subroutine
    end interface
end module

module mpi_f08
    use, intrinsic :: iso_c_binding, only: c_ptr
    use weir_shared
    implicit none
    private :: c_ptr

    logical, parameter :: MPI_SUBARRAYS_SUPPORTED = .true.
    logical, parameter :: MPI_ASYNC_PROTECTS_NONBLOCKING = .true.
    type(MPI_Status) :: MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE(1)

    include 'callbacks.inc'
    procedure(MPI_Comm_copy_attr_function) :: MPI_COMM_DUP_FN, MPI_COMM_NULL_COPY_FN
    procedure(MPI_Type_copy_attr_function) :: MPI_TYPE_DUP_FN, MPI_TYPE_NULL_COPY_FN
    procedure(MPI_Win_copy_attr_function) :: MPI_WIN_DUP_FN, MPI_WIN_NULL_COPY_FN
    procedure(MPI_Comm_delete_attr_function) :: MPI_COMM_NULL_DELETE_FN
    procedure(MPI_Type_delete_attr_function) :: MPI_TYPE_NULL_DELETE_FN
    procedure(MPI_Win_delete_attr_function) :: MPI_WIN_NULL_DELETE_FN
    procedure(MPI_Datarep_conversion_function) :: MPI_CONVERSION_FN_NULL
    procedure(MPI_Datarep_conversion_function_c) :: MPI_CONVERSION_FN_NULL_C

    include 'mpi_f08.inc'

    interface MPI_F_sync_reg
        subroutine MPI_F_sync_reg_f08ts(buf)
            type(*), asynchronous :: buf(..)
        end subroutine
    end interface
end module

module weir_extensions
    implicit none
    include 'extensions.inc'
end module

module mpi_ext
    use mpi
    use weir_extensions
end module

module mpi_f08_ext
    use mpi_f08
    use weir_extensions
end module

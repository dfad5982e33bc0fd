! mpi_f08: a section of one part of each element is a buffer like any other, also in a request that
! the program frees.
program components
    use mpi_f08
    implicit none
    type particle
        real(8) :: mass = 1
        integer :: id = 0, cell(3) = 0
        character(3) :: name = '---'
    end type
    type(MPI_Comm), parameter :: self = MPI_COMM_SELF
    integer, parameter :: many = 100000
    type(particle), asynchronous, target :: cloud(4)
    type(particle), asynchronous, allocatable :: large(:)
    complex, asynchronous :: waves(4)
    character(4), asynchronous :: words(2)
    integer, pointer, asynchronous :: ids(:)
    type(MPI_Request) :: requests(2)
    type(MPI_Win) :: window
    integer :: me, round, error, nothing(0)

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)

    call MPI_Irecv(cloud%id, 4_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, self, requests(1))
    call MPI_Send([1, 2, 3, 4], 4, MPI_INTEGER, 0, 0, self)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call check(all(cloud%id == [1, 2, 3, 4]) .and. all(cloud%mass == 1), 'a component')

    ids => cloud%id
    call MPI_Issend(ids, 4, MPI_INTEGER, 0, 0, self, requests(1))
    call MPI_Irecv(cloud(4:1:-1)%cell(2), 4, MPI_INTEGER, 0, 0, self, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(cloud%cell(2) == [4, 3, 2, 1]) .and. all(cloud%cell(1) == 0), 'a pointer')

    words = ['abcd', 'efgh']
    call MPI_Irecv(cloud(::2)%name, 4, MPI_CHARACTER, 0, 0, self, requests(1))
    call MPI_Isend(words(:)(2:3), 4, MPI_CHARACTER, 0, 0, self, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(cloud%name == ['bcf', '---', 'g--', '---']), 'substrings')

    waves = (1, 2)
    call MPI_Ireduce([5., 6., 7., 8.], waves%im, 4, MPI_REAL, MPI_SUM, 0, self, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    call check(all(waves == cmplx(1, [5, 6, 7, 8])), 'imaginary parts')

    call MPI_Send_init(cloud%id, 4, MPI_INTEGER, 0, 0, self, requests(1))
    call MPI_Recv_init(cloud%cell(3), 4, MPI_INTEGER, 0, 0, self, requests(2))
    do round = 1, 2
        cloud%id = round
        call MPI_Startall(2, requests)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call check(all(cloud%cell(3) == round), 'persistent requests')
    end do
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))

    call MPI_Irecv(cloud%id, 4, MPI_INTEGER, 0, 0, self, requests(1))
    call MPI_Request_free(requests(1))
    call MPI_Ssend([5, 6, 7, 8], 4, MPI_INTEGER, 0, 0, self)
    call MPI_Sendrecv(nothing, 0, MPI_INTEGER, 0, 1, round, 0, MPI_INTEGER, 0, 1, self, &
        MPI_STATUS_IGNORE)
    call check(all(cloud%id == [5, 6, 7, 8]), 'a freed receive')

    call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
    call MPI_Win_create(cloud%id, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, self, window, error)
    call check(error /= MPI_SUCCESS, 'a window on a component is refused')

    allocate(large(many))
    if (me == 0) then
        large%id = 9
        call MPI_Isend(large(:)%id, many, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Request_free(requests(1))
    else
        call MPI_Recv(large%id, many, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    end if
    call MPI_Finalize()
    call check(all(large%id == 9), 'a freed send that MPI_Finalize completes')
end program

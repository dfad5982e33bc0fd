! `use mpi`: strings, logicals, arrays of handles, and the remaining sentinels.
program with_module
    use mpi
    implicit none
    integer :: e, me, n

    call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
    call MPI_Comm_size(MPI_COMM_WORLD, n, e)
    call strings()
    call topologies()
    call many_requests()
    call addresses()
    call MPI_Finalize(e)
contains
    subroutine strings()
        character(MPI_MAX_OBJECT_NAME) :: name
        integer :: length

        call MPI_Comm_set_name(MPI_COMM_WORLD, '  all of us   ', e)
        call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, e)
        call check(name == '  all of us' .and. length == 11, 'a name keeps its indent')

        if (MPI_VERSION >= 4) call info_strings() ! this is built with Open MPI 4.1 too
    end subroutine

    subroutine info_strings()
        character(8) :: value
        integer :: info, length
        logical :: found

        call MPI_Info_create(info, e)
        call MPI_Info_set(info, '  key ', ' abcde  ', e)
        value = 'previous'
        length = len(value)
        call MPI_Info_get_string(info, 'absent', length, value, found, e)
        call check(.not. found .and. value == 'previous' .and. length == 8, 'an absent key')
        length = 3
        call MPI_Info_get_string(info, 'key', length, value, found, e)
        call check(found .and. value == 'abc' .and. length == 5, 'a value that is cut')
        call MPI_Info_free(info, e)
        call check(info == MPI_INFO_NULL, 'a freed handle')
    end subroutine

    subroutine topologies()
        integer :: ring, graph, sizes(1), place(1), ins, outs, got(2)
        logical :: periodic(1), weighted

        call MPI_Cart_create(MPI_COMM_WORLD, 1, [n], [.true.], .false., ring, e)
        call MPI_Cart_get(ring, 1, sizes, periodic, place, e)
        call check(periodic(1) .and. place(1) == me, 'a ring')
        call MPI_Dist_graph_create_adjacent(ring, 1, [modulo(me - 1, n)], MPI_UNWEIGHTED, &
            1, [modulo(me + 1, n)], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, e)
        call MPI_Dist_graph_neighbors_count(graph, ins, outs, weighted, e)
        call check(.not. weighted, 'MPI_UNWEIGHTED')
        call MPI_Neighbor_alltoallw([me, 9], [1], [0_MPI_ADDRESS_KIND], [MPI_2INTEGER], &
            got, [1], [0_MPI_ADDRESS_KIND], [MPI_2INTEGER], graph, e)
        call check(all(got == [modulo(me - 1, n), 9]), 'an array of datatypes')
        call MPI_Comm_free(graph, e)
        call MPI_Comm_free(ring, e)
    end subroutine

    subroutine many_requests()
        integer, parameter :: many = 100
        integer :: requests(many), indices(many), i, done
        integer, volatile :: got(many)

        do i = 1, many
            call MPI_Irecv(got(i), 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, requests(i), e)
        end do
        call MPI_Ssend(many, 1, MPI_INTEGER, 0, many, MPI_COMM_SELF, e)
        call MPI_Waitsome(many, requests, done, indices, MPI_STATUSES_IGNORE, e)
        call check(done == 1 .and. indices(1) == many, 'indices count from one')
        do i = 1, many - 1
            call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, e)
        end do
        call MPI_Waitall(many, requests, MPI_STATUSES_IGNORE, e)
        call check(all(got == [(i, i=1, many)]) .and. all(requests == MPI_REQUEST_NULL), 'waitall')
    end subroutine

    subroutine addresses()
        integer(MPI_ADDRESS_KIND) :: address(1)
        integer :: absolute, bytes
        real(8), volatile :: x

        x = me + 0.5
        call MPI_Sizeof(x, bytes, e)
        call MPI_Get_address(x, address(1), e)
        call MPI_Type_create_struct(1, [1], address, [MPI_REAL8], absolute, e)
        call MPI_Type_commit(absolute, e)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, e)
        call check(x == 0.5 .and. bytes == 8, 'MPI_BOTTOM')
        call MPI_Type_free(absolute, e)
    end subroutine
end program

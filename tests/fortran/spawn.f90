! The spawning calls get their commands and arguments from Fortran's arrays of strings.
program spawn
    use mpi_f08
    implicit none
    type(MPI_Comm) :: parent, children
    character(4096) :: self, commands(2)
    character(8) :: words(3), table(2, 3)
    integer :: me, codes(2)

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    call MPI_Comm_get_parent(parent)
    if (parent /= MPI_COMM_NULL) then
        call report()
    else
        call get_command_argument(0, self)
        commands = self
        words = [character(8) :: ' a b ', 'c', '']
        table(1, :) = [character(8) :: '', 'unread', 'unread']
        table(2, :) = [character(8) :: 'x', 'y', '']
        if (me /= 0) words = 'no end' ! only the root's may be read

        call MPI_Comm_spawn(self, words, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, codes)
        call hear([character(16) :: '[a b][c]'])
        call check(codes(1) == MPI_SUCCESS, 'an error code')
        call MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, &
            MPI_ERRCODES_IGNORE)
        call hear([character(16) :: ''])
        call MPI_Comm_spawn_multiple(2, commands, table, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
            0, MPI_COMM_WORLD, children, codes)
        call hear([character(16) :: '', '[x][y]'])
        call MPI_Comm_spawn_multiple(2, commands, MPI_ARGVS_NULL, [1, 1], &
            [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
        call hear([character(16) :: '', ''])
    end if
    call MPI_Finalize()
contains
    subroutine report()
        character(16) :: seen, word
        integer :: i

        seen = ''
        do i = 1, command_argument_count()
            call get_command_argument(i, word)
            seen = trim(seen) // '[' // trim(word) // ']'
        end do
        call MPI_Send(seen, len(seen), MPI_CHARACTER, 0, 0, parent)
        call MPI_Comm_disconnect(parent)
    end subroutine

    subroutine hear(expected)
        character(16), intent(in) :: expected(:)
        character(16) :: seen
        integer :: child

        do child = 1, merge(size(expected), 0, me == 0)
            call MPI_Recv(seen, len(seen), MPI_CHARACTER, child - 1, 0, children, MPI_STATUS_IGNORE)
            call check(seen == expected(child), 'the arguments ' // expected(child))
        end do
        call MPI_Comm_disconnect(children)
    end subroutine
end program

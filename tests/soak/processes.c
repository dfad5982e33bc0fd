/* The episodes that change who takes part: sessions, spawning and deaths. */
#include "../fault/episodes.h"
#include "../fault/fates.h"
#include "soak.h"

void episode_session(MPI_Comm comm, uint64_t seed)
{
    MPI_Session session;
    MPI_Group world, launched, living, members;
    MPI_Comm made;
    int size;
    MPI_Comm_size(comm, &size);
    int *places = malloc(2 * (size_t)size * sizeof *places);
    for (int i = 0; i < size; i++)
        places[i] = i;
    MPI_Comm_group(comm, &living);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(living, size, places, world, places + size);

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &launched);
    MPI_Group_incl(launched, size, places + size, &members);
    MPI_Comm_create_from_group(members, "soak", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    trials_run(made, seed, 3, 1 << 13);
    episode_probes(made, seed);
    MPI_Comm_free(&made);
    MPI_Group_free(&members);
    MPI_Group_free(&launched);
    MPI_Session_finalize(&session);
    MPI_Group_free(&world);
    MPI_Group_free(&living);
    free(places);
}

MPI_Comm episode_death(MPI_Comm comm, uint64_t seed, int victim)
{
    int rank, size, left, intact = true, delay = draw_size(&seed, 14);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPIX_Comm_agree(comm, &intact); /* so that the death disturbs no earlier episode */
    if (rank == victim)
        die_after(delay);
    for (uint64_t round = 0; intact; round++) {
        intact = episode_run(comm, trial_mix(seed, round));
        if (MPIX_Comm_agree(comm, &intact) != MPI_SUCCESS)
            intact = false;
    }
    trials_may_fail = false;
    MPI_Comm survivors;
    REQUIRE(MPIX_Comm_shrink(comm, &survivors) == MPI_SUCCESS);
    MPI_Comm_size(survivors, &left);
    REQUIRE(left == size - 1);
    MPI_Comm_set_errhandler(survivors, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_free(&comm);
    return survivors;
}

void visit(MPI_Comm inter, uint64_t seed, bool is_visitor)
{
    MPI_Comm all;
    int size, *tolerant, found;
    MPI_Intercomm_merge(inter, is_visitor, &all);
    MPI_Comm_free(&inter);
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, all);
    episode_messages(all, seed);
    trials_run(all, seed, 3, 1 << 13);
    MPI_Comm_size(all, &size);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, (void *)&tolerant, &found);
    if (*tolerant && draw(&seed, 2))
        all = episode_death(all, seed, size - 1);
    MPI_Comm_disconnect(&all);
}

void episode_spawn(MPI_Comm comm, uint64_t seed, const char *program)
{
    MPI_Comm inter;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1 + draw(&seed, 2), MPI_INFO_NULL, 0, comm, &inter,
                   MPI_ERRCODES_IGNORE);
    visit(inter, seed, false);
}

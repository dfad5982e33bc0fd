/* Heat flow on a square plate, by a solver that outlives the deaths of its ranks.
 *
 *     mpiexec --with-ft ulfm -n 6 resilient [--replace] [--kill RANK:STEP|RANK:recovery]...
 *
 * Each rank owns a band of rows. Every few steps it saves the band, and gives a copy to the next
 * rank. After a death the survivors shrink the communicator, spawn replacements if asked to, share
 * out the saved rows and go on from there. If both copies of a row are lost, they start again.
 * The program fails unless its answer is the serial one, bit for bit.
 *
 * --kill makes a rank die at a random instant soon after that step, or after a recovery begins.
 * Killing ranks from outside works as well. */
#include <mpi.h>

#include <mpi-ext.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SIDE = 96, STEPS = 1000, STEPS_A_CHECKPOINT = 50, NEVER = -1, IN_RECOVERY = -2 };

/* Rows `first` to `end` - 1 of the plate, with a border one point wide round them. */
struct band {
    int first, end;
    double (*rows)[SIDE + 2];
};

/* This rank's band, and the previous rank's, after `step` steps. */
struct checkpoint {
    int step;
    struct band bands[2];
};

struct solver {
    MPI_Comm comm;
    int rank, ranks, step;
    int wanted_ranks; /* 0 unless the dead are replaced */
    int fatal_step;
    char *program;
    struct band now, next;
    struct checkpoint saved;
};

static double *row_of(const struct band *band, int row)
{
    return band->rows[row - band->first + 1];
}

/* The band of `rank`, at the start: cold, below a hot top edge. */
static void band_reset(struct band *band, int rank, int ranks)
{
    free(band->rows);
    *band = (struct band){SIDE * rank / ranks, SIDE * (rank + 1) / ranks, NULL};
    band->rows = calloc((size_t)(band->end - band->first) + 2, sizeof *band->rows);
    if (!band->rows) {
        fprintf(stderr, "resilient: out of memory\n");
        exit(1);
    }
    for (int i = 1; band->first == 0 && i <= SIDE; i++)
        row_of(band, -1)[i] = 100;
}

static int band_points(const struct band *band)
{
    return (band->end - band->first) * (SIDE + 2);
}

static void band_step(struct band *now, struct band *next)
{
    for (int row = now->first; row < now->end; row++) {
        const double *above = row_of(now, row - 1), *here = row_of(now, row);
        const double *below = row_of(now, row + 1);
        for (int i = 1; i <= SIDE; i++)
            row_of(next, row)[i] = (above[i] + below[i] + here[i - 1] + here[i + 1]) / 4;
    }
    struct band old = *now;
    *now = *next;
    *next = old;
}

static void die_soon(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value.tv_nsec = 1 + getpid() * 7919L % 200000};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &delay, NULL))
        raise(SIGKILL);
}

/* Whether `done` is true at every rank and none has died. All survivors get the same answer. A
 * rank that has failed first revokes the communicator, since others may be waiting for it. */
static bool all_succeeded(MPI_Comm comm, bool done)
{
    int flag = done;
    if (!done)
        MPIX_Comm_revoke(comm);
    return MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && flag;
}

static bool shift(const double *out, int sent, int to, double *in, int received, int from,
                  MPI_Comm comm)
{
    return MPI_Sendrecv(out, sent, MPI_DOUBLE, to, 0, in, received, MPI_DOUBLE, from, 0, comm,
                        MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

static bool halo_exchange(const struct solver *solver)
{
    const struct band *band = &solver->now;
    int up = solver->rank > 0 ? solver->rank - 1 : MPI_PROC_NULL;
    int down = solver->rank < solver->ranks - 1 ? solver->rank + 1 : MPI_PROC_NULL;
    return shift(row_of(band, band->first), SIDE + 2, up, row_of(band, band->end), SIDE + 2, down,
                 solver->comm) &&
           shift(row_of(band, band->end - 1), SIDE + 2, down, row_of(band, band->first - 1),
                 SIDE + 2, up, solver->comm);
}

static void checkpoint_free(struct checkpoint *checkpoint)
{
    free(checkpoint->bands[0].rows);
    free(checkpoint->bands[1].rows);
}

/* The old checkpoint is kept until all ranks agree that they have the new one. `intact` says
 * whether this rank's work since the last agreement has succeeded. */
static bool checkpoint_take(struct solver *solver, bool intact)
{
    struct checkpoint fresh = {.step = solver->step};
    struct band *own = &fresh.bands[0], *copy = &fresh.bands[1];
    int next = (solver->rank + 1) % solver->ranks;
    int previous = (solver->rank + solver->ranks - 1) % solver->ranks;
    band_reset(own, solver->rank, solver->ranks);
    band_reset(copy, previous, solver->ranks);
    memcpy(own->rows[1], solver->now.rows[1], (size_t)band_points(own) * sizeof(double));
    intact = intact && shift(own->rows[1], band_points(own), next, copy->rows[1], band_points(copy),
                             previous, solver->comm);
    bool agreed = all_succeeded(solver->comm, intact);
    checkpoint_free(agreed ? &solver->saved : &fresh);
    if (agreed)
        solver->saved = fresh;
    return agreed;
}

static const double *checkpoint_row(const struct checkpoint *checkpoint, int row)
{
    for (int i = 0; i < 2; i++)
        if (row >= checkpoint->bands[i].first && row < checkpoint->bands[i].end)
            return row_of(&checkpoint->bands[i], row);
    return NULL;
}

/* Divides the plate among the present ranks, and brings each saved row to its new owner. */
static bool checkpoint_restore(struct solver *solver)
{
    MPI_Comm comm = solver->comm;
    MPI_Comm_rank(comm, &solver->rank);
    MPI_Comm_size(comm, &solver->ranks);
    band_reset(&solver->now, solver->rank, solver->ranks);
    band_reset(&solver->next, solver->rank, solver->ranks);
    int holders[SIDE];
    for (int row = 0; row < SIDE; row++)
        holders[row] = checkpoint_row(&solver->saved, row) ? solver->rank : -1;
    if (MPI_Allreduce(MPI_IN_PLACE, holders, SIDE, MPI_INT, MPI_MAX, comm) ||
        MPI_Allreduce(&solver->saved.step, &solver->step, 1, MPI_INT, MPI_MAX, comm))
        return false;
    for (int row = 0; row < SIDE; row++)
        if (holders[row] < 0)
            solver->step = 0;
    for (int row = 0; solver->step > 0 && row < SIDE; row++) {
        int owner = ((row + 1) * solver->ranks - 1) / SIDE;
        bool gives = holders[row] == solver->rank, takes = owner == solver->rank;
        if (!shift(checkpoint_row(&solver->saved, row), gives * (SIDE + 2),
                   gives ? owner : MPI_PROC_NULL, takes ? row_of(&solver->now, row) : NULL,
                   takes * (SIDE + 2), takes ? holders[row] : MPI_PROC_NULL, comm))
            return false;
    }
    return true;
}

/* Survivors and replacements call this. Either all get one communicator, or all get none. */
static MPI_Comm merge(MPI_Comm inter, bool is_replacement)
{
    MPI_Comm merged;
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    bool made = MPI_Intercomm_merge(inter, is_replacement, &merged) == MPI_SUCCESS;
    /* An agreement between two groups tells each about the other, so two tell both about all. */
    bool agreed = all_succeeded(inter, all_succeeded(inter, made) && made) && made;
    if (made && !agreed)
        MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    return agreed ? merged : MPI_COMM_NULL;
}

/* Returns false if a further death has got in the way. */
static bool replace_the_dead(struct solver *solver)
{
    int ranks;
    MPI_Comm_size(solver->comm, &ranks);
    if (ranks >= solver->wanted_ranks)
        return true;
    MPI_Comm inter;
    bool spawned =
        MPI_Comm_spawn(solver->program, MPI_ARGV_NULL, solver->wanted_ranks - ranks, MPI_INFO_NULL,
                       0, solver->comm, &inter, MPI_ERRCODES_IGNORE) == MPI_SUCCESS;
    if (!all_succeeded(solver->comm, spawned)) {
        if (spawned) {
            MPIX_Comm_revoke(inter);
            MPI_Comm_free(&inter);
        }
        return false;
    }
    MPI_Comm merged = merge(inter, false);
    if (merged == MPI_COMM_NULL)
        return false;
    MPI_Comm_free(&solver->comm);
    solver->comm = merged;
    return true;
}

/* If replacing fails again and again, the survivors go on alone. */
static void recover(struct solver *solver)
{
    if (solver->fatal_step == IN_RECOVERY)
        die_soon();
    for (int attempt = 0; attempt < 5; attempt++) {
        MPI_Comm survivors;
        MPIX_Comm_shrink(solver->comm, &survivors);
        if (solver->comm != MPI_COMM_WORLD)
            MPI_Comm_free(&solver->comm);
        solver->comm = survivors;
        if (replace_the_dead(solver))
            return;
    }
}

/* From the checkpoint to the last step. Returns false, at all survivors, after a death. */
static bool solve(struct solver *solver)
{
    bool intact = checkpoint_restore(solver);
    while (checkpoint_take(solver, intact)) {
        if (solver->step == STEPS)
            return true;
        for (int i = 0; intact && i < STEPS_A_CHECKPOINT; i++) {
            if (solver->step++ == solver->fatal_step)
                die_soon();
            intact = halo_exchange(solver);
            band_step(&solver->now, &solver->next);
        }
    }
    return false;
}

static bool band_is_serial(const struct band *band)
{
    struct band now = {0}, next = {0};
    band_reset(&now, 0, 1);
    band_reset(&next, 0, 1);
    for (int step = 0; step < STEPS; step++)
        band_step(&now, &next);
    bool same = true;
    for (int row = band->first; row < band->end; row++)
        for (int i = 1; i <= SIDE; i++)
            same &= row_of(band, row)[i] == row_of(&now, row)[i];
    free(now.rows);
    free(next.rows);
    return same;
}

static void read_arguments(struct solver *solver, char **argv)
{
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool valid = ranks <= SIDE;
    for (char **word = argv + 1, *rest; valid && *word; word++) {
        if (strcmp(*word, "--replace") == 0) {
            solver->wanted_ranks = ranks;
            continue;
        }
        valid = strcmp(*word, "--kill") == 0 && *++word && strchr(*word, ':');
        if (valid && strtol(*word, &rest, 10) == rank)
            solver->fatal_step =
                strcmp(rest, ":recovery") == 0 ? IN_RECOVERY : (int)strtol(rest + 1, NULL, 10);
    }
    if (!valid) {
        fprintf(stderr,
                "usage: resilient [--replace] [--kill RANK:STEP|RANK:recovery]..., on up to %d "
                "ranks\n",
                SIDE);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    struct solver solver = {.comm = MPI_COMM_WORLD, .fatal_step = NEVER, .program = argv[0]};
    read_arguments(&solver, argv);
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        solver.comm = merge(parents, true);
        if (solver.comm == MPI_COMM_NULL) /* the survivors will spawn others */
            return MPI_Finalize();
        MPI_Comm_size(solver.comm, &solver.wanted_ranks);
    }

    int same = false;
    for (;; recover(&solver)) {
        if (!solve(&solver))
            continue;
        same = band_is_serial(&solver.now);
        if (MPIX_Comm_agree(solver.comm, &same) == MPI_SUCCESS)
            break;
    }
    if (solver.rank == 0)
        printf("resilient: %d steps, ending on %d ranks: %s the serial answer\n", STEPS,
               solver.ranks, same ? "identical to" : "DIFFERS from");
    fflush(stdout);
    checkpoint_free(&solver.saved);
    free(solver.now.rows);
    free(solver.next.rows);
    if (solver.comm != MPI_COMM_WORLD)
        MPI_Comm_free(&solver.comm);
    MPI_Finalize();
    return !same;
}

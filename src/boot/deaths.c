#include "boot/deaths.h"

#include "base/error.h"
#include "base/futex.h"
#include "base/settings.h"
#include "boot/launcher.h"

void deaths_check_launcher(void)
{
    if (!boot.foreign && boot.board->mpiexec.fates_offset)
        settings.fault_tolerance = true;
    else if (settings.fault_tolerance && boot.foreign && job.size > 1)
        fatal("WEIR_FAULT_TOLERANCE is on, but a job under this launcher (%s) cannot outlive a "
              "rank: start it with Weir's mpiexec --with-ft ulfm, which also works inside a Slurm "
              "allocation",
              boot.foreign->name);
    else if (settings.fault_tolerance && !boot.foreign && boot.board->mpiexec.pid)
        fatal("WEIR_FAULT_TOLERANCE is on in this rank, but not in mpiexec, which would end the "
              "job at a death: give it --with-ft ulfm");
}

int boot_death_count(void)
{
    return (int)boot.board->deaths;
}

int boot_nth_death(int index)
{
    return board_fates(boot.board)[index].nth_death;
}

bool boot_host_is_lost(int dead_rank)
{
    return board_fates(boot.board)[dead_rank].host_is_lost;
}

void boot_await_death(int known)
{
    futex_wait(&boot.board->deaths, (uint32_t)known, FOREVER);
}

void boot_suspect(int rank)
{
    mpiexec_tell((struct board_request){REQUEST_SUSPECT, .subject = rank});
}

bool boot_has_finished(int rank)
{
    return board_fates(boot.board)[rank].programs_left >= boot.slot->programs;
}

bool boot_is_condemned(int local_rank)
{
    return boot.board->slots[local_rank].condemned;
}

bool boot_ask_for_herald(bool for_other_hosts, struct herald_contact *contact)
{
    if (!boot.board->mpiexec.pid)
        return false;
    mpiexec_fetch_herald(for_other_hosts, contact);
    contact->programs = boot.slot->programs;
    return true;
}

void boot_bequeath_job(int pid)
{
    mpiexec_tell((struct board_request){REQUEST_ADOPT, .subject = pid});
}

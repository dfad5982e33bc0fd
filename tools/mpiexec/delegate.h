/* Hands the whole job over to Hydra, PRRTE or Slurm, by rewriting the command line. */
#pragma once

_Noreturn void delegate_job(void);

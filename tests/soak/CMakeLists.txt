weir_mpi_program(soak SOURCE soak.c messages.c one_sided.c probes.c processes.c
  ../coll/trial.c ../fault/episodes.c ../fault/fates.c)
weir_script_test(brief drive.py ARGS --seed 1 --seconds 3 --job-seconds 0.4 TIMEOUT 120)

#!/bin/bash
# However a job over libfabric's shm provider dies, its files in /dev/shm go with it.
here=$(dirname "$(realpath "$0")")
bash "$here/over.sh" shm || exit
# shellcheck source=tests/support/check.sh
. "$here/../support/check.sh"
export WEIR_TRANSPORT=ofi FI_PROVIDER=shm

for victim in rank launcher; do
    # shellcheck disable=SC2016 # each rank expands these
    "$WEIR_PREFIX/bin/mpiexec" -n 3 sh -c 'echo $$ >>pids && exec "$0" quiet' "$TEST_PROGRAMS/faults" >output 2>&1 &
    launcher=$!
    until grep -qs running output; do
        kill -0 $launcher
        sleep 0.02
    done
    files=()
    while read -r pid; do files+=(/dev/shm/"$pid":*); done <pids
    ls "${files[@]}" >/dev/null
    if [[ $victim == rank ]]; then kill -KILL "$(head -n 1 pids)"; else kill -KILL $launcher; fi
    wait $launcher && fail "the job survived the death of its $victim"
    for file in "${files[@]}"; do
        for ((tries = 0; tries < 500; tries++)); do
            [[ -e $file ]] || continue 2
            sleep 0.02
        done
        rm -f "${files[@]}"
        fail "$file outlived a killed $victim"
    done
    rm pids output
done

#!/bin/bash
# Takes the place of ssh for Hydra: enter_host.sh [OPTIONS] HOST COMMAND...
# A host for which /run/class/HOST exists sees that as /sys/class, and so has its adapters.
while [[ $1 == -* ]]; do shift; done
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host &&
    { [ ! -d /run/class/$host ] || mount --bind /run/class/$host /sys/class; } && exec $*"

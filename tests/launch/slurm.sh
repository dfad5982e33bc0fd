#!/bin/bash
# slurm.sh COMMAND...: runs a command beside a Slurm cluster of two nodes. The default partition
# has node1, which is where the command runs; the partition "two" also has node2. The daemons live
# in namespaces of their own, listen only there, and end with the command.
set -eu
PATH=$PATH:/usr/sbin

if [ $$ != 1 ]; then
    for program in munged slurmctld slurmd srun ip; do
        command -v $program >/dev/null || { echo "$program is not installed" && exit 77; }
    done
    isolated=(unshare --net --uts --pid --mount-proc --kill-child)
    "${isolated[@]}" true || { echo "cannot make namespaces" && exit 77; }
    exec "${isolated[@]}" bash "$0" "$@"
fi

ip link set lo up
hostname node1
state=/run
mount -t tmpfs tmpfs $state
printf '%s\n' '127.0.0.1 localhost' '198.18.0.1 node1' '198.18.0.2 node2' >$state/hosts
mount --bind $state/hosts /etc/hosts
ip netns add node2
ip link add eth0 up type veth peer name eth0 netns node2 index 100
ip address add 198.18.0.1/24 dev eth0
ip -netns node2 -batch - <<END
link set lo up
address add 198.18.0.2/24 dev eth0
link set eth0 up
END
mkdir $state/{munge,node1,node2}
export SLURM_CONF=$state/slurm.conf
cat >$SLURM_CONF <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=$state
SlurmdSpoolDir=$state/%n
TmpFS=$state/%n
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
SlurmdPidFile=$state/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
ReturnToService=2
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=node[1-2] CPUs=4
PartitionName=one Nodes=node1 Default=YES OverSubscribe=FORCE
PartitionName=two Nodes=ALL OverSubscribe=FORCE
END

mungekey --keyfile $state/munge/key
munged --force --key-file $state/munge/key --log-file $state/munged.log --seed-file $state/munge/seed
slurmctld
slurmd
nsenter --net=$state/netns/node2 unshare --uts sh -c 'hostname node2 && exec slurmd'
for _ in $(seq 200); do
    if [ "$(sinfo --partition two --noheader --format %t)" = idle ]; then
        "$@"
        exit
    fi
    sleep 0.1
done
tail $state/*.log
exit 1

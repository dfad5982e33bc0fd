#!/bin/bash
# Jobs on several hosts, which are network namespaces on one bridge. All of it lies within a new
# user, mount and network namespace: it needs no privileges, reaches nothing outside and leaves
# nothing behind.
#
#   hosts.sh plain | lossy | cut | ofi   the tests, on 4 hosts of 2 ranks
#   hosts.sh fastest | rdma              how the network is chosen, among mock adapters
#   hosts.sh programs NAME...            other test programs, on 2 hosts of 2 ranks
#   hosts.sh scale COUNT...              the table of docs/clusters.md, one rank a host
set -eu
here=$(dirname "$(realpath "$0")")
export WEIR_PREFIX=${WEIR_PREFIX:-$here/../../build}
export TEST_PROGRAMS=${TEST_PROGRAMS:-$WEIR_PREFIX/tests/net}
PATH=$PATH:/usr/sbin:/sbin

skip() {
    echo "skipped: $1"
    exit 77
}

if [[ $1 != --inside ]]; then
    for tool in ip nft unshare mpiexec.hydra; do
        command -v $tool >/dev/null || skip "$tool is not installed"
    done
    isolated=(unshare --map-root-user --mount --net --pid --fork --kill-child --mount-proc)
    "${isolated[@]}" sh -c 'ip link add type veth && ip link add type bridge && nft add table t' ||
        skip "network namespaces cannot be made here"
    exec "${isolated[@]}" bash "$0" --inside "$@"
fi
shift

mount -t tmpfs none /run
ip link set lo up
ip link add switch address 02:00:00:00:00:01 type bridge # else it changes as hosts are added
ip address add 198.18.0.254/24 dev switch
ip link set switch up
export WEIR_TRANSPORT=auto WEIR_NETWORK=auto WEIR_INTERFACE=auto
made=0

# make_hosts COUNT [COMMANDS]: the commands, for ip, run first on each host; @ is its number.
make_hosts() {
    local first=${2:-}
    while ((made < $1)); do
        made=$((made + 1))
        mkdir -p "/run/class/host$made" # none of the real adapters
        ip -batch - <<END
netns add host$made
link add port$made master switch up type veth peer name eth0 netns host$made index 100
END
        ip -netns "host$made" -batch - <<END
${first//@/$made}
link set lo up
address add 198.18.0.$made/24 dev eth0
address add fd77::$made/64 dev eth0 nodad
link set eth0 up
END
    done
}

# Ahead of the real network, each host has a container bridge with the same address as all the
# others', and a network that looks shared but leads nowhere.
decoys='link add docker0 up type bridge
address add 198.19.0.1/24 dev docker0
link add nowhere up type veth peer name nowhere-end
link set nowhere-end up
address add 198.19.1.@/24 dev nowhere'

# run RANKS_A_HOST PROGRAM [ARGUMENT]
run() {
    timeout 100 mpiexec.hydra -launcher ssh -launcher-exec "$here/enter_host.sh" \
        -localhost 198.18.0.254 -hosts "$(seq -s, -f "host%g:$1" $made)" -n $((made * $1)) \
        "$TEST_PROGRAMS/$2" "${@:3}" </dev/null
}

# drop HOST CONDITION: loses what arrives there from other hosts; the launcher is spared.
drop() {
    ip netns exec "$1" nft -f - <<END
table inet faults {
    chain arriving {
        type filter hook input priority 0
        iifname eth0 ip saddr != 198.18.0.254 $2 counter drop
        iifname eth0 meta nfproto ipv6 meta l4proto tcp $2 counter drop
    }
}
END
}

# The job must end by itself, with a message that names both ends of the link.
cut_during() {
    local output=/run/output
    WEIR_LINK_TIMEOUT=1s run 2 faults "$1" >$output 2>&1 &
    local job=$!
    until grep -qs running $output || ! kill -0 $job; do sleep 0.02; done
    drop host3 ''
    if wait $job || ! grep -E 'rank [0-7]: lost rank [0-7] on host[1-4]: .*LINK_TIMEOUT' $output; then
        cat $output
        exit 1
    fi
    grep -Eq 'rank [45]: lost|lost rank [45] on host3' $output
    ip netns exec host3 nft flush ruleset
    rm $output
}

# add_link HOST NAME ADDRESS: one more interface on the same bridge.
add_link() {
    ip link add "$2-$1" master switch up type veth peer name "$2" netns "host$1"
    ip -netns "host$1" address add "$3" dev "$2"
    ip -netns "host$1" link set "$2" up
}

# describe HOST FILE TEXT: what the host finds under /sys/class.
describe() {
    mkdir -p "$(dirname "/run/class/host$1/$2")"
    echo "$3" >"/run/class/host$1/$2"
}

# add_rdma HOST NAME GIGABITS
add_rdma() {
    describe "$1" "infiniband/$2/ports/1/state" '4: ACTIVE'
    describe "$1" "infiniband/$2/ports/1/rate" "$3 Gb/sec (4X EDR)"
}

says() {
    grep -Eq -e "$1" /run/said || { echo "expected '$1' in:" && cat /run/said && exit 1; }
}

report_of() {
    WEIR_REPORT=/run/report.json run "$@"
    "$WEIR_PREFIX/bin/weir" report /run/report.json >/run/said
}

info_on() {
    bash "$here/enter_host.sh" "host$1" "$WEIR_PREFIX/bin/weir" info >/run/said
}

case $1 in
fastest)
    make_hosts 2
    for host in 1 2; do
        describe $host net/eth0/speed 1000
        for extra in {1..160}; do echo "address add 198.19.$extra.$host/24 dev eth0"; done |
            ip -netns host$host -batch - # ten times as many as a rank offers
        add_link $host fast 198.18.1.$host/24
        describe $host net/fast/speed 25000
        add_link $host unshared 198.18.1$host.1/24
        describe $host net/unshared/speed 100000
    done
    report_of 2 traffic 2
    says 'ranks 0-3 +TCP on fast \(25 Gb/s\), because the host has no RDMA adapter'
    WEIR_INTERFACE=nosuch0 info_on 1
    says 'no interface that is up matches'
    info_on 1
    says 'fast \(25 Gb/s\) at 198.18.1.1'
    ;;
rdma)
    bash "$here/over.sh" tcp
    make_hosts 3
    export FI_PROVIDER=tcp LD_LIBRARY_PATH=$TEST_PROGRAMS/mock_fabric
    for host in 1 2; do add_rdma $host eth0 100; done
    MOCK_BAD_OFFERS=1 report_of 2 traffic
    says "ranks 0-3 +libfabric's tcp.* on eth0 \(100 Gb/s\), because the host has RDMA hardware"
    says 'cannot use eth0: fi_fabric says.*; to peers without that provider, TCP on eth0'
    says 'ranks 4(-|, | and )5 +TCP on eth0, because the host has no RDMA adapter'
    run 1 puts 2>/run/said
    says 'mock libfabric: 1 windows were exposed'
    WEIR_NETWORK=ofi LD_LIBRARY_PATH='' run 1 puts
    WEIR_NETWORK=tcp report_of 1 traffic 2
    says 'ranks 0-2 +TCP on eth0, because WEIR_NETWORK is tcp'

    # The nearest of the fastest adapters on one network.
    for adapter in near:101:100 slow:102:25; do
        IFS=: read -r name number rate <<<"$adapter"
        add_link 1 "$name" "198.18.0.$number/24"
        add_rdma 1 "$name" "$rate"
        describe 1 "infiniband/$name/device/numa_node" 0
    done
    taskset -pc "$(cut -d- -f1 /sys/devices/system/node/node0/cpulist | cut -d, -f1)" $$ >/dev/null || exit 0
    info_on 1
    says 'on near \(100 Gb/s\), because .* none of its 2 adapters on that network is nearer'
    describe 2 infiniband/eth0/ports/1/state '1: DOWN'
    info_on 2
    says 'TCP, because the host has no RDMA adapter that is up'
    ;;
plain)
    make_hosts 4 "$decoys"
    run 2 traffic 6 # the seventh peer shares memory
    WEIR_INTERFACE=eth0 WEIR_TRANSPORT=tcp run 2 traffic 7
    WEIR_INTERFACE=fd77::/64 run 2 traffic 6
    ;;
lossy)
    make_hosts 4
    for host in host{1..4}; do drop "$host" 'numgen random mod 100 < 2'; done
    tc qdisc add dev port2 root tbf rate 200mbit burst 64k latency 20ms || echo "no delay added"
    run 2 traffic 6
    ip netns exec host1 nft list ruleset | grep -q 'packets [1-9]'
    ;;
cut)
    make_hosts 4
    cut_during busy
    cut_during quiet
    ;;
ofi)
    bash "$here/over.sh" tcp
    make_hosts 4
    export WEIR_NETWORK=ofi FI_PROVIDER=tcp WEIR_INTERFACE=198.18.0.0/24
    run 2 traffic
    run 1 early_exit
    cut_during busy
    ;;
programs)
    make_hosts 2
    for program in "${@:2}"; do run 2 "$program"; done
    ;;
scale)
    export WEIR_INTERFACE=198.18.0.0/24
    for count in "${@:2}"; do
        make_hosts "$count"
        began=$(date +%s%N)
        run 1 footprint start
        echo "| $count | $((($(date +%s%N) - began) / 1000000)) ms |$(run 1 footprint)"
    done
    ;;
*) exit 2 ;;
esac

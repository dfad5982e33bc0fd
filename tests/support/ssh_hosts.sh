#!/bin/bash
# ssh_hosts.sh COUNT COMMAND...: runs a command on a machine named "front" (198.18.0.254), from which
# plain ssh reaches host1, host2... (198.18.0.1 and up; at most 250), and they reach each other.
#
# Each host is a network namespace with a real sshd, and with a /run/local of its own. Its cable is
# the interface portN here, and `ip netns exec hostN` enters its network. The user "stranger" has no
# key. All of it lies within new user, mount, network and process namespaces, with keys and an ssh
# configuration of its own: it needs no privileges, reaches nothing outside and leaves nothing behind.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [[ $1 != --inside ]]; then
    for tool in ip unshare ssh ssh-keygen sshd; do
        command -v $tool >/dev/null || { echo "skipped: $tool is not installed" && exit 77; }
    done
    isolated=(unshare --map-root-user --mount --net --uts --pid --fork --kill-child --mount-proc)
    "${isolated[@]}" sh -c 'ip link add type veth && ip link add type bridge' ||
        { echo "skipped: network namespaces cannot be made here" && exit 77; }
    exec "${isolated[@]}" bash "$0" --inside "$@"
fi
count=$2
shift 2

mount -t tmpfs none /run
mkdir /run/{etc,home,local}
hostname front
ssh-keygen -q -t ed25519 -N '' -f /run/etc/key
printf '%s\n' root:x:0:0::/run/home:/bin/sh {weir:x:1000:1000,stranger:x:1001:1000}::/run/home:/bin/sh \
    >/run/etc/passwd
{
    echo 127.0.0.1 localhost
    echo 198.18.0.254 front
    for ((i = 1; i <= count; i++)); do echo "198.18.0.$i host$i"; done
} >/run/etc/hosts
mount --bind /run/etc/passwd /etc/passwd
mount --bind /run/etc/hosts /etc/hosts
mount -t tmpfs none /etc/ssh
echo "[host*]:2222,[front]:2222 $(cat /run/etc/key.pub)" >/etc/ssh/ssh_known_hosts
cp /run/etc/key.pub /run/etc/weir.keys
cat >/etc/ssh/ssh_config <<END
User weir
Port 2222
IdentityFile /run/etc/key
KexAlgorithms curve25519-sha256
END
cat >/etc/ssh/sshd_config <<END
Port 2222
HostKey /run/etc/key
AuthorizedKeysFile /run/etc/%u.keys
StrictModes no
PidFile none
LogLevel ERROR
END

ip -batch - <<END
link set lo up
link add switch address 02:00:00:00:00:01 type bridge
address add 198.18.0.254/24 dev switch
link set switch up
END
# sshd runs as an ordinary user, as which it needs no other.
sshd=(unshare --map-user=1000 --map-group=1000 "$(command -v sshd)" -E /run/sshd.log)
"${sshd[@]}"
for ((i = 1; i <= count; i++)); do
    ip -batch - <<END
netns add host$i
link add port$i master switch up type veth peer name eth0 netns host$i index 1000
END
    ip -netns "host$i" -batch - <<END
link set lo up
address add 198.18.0.$i/24 dev eth0
link set eth0 up
END
    ip netns exec "host$i" unshare --uts \
        sh -c "hostname host$i && mount -t tmpfs none /run/local && exec \"\$@\"" - "${sshd[@]}"
done
for ((i = 1; i <= count; i++)); do
    for _ in $(seq 200); do
        (: <"/dev/tcp/host$i/2222") 2>/dev/null && break
        sleep 0.05
    done
done
"$@"

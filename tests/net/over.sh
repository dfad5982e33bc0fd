#!/bin/bash
# Runs the traffic test over IPv6 or a provider of libfabric, or is skipped where that is missing.
set -u
if [[ $1 == ipv6 ]]; then
    grep -qs '^0\{31\}1 ' /proc/net/if_inet6 || exit 77
    export WEIR_TRANSPORT=tcp WEIR_INTERFACE=::1/128
else
    export WEIR_TRANSPORT=ofi FI_PROVIDER=$1
fi
said=$("$WEIR_PREFIX/bin/mpiexec" -n 3 "$TEST_PROGRAMS/traffic" 2>&1) && exit 0
echo "$said"
grep -Eq 'built without libfabric|libfabric (cannot be loaded|has no provider)' <<<"$said" && exit 77
exit 1

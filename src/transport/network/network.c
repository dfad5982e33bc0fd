#include "transport/network/network.h"

#include "base/error.h"
#include "boot/boot.h"
#include "process/process.h"
#include "transport/network/address.h"
#include "transport/network/choice.h"
#include "transport/network/usage.h"
#include "transport/tcp/tcp.h"

#include <string.h>

static const struct transport *tcp_transport, *ofi_transport;

static void start_transports(bool spans_hosts)
{
    char *why;
    bool has_fabric = network_choose(spans_hosts, job.local_rank, &why);
    if (!has_fabric && fabric_is_demanded())
        fatal("ofi was asked for, but on host %s %s", own_host_name(), why);
    usage_note_choice(has_fabric ? fabric_text() : NULL, why);
    tcp_transport = tcp_start();
    if (has_fabric)
        ofi_transport = ofi_start(tcp_transport);
}

const struct transport *network_start(bool spans_hosts)
{
    if (!tcp_transport)
        start_transports(spans_hosts);
    tcp_listen(spans_hosts);
    char packed[NETWORK_ADDRESS_LIMIT];
    boot_publish(NETWORK_KEY, packed,
                 network_address_pack(&own_listeners, &fabric_choice.address, packed));
    return ofi_transport ? ofi_transport : tcp_transport;
}

const struct transport *network_for(int process)
{
    if (!ofi_transport)
        return tcp_transport;
    const char *own = fabric_choice.address.provider;
    const char *theirs = network_address_of(process)->fabric.provider;
    if (strcmp(own, theirs) == 0)
        return ofi_transport;
    /* A rank that died as it started has no address at all. */
    if (fabric_is_demanded() && process_in_own_job(process) &&
        network_address_of(process)->listeners.count)
        fatal("libfabric's provider is %s here, but %s for %s; set FI_PROVIDER", own,
              *theirs ? theirs : "none", process_name(process));
    return tcp_transport;
}

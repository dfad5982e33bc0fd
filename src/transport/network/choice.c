#include "transport/network/choice.h"

#include "base/settings.h"
#include "base/settings_text.h"
#include "transport/ofi/ofi.h"

#include <stdlib.h>

static bool transport_is_forced(void)
{
    return settings.transport == TRANSPORT_TCP || settings.transport == TRANSPORT_OFI;
}

bool fabric_is_demanded(void)
{
    return transport_is_forced() ? settings.transport == TRANSPORT_OFI
                                 : settings.network == NETWORK_OFI;
}

static char *reason_for_fabric(const char *reason)
{
    char *nearest = fabric_choice.alternatives
                        ? text_printf(", and none of its %d adapters on that network is nearer to "
                                      "the rank's cores",
                                      fabric_choice.alternatives + 1)
                        : NULL;
    const char *passed = fabric_choice.passed_over;
    char *why = text_printf("%s%s%s%s", reason, nearest && !passed ? nearest : "",
                            passed ? ", and " : "", passed ? passed : "");
    free(nearest);
    return why;
}

bool network_choose(bool spans_hosts, int turn, char **why)
{
    bool demanded = fabric_is_demanded();
    const char *setting = transport_is_forced() ? "WEIR_TRANSPORT" : "WEIR_NETWORK";
    if (!demanded && (transport_is_forced() || settings.network == NETWORK_TCP)) {
        *why = text_printf("%s is tcp", setting);
        return false;
    }
    /* Loading libfabric takes time and memory, so the kernel is asked first. */
    if (!demanded && (!spans_hosts || !adapter_of_domain(NULL, &(struct adapter){0}))) {
        *why = text_printf(spans_hosts ? "the host has no RDMA adapter that is up"
                                       : "all processes are on one host");
        return false;
    }
    *why = fabric_open((struct fabric_wish){spans_hosts, .hardware_only = !demanded, turn});
    if (*why)
        return false;
    char *reason =
        demanded ? text_printf("%s is ofi", setting) : text_printf("the host has RDMA hardware");
    *why = reason_for_fabric(reason);
    free(reason);
    return true;
}

char *fabric_text(void)
{
    char *adapter = adapter_text(&fabric_choice.adapter);
    char *text = text_printf("libfabric's %s on %s", fabric_choice.address.provider, adapter);
    free(adapter);
    return text;
}

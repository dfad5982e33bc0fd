/* weir info: the settings and the network that a job started from here would have. */
#include "base/error.h"
#include "base/settings.h"
#include "base/settings_text.h"
#include "commands.h"
#include "transport/network/address.h"
#include "transport/network/choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_interfaces(void)
{
    struct interfaces interfaces = interfaces_find(true);
    for (int i = 0; i < MIN(interfaces.count, LISTENERS_LIMIT); i++) {
        char address[INET6_ADDRSTRLEN], *adapter = adapter_text(&interfaces.each[i].adapter);
        printf("  %s at %s\n", adapter, address_text(&interfaces.each[i].address, address));
        free(adapter);
    }
    if (interfaces.count == 0)
        printf("  none, since no interface that is up matches WEIR_INTERFACE\n");
    free(interfaces.each);
}

static void print_network(void)
{
    if (settings.transport == TRANSPORT_SHM) {
        printf("\nBetween hosts: nothing, because WEIR_TRANSPORT is shm.\n");
        return;
    }
    char *why;
    bool has_fabric = network_choose(true, 0, &why);
    char *fabric = has_fabric ? fabric_text() : NULL;
    fabric_close();
    printf("\nBetween hosts: %s, because %s.\n",
           has_fabric             ? fabric
           : fabric_is_demanded() ? "nothing"
                                  : "TCP",
           why);
    free(fabric);
    free(why);
    if (fabric_is_demanded())
        return;
    printf("%s the fastest of these that the other host shares:\n",
           has_fabric ? "To a host without that provider, TCP takes" : "It takes");
    print_interfaces();
}

int command_info(int argc, char **argv)
{
    if (argc > 1 && text_among(argv[1], "--help -h")) {
        printf("Usage: weir info\n"
               "Shows each setting, its value and where that came from, and then the network\n"
               "that this host would use, and why.\n"
               "To see the effect of flags, run it as a job: mpiexec --check weir info\n");
        return 0;
    }
    if (argc > 1)
        fatal("weir info takes no arguments, but was given '%s'", argv[1]);
    settings_load();

    char value[SETTING_TEXT_LIMIT];
    int width = (int)strlen("Value");
    for (int i = 0; i < setting_count; i++) {
        setting_format(&setting_table[i], value, sizeof value);
        width = MAX(width, (int)strlen(value));
    }
    int name_width = 0;
    for (int i = 0; i < setting_count; i++)
        name_width = MAX(name_width, (int)strlen(setting_table[i].variable));
    printf("Weir %s, MPI %d.%d, in %s\n\n", WEIR_VERSION, MPI_VERSION, MPI_SUBVERSION,
           command_prefix());
    printf("%-*s  %-*s  %-14s%s\n", name_width, "Setting", width, "Value", "From", "Meaning");
    for (const struct setting *each = setting_table; each < setting_table + setting_count; each++) {
        setting_format(each, value, sizeof value);
        printf("%-*s  %-*s  %-14s%s\n", name_width, each->variable, width, value,
               setting_origin_name(each), each->help);
    }
    print_network();
    return 0;
}

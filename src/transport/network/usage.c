#include "transport/network/usage.h"

#include "base/settings_text.h"
#include "observe/account.h"
#include "transport/network/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    char *fabric, *why;
    char *adapters[LISTENERS_LIMIT]; /* that TCP has used, in the order of their names */
    int adapter_count;
} usage;

static void tell_report(void)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    if (usage.fabric)
        fprintf(out, "%s, because %s%s", usage.fabric, usage.why,
                usage.adapter_count ? "; to peers without that provider, " : "");
    if (!usage.fabric || usage.adapter_count)
        fputs("TCP", out);
    for (int i = 0; i < usage.adapter_count; i++)
        fprintf(out, "%s%s", i ? " and " : " on ", usage.adapters[i]);
    if (!usage.fabric)
        fprintf(out, ", because %s", usage.why);
    fclose(out);
    account_network(text);
}

void usage_note_choice(char *fabric, char *why)
{
    free(usage.fabric);
    free(usage.why);
    usage.fabric = fabric;
    usage.why = why;
    tell_report();
}

void usage_note_connection(const struct adapter *adapter)
{
    char *text = adapter_text(adapter);
    int place = 0;
    while (place < usage.adapter_count && strcmp(usage.adapters[place], text) < 0)
        place++;
    if (!usage.why || (place < usage.adapter_count && strcmp(usage.adapters[place], text) == 0)) {
        free(text);
        return;
    }
    memmove(usage.adapters + place + 1, usage.adapters + place,
            (size_t)(usage.adapter_count++ - place) * sizeof text);
    usage.adapters[place] = text;
    tell_report();
}

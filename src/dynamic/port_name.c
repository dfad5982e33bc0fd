/* weir-VERSION,SECRET,HOST,SOCKET,ADDRESS/NUMBER,... with the middle three in hexadecimal. */
#include "dynamic/port_name.h"

#include "base/error.h"
#include "base/settings_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "weir-"

bool port_name_format(const struct port_name *name, char text[PORT_NAME_BYTES])
{
    int used = snprintf(text, PORT_NAME_BYTES, PREFIX WEIR_VERSION ",");
    for (size_t i = 0; i < sizeof name->secret; i++)
        used += snprintf(text + used, 3, "%02x", name->secret[i]);
    used += snprintf(text + used, (size_t)(PORT_NAME_BYTES - used), ",%016" PRIx64 ",%s",
                     name->host, name->socket);
    for (int i = 0; i < name->address_count && used < PORT_NAME_BYTES; i++) {
        char address[INET6_ADDRSTRLEN];
        used +=
            snprintf(text + used, (size_t)(PORT_NAME_BYTES - used), ",%s/%d",
                     address_text(&name->addresses[i].address, address), name->addresses[i].number);
    }
    return used < PORT_NAME_BYTES;
}

static bool is_hexadecimal(const char *word, size_t digits)
{
    return word && strlen(word) == digits && strspn(word, "0123456789abcdef") == digits;
}

static bool read_address(char *word, struct port_address *address)
{
    const char *host = strsep(&word, "/");
    size_t digits = word ? strspn(word, "0123456789") : 0;
    long number = digits && digits <= 5 && !word[digits] ? strtol(word, NULL, 10) : 0;
    address->number = (uint16_t)number;
    int bits;
    return number > 0 && number <= UINT16_MAX && subnet_parse(host, &address->address, &bits);
}

static bool read_fields(char *rest, struct port_name *name)
{
    const char *secret = strsep(&rest, ","), *host = strsep(&rest, ","),
               *socket = strsep(&rest, ",");
    if (!is_hexadecimal(secret, 2 * sizeof name->secret) ||
        !is_hexadecimal(host, 2 * sizeof name->host) ||
        !is_hexadecimal(socket, PORT_SOCKET_LETTERS))
        return false;
    *name = (struct port_name){.host = strtoull(host, NULL, 16)};
    for (size_t i = 0; i < sizeof name->secret; i++)
        name->secret[i] = (uint8_t)strtoul((char[]){secret[2 * i], secret[2 * i + 1], 0}, NULL, 16);
    memcpy(name->socket, socket, sizeof name->socket);
    while (rest)
        if (name->address_count == PORT_ADDRESSES_LIMIT ||
            !read_address(strsep(&rest, ","), &name->addresses[name->address_count++]))
            return false;
    return true;
}

int port_name_parse(const char *text, struct port_name *name)
{
    char copy[4 * PORT_NAME_BYTES];
    snprintf(copy, sizeof copy, "%s", text);
    char *rest = text_trim(copy);
    const char *maker = strsep(&rest, ",");
    /* What follows the first comma may be a secret, and so stays out of messages. */
    if (!rest || strncmp(maker, PREFIX, strlen(PREFIX)) != 0)
        return fail(MPI_ERR_PORT, "port_name is '%.60s', but must come from Weir's MPI_Open_port",
                    maker);
    if (strcmp(maker, PREFIX WEIR_VERSION) != 0)
        return fail(MPI_ERR_PORT, "the port was opened by %.40s, but this is " PREFIX WEIR_VERSION,
                    maker);
    if (!read_fields(rest, name))
        return fail(MPI_ERR_PORT, "port_name is damaged or cut short; pass on all of what "
                                  "MPI_Open_port gave");
    return MPI_SUCCESS;
}

#include "transport/network/interface.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/settings.h"

#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { V4_OFFSET = 12, V4_PREFIX_BITS = 8 * V4_OFFSET, ADDRESS_BITS = 128 };

static struct in6_addr mapped(struct in_addr v4)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.s6_addr + V4_OFFSET, &v4, sizeof v4);
    return address;
}

bool address_from_socket(const struct sockaddr *from, struct in6_addr *address)
{
    if (!from || (from->sa_family != AF_INET && from->sa_family != AF_INET6))
        return false;
    *address = from->sa_family == AF_INET ? mapped(((const struct sockaddr_in *)from)->sin_addr)
                                          : ((const struct sockaddr_in6 *)from)->sin6_addr;
    return true;
}

socklen_t address_to_socket(const struct in6_addr *address, in_port_t port,
                            union socket_address *to)
{
    if (!IN6_IS_ADDR_V4MAPPED(address)) {
        to->v6 = (struct sockaddr_in6){
            .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *address};
        return sizeof to->v6;
    }
    to->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    memcpy(&to->v4.sin_addr, address->s6_addr + V4_OFFSET, sizeof to->v4.sin_addr);
    return sizeof to->v4;
}

int address_shared_bits(const struct in6_addr *a, const struct in6_addr *b)
{
    int bit = 0;
    while (bit < ADDRESS_BITS && !((a->s6_addr[bit / 8] ^ b->s6_addr[bit / 8]) & 0x80 >> bit % 8))
        bit++;
    return bit;
}

const char *address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    return IN6_IS_ADDR_V4MAPPED(address)
               ? inet_ntop(AF_INET, address->s6_addr + V4_OFFSET, text, INET6_ADDRSTRLEN)
               : inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool subnet_parse(const char *text, struct in6_addr *address, int *prefix_bits)
{
    char first[INET6_ADDRSTRLEN], digits[4] = "";
    int end = 0;
    sscanf(text, " %45[0-9a-fA-F.:] %n/ %3[0-9] %n", first, &end, digits, &end);
    if (!end || text[end])
        return false;
    struct in_addr v4;
    bool is_v4 = inet_pton(AF_INET, first, &v4) == 1;
    if (is_v4)
        *address = mapped(v4);
    else if (inet_pton(AF_INET6, first, address) != 1)
        return false;
    *prefix_bits =
        *digits ? (int)strtol(digits, NULL, 10) + (is_v4 ? V4_PREFIX_BITS : 0) : ADDRESS_BITS;
    return *prefix_bits <= ADDRESS_BITS;
}

/* False for an entry that is down or is no address that a peer could dial. */
static bool describe(const struct ifaddrs *entry, struct interface *interface)
{
    struct in6_addr mask;
    if (!(entry->ifa_flags & IFF_UP) ||
        !address_from_socket(entry->ifa_addr, &interface->address) ||
        !address_from_socket(entry->ifa_netmask, &mask) ||
        IN6_IS_ADDR_LINKLOCAL(&interface->address))
        return false;
    snprintf(interface->name, sizeof interface->name, "%s", entry->ifa_name);
    interface->loopback = entry->ifa_flags & IFF_LOOPBACK;
    interface->prefix_bits = ADDRESS_BITS;
    for (int byte = entry->ifa_addr->sa_family == AF_INET ? V4_OFFSET : 0; byte < 16; byte++)
        interface->prefix_bits -= 8 - __builtin_popcount(mask.s6_addr[byte]);
    return true;
}

static bool is_external(const struct interface *interface)
{
    return !interface->loopback;
}

static bool is_loopback(const struct interface *interface)
{
    return interface->loopback;
}

static bool is_named(const struct interface *interface)
{
    struct in6_addr subnet;
    int bits;
    if (!subnet_parse(settings.interface, &subnet, &bits))
        return strcasecmp(interface->name, settings.interface) == 0;
    return IN6_IS_ADDR_V4MAPPED(&subnet) == IN6_IS_ADDR_V4MAPPED(&interface->address) &&
           address_shared_bits(&subnet, &interface->address) >= bits;
}

static bool same_link(const struct interface *a, const struct interface *b)
{
    return strcmp(a->adapter.name, b->adapter.name) == 0 &&
           IN6_IS_ADDR_V4MAPPED(&a->address) == IN6_IS_ADDR_V4MAPPED(&b->address);
}

static struct interfaces collect(const struct ifaddrs *all,
                                 bool (*wanted)(const struct interface *))
{
    struct interfaces list = {0};
    int firsts = 0; /* so many entries at the front are each the first of their link */
    for (struct interface next; all; all = all->ifa_next) {
        if (!describe(all, &next) || !wanted(&next))
            continue;
        next.adapter = adapter_of_interface(next.name);
        bool first = true;
        for (int i = 0; i < firsts; i++)
            first &= !same_link(&list.each[i], &next);
        int place = first ? firsts++ : list.count;
        while (first && place > 0 && list.each[place - 1].adapter.megabits < next.adapter.megabits)
            place--;
        list.each = memory_resize(list.each, (size_t)(list.count + 1) * sizeof next);
        memmove(list.each + place + 1, list.each + place,
                (size_t)(list.count++ - place) * sizeof next);
        list.each[place] = next;
    }
    return list;
}

const char *own_host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    gethostname(name, sizeof name - 1);
    return name;
}

static struct ifaddrs *list_all(void)
{
    struct ifaddrs *all;
    if (getifaddrs(&all))
        fatal("cannot list this host's network interfaces: %s", strerror(errno));
    return all;
}

static _Noreturn void refuse_setting(const struct ifaddrs *all)
{
    char offer[1024] = "", text[INET6_ADDRSTRLEN];
    struct interface interface;
    for (size_t used = 0; all && used < sizeof offer; all = all->ifa_next)
        if (describe(all, &interface))
            used += (size_t)snprintf(
                offer + used, sizeof offer - used, "%s%s (%s/%d)", used ? ", " : "", interface.name,
                address_text(&interface.address, text),
                interface.prefix_bits -
                    (IN6_IS_ADDR_V4MAPPED(&interface.address) ? V4_PREFIX_BITS : 0));
    fatal("WEIR_INTERFACE is \"%s\", but no interface of host %s has that name or lies in such a "
          "subnet; it has %s",
          settings.interface, own_host_name(), *offer ? offer : "none that is up");
}

struct interfaces interfaces_find(bool spans_hosts)
{
    struct ifaddrs *all = list_all();
    struct interfaces chosen = {0};
    if (strcasecmp(settings.interface, "auto") != 0) {
        chosen = collect(all, is_named);
    } else {
        if (spans_hosts)
            chosen = collect(all, is_external);
        if (chosen.count == 0) {
            chosen = collect(all, is_loopback);
            chosen.count = MIN(chosen.count, 1); /* one is enough */
        }
    }
    freeifaddrs(all);
    return chosen;
}

struct interfaces interfaces_choose(bool spans_hosts)
{
    struct interfaces chosen = interfaces_find(spans_hosts);
    if (chosen.count == 0)
        refuse_setting(list_all());
    return chosen;
}

int socket_listen(struct sockaddr *address, socklen_t bytes, socklen_t room)
{
    int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || (bind(listener, address, bytes) == 0 && listen(listener, SOMAXCONN) == 0 &&
                         getsockname(listener, address, &room) == 0))
        return listener;
    int error = errno;
    close(listener);
    errno = error;
    return -1;
}

void socket_prepare(int socket)
{
    int seconds = (int)(settings.link_timeout / SECOND), probe = MIN(MAX(seconds / 3, 1), 3600);
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &probe, sizeof probe);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &probe, sizeof probe);
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){seconds * 1000}, sizeof(int));
}

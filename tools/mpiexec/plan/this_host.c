/* Tells whether a name means this machine. */
#include "base/clock.h"
#include "base/settings_text.h"
#include "hosts.h"

#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <pwd.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* For all look-ups together. A host that a slow name service leaves in doubt is reached by ssh. */
#define TIME_FOR_NAMES (2 * SECOND)

static const char *own_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (!*name)
        gethostname(name, sizeof name - 1);
    return name;
}

static bool same_address(const struct sockaddr *one, const struct sockaddr *other)
{
    if (!other || one->sa_family != other->sa_family)
        return false;
    if (one->sa_family == AF_INET)
        return ((const struct sockaddr_in *)one)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)other)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)one)->sin6_addr,
                              &((const struct sockaddr_in6 *)other)->sin6_addr);
}

static bool is_own_address(const struct sockaddr *address)
{
    static struct ifaddrs *interfaces;
    if (address->sa_family == AF_INET &&
        ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET)
        return true;
    if (!interfaces && getifaddrs(&interfaces) != 0)
        return false;
    for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next)
        if (same_address(address, each->ifa_addr))
            return true;
    return false;
}

/* A name that resolves is ours if its address is. Otherwise the short form of our name will do. */
static bool is_own_name(const char *name)
{
    static int64_t spent;
    if (text_among(name, "localhost ::1") || strcasecmp(name, own_name()) == 0)
        return true;
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM,
                                     .ai_flags = spent > TIME_FOR_NAMES ? AI_NUMERICHOST : 0};
    int64_t started = clock_now();
    int error = getaddrinfo(name, NULL, &hints, &found);
    spent += clock_now() - started;
    if (error)
        return strncasecmp(name, own_name(), strlen(name)) == 0 && own_name()[strlen(name)] == '.';
    bool own = false;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        own |= is_own_address(each->ai_addr);
    freeaddrinfo(found);
    return own;
}

static bool is_own_user(const char *user)
{
    const struct passwd *entry = user ? getpwnam(user) : NULL;
    return !user || (entry && entry->pw_uid == geteuid());
}

bool host_is_local(struct known_host *host)
{
    if (host->where == WHERE_UNKNOWN)
        host->where =
            is_own_user(host->user) && is_own_name(host->name) ? WHERE_HERE : WHERE_ELSEWHERE;
    return host->where == WHERE_HERE;
}

struct known_host *host_of_mpiexec(void)
{
    struct known_host *host = host_named(own_name());
    return host ? host : host_named("localhost");
}

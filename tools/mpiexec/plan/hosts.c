#include "hosts.h"

#include "base/error.h"
#include "base/settings_text.h"
#include "reading.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define FORMS "write HOST, HOST:4 or HOST slots=4"
#define BLANKS " \t"

enum { NAME_LIMIT = 320 };

/* No leading dash: names end up on ssh's command line. */
static bool is_name(const char *name, const char *punctuation)
{
    if (*name == '-' || *name == '.')
        return false;
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(punctuation, *at))
            return false;
    return *name && strlen(name) < NAME_LIMIT;
}

static int compare_hosts(const void *one, const void *other)
{
    const struct known_host *a = one, *b = other;
    int order = strcasecmp(a->name, b->name);
    return order ? order : strcmp(a->user ? a->user : "", b->user ? b->user : "");
}

static struct known_host *find_host(const char *name, const char *user)
{
    static void *known;
    if (!is_name(name, "-._:%") || !name[strspn(name, "0123456789")] ||
        (user && !is_name(user, "-._@")))
        return NULL;
    struct known_host **found =
        tfind(&(struct known_host){.name = name, .user = user}, &known, compare_hosts);
    if (found)
        return *found;
    struct known_host *host = memory_allocate(sizeof *host);
    *host = (struct known_host){.name = text_printf("%s", name),
                                .user = user ? text_printf("%s", user) : NULL,
                                .planned = -1};
    if (!tsearch(host, &known, compare_hosts))
        fatal("out of memory (see ulimit -v)");
    return host;
}

struct known_host *host_named(const char *name)
{
    char *copy = text_printf("%s", name), *at = strrchr(copy, '@');
    if (at)
        *at = '\0';
    struct known_host *host = at ? find_host(at + 1, copy) : find_host(copy, NULL);
    free(copy);
    return host;
}

static void add_entry(struct host_list *list, struct host_entry entry)
{
    if (list->count == RANK_LIMIT)
        fatal("there are more than %d hosts", RANK_LIMIT);
    if ((list->count & (list->count - 1)) == 0)
        list->entries = memory_resize(list->entries, (size_t)(2 * list->count + 1) * sizeof entry);
    list->entries[list->count++] = entry;
}

void hosts_add(struct host_list *list, struct known_host *host, int slots)
{
    add_entry(list, (struct host_entry){host, slots, RANK_LIMIT});
}

void hosts_append(struct host_list *list, const struct host_list *more)
{
    for (int i = 0; i < more->count; i++)
        add_entry(list, more->entries[i]);
}

struct host_list hosts_merged(const struct host_list *list)
{
    struct host_list merged = {0};
    for (const struct host_entry *each = list->entries; each < list->entries + list->count;
         each++) {
        int at = each->host->listed_at;
        if (at < merged.count && merged.entries[at].host == each->host) {
            merged.entries[at].slots = MIN(merged.entries[at].slots + each->slots, RANK_LIMIT);
            merged.entries[at].most = MIN(merged.entries[at].most + each->most, RANK_LIMIT);
        } else {
            each->host->listed_at = merged.count;
            add_entry(&merged, *each);
        }
    }
    return merged;
}

int64_t hosts_count_slots(const struct host_list *list)
{
    int64_t slots = 0;
    for (int i = 0; i < list->count; i++)
        slots += list->entries[i].slots;
    return slots;
}

/* Hydra's ifhn= is the name or address that a host has on one of its networks. Anything else is
 * taken for an interface's name or a CIDR. */
static const char *interface_of(const char *name)
{
    struct addrinfo *found;
    char address[NI_MAXHOST];
    if (strchr(name, '/') || getaddrinfo(name, NULL, &(struct addrinfo){0}, &found) != 0)
        return text_printf("%s", name);
    getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, NULL, 0,
                NI_NUMERICHOST);
    int bits = found->ai_family == AF_INET ? 32 : 128;
    freeaddrinfo(found);
    return text_printf("%s/%d", address, bits);
}

/* Cuts the host's name off the front of an entry, and returns the rest. */
static char *split_name(char **name, const char **user)
{
    char *end = *name + strcspn(*name, BLANKS), *at = memrchr(*name, '@', (size_t)(end - *name));
    if (at) {
        *at = '\0';
        *user = *name;
        *name = at + 1;
    }
    char *colon = memchr(*name, ':', (size_t)(end - *name));
    if (**name == '[' && strchr(*name, ']'))
        end = strchr(++*name, ']');
    else if (colon && !memchr(colon + 1, ':', (size_t)(end - colon - 1))) /* else it is IPv6 */
        end = colon;
    if (*end)
        *end++ = '\0';
    return end;
}

static bool take_count(int *count, const char *word)
{
    return !*count && (*count = count_parse(word));
}

static bool take_entry(struct host_list *list, char *name)
{
    const char *user = NULL, *interface = NULL;
    int slots = 0, most = 0, taken = 0;
    char *text = split_name(&name, &user), *rest;
    for (char *key = strtok_r(text, BLANKS ":=", &rest); key;
         key = strtok_r(NULL, BLANKS ":=", &rest)) {
        bool bare = isdigit((unsigned char)*key), understood = true;
        const char *value = bare ? key : strtok_r(NULL, BLANKS "=", &rest);
        if (!value)
            return false;
        if (bare || text_among(key, "slots slot cpu cpus count"))
            understood = take_count(&slots, value);
        else if (text_among(key, "max_slots max-slots max_slot max-slot max_cpu max-cpu"))
            understood = take_count(&most, value);
        else if (text_among(key, "taken")) /* in WEIR_HOSTS */
            understood = take_count(&taken, value);
        else if (text_among(key, "user username"))
            user = value;
        else if (text_among(key, "ifhn"))
            interface = value;
        else
            return false;
        if (!understood)
            return false;
    }
    struct known_host *host = find_host(name, user);
    if (!host || (most && slots > most))
        return false;
    if (interface)
        host->interface = interface_of(interface);
    host->taken = MAX(host->taken, taken);
    add_entry(list,
              (struct host_entry){host, slots ? slots : MAX(most, 1), most ? most : RANK_LIMIT});
    return true;
}

static void take_entries(struct host_list *list, char *text, const char *source, int line)
{
    for (char *entry; (entry = strsep(&text, ","));) {
        char typed[80];
        snprintf(typed, sizeof typed, "%s", entry = text_trim(entry));
        if (!*entry || take_entry(list, entry))
            continue;
        if (line)
            fatal("%s, line %d: cannot read '%s' as a host; " FORMS, source, line, typed);
        fatal("%s: cannot read '%s' as a host; write HOST or HOST:4", source, typed);
    }
}

void hosts_add_list(struct host_list *list, const char *text, const char *source)
{
    int before = list->count;
    char *copy = text_printf("%s", text);
    take_entries(list, copy, source, 0);
    free(copy);
    if (list->count == before)
        fatal("%s names no host", source);
}

void hosts_add_file(struct host_list *list, const char *path)
{
    int before = list->count;
    struct text_file file = {.kind = "host file", .path = path};
    for (char *line; (line = text_file_next(&file));)
        take_entries(list, strsep(&line, "#"), path, file.line_number);
    if (list->count == before)
        fatal("the host file %s names no host; " FORMS, path);
}

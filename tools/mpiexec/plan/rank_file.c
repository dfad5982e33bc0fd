/* Open MPI's rank files, whose lines are like: rank 3=node7 slot=1:0-2 */
#include "base/error.h"
#include "base/settings_text.h"
#include "mapping.h"
#include "reading.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t="

/* -1 unless it is a number from 0 to below RANK_LIMIT. */
static int index_parse(const char *text)
{
    int index = count_parse(text);
    return (index || (*text && !text[strspn(text, "0")])) && index < RANK_LIMIT ? index : -1;
}

static struct known_host *find_host(const char *name, const struct host_list *pool)
{
    if (strncasecmp(name, "+n", 2) != 0)
        return host_named(name);
    int index = index_parse(name + 2);
    return index >= 0 && index < pool->count ? pool->entries[index].host : NULL;
}

/* Open MPI also writes S1:C0-2 for 1:0-2. */
static const char *read_slots(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++)
        if (!strchr(SEPARATORS "sScC", *in) ||
            (isblank((unsigned char)*in) && out > text && isdigit((unsigned char)out[-1]) &&
             isdigit((unsigned char)in[1])))
            *out++ = *in;
    *out = '\0';
    return binding_is_slot_list(text) ? text_printf("%s", text) : NULL;
}

/* Returns the rank, or -1 if the line makes no sense. */
static int read_line(char *text, const struct host_list *pool, struct rank_line *line)
{
    char *rest;
    const char *keyword = strtok_r(text, SEPARATORS, &rest),
               *rank = strtok_r(NULL, SEPARATORS, &rest), *host = strtok_r(NULL, SEPARATORS, &rest),
               *slot = strtok_r(NULL, SEPARATORS, &rest);
    if (!host || !text_among(keyword, "rank") || (slot && !text_among(slot, "slot slots")))
        return -1;
    *line = (struct rank_line){find_host(host, pool), slot ? read_slots(rest) : "*"};
    return line->host && line->slots ? index_parse(rank) : -1;
}

struct rank_line *rank_file_read(const char *path, const struct host_list *pool, int *count)
{
    struct text_file file = {.kind = "rank file", .path = path};
    struct rank_line *lines = NULL, line;
    int room = 0;
    *count = 0;
    for (char *text; (text = text_file_next(&file));) {
        char typed[80];
        snprintf(typed, sizeof typed, "%s", text = text_trim(strsep(&text, "#")));
        if (!*text)
            continue;
        int rank = read_line(text, pool, &line);
        if (rank < 0)
            fatal(
                "%s, line %d: cannot read '%s'; write rank 0=HOST slot=0-1, where HOST is a name, "
                "or +n0 for the first of the job's hosts",
                path, file.line_number, typed);
        if (rank >= room) {
            struct rank_line *more = memory_zeroed((size_t)(room = 2 * rank + 1), sizeof line);
            for (int i = 0; i < *count; i++)
                more[i] = lines[i];
            free(lines);
            lines = more;
        }
        if (lines[rank].host)
            fatal("%s, line %d: rank %d has been placed already", path, file.line_number, rank);
        lines[rank] = line;
        *count = MAX(*count, rank + 1);
    }
    if (!*count)
        fatal("the rank file %s places no rank; write rank 0=HOST slot=0-1", path);
    return lines;
}

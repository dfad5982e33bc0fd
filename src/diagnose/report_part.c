/* A part travels as lines for sites_resolve(), an empty line, and its keys in JSON. */
#include "diagnose/report_part.h"

#include "base/settings_text.h"
#include "base/table.h"
#include "boot/boot.h"
#include "diagnose/survivors.h"
#include "observe/account.h"
#include "observe/hash.h"
#include "observe/json.h"
#include "observe/path.h"
#include "observe/site.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct table resolved; /* by the hash of a site's line */

static void write_dead(FILE *out)
{
    struct rank_set dead = dead_ranks();
    const char *before = ",\n \"dead\":[";
    for (const struct rank_run *run = dead.runs; run < dead.runs + dead.count; run++)
        for (int i = 0; i < run->count; i++, before = ",")
            fprintf(out, "%s%d", before, run->first + i);
    fputc(']', out);
    rank_set_free(&dead);
}

void report_part_write(FILE *out, const char *ending)
{
    paths_write_sites(out);
    fputc('\n', out);
    account_write(out, ending);
    if (dead_rank_count() && job.rank == lowest_living_rank())
        write_dead(out);
    if (!job_file_ancestor())
        return;
    fprintf(out, ",\n \"spawned\":{\"job\":\"%016" PRIx64 "\",\"size\":%d", boot_job_id(),
            job.size);
    json_write_text(out, ",\"program\":", program_invocation_short_name);
    fputc('}', out);
}

void report_part_add(const struct job_file *file, const char *part, size_t bytes)
{
    char *fresh = memory_zeroed(bytes + 1, 1), *end = fresh;
    for (size_t length; (length = strcspn(part, "\n")) && part[length]; part += length + 1) {
        uint64_t hash = hash_bytes(0, part, length);
        if (!table_get(&resolved, hash))
            end = mempcpy(end, part, length + 1);
        table_put(&resolved, hash, &resolved);
    }
    char *symbols = *fresh ? sites_resolve(fresh, SITES_AS_JSON) : NULL;
    char *element = text_printf("{%s,\n \"symbols\":[%s]}", part + 1, symbols ? symbols : "");
    job_file_add(file, element, strlen(element));
    free(element);
    free(symbols);
    free(fresh);
}

void report_part_forget_symbols(void)
{
    table_clear(&resolved);
}

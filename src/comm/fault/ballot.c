#include "comm/fault/ballot.h"

#include <stdlib.h>
#include <string.h>

void ballot_merge(struct ballot *into, const struct ballot *from)
{
    bool first = !into->cast;
    int32_t *dead = memory_zeroed((size_t)into->count + (size_t)from->count + 1, sizeof *dead);
    int count = 0;
    for (int i = 0, j = 0; i < into->count || j < from->count;) {
        int ours = i < into->count ? ballot_dead_member(into, i) : INT32_MAX;
        int theirs = j < from->count ? ballot_dead_member(from, j) : INT32_MAX;
        bool acknowledged =
            first ? from->dead[j] % 2 : ours == theirs && into->dead[i] % 2 && from->dead[j] % 2;
        dead[count++] = 2 * MIN(ours, theirs) + acknowledged;
        i += ours <= theirs;
        j += theirs <= ours;
    }
    free(into->dead);
    for (int side = 0; side < 2; side++)
        into->flags[side] = first ? from->flags[side] : into->flags[side] & from->flags[side];
    into->id = first ? from->id : MIN(into->id, from->id);
    into->cast = true;
    into->count = count;
    into->dead = dead;
}

void ballot_add_dead(struct ballot *ballot, int member, bool acknowledged)
{
    int low = 0;
    for (int high = ballot->count; low < high;) {
        int middle = low + (high - low) / 2;
        if (ballot_dead_member(ballot, middle) < member)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < ballot->count && ballot_dead_member(ballot, low) == member)
        return;
    ballot->dead = memory_resize(ballot->dead, ((size_t)ballot->count + 1) * sizeof(int32_t));
    memmove(&ballot->dead[low + 1], &ballot->dead[low],
            (size_t)(ballot->count++ - low) * sizeof(int32_t));
    ballot->dead[low] = 2 * member + acknowledged;
}

int ballot_unacknowledged(const struct ballot *ballot)
{
    for (int i = 0; i < ballot->count; i++)
        if (ballot->dead[i] % 2 == 0)
            return ballot_dead_member(ballot, i);
    return -1;
}

void ballot_clear(struct ballot *ballot)
{
    free(ballot->dead);
    *ballot = (struct ballot){0};
}

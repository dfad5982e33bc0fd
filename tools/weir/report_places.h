/* Turning a report's sites into places in the user's code. Sites that have the same function, lines
 * and region are one place, on whichever rank. */
#pragma once

#include "report.h"

#include <jansson.h>

struct place_reader;

/* Takes in the symbols of all the ranks' parts. */
struct place_reader *places_begin(struct report *report, const json_t *parts);

int place_read(struct place_reader *reader, const json_t *part, const json_t *site);

/* Tells apart the places that would read alike, and frees the reader. */
void places_end(struct place_reader *reader);

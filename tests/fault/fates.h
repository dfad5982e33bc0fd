/* When each rank of the program `survive` is to die. */
#pragma once

/* Reads words of the form RANK:MOMENT:MICROSECONDS, which end with NULL. */
void fates_read(char **words);

/* If this rank's fate names this moment, starts the timer that will send it SIGKILL. */
void fate_reach(const char *moment);

/* Starts that timer. */
void die_after(long microseconds);

/* The world ranks that have a fate, as bits. */
extern int fated_ranks;

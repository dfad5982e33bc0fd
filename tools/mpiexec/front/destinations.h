/* Where each rank's output goes: mpiexec's own streams, or files. */
#pragma once

#include "front/writer.h"

struct piece_queue {
    struct list pieces;
    size_t cost;
};

/* Standard output and error share one if they lead to the same place. */
struct line_order {
    struct line_source *owner; /* whose unfinished line has been passed on, or NULL */
    struct piece_queue held;   /* whole lines, which wait for the end of that one */
    int64_t held_since;
    bool is_terminal;
    struct link holding; /* while it holds any */
};

struct destination {
    struct output_target target;
    struct line_order *order;
};

/* Creates or empties every file of the plan, or ends the process with a message. */
void destinations_open(void);

struct destination *destination_shown(int stream);
struct destination *destination_file(int rank, int stream); /* NULL if there is none */

#include "endpoint/frame.h"

#include "base/error.h"
#include "process/process.h"

struct frames frames;
THREAD_LOCAL bool thread_idle;

static struct {
    frame_handler *handler;
    size_t least_bytes;
} kinds[FRAME_KINDS];

void frame_register(int kind, size_t least_bytes, frame_handler *handler)
{
    kinds[kind].handler = handler;
    kinds[kind].least_bytes = least_bytes;
}

SHORT_PATH void frame_deliver(struct endpoint *from, const void *frame, size_t bytes)
{
    uint8_t kind = bytes ? *(const uint8_t *)frame : 0;
    if (unlikely(kind >= FRAME_KINDS || !kinds[kind].handler || bytes < kinds[kind].least_bytes))
        frame_refuse(from, "a frame of an unknown kind or the wrong length");
    if (likely(kind < FRAMES_DIAGNOSIS)) {
        frames.handled++;
        idleness_end();
    }
    kinds[kind].handler(from, frame, bytes);
}

void frame_refuse(const struct endpoint *from, const char *what)
{
    fatal("%s sent %s; do all ranks run the same version of Weir?", process_name(from->process),
          what);
}

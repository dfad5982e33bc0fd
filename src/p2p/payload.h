/* Copying a payload into a frame and out of one. */
#pragma once

#include "base/streaming.h"
#include "p2p/p2p.h"
#include "transport/short.h"

ALWAYS_INLINE void payload_pack(struct endpoint *to, void *room, const struct data *data,
                                int64_t offset, int64_t bytes)
{
    if (likely(bytes < STREAMING_LEAST) && !data->type)
        bytes_copy(room, address_add(data->base, offset), bytes);
    else
        WORK(work_of_moving(data), to->process, bytes,
             data->type ? data_pack(data, offset, room, bytes)
                        : short_fill(to, room, address_add(data->base, offset), (size_t)bytes));
}

ALWAYS_INLINE void payload_unpack(int process, const struct data *data, int64_t offset,
                                  const void *from, int64_t bytes)
{
    if (likely(bytes < STREAMING_LEAST) && !data->type)
        bytes_copy(address_add(data->base, offset), from, bytes);
    else
        WORK(work_of_moving(data), process, bytes,
             data->type ? data_unpack(data, offset, from, bytes)
                        : (outgrows_caches(data->bytes) ? copy_past_caches : copy_from_afar)(
                              address_add(data->base, offset), from, (size_t)bytes));
}

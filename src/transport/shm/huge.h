/* A direct copy pins the peer's pages one at a time, which can take longer than the copying. So a
 * large buffer that is used again and again is moved into huge pages, where the system allows them.
 *
 * Only stretches whose every page this process already has to itself are moved, so that it uses no
 * more memory than before. Its contents and addresses stay as they are. */
#pragma once

#include <stddef.h>

void huge_note_use(void *base, size_t bytes);

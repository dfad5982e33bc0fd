/* MPIX_Early_buffer_attach and MPIX_Early_buffer_detach. Both may wait for lent credit. */
#pragma once

#include <stdint.h>

void early_buffer_attach(void *buffer, int64_t bytes);
void early_buffer_detach(void);

/* libfabric's shm provider keeps a file in /dev/shm for each endpoint, which peers open by its
 * name at any time. A process that is killed cannot remove it, so another waits to do that. */
#pragma once

/* Takes the endpoint's address. Returns 0, or minus an errno. */
int sweeper_start(const char *address);

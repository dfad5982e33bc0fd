/* Starting a network. Each publishes its address with boot_publish(). */
#pragma once

#include "endpoint/transport.h"

const struct transport *tcp_start(void);
const struct transport *ofi_start(void);

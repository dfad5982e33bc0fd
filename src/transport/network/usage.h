/* Tells the report which networks this rank uses, and why. */
#pragma once

#include "transport/network/adapter.h"

/* Takes over both texts. `fabric` is NULL if the rank has only TCP. */
void usage_note_choice(char *fabric, char *why);

/* A connection that carries frames has been made on this adapter. */
void usage_note_connection(const struct adapter *adapter);

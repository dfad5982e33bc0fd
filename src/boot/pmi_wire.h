/* The text of PMI-1: a reply is one line of key=value words, in any order. Values that Weir puts
 * are in hexadecimal. These functions accept any bytes at all. */
#pragma once

#include "boot/host_map.h"

enum { PMI_PIECE_BYTES = 352 }; /* of a value, in one request */

/* Copies the value of `key`. False if the line has none, or if it does not fit. */
bool pmi_field(const char *line, const char *key, char *value, size_t room);

/* Whether the line is the reply named `command`, and reports no failure. */
bool pmi_succeeded(const char *line, const char *command);

/* `text` needs room for 2 * bytes + 1. */
void pmi_encode(const uint8_t *data, size_t bytes, char *text);

/* False unless `text` is the encoding of exactly `bytes` bytes. */
bool pmi_decode(const char *text, uint8_t *data, size_t bytes);

/* Reads a placement such as "(vector,(0,3,128),(3,1,64))": blocks of a first node, a number of
 * nodes and the ranks on each, which repeat until all `ranks` are placed. If it cannot be read, the
 * map stays empty. */
void pmi_read_mapping(const char *text, int ranks, struct host_map *map);

#include "boot/pmi_wire.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t\r\n"

static const char digits[] = "0123456789abcdef";

bool pmi_field(const char *line, const char *key, char *value, size_t room)
{
    size_t key_length = strlen(key);
    while (*(line += strspn(line, SEPARATORS))) {
        size_t length = strcspn(line, SEPARATORS);
        if (strncmp(line, key, key_length) == 0 && line[key_length] == '=') {
            length -= key_length + 1;
            if (length >= room)
                return false;
            memcpy(value, line + key_length + 1, length);
            value[length] = '\0';
            return true;
        }
        line += length;
    }
    return false;
}

bool pmi_succeeded(const char *line, const char *command)
{
    char word[32];
    if (!pmi_field(line, "cmd", word, sizeof word) || strcmp(word, command) != 0)
        return false;
    return !pmi_field(line, "rc", word, sizeof word) || strcmp(word, "0") == 0;
}

void pmi_encode(const uint8_t *data, size_t bytes, char *text)
{
    for (size_t i = 0; i < bytes; i++) {
        *text++ = digits[data[i] / 16];
        *text++ = digits[data[i] % 16];
    }
    *text = '\0';
}

bool pmi_decode(const char *text, uint8_t *data, size_t bytes)
{
    if (strspn(text, digits) != 2 * bytes || text[2 * bytes])
        return false;
    for (size_t i = 0; i < bytes; i++, text += 2)
        data[i] =
            (uint8_t)((strchr(digits, text[0]) - digits) * 16 + (strchr(digits, text[1]) - digits));
    return true;
}

enum { FIRST_NODE, NODES, RANKS_EACH, BLOCK_FIELDS };

/* Returns what follows the block, or NULL. */
static const char *read_block(const char *text, long block[BLOCK_FIELDS])
{
    if (*text++ != ',')
        return NULL;
    for (int i = 0; i < BLOCK_FIELDS; i++) {
        char *end;
        if (*text != (i ? ',' : '('))
            return NULL;
        block[i] = strtol(text + 1, &end, 10);
        if (end == text + 1 || block[i] < (i != FIRST_NODE) || block[i] > INT32_MAX / 2)
            return NULL;
        text = end;
    }
    return *text == ')' ? text + 1 : NULL;
}

void pmi_read_mapping(const char *text, int ranks, struct host_map *map)
{
    *map = (struct host_map){0};
    if (strncmp(text, "(vector,", strlen("(vector,")) != 0)
        return;
    const char *first = text + strlen("(vector");
    long block[BLOCK_FIELDS];
    for (text = first; text && strcmp(text, ")") != 0;)
        text = read_block(text, block);
    struct table numbers = {0};
    while (text && map->ranks < ranks) {
        text = read_block(*text == ')' ? first : text, block);
        for (long node = 0; node < block[NODES] && map->ranks < ranks; node++) {
            int host = host_map_number(&numbers, (uint64_t)(block[FIRST_NODE] + node));
            for (long i = 0; i < block[RANKS_EACH] && map->ranks < ranks; i++)
                host_map_append(map, host);
        }
    }
    table_clear(&numbers);
}

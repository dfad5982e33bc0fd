#include "reading.h"

#include "base/error.h"
#include "base/settings_text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

enum { LINE_LIMIT = 1 << 20 };

void strings_add(struct strings *strings, const char *item)
{
    strings->items = memory_resize(strings->items, (size_t)(strings->count + 2) * sizeof(char *));
    strings->items[strings->count++] = (char *)item;
    strings->items[strings->count] = NULL;
}

int count_parse(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    return end[strspn(end, " \t\r\n")] || count < 1 || count > RANK_LIMIT ? 0 : (int)count;
}

int count_require(const char *what, const char *text)
{
    int count = count_parse(text);
    if (!count)
        fatal("%s is '%s', but it must be a number from 1 to %d", what, text, RANK_LIMIT);
    return count;
}

bool number_set_parse(const char *text, struct cpus *numbers)
{
    *numbers = (struct cpus){0};
    for (char *end;; text = end + 1) {
        if (!isdigit((unsigned char)*text))
            return false;
        long first = strtol(text, &end, 10), last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (last < first || last >= CPU_LIMIT)
            return false;
        while (first <= last)
            cpus_add(numbers, (int)first++);
        if (*end != ',' && *end != '+')
            return !*end;
    }
}

struct strings text_split(const char *text, const char *separators)
{
    struct strings pieces = {0};
    for (char *rest = text_printf("%s", text), *piece; (piece = strsep(&rest, separators));)
        if (*(piece = text_trim(piece)))
            strings_add(&pieces, piece);
    return pieces;
}

enum words_end text_split_words(const char *text, struct strings *words)
{
    char *out = memory_allocate(strlen(text) + 1), quote = '\0';
    while (*(text += strspn(text, " \t")) && *text != '#') {
        if (strcmp(text, "\\") == 0)
            return WORDS_CONTINUED;
        strings_add(words, out);
        for (; *text && (quote || !isblank((unsigned char)*text)); text++) {
            if (!quote && strcmp(text, "\\") == 0) {
                *out = '\0';
                return WORDS_CONTINUED;
            }
            if (*text == quote)
                quote = '\0';
            else if (!quote && strchr("'\"", *text))
                quote = *text;
            else if (*text == '\\' && text[1] && quote != '\'' &&
                     (!quote || strchr("\"\\", text[1])))
                *out++ = *++text;
            else
                *out++ = *text;
        }
        *out++ = '\0';
    }
    return quote ? WORDS_IN_QUOTE : WORDS_COMPLETE;
}

/* False at the end of the file. */
static bool read_line(struct text_file *file)
{
    int used = 0, letter;
    while ((letter = getc(file->stream)) != EOF && letter != '\n' && letter != '\r') {
        if (!letter || used == LINE_LIMIT - 1)
            fatal("the %s %s is not plain text; save it as ASCII or UTF-8", file->kind, file->path);
        file->line[used++] = (char)letter;
        if (used >= 2 && memcmp(file->line + used - 2, NO_BREAK_SPACE, 2) == 0)
            file->line[--used - 1] = ' ';
        else if (used == 3 && memcmp(file->line, BYTE_ORDER_MARK, 3) == 0)
            used = 0;
    }
    if (letter == '\r' && (letter = getc(file->stream)) != '\n')
        ungetc(letter, file->stream);
    file->line[used] = '\0';
    file->line_number++;
    return used || letter != EOF;
}

char *text_file_next(struct text_file *file)
{
    if (!file->line) {
        file->line = memory_allocate(LINE_LIMIT);
        file->stream = fopen(file->path, "re");
    }
    while (file->stream && read_line(file)) {
        char *line = text_trim(file->line);
        if (*line)
            return line;
    }
    if (!file->stream || ferror(file->stream))
        fatal("cannot read the %s %s: %s", file->kind, file->path, strerror(errno));
    fclose(file->stream);
    free(file->line);
    return NULL;
}

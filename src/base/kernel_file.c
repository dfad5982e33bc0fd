#include "base/kernel_file.h"

#include <fcntl.h>
#include <unistd.h>

char *kernel_file_read(const char *path, char *text, size_t room)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, room - 1);
    text[got > 0 ? got : 0] = '\0';
    if (file >= 0)
        close(file);
    return text;
}

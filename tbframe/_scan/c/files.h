/* Read from local files, where going through Python for each read would cost more than the read.
 * Any failure is left to Python, which tries again and can say what is wrong. */
#ifndef TBFRAME_FILES_H
#define TBFRAME_FILES_H

#include "rows.h"

#ifdef _WIN32
#include <io.h>
#include <stdio.h>
static int read_range(int descriptor, uint8_t *to, size_t size, uint64_t offset)
{
    return size >> 31 == 0 && _lseeki64(descriptor, (int64_t)offset, SEEK_SET) >= 0 &&
           _read(descriptor, to, (unsigned)size) == (int)size;
}

static int read_file(const char *path, uint8_t *to, size_t size) { return 0; }
#else
#include <fcntl.h>
#include <unistd.h>
static int read_range(int descriptor, uint8_t *to, size_t size, uint64_t offset)
{
    return pread(descriptor, to, size, (off_t)offset) == (ptrdiff_t)size;
}

/* Whether a file was read, and has exactly `size` bytes. There must be room for one more. */
static int read_file(const char *path, uint8_t *to, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return 0;
    ptrdiff_t found = read(descriptor, to, size + 1);
    close(descriptor);
    return found == (ptrdiff_t)size;
}
#endif

/* How many records some bytes are, or 0 unless they are all whole ones. */
static size_t count_records(Span data, int check)
{
    int64_t sizes[256];
    size_t count = 0;
    for (size_t consumed; data.size; data = after(data, consumed)) {
        count += frame_records(data.at, data.size, check, sizes, 256, &consumed);
        if (!consumed) return 0;
    }
    return count;
}

/* Read files end to end into `room` bytes. Their paths each end in a zero. Each one's count of
 * records is set: to 0 unless all are whole, and to -1 if it was not read. */
static void read_files(Span paths, const uint64_t *sizes, size_t count, int check, uint8_t *to,
                       size_t room, int64_t *records)
{
    for (size_t at = 0; at < count; at++) records[at] = -1;
    for (size_t at = 0; at < count && sizes[at] < room; to += sizes[at], room -= sizes[at++]) {
        const uint8_t *end = memchr(paths.at, 0, paths.size);
        if (!end) return;
        if (read_file((const char *)paths.at, to, sizes[at]))
            records[at] = (int64_t)count_records((Span){to, sizes[at]}, check);
        paths = after(paths, end + 1 - paths.at);
    }
}

#endif

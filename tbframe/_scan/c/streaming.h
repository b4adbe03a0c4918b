/* Read, check and decode a local file's plain events in pieces that stay in the CPU's cache. The
 * buffer is that of _scan/window.py, so that Python goes on from any record that is declined. */
#ifndef TBFRAME_STREAMING_H
#define TBFRAME_STREAMING_H

#include "files.h"
#include "summaries.h"

enum { STREAM_BYTES = 128 << 10 };

/* The buffer begins with `held` bytes of the file, from `offset` on, which is where a record starts. */
typedef struct {
    int descriptor, check;
    uint8_t *buffer;
    uint64_t room, offset, held;
} Stream;

/* Add rows until there are `enough`, or all before `stop` has been read. */
static void stream_events(Stream *stream, const TagTable *tags, uint64_t stop, size_t enough, Rows *rows)
{
    rows->is_unframed = 1, rows->check = stream->check;
    while (rows->count < enough && stream->offset + stream->held < stop) {
        uint64_t length = stream->held >= HEADER ? load64(stream->buffer) : 0;
        /* A whole record that is still here has been declined, or is damaged. */
        if (length > stream->room || length + FRAMING <= stream->held) return;
        uint64_t end = length + FRAMING + (length < STREAM_BYTES ? STREAM_BYTES : 1024);
        if (end > stream->room) end = stream->room;
        if (end > stop - stream->offset) end = stop - stream->offset;
        if (end <= stream->held || !read_range(stream->descriptor, stream->buffer + stream->held,
                                               end - stream->held, stream->offset + stream->held))
            return;
        size_t taken = read_events(tags, (Span){stream->buffer, end}, (int64_t)stream->offset, rows);
        memmove(stream->buffer, stream->buffer + taken, end - taken);
        stream->offset += taken, stream->held = end - taken;
        if (!taken) return;
    }
}

#endif

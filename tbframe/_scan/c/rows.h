/* The row that a summary value becomes, and a growing buffer of bytes. rows.py mirrors the row. */
#ifndef TBFRAME_ROWS_H
#define TBFRAME_ROWS_H

#include <stdlib.h>

#include "../checksum.h"

/* One cache line. A scalar sets nothing past `form`. */
typedef struct {
    int64_t step;
    double wall_time, value;
    int64_t offset;
    int32_t label, form;
    uint32_t size, crc;
    int32_t slot, samples, width, height;
} Row;

/* Ask for the row that a loop will reach soon. A CPU looks no further ahead than the page's end. */
#ifdef __GNUC__
#define PREFETCH(row) __builtin_prefetch((const void *)((uintptr_t)(row) + 48 * sizeof(Row)))
#else
#define PREFETCH(row)
#endif

/* The stored columns. MICROSECONDS is WALL_TIME, read as a whole number. */
enum { STEP, WALL_TIME, VALUE, OFFSET, FORM, SIZE, CRC, SLOT, SAMPLES, WIDTH, HEIGHT, MICROSECONDS };
enum { SCALAR_COLUMNS = SIZE, OTHER_COLUMNS = MICROSECONDS };
enum { FORM_LEGACY, FORM_TENSOR, FORM_WIDE_TENSOR };

/* A record without values, or a damaged range, is a row too. Its `form` says which mark it is. */
enum { NO_VALUE = 0 };
enum { UNMARKED = -1, MARK_START, MARK_VERSION };

typedef struct { const uint8_t *at; uint64_t size; } Span;

static inline Span after(Span span, size_t bytes) { return (Span){span.at + bytes, span.size - bytes}; }
static inline double load_float(const uint8_t *p) { float v; memcpy(&v, p, 4); return v; }
static inline double load_double(const uint8_t *p) { double v; memcpy(&v, p, 8); return v; }
static inline uint64_t bits_of(double real) { return load64((const uint8_t *)&real); }

static inline int read_varint(Span *from, unsigned most_bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned i = 0; i < most_bytes && i < from->size; i++) {
        uint8_t byte = from->at[i];
        *value |= (uint64_t)(byte & 0x7F) << 7 * i;
        if (byte < 0x80) {
            *from = after(*from, i + 1);
            return i < 9 || byte < 2;
        }
    }
    return 0;
}

typedef struct { uint8_t *at; size_t size, capacity; } Buffer;

/* Make room for `more` bytes after the buffer's end. Returns 0 when out of memory. */
static inline int reserve(Buffer *buffer, size_t more)
{
    if (buffer->at && more <= buffer->capacity - buffer->size) return 1;
    size_t capacity = 2 * buffer->capacity + more + 1;
    uint8_t *grown = realloc(buffer->at, capacity);
    if (grown) *buffer = (Buffer){grown, buffer->size, capacity};
    return grown != NULL;
}

static inline int append(Buffer *buffer, const void *bytes, size_t size)
{
    if (!reserve(buffer, size)) return 0;
    memcpy(buffer->at + buffer->size, bytes, size);
    buffer->size += size;
    return 1;
}

#endif

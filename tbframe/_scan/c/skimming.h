/* Read a local file's records but not the pixels of its large images. A jump costs a few
 * microseconds here, and a hundred in _events/skipping.py, which has the rule and takes the rest. */
#ifndef TBFRAME_SKIMMING_H
#define TBFRAME_SKIMMING_H

#include "files.h"
#include "summaries.h"

enum {
    TAIL_BYTES = 1024, /* mirrored in skipping.py */
    LEAST_READ = 512,
    MOST_SMALL_BYTES = 64 << 10, /* Past so many bytes of small records, whole chunks are faster. */
    MOST_RECORD_BYTES = 64 << 20,
    FIELD_HEAD = 32, /* a key, a length, and the digits of a width */
};

/* A record's bytes, each in its place in `buffer`, with holes where they were skipped.
 * Positions count from the record's start. All from `from` to `to` has been read. */
typedef struct {
    int descriptor, check;
    uint64_t file_size, skip_above, offset, bytes_read;
    Buffer buffer;
    size_t from, to;
} Skimmer;

/* Have the bytes of a range in place, as far as the file goes. Ranges must come in order. */
static int fetch(Skimmer *skimmer, size_t from, size_t to)
{
    uint64_t left = skimmer->file_size - skimmer->offset;
    if (from >= skimmer->from && (to <= skimmer->to || skimmer->to == left)) return 1;
    if (from < skimmer->from || from > skimmer->to) skimmer->from = skimmer->to = from;
    size_t end = to + LEAST_READ < left ? to + LEAST_READ : (size_t)left, size = end - skimmer->to;
    if (!read_range(skimmer->descriptor, skimmer->buffer.at + skimmer->to, size,
                    skimmer->offset + skimmer->to))
        return 0;
    skimmer->bytes_read += size;
    skimmer->to = end;
    return 1;
}

/* Fetch all of a message but the encoded images in it. `tail` is where the record's tail starts. */
static int fetch_outline(Skimmer *skimmer, Span message, const char *types, int depth, size_t tail)
{
    while (message.size) {
        size_t at = message.at - skimmer->buffer.at;
        /* One read serves the fields after the last image, the tail and the next record. */
        if (at >= tail ? !fetch(skimmer, tail, tail + TAIL_BYTES + HEADER) : !fetch(skimmer, at, at + FIELD_HEAD))
            return 0;
        Span field = {0};
        unsigned number = next_field(&message, types, &field);
        if (!number) return 0;
        const char *inner = depth == 0 && number == SUMMARY ? SUMMARY_FIELDS
                            : depth == 1                    ? VALUE_FIELDS
                            : depth == 2 && number == IMAGE ? IMAGE_FIELDS
                            : depth == 2 && number == TENSOR ? TENSOR_FIELDS : NULL;
        int is_encoded = depth == 3 && (number == 8 || (number == 4 && types[2] == 'v'));
        if (inner) {
            if (!fetch_outline(skimmer, field, inner, depth + 1, tail)) return 0;
        } else if (!is_encoded) {
            size_t end = message.at - skimmer->buffer.at;
            if (end - at > TAIL_BYTES || !fetch(skimmer, at, end)) return 0;
        }
    }
    return 1;
}

/* Whether a header in a record's tail declares the same end: the record may then be a torn one. */
static int ends_with_record(const uint8_t *end)
{
    /* Such a header has six zeros in a row, which compressed pixels seldom have even two of. */
    int has_zeros = 0;
    for (const uint8_t *at = end - TAIL_BYTES; at < end; at += 4) has_zeros |= !(load32(at) & 0xFFFF);
    for (uint64_t length = 0; has_zeros && length <= TAIL_BYTES - FRAMING; length++)
        if (load64(end - FRAMING - length) == length && checksum_holds(end - FRAMING - length, 8)) return 1;
    return 0;
}

static int fetch_without_images(Skimmer *skimmer, Span record)
{
    uint64_t left = skimmer->file_size - skimmer->offset - record.size;
    size_t tail = record.size - TAIL_BYTES;
    const uint8_t *end = record.at + record.size;
    return fetch_outline(skimmer, payload_of(record), EVENT_FIELDS, 0, tail) &&
           fetch(skimmer, tail, record.size + HEADER) &&
           (!left || (left >= HEADER && checksum_holds(end, 8))) && !ends_with_record(end);
}

/* Add the rows of one record, and move on to the next. Returns its size, or 0 to decline. */
static size_t skim_record(Skimmer *skimmer, const TagTable *tags, Rows *rows)
{
    uint64_t left = skimmer->file_size - skimmer->offset;
    if (left < FRAMING || !reserve(&skimmer->buffer, HEADER + LEAST_READ) || !fetch(skimmer, 0, HEADER)) return 0;
    uint64_t length = load64(skimmer->buffer.at);
    if (length > left - FRAMING || length > MOST_RECORD_BYTES || !checksum_holds(skimmer->buffer.at, 8) ||
        !reserve(&skimmer->buffer, length + FRAMING + FIELD_HEAD + LEAST_READ))
        return 0;
    Span record = {skimmer->buffer.at, length + FRAMING};
    int is_large = record.size > skimmer->skip_above;
    if (is_large ? !fetch_without_images(skimmer, record)
                 : !fetch(skimmer, 0, record.size) || (skimmer->check && !checksum_holds(record.at + HEADER, length)))
        return 0;
    size_t count = rows->count, images = rows->images;
    if (!read_event(tags, record, (int64_t)skimmer->offset, rows) ||
        (is_large && rows->images - images != rows->count - count)) {
        rows->count = count;
        return 0;
    }
    skimmer->from = 0;
    skimmer->to -= record.size;
    skimmer->offset += record.size;
    memmove(skimmer->buffer.at, record.at + record.size, skimmer->to);
    return record.size;
}

/* Take records from `offset` on, while they start before `stop` and large images are frequent. */
static void skim(Skimmer *skimmer, const TagTable *tags, uint64_t stop, Rows *rows)
{
    if (skimmer->offset > skimmer->file_size || skimmer->skip_above < TAIL_BYTES + HEADER) return;
    for (size_t small = 0, size = 1; size && small < MOST_SMALL_BYTES && skimmer->offset < stop;) {
        size = skim_record(skimmer, tags, rows);
        small = size > skimmer->skip_above ? 0 : small + size;
    }
}

#endif

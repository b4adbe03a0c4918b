/* Give records another tag, as a copy does to those of a joined subfolder. */
#ifndef TBFRAME_RENAMING_H
#define TBFRAME_RENAMING_H

#include "fields.h"

/* Beside its new tag, a record grows by no more than this: three lengths, of up to five bytes. */
enum { MOST_GROWTH = 15 };

/* The new tags end to end: that of number n lies between bounds[n] and bounds[n + 1]. */
typedef struct { Span text; const uint64_t *bounds; size_t count; } NewTags;

/* The size of a field of bytes, with its key and its length. */
static inline uint64_t field_size(uint64_t length)
{
    uint64_t size = length + 2;
    while (length >>= 7) size++;
    return size;
}

static inline uint8_t *begin_field(uint8_t *at, unsigned number, uint64_t length)
{
    for (*at++ = (uint8_t)(number << 3 | 2); length >> 7; length >>= 7) *at++ = (uint8_t)(length | 128);
    *at++ = (uint8_t)length;
    return at;
}

/* Returns the new record's size, or 0 to decline: the event must end in a summary of one value,
 * which begins with its tag. */
static size_t rename_record(Span record, Span tag, uint8_t *target)
{
    Span event = payload_of(record), summary = {0}, value = {0}, old = {0}, fields[10];
    size_t before = 0;
    for (unsigned number = 0; number != SUMMARY;) {
        before = (size_t)(event.at - record.at) - HEADER;
        if (!event.size || !(number = next_field(&event, EVENT_FIELDS, &summary))) return 0;
    }
    if (event.size || !summary.size || !next_field(&summary, SUMMARY_FIELDS, &value) || summary.size) return 0;
    if (!value.size || split(value, VALUE_FIELDS, fields) < 0 || next_field(&value, VALUE_FIELDS, &old) != 1)
        return 0;

    uint64_t value_size = field_size(tag.size) + value.size;
    uint8_t *payload = target + HEADER, *at = payload + before;
    memcpy(payload, record.at + HEADER, before);
    at = begin_field(begin_field(begin_field(at, SUMMARY, field_size(value_size)), 1, value_size), 1, tag.size);
    memcpy(at, tag.at, tag.size);
    memcpy(at + tag.size, value.at, value.size);
    uint64_t length = (uint64_t)(at - payload) + tag.size + value.size;
    for (int byte = 0; byte < 8; byte++) target[byte] = (uint8_t)(length >> 8 * byte);
    uint32_t of_length = masked_crc(target, 8), of_payload = masked_crc(payload, length);
    for (int byte = 0; byte < 4; byte++) {
        target[8 + byte] = (uint8_t)(of_length >> 8 * byte);
        payload[length + byte] = (uint8_t)(of_payload >> 8 * byte);
    }
    return length + FRAMING;
}

/* Copy records, with new tags for those whose number is not negative. Their sizes are brought up to
 * date, and a number that was declined becomes -1. Returns the bytes written, or -1 if any do not fit. */
static ptrdiff_t rename_records(Span data, uint64_t *sizes, int32_t *numbers, size_t count, NewTags tags,
                                uint8_t *target, uint64_t room)
{
    uint64_t done = 0;
    for (size_t at = 0; at < count; at++) {
        Span record = {data.at, sizes[at]}, tag = {tags.text.at, 0};
        if (record.size > data.size || record.size < FRAMING) return -1;
        data.at += record.size, data.size -= record.size;
        if (numbers[at] >= 0) {
            if ((size_t)numbers[at] >= tags.count) return -1;
            uint64_t start = tags.bounds[numbers[at]], stop = tags.bounds[numbers[at] + 1];
            if (start > stop || stop > tags.text.size) return -1;
            tag = (Span){tags.text.at + start, stop - start};
        }
        if (record.size + tag.size + MOST_GROWTH > room - done) return -1;
        if (numbers[at] < 0 || !(sizes[at] = rename_record(record, tag, target + done))) {
            memcpy(target + done, record.at, sizes[at] = record.size);
            numbers[at] = -1;
        }
        done += sizes[at];
    }
    return (ptrdiff_t)done;
}

#endif

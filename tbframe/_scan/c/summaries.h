/* Rows from plain summary events. Anything unusual is declined and left to protobuf. Python
 * decides what each tag is: the kernel only repeats decisions in its table of tags. */
#ifndef TBFRAME_SUMMARIES_H
#define TBFRAME_SUMMARIES_H

#include "values.h"

typedef struct {
    Row *at;
    size_t capacity, count;
    int is_unframed, check; /* whether headers have yet to be tested, and payloads too */
    size_t images; /* how many image values have been read */
    const uint8_t *last_float; /* where the latest float32 scalar was read from */
    struct { Span tag, plugin; int field; } unknown; /* if a value was declined for its tag */
} Rows;

static int32_t parse_digits(Span text)
{
    int32_t number = 0;
    if (!text.size || text.size > 9) return -1;
    for (size_t i = 0; i < text.size; i++) {
        if (text.at[i] < '0' || text.at[i] > '9') return -1;
        number = 10 * number + (text.at[i] - '0');
    }
    return number;
}

/* The readers below fill in a row, or return 0 to decline. */

static int read_image_tensor(Span message, Row *row)
{
    Tensor tensor;
    if (!read_tensor(message, &tensor) || tensor.dtype != DT_STRING || tensor.elements < 2) return 0;
    int32_t sides[2];
    Span field = {0};
    for (int found = 0; found < 2;)
        if (next_field(&message, TENSOR_FIELDS, &field) == 8) sides[found++] = parse_digits(field);
    row->width = sides[0];
    row->height = sides[1];
    row->samples = (int32_t)tensor.elements - 2;
    return sides[0] >= 0 && sides[1] >= 0;
}

static inline int read_scalar_tensor(Span message, Row *row, Rows *rows)
{
    Tensor tensor;
    if (!read_tensor(message, &tensor) || tensor.dtype == DT_STRING || tensor.elements != 1) return 0;
    if (tensor.dtype == DT_FLOAT) row->value = load_float(rows->last_float = tensor.data.at);
    else row->value = load_double(tensor.data.at), row->form = FORM_WIDE_TENSOR;
    return 1;
}

static int read_image(Span image, Row *row)
{
    Span fields[10] = {{0}};
    if (split(image, IMAGE_FIELDS, fields) < 0 || (fields[1].size | fields[2].size) >> 31) return 0;
    row->height = (int32_t)fields[1].size;
    row->width = (int32_t)fields[2].size;
    return 1;
}

static inline int read_plugin(Span metadata, Span *plugin)
{
    Span fields[10];
    int present = split(metadata, "-bbbv-----", fields);
    if (present > 0 && HAS(present, 1)) {
        present = split(fields[1], "-bb-------", fields);
        if (present > 0 && HAS(present, 1)) *plugin = fields[1];
    }
    return present >= 0;
}

static inline int read_value(const TagTable *tags, Span value, Span record, int slot, Rows *rows)
{
    Span fields[10], plugin = {value.at, 0};
    int has_metadata, field = split_value(value, fields, &has_metadata);
    if (!field || (has_metadata && !read_plugin(fields[METADATA], &plugin))) return 0;
    const KnownTag *known = tags->count ? tag_slot(tags, fields[1], plugin, field) : NULL;
    if (!known || !known->name) {
        rows->unknown.tag = fields[1], rows->unknown.plugin = plugin, rows->unknown.field = field;
        return 0;
    }

    Row *row = &rows->at[rows->count];
    row->label = known->label;
    row->form = field == TENSOR ? FORM_TENSOR : FORM_LEGACY;
    if (field == SIMPLE_VALUE) {
        row->value = load_float(rows->last_float = fields[field].at);
        return 1;
    }
    if (known->mode == AS_SCALAR) return field == TENSOR && read_scalar_tensor(fields[field], row, rows);
    row->size = (uint32_t)record.size;
    row->crc = load32(record.at + record.size - 4);
    row->slot = slot;
    row->samples = 1;
    row->value = row->width = row->height = 0;
    if (known->mode == AS_IMAGES) {
        rows->images++;
        return field == TENSOR ? read_image_tensor(fields[field], row) : read_image(fields[field], row);
    }
    Contents contents;
    if (!read_contents(fields[field], field, known->mode, &contents)) return 0;
    row->width = (int32_t)contents.length;
    return 1;
}

/* The event that opens a file: a time, a version, and maybe the writer's name. */
static int read_version(Span record, int64_t offset, Rows *rows)
{
    Span rest = payload_of(record), time = {0}, text = {0}, fields[10];
    if (!rest.size || next_field(&rest, "-d--------", &time) != 1) return 0;
    if (!rest.size || next_field(&rest, "---b------", &text) != 3) return 0;
    if (rest.size && (rest.size < 2 || rest.size > 129 || rest.at[0] != (10 << 3 | 2) ||
                      rest.at[1] != rest.size - 2 || split(after(rest, 2), "-b--------", fields) < 0))
        return 0;
    if (rows->count == rows->capacity) return 0;
    rows->at[rows->count++] = (Row){0, load_double(time.at), 0, offset, NO_VALUE, MARK_VERSION,
                                    (uint32_t)record.size, load32(record.at + record.size - 4), 0, 0, 0, 0};
    return 1;
}

/* If it declines, the caller must take back the rows that it has added. */
static inline int read_event(const TagTable *tags, Span record, int64_t offset, Rows *rows)
{
    Span fields[10], value = {0};
    int present = split(payload_of(record), EVENT_FIELDS, fields);
    if (present < 0) return read_version(record, offset, rows);
    if (!HAS(present, SUMMARY) || !fields[SUMMARY].size) return 0;
    for (int slot = 0; fields[SUMMARY].size; slot++, rows->count++) {
        if (rows->count == rows->capacity || !next_field(&fields[SUMMARY], SUMMARY_FIELDS, &value) ||
            !read_value(tags, value, record, slot, rows))
            return 0;
        Row *row = &rows->at[rows->count];
        row->wall_time = HAS(present, 1) ? load_double(fields[1].at) : 0;
        row->step = HAS(present, 2) ? (int64_t)fields[2].size : 0;
        row->offset = offset;
    }
    return 1;
}

/* Training loops log the same tags in the same order, so most events equal an earlier one but for
 * their time, step and value, and the label before tells which. To compare is four times faster than
 * to parse. A precedent holds the words of such an event, and which bits count. They end where its
 * payload does, so that one pass serves its checksum too, and begin within its header. */
enum { TIME_BYTES = 9, LEAST_WORDS = 3, MOST_WORDS = 17, PRECEDENTS = 256 };
typedef struct Precedent {
    struct Precedent *next;
    uint64_t length; /* of the payload; too long for any until there is a precedent */
    uint32_t length_checksum;
    uint32_t correction; /* turns the CRC of the words, begun at 0, into that of the payload */
    uint8_t words, step_bytes, value_at;
    int32_t label, form;
    uint64_t bits[MOST_WORDS], mask[MOST_WORDS]; /* the last ones are used */
} Precedent;

/* Take note of a payload that is a time, a step, and then a summary with one float at `value`. */
static int set_precedent(Precedent *precedent, Span payload, const uint8_t *value, const Row *row)
{
    size_t words = (payload.size + 7) / 8, step_bytes = 1;
    if (words < LEAST_WORDS || words > MOST_WORDS || payload.at[0] != (1 << 3 | 1) ||
        payload.at[TIME_BYTES] != 2 << 3)
        return 0;
    while (payload.at[TIME_BYTES + step_bytes] >= 0x80) step_bytes++;
    if (step_bytes > 8) return 0;
    const uint8_t *first = payload.at + payload.size - 8 * words;
    uint8_t masks[8 * MOST_WORDS], *mask = (uint8_t *)memset(masks, 0xFF, sizeof masks) + (payload.at - first);
    memset(mask + 1, 0, 8);
    memset(mask + TIME_BYTES + 1, 0x80, step_bytes);
    memset(mask + (value - payload.at), 0, 4);
    for (size_t i = 0; i < words; i++) {
        precedent->bits[MOST_WORDS - words + i] = load64(first + 8 * i);
        precedent->mask[MOST_WORDS - words + i] = load64(masks + 8 * i);
    }
    precedent->length = payload.size, precedent->length_checksum = short_length_checksums[payload.size];
    precedent->correction = ~crc_update(~0u, payload.at, payload.size) ^ crc_update(0, first, 8 * words);
    precedent->words = (uint8_t)words, precedent->step_bytes = (uint8_t)step_bytes;
    precedent->value_at = (uint8_t)(value - payload.at);
    precedent->label = row->label, precedent->form = row->form;
    return 1;
}

#ifdef CRC_WORD
/* Whether a record is whole, and repeats a precedent. There must be REPEAT_BYTES to look at. */
enum { REPEAT_BYTES = FRAMING + 8 * MOST_WORDS };
CRC_TARGET static inline int repeats(const Precedent *precedent, const uint8_t *record)
{
    if (load64(record) != precedent->length || load32(record + 8) != precedent->length_checksum ||
        precedent->length > 8 * MOST_WORDS)
        return 0;
    const uint8_t *end = record + HEADER + precedent->length;
    uint64_t crc = 0, difference = 0;
    for (ptrdiff_t i = -precedent->words; i; i++) {
        uint64_t word = load64(end + 8 * i);
        crc = CRC_WORD(crc, word);
        difference |= (word ^ precedent->bits[MOST_WORDS + i]) & precedent->mask[MOST_WORDS + i];
    }
    return !difference && masked((uint32_t)crc ^ precedent->correction) == load32(end);
}

/* A varint of a known size, of at most 8 bytes, which must all be there to read. */
static inline uint64_t short_varint(const uint8_t *p, unsigned size)
{
    uint64_t bits = load64(p) & 0x7F7F7F7F7F7F7F7Fu >> (64 - 8 * size);
    bits -= (bits & 0x7F007F007F007F00u) >> 1;
    bits = (bits & 0x00003FFF00003FFFu) | (bits & 0x3FFF00003FFF0000u) >> 2;
    return (uint32_t)bits | bits >> 32 << 28;
}

/* Add rows for as long as events repeat their precedents. Returns the bytes taken. */
CRC_TARGET NOT_INLINED static size_t read_repeats(Precedent **latest, Span data, int64_t offset, Rows *rows)
{
    if (data.size < REPEAT_BYTES) return 0;
    Precedent *precedent = *latest;
    Row *row = rows->at + rows->count, *end = rows->at + rows->capacity;
    const uint8_t *record = data.at, *last = data.at + data.size - REPEAT_BYTES;
    for (; record <= last && row < end && repeats(precedent->next, record); row++) {
        const uint8_t *payload = record + HEADER;
        precedent = precedent->next;
        PREFETCH(row);
        int64_t step = (int64_t)short_varint(payload + TIME_BYTES + 1, precedent->step_bytes);
        double wall_time = load_double(payload + 1), value = load_float(payload + precedent->value_at);
        int32_t label = precedent->label, form = precedent->form;
        size_t size = FRAMING + precedent->length;
        row->step = step, row->wall_time = wall_time, row->value = value;
        row->offset = offset + (record - data.at), row->label = label, row->form = form;
        record += size;
    }
    rows->count = row - rows->at;
    *latest = precedent;
    return record - data.at;
}
#endif

/* Add the rows of records, up to the first that is declined, is not whole, or does not fit.
 * Returns the bytes taken. `offset` is where `data` lies in its file. */
static size_t read_events(const TagTable *tags, Span data, int64_t offset, Rows *out)
{
    Precedent precedents[PRECEDENTS], *latest = precedents;
    for (int i = 0; i < PRECEDENTS; i++)
        precedents[i].length = UINT64_MAX, precedents[i].length_checksum = 0, precedents[i].next = precedents;
    Rows rows = *out;
    size_t at = 0, count = rows.count, hits = 0, misses = 0;
    while (1) {
#ifdef CRC_WORD
        if (crc_update != crc_by_table) at += read_repeats(&latest, after(data, at), offset + at, &rows);
#endif
        hits += rows.count - count;
        count = rows.count;
        if (data.size - at < FRAMING || load64(data.at + at) > data.size - at - FRAMING) break;
        Span record = {data.at + at, FRAMING + load64(data.at + at)};
        if (rows.is_unframed && !is_whole(record.at, record.size - FRAMING, rows.check)) break;
        const Row *row = &rows.at[count];
        rows.last_float = NULL;
        if (count == rows.capacity || !read_event(tags, record, offset + at, &rows)) break;
        /* Among very many tags, a precedent is overwritten before it is of use: stop trying. */
        if (rows.last_float && rows.count == count + 1 && misses++ < 4 * PRECEDENTS + hits &&
            set_precedent(&precedents[row->label % PRECEDENTS], payload_of(record), rows.last_float, row))
            latest->next = &precedents[row->label % PRECEDENTS], latest = latest->next;
        count = rows.count;
        at += record.size;
    }
    out->count = count;
    out->unknown = rows.unknown;
    return at;
}

#endif

/* Rows from plain summary events. Anything unusual is declined and left to protobuf, which also
 * decides what each tag is: the kernel only repeats decisions in its table of tags. */
#ifndef TBFRAME_SUMMARIES_H
#define TBFRAME_SUMMARIES_H

#include <stdlib.h>

#include "checksum.h"

/* Mirrored in rows.py. */
enum { SERIES, STEP, WALL_TIME, VALUE, OFFSET, FORM, SIZE, CRC, SLOT, SAMPLES, WIDTH, HEIGHT, COLUMNS };
enum { FORM_LEGACY, FORM_TENSOR, FORM_WIDE_TENSOR };
enum { AS_SCALAR, AS_IMAGES, AS_OPAQUE };

enum { SIMPLE_VALUE = 2, IMAGE = 4, HISTO = 5, TENSOR = 8, METADATA = 9 }; /* fields of Value */
enum { DT_FLOAT = 1, DT_DOUBLE = 2, DT_STRING = 7 };

typedef struct { const uint8_t *at; uint64_t size; } Span; /* a varint's value is in size */
typedef union { int64_t whole; double real; } Cell;
typedef struct {
    Cell *cells; /* column after column */
    size_t capacity, count;
    const uint8_t *last_float; /* where the latest float32 scalar was read from */
} Rows;

#define CELL(rows, column) (rows)->cells[(column) * (rows)->capacity + (rows)->count]
#define HAS(fields, number) ((fields) >> (number) & 1)

static inline int read_varint(Span *from, unsigned most_bytes, uint64_t *value)
{
    *value = 0;
    for (unsigned i = 0; i < most_bytes && i < from->size; i++) {
        uint8_t byte = from->at[i];
        *value |= (uint64_t)(byte & 0x7F) << 7 * i;
        if (byte < 0x80) {
            from->at += i + 1;
            from->size -= i + 1;
            return i < 9 || byte < 2;
        }
    }
    return 0;
}

/* Take one field off a non-empty message and return its number, or 0 if it does not fit `types`:
 * ten letters, one per field number. v: varint, d: 8 bytes, f: 4 bytes, b: bytes, r: repeated. */
static inline unsigned next_field(Span *message, const char *types, Span *field)
{
    unsigned number = *message->at >> 3, wire = *message->at & 7;
    if (number > 9) return 0;
    message->at++;
    message->size--;
    char type = types[number];
    if (type == 'v' && wire == 0) return read_varint(message, 10, &field->size) ? number : 0;
    if (type == 'd' && wire == 1) field->size = 8;
    else if (type == 'f' && wire == 5) field->size = 4;
    else if ((type != 'b' && type != 'r') || wire != 2 || !read_varint(message, 4, &field->size))
        return 0;
    if (field->size > message->size) return 0;
    field->at = message->at;
    message->at += field->size;
    message->size -= field->size;
    return number;
}

/* Store each field under its number. Returns a bit for each one present, or -1 to decline. */
static inline int split(Span message, const char *types, Span fields[10])
{
    int present = 0;
    while (message.size) {
        Span field = {0};
        unsigned number = next_field(&message, types, &field);
        if (!number || (HAS(present, number) && types[number] != 'r')) return -1;
        present |= 1 << number;
        fields[number] = field;
    }
    return present;
}

static inline double load_float(const uint8_t *p) { float v; memcpy(&v, p, 4); return v; }
static inline double load_double(const uint8_t *p) { double v; memcpy(&v, p, 8); return v; }

/* The tags that protobuf has classified: (tag, plugin, value field) -> series. Open addressing, half full. */
typedef struct { uint8_t *name; size_t tag_size, plugin_size; uint32_t hash; int field, series, mode; } KnownTag;
typedef struct { KnownTag *slots; size_t capacity, count; } TagTable;

static inline uint32_t tag_hash(Span tag) { return crc_update(0, tag.at, tag.size); }

static inline KnownTag *tag_slot(const TagTable *tags, Span tag, Span plugin, int field)
{
    uint32_t hash = tag_hash(tag);
    for (size_t i = hash;; i++) {
        KnownTag *slot = &tags->slots[i & (tags->capacity - 1)];
        if (!slot->name || (slot->hash == hash && slot->field == field &&
                            slot->tag_size == tag.size && slot->plugin_size == plugin.size &&
                            !memcmp(slot->name, tag.at, tag.size) &&
                            !memcmp(slot->name + tag.size, plugin.at, plugin.size)))
            return slot;
    }
}

/* Returns 0 when out of memory. */
static int add_tag(TagTable *tags, Span tag, Span plugin, int field, int series, int mode)
{
    if (2 * tags->count >= tags->capacity) {
        size_t capacity = tags->capacity ? 2 * tags->capacity : 64;
        TagTable grown = {calloc(capacity, sizeof(KnownTag)), capacity, tags->count};
        if (!grown.slots) return 0;
        for (size_t old = 0; old < tags->capacity; old++) {
            if (!tags->slots[old].name) continue;
            size_t i = tags->slots[old].hash;
            while (grown.slots[i & (capacity - 1)].name) i++;
            grown.slots[i & (capacity - 1)] = tags->slots[old];
        }
        free(tags->slots);
        *tags = grown;
    }
    KnownTag *slot = tag_slot(tags, tag, plugin, field);
    if (slot->name) return 1;
    uint8_t *name = malloc(tag.size + plugin.size + 1);
    if (!name) return 0;
    memcpy(name, tag.at, tag.size);
    memcpy(name + tag.size, plugin.at, plugin.size);
    *slot = (KnownTag){name, tag.size, plugin.size, tag_hash(tag), field, series, mode};
    tags->count++;
    return 1;
}

static void free_tags(TagTable *tags)
{
    for (size_t i = 0; i < tags->capacity; i++) free(tags->slots[i].name);
    free(tags->slots);
}

/* The number of elements that a shape declares, or -1 to decline. */
static inline int64_t count_elements(Span shape)
{
    uint64_t count = 1;
    for (int rank = 1; shape.size; rank++) {
        Span dim = {0}, fields[10];
        if (rank > 8 || !next_field(&shape, "--r-------", &dim)) return -1;
        if (split(dim, "-v--------", fields) != 1 << 1 || fields[1].size >> 24) return -1;
        count *= fields[1].size;
        if (!count || count >> 24) return -1;
    }
    return (int64_t)count;
}

static int64_t parse_digits(Span text)
{
    int64_t number = 0;
    if (!text.size || text.size > 9) return -1;
    for (size_t i = 0; i < text.size; i++) {
        if (text.at[i] < '0' || text.at[i] > '9') return -1;
        number = 10 * number + (text.at[i] - '0');
    }
    return number;
}

/* The readers below fill in the current row, or return 0 to decline. */

static inline int read_tensor(Span tensor, int mode, Rows *rows)
{
    static const char types[] = "-vb-bbb-r-";
    Span fields[10];
    int present = split(tensor, types, fields);
    if (present < 0 || !HAS(present, 1)) return 0;
    int64_t elements = HAS(present, 2) ? count_elements(fields[2]) : 1;
    int data = present & ~(1 << 1 | 1 << 2);
    uint64_t dtype = fields[1].size;
    if (elements < 0) return 0;
    CELL(rows, FORM).whole = FORM_TENSOR;

    if (dtype == DT_STRING && data == 1 << 8 && mode != AS_SCALAR) {
        int64_t strings = 0;
        for (Span field = {0}; tensor.size;)
            if (next_field(&tensor, types, &field) == 8 && ++strings <= 2 && mode == AS_IMAGES)
                if ((CELL(rows, strings == 1 ? WIDTH : HEIGHT).whole = parse_digits(field)) < 0)
                    return 0;
        if (mode == AS_IMAGES) CELL(rows, SAMPLES).whole = strings - 2;
        return strings == elements && (mode != AS_IMAGES || strings >= 2);
    }
    if ((dtype != DT_FLOAT && dtype != DT_DOUBLE) || mode == AS_IMAGES) return 0;
    int wide = dtype == DT_DOUBLE, number = data == 1 << 4 ? 4 : 5 + wide;
    if (data != 1 << number || fields[number].size != (uint64_t)elements << (2 + wide)) return 0;
    if (mode != AS_SCALAR) return 1;
    if (elements != 1) return 0;
    CELL(rows, VALUE).real = wide ? load_double(fields[number].at) : load_float(fields[number].at);
    CELL(rows, FORM).whole = FORM_TENSOR + wide;
    if (!wide) rows->last_float = fields[number].at;
    return 1;
}

static int read_image(Span image, Rows *rows)
{
    Span fields[10] = {{0}};
    if (split(image, "-vvvb-----", fields) < 0 || (fields[1].size | fields[2].size) >> 31) return 0;
    CELL(rows, HEIGHT).whole = (int64_t)fields[1].size;
    CELL(rows, WIDTH).whole = (int64_t)fields[2].size;
    return 1;
}

static int read_histogram(Span histogram)
{
    Span fields[10] = {{0}};
    return split(histogram, "-dddddbb--", fields) >= 0 && fields[6].size % 8 == 0 &&
           fields[6].size == fields[7].size;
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
    int present = split(value, "-bf-bb--bb", fields), field;
    switch (present & ~(1 << METADATA)) {
    case 1 << 1 | 1 << SIMPLE_VALUE: field = SIMPLE_VALUE; break;
    case 1 << 1 | 1 << TENSOR: field = TENSOR; break;
    case 1 << 1 | 1 << IMAGE: field = IMAGE; break;
    case 1 << 1 | 1 << HISTO: field = HISTO; break;
    default: return 0;
    }
    if (HAS(present, METADATA) && !read_plugin(fields[METADATA], &plugin)) return 0;
    const KnownTag *known = tag_slot(tags, fields[1], plugin, field);
    if (!known->name) return 0;

    CELL(rows, SERIES).whole = known->series;
    CELL(rows, FORM).whole = FORM_LEGACY;
    if (known->mode != AS_SCALAR) {
        CELL(rows, SIZE).whole = (int64_t)record.size;
        CELL(rows, CRC).whole = load32(record.at + record.size - 4);
        CELL(rows, SLOT).whole = slot;
        CELL(rows, SAMPLES).whole = 1;
        CELL(rows, VALUE).whole = CELL(rows, WIDTH).whole = CELL(rows, HEIGHT).whole = 0;
    }
    switch (field) {
    case SIMPLE_VALUE:
        CELL(rows, VALUE).real = load_float(rows->last_float = fields[field].at);
        return 1;
    case TENSOR: return read_tensor(fields[field], known->mode, rows);
    case IMAGE: return read_image(fields[field], rows);
    default: return read_histogram(fields[field]);
    }
}

static inline int read_event(const TagTable *tags, Span record, int64_t offset, Rows *rows)
{
    Span fields[10], value = {0};
    int present = split((Span){record.at + HEADER, record.size - FRAMING}, "-dv--b----", fields);
    if (present < 0 || !HAS(present, 5)) return 0;
    for (int slot = 0; fields[5].size; slot++, rows->count++) {
        if (rows->count == rows->capacity || !next_field(&fields[5], "-r--------", &value) ||
            !read_value(tags, value, record, slot, rows))
            return 0;
        CELL(rows, WALL_TIME).real = HAS(present, 1) ? load_double(fields[1].at) : 0;
        CELL(rows, STEP).whole = HAS(present, 2) ? (int64_t)fields[2].size : 0;
        CELL(rows, OFFSET).whole = offset;
    }
    return 1;
}

/* Training loops log the same tags in the same order, so most summaries equal an earlier one but
 * for four bytes, and the series before tells which. Comparing is three times faster than parsing. */
typedef struct { Span summary; size_t value_at; int64_t series, form; uint8_t next; } Precedent;

/* Split a payload that is a time, maybe a step, and then a summary. */
static inline int split_plain(Span payload, uint64_t *step, Span *summary)
{
    if (payload.size < 12 || payload.at[0] != (1 << 3 | 1)) return 0;
    *summary = (Span){payload.at + 9, payload.size - 9};
    *step = 0;
    if (*summary->at == 2 << 3) {
        *summary = (Span){summary->at + 1, summary->size - 1};
        if (!read_varint(summary, 10, step)) return 0;
    }
    /* Short enough for a one-byte length, which must reach exactly to the end. */
    return summary->size > 2 && summary->size < 130 && summary->at[0] == (5 << 3 | 2) &&
           summary->at[1] == summary->size - 2;
}

/* For a few words, this is quicker than a call to memcmp. */
static inline int same_bytes(const uint8_t *a, const uint8_t *b, size_t n)
{
    if (n < 8) return !n || !memcmp(a, b, n);
    uint64_t difference = load64(a + n - 8) ^ load64(b + n - 8);
    for (size_t at = 0; at < n - 8 && !difference; at += 8) difference = load64(a + at) ^ load64(b + at);
    return !difference;
}

static inline int repeats(const Precedent *precedent, Span summary)
{
    size_t after = precedent->value_at + 4;
    return summary.size == precedent->summary.size &&
           same_bytes(summary.at, precedent->summary.at, precedent->value_at) &&
           same_bytes(summary.at + after, precedent->summary.at + after, summary.size - after);
}

/* Add the rows of framed records, up to the first that is declined or does not fit.
 * Returns the bytes taken. `offset` is where `data` lies in its file. */
static size_t read_events(const TagTable *tags, Span data, int64_t offset, Rows *out)
{
    Precedent precedents[256] = {0}, *latest = precedents;
    Rows copy = *out, *rows = &copy;
    size_t at = 0, count = rows->count;
    while (tags->count && data.size - at >= FRAMING && count < rows->capacity) {
        uint64_t length = load64(data.at + at), step;
        if (length > data.size - at - FRAMING) break;
        Span payload = {data.at + at + HEADER, length}, summary;
        int plain = split_plain(payload, &step, &summary);
        Precedent *expected = &precedents[latest->next];
        if (plain && repeats(expected, summary)) {
            CELL(rows, SERIES).whole = expected->series;
            CELL(rows, STEP).whole = (int64_t)step;
            CELL(rows, WALL_TIME).real = load_double(payload.at + 1);
            CELL(rows, VALUE).real = load_float(summary.at + expected->value_at);
            CELL(rows, OFFSET).whole = offset + at;
            CELL(rows, FORM).whole = expected->form;
            rows->count++;
            latest = expected;
        } else {
            Cell *series = &CELL(rows, SERIES), *form = &CELL(rows, FORM);
            rows->last_float = NULL;
            if (!read_event(tags, (Span){data.at + at, length + FRAMING}, offset + at, rows)) break;
            if (plain && rows->last_float && rows->count == count + 1) {
                latest->next = (uint8_t)series->whole;
                latest = &precedents[latest->next];
                *latest = (Precedent){summary, rows->last_float - summary.at, series->whole,
                                      form->whole, latest->next};
            }
        }
        count = rows->count;
        at += length + FRAMING;
    }
    out->count = count;
    return at;
}

#endif

/* Rows from plain summary events. Anything unusual is declined and left to protobuf. Python
 * decides what each tag is: the kernel only repeats decisions in its table of tags. */
#ifndef TBFRAME_SUMMARIES_H
#define TBFRAME_SUMMARIES_H

#include "values.h"

typedef struct {
    Row *at;
    size_t capacity, count;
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

/* Training loops log the same tags in the same order, so most summaries equal an earlier one but
 * for four bytes, and the label before tells which. Comparing is three times faster than parsing. */
typedef struct { Span summary; size_t value_at; int32_t label, form; uint8_t next; } Precedent;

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
    size_t rest = precedent->value_at + 4;
    return summary.size == precedent->summary.size &&
           same_bytes(summary.at, precedent->summary.at, precedent->value_at) &&
           same_bytes(summary.at + rest, precedent->summary.at + rest, summary.size - rest);
}

/* Add the rows of framed records, up to the first that is declined or does not fit.
 * Returns the bytes taken. `offset` is where `data` lies in its file. */
static size_t read_events(const TagTable *tags, Span data, int64_t offset, Rows *out)
{
    Precedent precedents[256] = {0}, *latest = precedents;
    Rows rows = *out;
    size_t at = 0, count = rows.count;
    while (data.size - at >= FRAMING && count < rows.capacity) {
        uint64_t length = load64(data.at + at), step;
        if (length > data.size - at - FRAMING) break;
        Span payload = {data.at + at + HEADER, length}, summary;
        int plain = split_plain(payload, &step, &summary);
        Precedent *expected = &precedents[latest->next];
        Row *row = &rows.at[count];
        if (plain && repeats(expected, summary)) {
            row->step = (int64_t)step;
            row->wall_time = load_double(payload.at + 1);
            row->value = load_float(summary.at + expected->value_at);
            row->offset = offset + at;
            row->label = expected->label;
            row->form = expected->form;
            count++;
            latest = expected;
        } else {
            rows.count = count;
            rows.last_float = NULL;
            if (!read_event(tags, (Span){data.at + at, length + FRAMING}, offset + at, &rows)) break;
            if (plain && rows.last_float && rows.count == count + 1) {
                latest->next = (uint8_t)row->label;
                latest = &precedents[latest->next];
                *latest = (Precedent){summary, rows.last_float - summary.at, row->label, row->form,
                                      latest->next};
            }
            count = rows.count;
        }
        at += length + FRAMING;
    }
    out->count = count;
    out->unknown = rows.unknown;
    return at;
}

#endif

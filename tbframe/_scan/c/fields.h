/* Protobuf's wire format, as far as plain events need it. */
#ifndef TBFRAME_FIELDS_H
#define TBFRAME_FIELDS_H

#include "rows.h"

enum { SUMMARY = 5 }; /* a field of Event */
enum { SIMPLE_VALUE = 2, IMAGE = 4, HISTO = 5, TENSOR = 8, METADATA = 9 }; /* fields of Value */
enum { DT_FLOAT = 1, DT_DOUBLE = 2, DT_STRING = 7 };

/* The fields that each message may have, in the form that `next_field` takes. */
#define EVENT_FIELDS "-dv--b----"
#define SUMMARY_FIELDS "-r--------"
#define VALUE_FIELDS "-bf-bb--bb"
#define IMAGE_FIELDS "-vvvb-----"
#define HISTO_FIELDS "-dddddbb--"
#define TENSOR_FIELDS "-vb-bbb-r-"

#define HAS(fields, number) ((fields) >> (number) & 1)

/* Take one field off a non-empty message and return its number, or 0 if it does not fit `types`:
 * ten letters, one per field number. v: varint, d: 8 bytes, f: 4 bytes, b: bytes, r: repeated.
 * A varint's value is put in the field's size. */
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

static inline Span payload_of(Span record) { return (Span){record.at + HEADER, record.size - FRAMING}; }

/* A tensor of floats, doubles or strings that holds all its elements. */
typedef struct {
    uint64_t dtype, elements, rank, first_dimension;
    Span data; /* the numbers, or the last string */
} Tensor;

static inline int read_shape(Span shape, Tensor *tensor)
{
    while (shape.size) {
        Span dim = {0}, fields[10];
        if (++tensor->rank > 8 || !next_field(&shape, "--r-------", &dim)) return 0;
        if (split(dim, "-v--------", fields) != 1 << 1 || fields[1].size >> 24) return 0;
        if (tensor->rank == 1) tensor->first_dimension = fields[1].size;
        tensor->elements *= fields[1].size;
        if (!tensor->elements || tensor->elements >> 24) return 0;
    }
    return 1;
}

/* Returns 0 to decline. */
static inline int read_tensor(Span message, Tensor *tensor)
{
    Span fields[10];
    int present = split(message, TENSOR_FIELDS, fields);
    if (present < 0 || !HAS(present, 1)) return 0;
    *tensor = (Tensor){fields[1].size, 1, 0, 1, {0}};
    if (HAS(present, 2) && !read_shape(fields[2], tensor)) return 0;
    int data = present & ~(1 << 1 | 1 << 2);
    if (tensor->dtype == DT_STRING && data == 1 << 8) {
        uint64_t strings = 0;
        for (Span field = {0}; message.size;) strings += next_field(&message, TENSOR_FIELDS, &field) == 8;
        tensor->data = fields[8];
        return strings == tensor->elements;
    }
    if (tensor->dtype != DT_FLOAT && tensor->dtype != DT_DOUBLE) return 0;
    int wide = tensor->dtype == DT_DOUBLE, number = data == 1 << 4 ? 4 : 5 + wide;
    if (data != 1 << number) return 0;
    tensor->data = fields[number];
    return tensor->data.size == tensor->elements << (2 + wide);
}

/* A histogram of the old form. As in TensorBoard, its empty outer buckets are left out. */
typedef struct { double min, max; const uint8_t *limits, *counts; size_t buckets; } Histogram;

static inline int read_histogram(Span message, Histogram *histogram)
{
    Span fields[10] = {{0}};
    int present = split(message, HISTO_FIELDS, fields);
    if (present < 0 || fields[6].size % 8 || fields[6].size != fields[7].size) return 0;
    Histogram found = {HAS(present, 1) ? load_double(fields[1].at) : 0,
                       HAS(present, 2) ? load_double(fields[2].at) : 0,
                       fields[6].at, fields[7].at, fields[7].size / 8};
    while (found.buckets && load_double(found.counts) == 0)
        found.limits += 8, found.counts += 8, found.buckets--;
    while (found.buckets && load_double(found.counts + 8 * (found.buckets - 1)) == 0) found.buckets--;
    *histogram = found;
    return 1;
}

/* Returns the number of the field that holds a value's data, or 0 to decline. */
static inline int split_value(Span value, Span fields[10], int *has_metadata)
{
    int present = split(value, VALUE_FIELDS, fields);
    *has_metadata = present > 0 && HAS(present, METADATA);
    switch (present & ~(1 << METADATA)) {
    case 1 << 1 | 1 << SIMPLE_VALUE: return SIMPLE_VALUE;
    case 1 << 1 | 1 << TENSOR: return TENSOR;
    case 1 << 1 | 1 << IMAGE: return IMAGE;
    case 1 << 1 | 1 << HISTO: return HISTO;
    default: return 0;
    }
}

#endif

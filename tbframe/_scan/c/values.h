/* Copy histograms, PR curves and text from their records into a frame's columns.
 * Anything unusual is declined, and left to _events/values.py. */
#ifndef TBFRAME_VALUES_H
#define TBFRAME_VALUES_H

#include "fields.h"
#include "tags.h"

enum { HISTOGRAM_COLUMNS = 3, PR_CURVE_COLUMNS = 6 };

typedef struct {
    int field;
    Tensor tensor;
    Histogram histogram;
    /* Its buckets, its thresholds or its bytes of text. 0 if it is not laid out as usual. */
    size_t length;
} Contents;

/* Read the data of a value that is neither a scalar nor an image. Returns 0 to decline. */
static inline int read_contents(Span data, int field, int mode, Contents *contents)
{
    const Tensor *tensor = &contents->tensor;
    contents->field = field;
    contents->length = 0;
    if (field == HISTO) {
        if (!read_histogram(data, &contents->histogram)) return 0;
        if (mode == AS_HISTOGRAM) contents->length = contents->histogram.buckets;
        return 1;
    }
    if (field != TENSOR || !read_tensor(data, &contents->tensor)) return 0;
    if (tensor->dtype == DT_STRING) {
        if (mode == AS_TEXT && tensor->elements == 1) contents->length = tensor->data.size;
    } else if (tensor->rank == 2) {
        if (mode == AS_HISTOGRAM && tensor->elements == tensor->first_dimension * HISTOGRAM_COLUMNS)
            contents->length = tensor->first_dimension;
        if (mode == AS_PR_CURVE && tensor->first_dimension == PR_CURVE_COLUMNS)
            contents->length = tensor->elements / PR_CURVE_COLUMNS;
    }
    return 1;
}

/* The columns to fill: of doubles, or for text one of bytes. Each has `length` cells. */
typedef struct { uint8_t *columns[PR_CURVE_COLUMNS]; size_t length; int mode; } Output;

/* The value in `slot` of the record at `position`, whose `length` cells go to `target`. */
typedef struct { uint64_t position, size, crc, slot, length, target; } Copy;

static inline void copy_numbers(double *to, const Tensor *tensor, size_t first, size_t stride, size_t n)
{
    const uint8_t *from = tensor->data.at;
    if (tensor->dtype == DT_DOUBLE)
        for (size_t i = 0; i < n; i++) to[i] = load_double(from + 8 * (first + i * stride));
    else
        for (size_t i = 0; i < n; i++) to[i] = load_float(from + 4 * (first + i * stride));
}

static void copy_contents(const Contents *contents, const Output *to, size_t target)
{
    size_t n = contents->length;
    if (to->mode == AS_TEXT) {
        memcpy(to->columns[0] + target, contents->tensor.data.at, n);
    } else if (contents->field == HISTO) {
        const Histogram *from = &contents->histogram;
        double *left = (double *)to->columns[0] + target, *right = (double *)to->columns[1] + target;
        /* The outer limits can be 1e308, so they give way to the least and greatest value. */
        left[0] = from->min;
        right[n - 1] = from->max;
        memcpy(left + 1, from->limits, 8 * (n - 1));
        memcpy(right, from->limits, 8 * (n - 1));
        memcpy(to->columns[2] + 8 * target, from->counts, 8 * n);
    } else if (to->mode == AS_HISTOGRAM) {
        for (size_t i = 0; i < HISTOGRAM_COLUMNS; i++)
            copy_numbers((double *)to->columns[i] + target, &contents->tensor, i, HISTOGRAM_COLUMNS, n);
    } else {
        for (size_t i = 0; i < PR_CURVE_COLUMNS; i++)
            copy_numbers((double *)to->columns[i] + target, &contents->tensor, i * n, 1, n);
    }
}

/* The values of the record that a copy names, or none if it is not the one that was indexed. */
static Span values_of(Span data, Copy copy)
{
    Span none = {0}, fields[10];
    if (copy.position > data.size || copy.size > data.size - copy.position || copy.size < FRAMING)
        return none;
    Span record = {data.at + copy.position, copy.size}, payload = payload_of(record);
    if (load64(record.at) != payload.size || load32(payload.at + payload.size) != copy.crc ||
        !checksum_holds(record.at, 8) || !checksum_holds(payload.at, payload.size))
        return none;
    int present = split(payload, EVENT_FIELDS, fields);
    return present > 0 && HAS(present, SUMMARY) ? fields[SUMMARY] : none;
}

/* Make the copies, which are best in file order, and set `done` for each that was made. */
static void copy_values(Span data, const Copy *copies, size_t count, const Output *to, uint8_t *done)
{
    Span rest = {0}, value = {0}, fields[10];
    uint64_t slot = 0; /* of the first value in `rest` */
    for (size_t at = 0; at < count; at++) {
        Copy copy = copies[at];
        if (!at || copy.position != copies[at - 1].position || copy.slot < slot)
            rest = values_of(data, copy), slot = 0;
        for (; slot <= copy.slot && rest.size; slot++)
            if (!next_field(&rest, SUMMARY_FIELDS, &value)) rest.size = value.size = 0;
        int has_metadata, field = slot > copy.slot ? split_value(value, fields, &has_metadata) : 0;
        Contents contents;
        done[at] = field && read_contents(fields[field], field, to->mode, &contents) &&
                   copy.length && contents.length == copy.length && copy.target <= to->length &&
                   copy.length <= to->length - copy.target;
        if (done[at]) copy_contents(&contents, to, copy.target);
    }
}

#endif

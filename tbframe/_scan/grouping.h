/* Group rows into pieces, and pack them with a table of what each holds. grouping.py is the twin. */
#ifndef TBFRAME_GROUPING_H
#define TBFRAME_GROUPING_H

#include "blocks.h"

/* What a row's label stands for. Its series is known by its place in sorted order. */
typedef struct { int32_t series, has_other_columns; } Label;

typedef struct { int64_t offset, size, crc, what, step; double wall_time; } Mark;

/* The fields of rows.Packed, with the size of each of its four strings of bytes. */
enum { LABELS, TABLE, MARKS, BODY, STRINGS };
typedef struct {
    size_t sizes[STRINGS];
    size_t rows, valueless, pieces, start_markers;
    double first_time, last_time;
} Packed;

typedef struct {
    int32_t series, has_other_columns;
    uint32_t section, count;
    uint32_t first, last; /* places of its rows, each of which leads to the next in `links` */
} Piece;

/* What is known of a label or a series. It holds only if `visit` is that of the current rows. */
typedef struct { uint32_t label_visit, series_visit, piece; } Seen;

/* Packs one range of rows after another. Start it zeroed, but for the labels. */
typedef struct {
    const Label *labels;
    size_t label_count;
    Buffer strings[STRINGS]; /* of all the ranges, end to end */
    Buffer pieces, links, places;
    Seen *seen;
    uint32_t visit;
} Packer;

static void free_packer(Packer *packer)
{
    for (int i = 0; i < STRINGS; i++) free(packer->strings[i].at);
    free(packer->pieces.at), free(packer->links.at), free(packer->places.at), free(packer->seen);
}

/* Note a row's label or mark, and return its piece, which may be new. Null on failure. */
static Piece *piece_of(Packer *packer, const Row *rows, uint32_t at, Packed *packed)
{
    const Row *row = &rows[at];
    Label label = packer->labels[row->label];
    if ((uint32_t)label.series >= packer->label_count) return NULL;
    if (row->label == NO_VALUE) {
        Mark mark = {row->offset, row->size, row->crc, row->form, row->step, row->wall_time};
        if (row->form != UNMARKED && !append(&packer->strings[MARKS], &mark, sizeof mark)) return NULL;
        packed->start_markers += row->form == MARK_START;
        packed->valueless++;
    } else if (packer->seen[row->label].label_visit != packer->visit) {
        packer->seen[row->label].label_visit = packer->visit;
        if (!append(&packer->strings[LABELS], &row->label, 4)) return NULL;
    }
    Seen *seen = &packer->seen[label.series];
    uint32_t section = row->label == NO_VALUE ? 0 : (uint32_t)packed->start_markers;
    int is_new = seen->series_visit != packer->visit;
    seen->series_visit = packer->visit;
    if (is_new || ((Piece *)packer->pieces.at)[seen->piece].section != section) {
        Piece opened = {label.series, label.has_other_columns, section, 0, at, at};
        seen->piece = (uint32_t)packed->pieces++;
        if (!append(&packer->pieces, &opened, sizeof opened)) return NULL;
    }
    return (Piece *)packer->pieces.at + seen->piece;
}

/* Link the rows of each piece, and find the first and last time. */
static int find_pieces(Packer *packer, const Row *rows, uint32_t count, Packed *packed)
{
    uint32_t *links = (uint32_t *)packer->links.at, visit = ++packer->visit;
    const Seen *seen = packer->seen;
    double first_time = NAN, last_time = -INFINITY;
    for (uint32_t at = 0; at < count; at++) {
        const Row *row = &rows[at];
        if ((uint32_t)row->label >= packer->label_count) return 0;
        Piece *piece = NULL;
        if (seen[row->label].label_visit == visit)
            piece = (Piece *)packer->pieces.at + seen[packer->labels[row->label].series].piece;
        if (!piece || piece->section != packed->start_markers)
            if (!(piece = piece_of(packer, rows, at, packed))) return 0;
        links[piece->last] = at;
        piece->last = at;
        piece->count++;

        double time = row->wall_time;
        if (!isfinite(time) || (row->label == NO_VALUE && row->form != MARK_START)) continue;
        if (isnan(first_time)) first_time = time;
        if (row->label != NO_VALUE) last_time = time > last_time ? time : last_time;
    }
    packed->rows = count - packed->valueless;
    packed->first_time = first_time;
    packed->last_time = isfinite(last_time) ? last_time : NAN;
    return 1;
}

static int compare_pieces(const void *one, const void *other)
{
    const Piece *a = one, *b = other;
    return a->series != b->series ? (a->series < b->series ? -1 : 1) : (a->first < b->first ? -1 : 1);
}

typedef struct { int64_t step; uint32_t place; } Key;

static int compare_keys(const void *one, const void *other)
{
    const Key *a = one, *b = other;
    return a->step != b->step ? (a->step < b->step ? -1 : 1) : (a->place < b->place ? -1 : 1);
}

/* Sort places by step, and find the lowest step that a lower one followed. */
static int sort_piece(const Row *rows, uint32_t *places, size_t count, int64_t *backward)
{
    Key *keys = malloc(count * sizeof(Key));
    if (!keys) return 0;
    int64_t lowest_later = *backward = INT64_MAX;
    for (size_t i = count; i--;) {
        int64_t step = (keys[i] = (Key){rows[places[i]].step, places[i]}).step;
        if (step <= lowest_later) lowest_later = step;
        else if (step < *backward) *backward = step;
    }
    qsort(keys, count, sizeof(Key), compare_keys);
    for (size_t i = 0; i < count; i++) places[i] = keys[i].place;
    free(keys);
    return 1;
}

/* Unless they go down, these are as in the table of pieces. */
typedef struct { int64_t low, second, high; uint64_t distinct; int go_down; } Steps;

static int pack_blocks(Buffer *body, const Row *rows, const uint32_t *places, const Piece *piece,
                       Steps *found)
{
    int64_t first = rows[places[0]].step;
    Steps steps = {first, first, first, 1, 0};
    for (size_t at = 0; at < piece->count && !steps.go_down; at += BLOCK_ROWS) {
        size_t count = piece->count - at < BLOCK_ROWS ? piece->count - at : BLOCK_ROWS;
        if (!reserve(body, MOST_BLOCK_BYTES)) return 0;
        uint8_t *to = body->at + body->size;
        body->size += pack_block(to, rows, places + at, count, piece->has_other_columns) - to;
        for (size_t i = at; i < at + count; i++) {
            int64_t step = rows[places[i]].step;
            steps.go_down |= step < steps.high;
            steps.distinct += step != steps.high;
            steps.high = step;
            if (steps.distinct == 2) steps.second = step;
        }
    }
    *found = steps;
    return 1;
}

/* Add a piece to the body, which for these rows began at `base`, and its line to the table. */
static int pack_piece(Packer *packer, const Row *rows, const Piece *piece, int64_t place, size_t base)
{
    Buffer *body = &packer->strings[BODY];
    uint32_t *places = (uint32_t *)packer->places.at, *links = (uint32_t *)packer->links.at;
    for (uint32_t i = 0, at = piece->first; i < piece->count; i++, at = links[at]) places[i] = at;
    size_t start = body->size;
    Steps steps;
    if (!pack_blocks(body, rows, places, piece, &steps)) return 0;
    int64_t backward = steps.low;
    if (steps.go_down) {
        body->size = start;
        if (!sort_piece(rows, places, piece->count, &backward)) return 0;
        if (!pack_blocks(body, rows, places, piece, &steps)) return 0;
    }
    uint64_t low = (uint64_t)steps.low;
    uint64_t line[] = { /* rows.PIECE_COLUMNS */
        (uint64_t)place, piece->section, start - base, body->size - start,
        masked_crc(body->at + start, body->size - start), piece->count, steps.distinct,
        low, (uint64_t)steps.second - low, (uint64_t)steps.high - low, (uint64_t)backward - low,
    };
    uint8_t numbers[2 * sizeof line], *to = numbers;
    for (size_t i = 0; i < sizeof line / 8; i++) to = write_number(to, line[i]);
    return append(&packer->strings[TABLE], numbers, to - numbers);
}

/* Pack rows that are in file order. Returns 0 when out of memory, or if a label is unknown. */
static int pack_rows(Packer *packer, const Row *rows, size_t count, Packed *packed)
{
    size_t before[STRINGS];
    for (int i = 0; i < STRINGS; i++) before[i] = packer->strings[i].size;
    *packed = (Packed){0};
    packer->pieces.size = 0;
    if (!packer->seen) packer->seen = calloc(packer->label_count + 1, sizeof(Seen));
    /* The body gets ample room at once: one that doubles its way there is faulted in each time. */
    if (!packer->seen || count > UINT32_MAX / sizeof(Row) || !reserve(&packer->links, 4 * count) ||
        !reserve(&packer->places, 4 * count) || !reserve(&packer->strings[BODY], count * sizeof(Row)) ||
        !find_pieces(packer, rows, (uint32_t)count, packed))
        return 0;
    Piece *pieces = (Piece *)packer->pieces.at;
    if (pieces) qsort(pieces, packed->pieces, sizeof(Piece), compare_pieces);
    int64_t place = -1; /* among the series in use; NO_VALUE's has none */
    for (size_t i = 0; i < packed->pieces; i++) {
        place += pieces[i].series != (i ? pieces[i - 1].series : NO_VALUE);
        if (!pack_piece(packer, rows, &pieces[i], place, before[BODY])) return 0;
    }
    for (int i = 0; i < STRINGS; i++) packed->sizes[i] = packer->strings[i].size - before[i];
    return 1;
}

#endif

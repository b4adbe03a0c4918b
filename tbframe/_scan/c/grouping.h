/* Group rows into pieces, and pack them with a table of what each holds. grouping.py is the twin. */
#ifndef TBFRAME_GROUPING_H
#define TBFRAME_GROUPING_H

#include "blocks.h"

/* What a row's label stands for. Its series is known by its place in sorted order. */
typedef struct { int32_t series, has_other_columns; } Label;

typedef struct { int64_t offset, size, crc, what, step; double wall_time; } Mark;

/* A row of rows.PACKED_COLUMNS, which begin with the sizes of a range's four strings of bytes. */
enum { LABELS, TABLE, MARKS, BODY, STRINGS };
typedef struct {
    uint64_t sizes[STRINGS];
    uint64_t rows, valueless, pieces, start_markers;
    double first_time, last_time;
} Packed;

/* Unless they go down, these are as in the table of pieces. */
typedef struct { int64_t low, second, high; uint64_t distinct; int go_down; } Steps;

typedef struct {
    int32_t series, has_other_columns;
    uint32_t section, count;
    uint32_t first, last; /* places of its rows, each of which leads to the one before in `links` */
    uint32_t first_block, last_block; /* places in `blocks` */
    Steps steps;
} Piece;

/* Where a full block lies in `early`, until its piece is finished. */
typedef struct { size_t start, end; uint32_t next; } Block;

/* Counts ranges of rows, and START markers in them. What was noted at an earlier one is stale. */
typedef uint32_t Epoch;
typedef struct { Epoch epoch; uint32_t piece; } Seen;

/* Packs one range of rows after another. Start it zeroed, but for the labels. */
typedef struct {
    const Label *labels;
    size_t label_count;
    Buffer strings[STRINGS]; /* of all the ranges, end to end */
    Buffer pieces, links, blocks, early;
    Seen *by_label, *by_series;
    Epoch epoch, first_epoch;
} Packer;

static void free_packer(Packer *packer)
{
    for (int i = 0; i < STRINGS; i++) free(packer->strings[i].at);
    free(packer->pieces.at), free(packer->links.at);
    free(packer->blocks.at), free(packer->early.at), free(packer->by_label), free(packer->by_series);
}

VECTORIZED static int all_rise(const uint64_t *steps, size_t count)
{
    int64_t rises = 1;
    for (size_t i = 1; i < count; i++) rises &= (int64_t)steps[i] > (int64_t)steps[i - 1];
    return (int)rises;
}

/* Pack a piece's last rows, at most a block of them, and note their steps. */
static int add_block(Buffer *to, Piece *piece, const Row *rows, const uint32_t *links, size_t count)
{
    uint64_t block[BLOCK_ROWS];
    if (!count) return 1;
    if (!reserve(to, MOST_BLOCK_BYTES)) return 0;
    uint8_t *end = pack_block(to->at + to->size, rows, links, piece->last, count, piece->has_other_columns, block);
    to->size = end - to->at;
    Steps steps = piece->steps;
    if (!steps.distinct) steps = (Steps){(int64_t)block[0], (int64_t)block[0], (int64_t)block[0], 1, 0};
    /* Nearly always each step is above the last, and then only the first two need a look. */
    size_t looked_at = count > 2 && all_rise(block, count) ? 2 : count;
    for (size_t i = 0; i < looked_at; i++) {
        int64_t step = (int64_t)block[i];
        if (step > steps.high) {
            if (++steps.distinct == 2) steps.second = step;
        } else if (step < steps.high) {
            steps.go_down = 1;
        }
        steps.high = step;
    }
    steps.distinct += count - looked_at, steps.high = (int64_t)block[count - 1];
    piece->steps = steps;
    return 1;
}

static int pack_early(Packer *packer, Piece *piece, const Row *rows)
{
    uint32_t place = (uint32_t)(packer->blocks.size / sizeof(Block));
    size_t start = packer->early.size;
    if (!add_block(&packer->early, piece, rows, (uint32_t *)packer->links.at, BLOCK_ROWS)) return 0;
    if (piece->count == BLOCK_ROWS) piece->first_block = place;
    else ((Block *)packer->blocks.at)[piece->last_block].next = place;
    piece->last_block = place;
    return append(&packer->blocks, &(Block){start, packer->early.size, 0}, sizeof(Block));
}

/* Note a row's label or mark, and return its piece, which may be new. Null on failure. */
static Piece *piece_of(Packer *packer, const Row *row, uint32_t place, Packed *packed)
{
    Label label = packer->labels[row->label];
    if ((uint32_t)label.series >= packer->label_count) return NULL;
    Seen *seen = &packer->by_series[label.series];
    int is_new = seen->epoch != packer->epoch;
    if (row->label == NO_VALUE) {
        Mark mark = {row->offset, row->size, row->crc, row->form, row->step, row->wall_time};
        if (row->form != UNMARKED && !append(&packer->strings[MARKS], &mark, sizeof mark)) return NULL;
        packer->epoch += row->form == MARK_START;
        is_new = !packed->valueless++;
    } else if (packer->by_label[row->label].epoch < packer->first_epoch) {
        if (!append(&packer->strings[LABELS], &row->label, 4)) return NULL;
    }
    if (is_new) {
        uint32_t section = row->label == NO_VALUE ? 0 : packer->epoch - packer->first_epoch;
        Piece opened = {label.series, label.has_other_columns, section, 0, place, place};
        *seen = (Seen){packer->epoch, (uint32_t)packed->pieces++};
        if (!append(&packer->pieces, &opened, sizeof opened)) return NULL;
    }
    if (row->label != NO_VALUE) packer->by_label[row->label] = *seen;
    return (Piece *)packer->pieces.at + seen->piece;
}

/* Link the rows of each piece. A block is packed once it is full, while its rows are in the cache. */
static int fill_pieces(Packer *packer, const Row *rows, uint32_t count, Packed *packed)
{
    uint32_t *links = (uint32_t *)packer->links.at;
    double last_time = -INFINITY;
    for (uint32_t at = 0; at < count; at++) {
        const Row *row = &rows[at];
        PREFETCH(row);
        if ((uint32_t)row->label >= packer->label_count) return 0;
        Seen seen = packer->by_label[row->label];
        Piece *piece = seen.epoch == packer->epoch ? (Piece *)packer->pieces.at + seen.piece
                                                   : piece_of(packer, row, at, packed);
        if (!piece) return 0;
        if (row->wall_time > last_time && row->wall_time < INFINITY && row->label != NO_VALUE)
            last_time = row->wall_time;
        links[at] = piece->last;
        piece->last = at;
        if (++piece->count % BLOCK_ROWS == 0 && !pack_early(packer, piece, rows)) return 0;
    }
    packed->last_time = isfinite(last_time) ? last_time : NAN;
    return 1;
}

static double first_time(const Row *rows, size_t count)
{
    for (const Row *row = rows; row < rows + count; row++)
        if (isfinite(row->wall_time) && (row->label != NO_VALUE || row->form == MARK_START))
            return row->wall_time;
    return NAN;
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

/* Pack a piece anew in the order of its steps, and find the lowest step that a lower one followed. */
static int pack_sorted(Buffer *to, Piece *piece, const Row *rows, uint32_t *links, int64_t *backward)
{
    uint32_t count = piece->count, is_packed = 1;
    Key *keys = malloc(count * sizeof(Key));
    if (!keys) return 0;
    int64_t lowest_later = *backward = INT64_MAX;
    for (uint32_t i = count, place = piece->last; i--; place = links[place]) {
        int64_t step = (keys[i] = (Key){rows[place].step, place}).step;
        if (step <= lowest_later) lowest_later = step;
        else if (step < *backward) *backward = step;
    }
    qsort(keys, count, sizeof(Key), compare_keys);
    piece->steps = (Steps){0};
    for (uint32_t i = 0; is_packed && i < count; i++) {
        links[keys[i].place] = piece->last;
        piece->last = keys[i].place;
        if ((i + 1) % BLOCK_ROWS == 0 || i + 1 == count) is_packed = add_block(to, piece, rows, links, i % BLOCK_ROWS + 1);
    }
    free(keys);
    return is_packed;
}

/* Add a piece to the body, which for these rows began at `base`, and its line to the table. */
static int finish_piece(Packer *packer, const Row *rows, Piece *piece, int64_t series, size_t base)
{
    Buffer *body = &packer->strings[BODY];
    uint32_t *links = (uint32_t *)packer->links.at;
    size_t start = body->size;
    for (uint32_t i = 0, at = piece->first_block; i < piece->count / BLOCK_ROWS; i++) {
        Block block = ((Block *)packer->blocks.at)[at];
        if (!append(body, packer->early.at + block.start, block.end - block.start)) return 0;
        at = block.next;
    }
    if (!add_block(body, piece, rows, links, piece->count % BLOCK_ROWS)) return 0;
    int64_t backward = piece->steps.low;
    if (piece->steps.go_down) {
        body->size = start;
        if (!pack_sorted(body, piece, rows, links, &backward)) return 0;
    }
    uint64_t low = (uint64_t)piece->steps.low;
    uint64_t line[] = { /* rows.PIECE_COLUMNS */
        (uint64_t)series, piece->section, start - base, body->size - start,
        masked_crc(body->at + start, body->size - start), piece->count, piece->steps.distinct, low,
        (uint64_t)piece->steps.second - low, (uint64_t)piece->steps.high - low, (uint64_t)backward - low,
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
    *packed = (Packed){.first_time = first_time(rows, count)};
    packer->pieces.size = packer->blocks.size = packer->early.size = 0;
    packer->first_epoch = ++packer->epoch;
    if (!packer->by_label) packer->by_label = calloc(packer->label_count + 1, sizeof(Seen));
    if (!packer->by_series) packer->by_series = calloc(packer->label_count + 1, sizeof(Seen));
    if (!packer->by_label || !packer->by_series || count > UINT32_MAX / sizeof(Row)) return 0;
    /* Ample room at once: a buffer that doubles its way there is faulted in afresh each time. */
    if (!reserve(&packer->strings[BODY], count * sizeof(Row)) || !reserve(&packer->early, 16 * count) ||
        !reserve(&packer->links, 4 * count) || !fill_pieces(packer, rows, (uint32_t)count, packed))
        return 0;
    packed->rows = count - packed->valueless;
    packed->start_markers = packer->epoch - packer->first_epoch;

    Piece *pieces = (Piece *)packer->pieces.at;
    if (pieces) qsort(pieces, packed->pieces, sizeof(Piece), compare_pieces);
    int64_t series = -1; /* counts those in use, but for that of NO_VALUE */
    for (size_t i = 0; i < packed->pieces; i++) {
        series += pieces[i].series != (i ? pieces[i - 1].series : NO_VALUE);
        if (!finish_piece(packer, rows, &pieces[i], series, before[BODY])) return 0;
    }
    for (int i = 0; i < STRINGS; i++) packed->sizes[i] = packer->strings[i].size - before[i];
    return 1;
}

#endif

/* Pack the columns of a few hundred rows, and unpack pieces made of such blocks.
 * docs/index-format.md has the layout, and blocks.py is the twin. */
#ifndef TBFRAME_BLOCKS_H
#define TBFRAME_BLOCKS_H

#include <math.h>

#include "rows.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#define NEAREST(real) _mm_cvtsd_si64(_mm_set_sd(real)) /* llrint would be a call for each row. */
#else
#define NEAREST llrint
#endif

/* Where the loader can choose, a function also comes in a form for CPUs with AVX2. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define VECTORIZED
#endif

enum { BLOCK_ROWS = 256, MOST_BLOCK_BYTES = OTHER_COLUMNS * (8 * BLOCK_ROWS + 32) };
/* A block's first byte. */
enum { HAS_OTHER_COLUMNS = 1, HAS_FLOAT32 = 2 };

/* Numbers are signed, but held unsigned so that differences may wrap. */
static inline uint8_t *write_number(uint8_t *to, uint64_t number)
{
    uint64_t zigzag = number << 1 ^ (0 - (number >> 63));
    for (; zigzag >= 0x80; zigzag >>= 7) *to++ = (uint8_t)(zigzag | 0x80);
    *to++ = (uint8_t)zigzag;
    return to;
}

static inline int read_number(Span *from, uint64_t *number)
{
    int is_complete = 1;
    if (from->size && *from->at < 0x80) *number = *from->at, *from = after(*from, 1);
    else is_complete = read_varint(from, 10, number);
    *number = *number >> 1 ^ (0 - (*number & 1));
    return is_complete;
}

/* Returns how many numbers there were, stopping at a broken one or when `room` runs out. */
static size_t unpack_numbers(Span from, uint64_t *numbers, size_t room)
{
    size_t count = 0;
    while (count < room && read_number(&from, &numbers[count])) count++;
    return count;
}

/* Find the least of some differences, and how far above it the greatest lies. */
static inline uint64_t find_range(const uint64_t *differences, size_t count, uint64_t *least)
{
    /* Compilers vectorize the first loop, and nearly every block needs no other. */
    uint64_t first = differences[0], wide = 0;
    int32_t low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t offset = (int32_t)(differences[i] - first);
        wide |= differences[i] - first + 0x80000000u;
        low = offset < low ? offset : low;
        high = offset > high ? offset : high;
    }
    int64_t lowest = (int64_t)first, highest = lowest;
    if (!(wide >> 32) && lowest > INT64_MIN / 2 && lowest < INT64_MAX / 2) {
        lowest += low, highest += high;
    } else {
        for (size_t i = 0; i < count; i++) {
            lowest = (int64_t)differences[i] < lowest ? (int64_t)differences[i] : lowest;
            highest = (int64_t)differences[i] > highest ? (int64_t)differences[i] : highest;
        }
    }
    *least = (uint64_t)lowest;
    return (uint64_t)highest - (uint64_t)lowest;
}

/* Write `count` fields of at most 56 bits. There must be room for 8 bytes more. */
static inline void write_fields(uint8_t *to, const uint64_t *fields, size_t count, unsigned width)
{
    uint64_t bits = 0;
    for (size_t i = 0, filled = 0; i < count; i++, filled %= 8) {
        bits |= fields[i] << filled;
        memcpy(to, &bits, 8);
        filled += width;
        to += filled / 8;
        bits >>= filled & 56;
    }
}

/* The first number, the least difference, and by how much each difference exceeds that one. */
VECTORIZED static uint8_t *pack_column(uint8_t *to, const uint64_t *numbers, size_t count)
{
    to = write_number(to, numbers[0]);
    if (!--count) return to;
    uint64_t fields[BLOCK_ROWS], pairs[BLOCK_ROWS / 2], least;
    /* Steps, offsets and forms mostly keep one stride, which takes no differences to be stored. */
    uint64_t strays = 0, stride = numbers[1] - numbers[0];
    if (numbers[count] - numbers[0] == stride * count) {
        for (size_t i = 0; i < count; i++) strays |= (numbers[i + 1] - numbers[i]) ^ stride;
        if (!strays) {
            *(to = write_number(to, stride)) = 0;
            return to + 1;
        }
    }
    for (size_t i = 0; i < count; i++) fields[i] = numbers[i + 1] - numbers[i];
    unsigned width = 0;
    for (uint64_t range = find_range(fields, count, &least); range; range >>= 1) width++;
    if (width > 56) width = 64; /* So that one load of 8 bytes holds any field. */
    to = write_number(to, least);
    *to++ = (uint8_t)width;
    for (size_t i = 0; i < count; i++) fields[i] -= least;
    fields[count] = 0;
    if (width == 64) {
        memcpy(to, fields, 8 * count);
    } else if (width > 28) {
        write_fields(to, fields, count, width);
    } else {
        for (size_t i = 0; i < (count + 1) / 2; i++) pairs[i] = fields[2 * i] | fields[2 * i + 1] << width;
        write_fields(to, pairs, (count + 1) / 2, 2 * width);
    }
    return to + (count * width + 7) / 8;
}

/* Take a column off `from`; decode it unless `numbers` is null. Returns 0 if it is broken. */
static inline int unpack_column(Span *from, uint64_t *numbers, size_t count)
{
    uint64_t number, least = 0;
    unsigned width = 0;
    if (!read_number(from, &number)) return 0;
    if (count > 1) {
        if (!read_number(from, &least) || !from->size) return 0;
        width = *from->at;
        *from = after(*from, 1);
    }
    size_t size = ((count - 1) * width + 7) / 8;
    if ((width > 56 && width != 64) || size > from->size) return 0;
    if (numbers && !width) {
        for (size_t i = 0; i < count; i++, number += least) numbers[i] = number;
    } else if (numbers) {
        uint8_t padded[8 * BLOCK_ROWS + 8];
        const uint8_t *bits = from->at;
        if (from->size < size + 8) {
            bits = memcpy(padded, bits, size);
            memset(padded + size, 0, 8);
        }
        uint64_t mask = ~(uint64_t)0 >> (64 - width);
        numbers[0] = number;
        for (size_t i = 1, bit = 0; i < count; i++, bit += width)
            numbers[i] = number += least + (load64(bits + bit / 8) >> bit % 8 & mask);
    }
    *from = after(*from, size);
    return 1;
}

/* Pack at most BLOCK_ROWS rows, and leave their steps in `steps`. The last is at `place`, and each
 * has the place of the one before it in `links`. */
VECTORIZED static uint8_t *pack_block(uint8_t *to, const Row *rows, const uint32_t *links, uint32_t place,
                                      size_t count, int has_other_columns, uint64_t *steps)
{
    uint64_t columns[OTHER_COLUMNS][BLOCK_ROWS], narrow[BLOCK_ROWS], lost = 0;
    for (size_t i = count; i--; place = links[place]) {
        const Row *row = &rows[place];
        steps[i] = (uint64_t)row->step;
        columns[WALL_TIME][i] = bits_of(row->wall_time);
        columns[VALUE][i] = bits_of(row->value);
        columns[OFFSET][i] = (uint64_t)row->offset;
        columns[FORM][i] = (uint64_t)row->form;
        if (!has_other_columns) continue;
        columns[SIZE][i] = row->size;
        columns[CRC][i] = row->crc;
        columns[SLOT][i] = (uint64_t)row->slot;
        columns[SAMPLES][i] = (uint64_t)row->samples;
        columns[WIDTH][i] = (uint64_t)row->width;
        columns[HEIGHT][i] = (uint64_t)row->height;
    }
    for (size_t i = 0; i < count; i++) {
        float rounded = (float)load_double((const uint8_t *)&columns[VALUE][i]);
        narrow[i] = load32((const uint8_t *)&rounded);
        lost |= bits_of(rounded) ^ columns[VALUE][i];
    }
    *to++ = (has_other_columns ? HAS_OTHER_COLUMNS : 0) | (lost ? 0 : HAS_FLOAT32);
    to = pack_column(to, steps, count);
    for (int column = WALL_TIME; column < (has_other_columns ? OTHER_COLUMNS : SCALAR_COLUMNS); column++)
        to = pack_column(to, column == VALUE && !lost ? narrow : columns[column], count);
    return to;
}

/* arrays.py has the same rule. The lowest integer is NumPy's NaT. */
static inline int64_t microseconds(double seconds)
{
    return fabs(seconds) < 9e12 ? NEAREST(seconds * 1e6) : INT64_MIN;
}

/* Up to the year 2041, adding 2^52 + 2^51 rounds as NEAREST does, and compilers vectorize that. */
static inline void put_microseconds(uint64_t *to, const uint64_t *times, size_t count)
{
    const double shift = 6755399441055744.0;
    uint64_t too_far = 0;
    for (size_t i = 0; i < count; i++) {
        /* The product has a second use, so that it is rounded before the sum, and not fused with it. */
        double product = load_double((const uint8_t *)&times[i]) * 1e6;
        too_far |= bits_of(shift / 3) - 1 - (bits_of(product) & INT64_MAX);
        to[i] = bits_of(product + shift) - bits_of(shift);
    }
    for (size_t i = 0; too_far >> 63 && i < count; i++)
        to[i] = (uint64_t)microseconds(load_double((const uint8_t *)&times[i]));
}

/* The columns to fill, all of `rows` 8-byte cells. Those that are not wanted are null. */
typedef struct { uint64_t *columns[MICROSECONDS + 1]; size_t rows; } Targets;

/* Of a piece of `rows` rows, `count` from `start` on go to the targets' row `target`. */
typedef struct { uint64_t source, position, size, crc, rows, start, count, target; } Move;

/* Take a block off `from`, and put `count` of its rows, from `start` on, at row `target`. */
VECTORIZED static int unpack_block(Span *from, size_t rows, size_t start, size_t count,
                                   const Targets *to, size_t target)
{
    if (!from->size) return 0;
    int flags = *from->at;
    *from = after(*from, 1);
    for (int column = 0; column < OTHER_COLUMNS; column++) {
        uint64_t numbers[BLOCK_ROWS], *cells = count ? to->columns[column] : NULL;
        uint64_t *times = count && column == WALL_TIME ? to->columns[MICROSECONDS] : NULL;
        if (column >= SCALAR_COLUMNS && !(flags & HAS_OTHER_COLUMNS)) {
            if (cells) memset(cells + target, 0, 8 * count);
            continue;
        }
        int is_narrow = column == VALUE && flags & HAS_FLOAT32, is_direct = cells && count == rows && !is_narrow;
        uint64_t *unpacked = is_direct ? cells + target : numbers;
        if (!unpack_column(from, cells || times ? unpacked : NULL, rows)) return 0;
        if (times) put_microseconds(times + target, unpacked + start, count);
        if (cells && is_narrow) {
            for (size_t i = 0; i < count; i++) {
                uint32_t bits = (uint32_t)numbers[start + i];
                cells[target + i] = bits_of(load_float((uint8_t *)&bits));
            }
        } else if (cells && !is_direct) {
            memcpy(cells + target, numbers + start, 8 * count);
        }
    }
    return 1;
}

/* Returns 0 if the piece is damaged, or does not fit its source or the targets. */
static int unpack_piece(Span source, Move move, const Targets *to)
{
    if (move.position > source.size || move.size > source.size - move.position) return 0;
    if (move.start > move.rows || move.count > move.rows - move.start) return 0;
    if (move.target > to->rows || move.count > to->rows - move.target) return 0;
    Span piece = {source.at + move.position, move.size};
    if (masked_crc(piece.at, piece.size) != move.crc) return 0;
    while (move.count) {
        size_t rows = move.rows < BLOCK_ROWS ? move.rows : BLOCK_ROWS;
        size_t start = move.start < rows ? move.start : rows;
        size_t count = move.count < rows - start ? move.count : rows - start;
        if (!unpack_block(&piece, rows, start, count, to, move.target)) return 0;
        move.rows -= rows, move.start -= start, move.count -= count, move.target += count;
    }
    return 1;
}

#endif

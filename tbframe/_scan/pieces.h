/* Copy pieces of a stored column into a frame's column, widening them on the way. */
#ifndef TBFRAME_PIECES_H
#define TBFRAME_PIECES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct { void *at; size_t rows, width; int is_real; } Column;
typedef struct { uint64_t start, count, target; } Piece;

/* arrays.py has the same rule. The lowest integer is NumPy's NaT. */
static inline int64_t microseconds(double seconds)
{
    return fabs(seconds) < 9e12 ? (int64_t)rint(seconds * 1e6) : INT64_MIN;
}

#define WIDEN(From, To, convert)                                                                   \
    for (size_t row = 0; row < piece.count; row++) {                                               \
        From value;                                                                                \
        memcpy(&value, from + row * sizeof value, sizeof value);                                   \
        ((To *)target.at)[piece.target + row] = convert(value);                                    \
    }

/* Real numbers that go to whole ones are seconds. Returns 0 if the piece or the types do not fit. */
static int copy_piece(Column source, Column target, Piece piece)
{
    if (piece.start > source.rows || piece.count > source.rows - piece.start) return 0;
    if (piece.target > target.rows || piece.count > target.rows - piece.target) return 0;
    if (target.width != 8) return 0;
    const char *from = (const char *)source.at + piece.start * source.width;
    if (source.width == 8 && source.is_real == target.is_real)
        memcpy((char *)target.at + 8 * piece.target, from, 8 * piece.count);
    else if (source.is_real && source.width == 8) WIDEN(double, int64_t, microseconds)
    else if (source.is_real != target.is_real) return 0;
    else if (source.is_real && source.width == 4) WIDEN(float, double, (double))
    else if (source.is_real) return 0;
    else if (source.width == 4) WIDEN(int32_t, int64_t, (int64_t))
    else if (source.width == 1) WIDEN(uint8_t, int64_t, (int64_t))
    else return 0;
    return 1;
}

#endif

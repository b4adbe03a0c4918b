/* What a filtered copy does for each record: find its size, and move it next to the one before. */
#ifndef TBFRAME_GATHERING_H
#define TBFRAME_GATHERING_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct { int64_t *starts, *sizes; uint8_t *is_mixed; } Located;

/* Both lists are sorted, and have a record's offset once for each of its values. */
static size_t locate_records(const int64_t *all, size_t all_count, int64_t end, const int64_t *kept,
                             size_t kept_count, Located found)
{
    size_t count = 0;
    for (size_t at = 0, next = 0; next < kept_count; count++) {
        int64_t start = kept[next], left_out = 0;
        for (; next < kept_count && kept[next] == start; next++) left_out--;
        while (at < all_count && all[at] < start) at++;
        for (; at < all_count && all[at] == start; at++) left_out++;
        found.starts[count] = start;
        found.sizes[count] = (int64_t)((uint64_t)(at < all_count ? all[at] : end) - (uint64_t)start);
        found.is_mixed[count] = left_out > 0;
    }
    return count;
}

/* Returns how many bytes were written, or -1 if a range lies outside the data or has no room. */
static ptrdiff_t gather_ranges(const uint8_t *data, uint64_t size, uint64_t base, const uint64_t *offsets,
                               const uint64_t *sizes, size_t count, uint8_t *target, uint64_t room)
{
    uint64_t done = 0;
    for (size_t at = 0; at < count;) {
        uint64_t start = offsets[at] - base, stop = start;
        if (start > size) return -1;
        /* Ranges that touch are moved as one. */
        for (; at < count && offsets[at] - base == stop; stop += sizes[at++])
            if (sizes[at] > size - stop) return -1;
        if (stop - start > room - done) return -1;
        memmove(target + done, data + start, stop - start);
        done += stop - start;
    }
    return (ptrdiff_t)done;
}

#endif

"""The twin of gathering.h: find the sizes of some records, and lay them end to end."""

import numpy as np

from tbframe._util.arrays import Array, group_starts


def locate_records(
    offsets: Array, end: int, kept: Array, starts: Array, sizes: Array, is_mixed: Array, /
) -> int:
    """Describe each record that is among ``kept``, and return how many there are."""
    firsts = group_starts(kept)
    found, count = kept[firsts], len(firsts)
    stops = offsets.searchsorted(found, "right")
    starts[:count], sizes[:count] = found, np.append(offsets, end)[stops] - found
    is_mixed[:count] = stops - offsets.searchsorted(found) > np.diff(firsts, append=len(kept))
    return count


def gather_ranges(
    data: memoryview, base: int, offsets: Array, sizes: Array, target: memoryview, /
) -> int:
    """Copy ranges of the data, which begins at ``base``, end to end. Returns their bytes, or -1."""
    done = 0
    for start, size in zip((offsets - base).tolist(), sizes.tolist(), strict=True):
        if not 0 <= start <= start + size <= len(data) or done + size > len(target):
            return -1
        target[done : done + size] = data[start : start + size]
        done += size
    return done

"""Scan many small files as if they were one, since each on its own is mostly Python's work."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tbframe._events.collector import Collector
from tbframe._index.segment import Segment, build_segments
from tbframe._scan.recovery import Damage
from tbframe._scan.walk import Batch

Scanned = tuple[Segment, tuple[Damage, ...]]


def scan_together(
    data: memoryview, ends: Sequence[int], records: int, collector: Collector
) -> list[Scanned]:
    """Scan files that lie end to end, and are made of so many whole records in all."""
    if not ends:
        return []
    collector.begin({})
    damage = collector.add_batch(Batch(0, data, np.empty(records, np.int64)))
    bounds = [0, *ends]
    if collector.inferred and len(ends) > 1:  # One file's plugins may have reached into the next.
        return [
            scan_together(data[start:end], [end - start], 0, collector)[0]
            for start, end in pairwise(bounds)
        ]
    rows = collector.drain()
    row_ends = rows["offset"].searchsorted(ends)
    rows["offset"] -= np.repeat(bounds[:-1], np.diff(row_ends, prepend=0))
    extents = [(0, end - start) for start, end in pairwise(bounds)]
    segments = build_segments(rows, row_ends.tolist(), extents, collector.labels)
    faults: list[tuple[Damage, ...]] = [()] * len(ends)
    for each in damage:
        file = bisect_right(ends, each.offset)
        faults[file] += (each._replace(offset=each.offset - bounds[file]),)
    return list(zip(segments, faults, strict=True))

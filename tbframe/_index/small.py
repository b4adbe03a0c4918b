"""Scan many small files as if they were one, since each on its own is mostly Python's work."""

import os
import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from tbframe._events.collector import Collector
from tbframe._index.segment import Segment, build_segments
from tbframe._scan.checksums import FRAMING
from tbframe._scan.engine import kernel, kernel_or_twin
from tbframe._scan.recovery import Damage
from tbframe._scan.walk import Batch
from tbframe._storage.files import COARSE_TICK_NS, StoredFile

Scanned = tuple[Segment, tuple[Damage, ...]]


def fetch_together(
    files: Sequence[StoredFile], check: bool
) -> tuple[memoryview, list[tuple[int, bool]]]:
    """Read local files end to end, each at the size that it was listed with.

    Also returns how many records each is, and whether it has settled. The count is 0 unless all its
    records are whole, and -1 if it could not be read as it was listed.
    """
    sizes = np.array([file.stamp.size for file in files], np.int64)
    buffer, counts = np.empty(sizes.sum() + 1, np.uint8).data, np.full(len(files), -1, np.int64)
    # The kernel takes a listing's word. That holds for a file that had settled before it is read:
    # should it have changed since, its stamp will not match next time.
    settled_before = time.time_ns() - COARSE_TICK_NS
    is_old = [int(file.stamp.version) < settled_before for file in files]
    if module := kernel():
        paths = [file.path if old else "" for file, old in zip(files, is_old, strict=True)]
        module.read_files(os.fsencode("\0".join(paths) + "\0"), sizes, check, buffer, counts)
    fetched = [(count, True) for count in counts.tolist()]
    ends = sizes.cumsum()
    for at in (counts < 0).nonzero()[0].tolist():
        with suppress(OSError):
            fetched[at] = _fetch(files[at], buffer[ends[at] - sizes[at] : ends[at]], check)
    return buffer, fetched


def _fetch(file: StoredFile, contents: memoryview, check: bool) -> tuple[int, bool]:
    with file.open() as reader:
        if reader.stamp != file.stamp:
            return -1, False
        settled = reader.settle()
        reader.read_into(contents, 0)
    sizes = np.empty(len(contents) // FRAMING, np.int64)
    count, taken = kernel_or_twin().frame(contents, check, sizes)
    return count if taken == len(contents) else 0, settled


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

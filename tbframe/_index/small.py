"""Scan many small files as if they were one, since each on its own is mostly Python's work."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tbframe._events import Collector
from tbframe._index.segment import Names, pack
from tbframe._scan import FRAMING, Batch, Damage, Packed, kernel, kernel_or_twin
from tbframe._storage import COARSE_TICK_NS, Files, Stamp, StoredFile
from tbframe._util.arrays import Array

_AHEAD_FILES = 128
_AHEAD_FILE_BYTES = 64 << 10


class Scanned(NamedTuple):
    """Some files, each of which has become one packed range."""

    packed: Packed
    names: list[Names]
    #: By the place of each file that has any.
    damage: dict[int, tuple[Damage, ...]]


def fetch_together(files: Files, check: bool) -> tuple[memoryview, Array, Array]:
    """Read plain files end to end, each at the size that it was listed with.

    Also returns how many records each is, and whether it has settled. The count is 0 unless all its
    records are whole, and -1 if it could not be read as it was listed.
    """
    sizes, (buffer, counts) = files.size_bytes, _fetch_settled(files, check)
    ends, settled = sizes.cumsum(), np.ones(len(files), bool)
    for at in np.flatnonzero(counts < 0).tolist():
        with suppress(OSError):
            contents = buffer[ends[at] - sizes[at] : ends[at]]
            counts[at], settled[at] = _fetch(files[at], contents, check)
    return buffer[:-1], counts, settled


class ReadAhead:
    """The contents of small files that are asked for in turn, read many at a time."""

    def __init__(self, files: Files) -> None:
        self._files, self._next = files, 0
        self._held: dict[int, bytes] = {}

    def get(self, file: int) -> bytes | None:
        """A file as it was listed, which had settled by then. None if it is to be read alone."""
        is_in_turn, self._next = file == self._next, file + 1
        if is_in_turn and file % _AHEAD_FILES == 1 and not self._files.others:
            places = np.arange(file, min(file + _AHEAD_FILES, len(self._files)))
            places = places[self._files.size_bytes[places] <= _AHEAD_FILE_BYTES]
            some = self._files.take(places)
            buffer, counts = _fetch_settled(some, check=False)
            bounds = [0, *some.size_bytes.cumsum().tolist()]
            read = np.flatnonzero(counts >= 0).tolist()
            self._held = {
                int(places[at]): bytes(buffer[bounds[at] : bounds[at + 1]]) for at in read
            }
        return self._held.get(file)


def _fetch_settled(files: Files, check: bool) -> tuple[memoryview, Array]:
    """Have the kernel read what it may. The buffer has a byte to spare."""
    sizes = files.size_bytes.copy()
    buffer, counts = np.empty(sizes.sum() + 1, np.uint8).data, np.full(len(files), -1, np.int64)
    if module := kernel():
        # The kernel takes a listing's word. That holds for a file that had settled before it is
        # read: should it have changed since, its stamp will not match next time.
        is_old = files.stamps[:, Stamp._fields.index("version")] < time.time_ns() - COARSE_TICK_NS
        pairs = zip(files.paths, is_old.tolist(), strict=True)
        paths = "\0".join([path if old else "" for path, old in pairs])
        module.read_files(os.fsencode(paths + "\0"), sizes, check, buffer, counts)
    return buffer, counts


def _fetch(file: StoredFile, contents: memoryview, check: bool) -> tuple[int, bool]:
    with file.open() as reader:
        if reader.stamp != file.stamp:
            return -1, False
        settled = reader.settle()
        reader.read_into(contents, 0)
    sizes = np.empty(len(contents) // FRAMING, np.int64)
    count, taken = kernel_or_twin().frame(contents, check, sizes)
    return count if taken == len(contents) else 0, settled


def scan_together(data: memoryview, sizes: Array, records: int, collector: Collector) -> Scanned:
    """Scan files that lie end to end, and are made of so many whole records in all."""
    collector.begin({})
    damage = collector.add_batch(Batch(0, data, np.empty(records, np.int64)))
    ends = sizes.cumsum()
    starts = ends - sizes
    if collector.inferred and len(sizes) > 1:  # One file's plugins may have reached into the next.
        each = [
            scan_together(data[starts[at] : ends[at]], sizes[at : at + 1], 0, collector)
            for at in range(len(sizes))
        ]
        return Scanned(
            Packed.concat([file.packed for file in each]),
            [file.names[0] for file in each],
            {at: file.damage[0] for at, file in enumerate(each) if file.damage},
        )
    rows = collector.drain()
    row_ends = rows["offset"].searchsorted(ends)
    rows["offset"] -= starts.repeat(np.diff(row_ends, prepend=0))
    faults: dict[int, tuple[Damage, ...]] = {}
    for fault in damage:
        file = int(ends.searchsorted(fault.offset, "right"))
        own = fault._replace(offset=fault.offset - int(starts[file]))
        faults[file] = (*faults.get(file, ()), own)
    return Scanned(*pack(rows, row_ends, collector.labels), faults)

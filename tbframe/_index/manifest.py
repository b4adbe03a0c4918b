"""What is known about one file, and how it is recognized again."""

from __future__ import annotations

import codecs
import math
import struct
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
from msgspec import json
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from tbframe._events.collector import START, Mark, Series
from tbframe._index.segment import Segment, read_rows
from tbframe._index.store import RowsLost, Store
from tbframe._scan.recovery import Damage
from tbframe._storage.files import Reader, Stamp, StoredFile
from tbframe._util.arrays import HIGHEST, Array, Columns, take

WINDOW_BYTES = 4096
MANIFEST_PREFIX = "file:"


class StepRange(NamedTuple):
    """The steps of one piece, as far as they are known without loading it."""

    series: Series
    #: How many of the file's START markers come before it.
    section: int
    rows: int
    distinct: int
    low: int
    #: The second lowest of its distinct steps, or ``low`` if it has no other.
    second: int
    high: int
    first: int


class Ends(NamedTuple):
    """Hashes of a file's first and last 4 KiB."""

    head: int = 0
    tail: int = 0


def read_head(reader: Reader) -> bytes:
    return reader.read(0, min(WINDOW_BYTES, reader.size))


def read_ends(reader: Reader, head: bytes, size: int) -> Ends:
    """Hash the ends of the file's first ``size`` bytes."""
    start = max(WINDOW_BYTES, size - WINDOW_BYTES)
    tail = reader.read(start, max(0, size - start))
    return Ends(xxh3_64_intdigest(head[:size]), xxh3_64_intdigest(tail))


def file_hash(ends: Ends, stamp: Stamp) -> str:
    """Identify a file's contents wherever it is moved or copied with its mtime."""
    return xxh3_128_hexdigest(struct.pack("<QQ", *ends) + b"%d %d" % (stamp.size, stamp.mtime_ns))


@dataclass(slots=True)
class Manifest:
    """The index of one file at one size. Never changed once made."""

    file: StoredFile
    #: The file's state when it was read. It may be newer than ``file.stamp``.
    stamp: Stamp
    ends: Ends = Ends()  # noqa: RUF009 - immutable
    #: Drawn at each full scan and kept through appends: equal scan ids share their first rows.
    #: 0 for a file that could not be read.
    scan_id: int = 0
    #: Whether payload checksums were tested.
    checked: bool = True
    #: False if the file could change again without changing ``stamp``, or could not be read.
    settled: bool = True
    #: Whether offsets count bytes of the file's unpacked contents.
    packed: bool = False
    #: They tile the file from byte 0 to ``resume_offset``.
    segments: tuple[Segment, ...] = ()
    #: In file order. What lies at or past ``resume_offset`` is read again when the file grows.
    damage: tuple[Damage, ...] = ()

    @property
    def resume_offset(self) -> int:
        return self.segments[-1].extent.end if self.segments else 0

    @property
    def rows(self) -> int:
        return sum([segment.extent.rows for segment in self.segments])

    @property
    def start_markers(self) -> int:
        return sum(segment.extent.start_markers for segment in self.segments)

    @property
    def first_time(self) -> float:
        """The wall time of the first summary or START marker, or NaN."""
        times = (segment.extent.first_time for segment in self.segments)
        return next((time for time in times if not math.isnan(time)), math.nan)

    @property
    def last_time(self) -> float:
        """The wall time of the latest summary, or NaN."""
        times = (segment.extent.last_time for segment in self.segments)
        return max((time for time in times if not math.isnan(time)), default=math.nan)

    @property
    def opened_time(self) -> float:
        """The wall time at which its writer began: that of its version record, if it has one."""
        marks = self.segments[0].marks() if self.segments else []
        return marks[0].wall_time if marks and not marks[0].offset else self.first_time

    def series(self) -> tuple[Series, ...]:
        """Each kind and tag that it holds. Files that log alike tend to share one tuple."""
        if len(self.segments) == 1:
            return self.segments[0].series
        lists = list({id(segment.series): segment.series for segment in self.segments}.values())
        return lists[0] if len(lists) == 1 else tuple(dict.fromkeys(chain(*lists)))

    def step_ranges(self) -> list[StepRange]:
        """One for each piece. Those of one series are in written order."""
        ranges, before = [], 0
        for segment in self.segments:
            names = segment.series
            for (
                at,
                section,
                _,
                _,
                rows,
                low,
                high,
                _,
                first,
                distinct,
                second,
            ) in segment.piece_rows():
                ranges.append(
                    StepRange(names[at], before + section, rows, distinct, low, second, high, first)
                )
            before += segment.extent.start_markers
        return ranges

    def marks(self) -> list[Mark]:
        """Its events that hold no summary, in order."""
        return [mark for segment in self.segments for mark in segment.marks()]

    def start_steps(self) -> list[int]:
        return [m.step for m in self.marks() if m.what == START] if self.start_markers else []

    def record_sizes(self, store: Store) -> Array:
        """The size of each record and damaged range. They tile it up to ``resume_offset``."""
        sizes = [segment.read_span_sizes(store) for segment in self.segments]
        return np.concatenate([np.empty(0, np.int64), *sizes])

    def read_rows(
        self, store: Store, start: int = 0, end: int = HIGHEST
    ) -> tuple[Columns, list[Series]]:
        """The rows of a byte range in file order, and the list that ``series`` points into."""
        held = [s for s in self.segments if s.extent.start < end and start < s.extent.end]
        rows, series = read_rows(held, store)
        return take(rows, slice(*rows["offset"].searchsorted([start, end]))), series

    def shared_bytes(self, other: Manifest) -> int:
        """How much of the start of two files is known, without loading, to hold the same rows."""
        pairs = zip(self.segments, other.segments, strict=False)
        same = [ours.extent for ours, _ in takewhile(lambda p: p[0].key == p[1].key, pairs)]
        return same[-1].end if any(extent.rows for extent in same) else 0

    def plugins(self) -> dict[str, str]:
        """The plugin that each tensor tag first names."""
        return {tag: name for segment in self.segments for tag, name in segment.plugins().items()}

    def describes(self, stamp: Stamp, checksum: bool) -> bool:
        return self.stamp == stamp and self.settled and (self.checked or not checksum)

    def encode(self) -> bytes:
        inline = [segment.held if segment.is_inline else b"" for segment in self.segments]
        segments = [
            (segment.key, segment.header_size, len(held))
            for segment, held in zip(self.segments, inline, strict=True)
        ]
        flags = self.checked, self.settled, self.packed
        fields = self.stamp, self.ends, self.scan_id, flags, segments, self.damage
        return b"".join([json.encode(fields), b"\n", *inline])

    @classmethod
    def decode(cls, stored: bytes | None, file: StoredFile, store: Store) -> Manifest | None:
        """Return None if there is no manifest, or if one of its segments is gone."""
        if stored is None:
            return None
        at = stored.index(b"\n") + 1
        stamp, ends, scan_id, flags, listed, damage = json.decode(stored[:at])
        segments = []
        try:
            for key, header_size, inline_size in listed:
                held, at = stored[at : at + inline_size], at + inline_size
                segments.append(
                    Segment(held, key) if held else Segment.load(store, key, header_size)
                )
        except RowsLost:
            return None
        checked, settled, packed = flags
        stamp = file.stamp if file.stamp == tuple(stamp) else Stamp._make(stamp)
        return cls(
            file, stamp, Ends._make(ends), scan_id, checked, settled, packed,
            tuple(segments), tuple(map(Damage._make, damage)),
        )  # fmt: skip


def blob_keys(stored: bytes) -> list[str]:
    """The keys of the segments that a stored manifest refers to."""
    listed = json.decode(stored[: stored.index(b"\n")])[4]
    return [key for key, _, inline_size in listed if not inline_size]


def manifest_key(location: str) -> str:
    # Escaped, since SQLite takes only valid UTF-8 and a path need not be.
    return MANIFEST_PREFIX + codecs.unicode_escape_encode(location)[0].decode()

"""What is known about one file, and how it is recognized again."""

from __future__ import annotations

import codecs
import math
import struct
from collections.abc import Callable, Iterator
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import numpy as np
from msgspec import DecodeError, Struct, msgpack
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from tbframe._events import MEDIA, START, Mark, Series
from tbframe._index.loading import first_plugins, read_offsets, read_rows
from tbframe._index.segment import Segment, piece_lines, series_named
from tbframe._index.store import RowsLost, Store
from tbframe._scan import OTHER_COLUMNS, Checksum, Damage
from tbframe._storage import Reader, Stamp, StoredFile
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts, take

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


class Ends(Struct, array_like=True, frozen=True, gc=False):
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


def ends_of(data: memoryview, starts: Array, stops: Array) -> Array:
    """A row of the fields of ``Ends`` for each of some files, which are ranges of some bytes."""
    middles = np.minimum(starts + WINDOW_BYTES, stops)
    tails = np.maximum(middles, stops - WINDOW_BYTES)
    spans = map(slice, np.append(starts, tails).tolist(), np.append(middles, stops).tolist())
    hashes = np.fromiter(map(xxh3_64_intdigest, map(data.__getitem__, spans)), np.uint64)
    return hashes.reshape(2, -1).T


def file_hash(ends: Ends, stamp: Stamp) -> str:
    """Identify a file's contents wherever it is moved or copied with its mtime."""
    hashes = struct.pack("<QQ", ends.head, ends.tail)
    return xxh3_128_hexdigest(hashes + b"%d %d" % (stamp.size, stamp.mtime_ns))


class Manifest(Struct, eq=False, gc=False):
    """The index of one file at one size. Never changed once made."""

    file: StoredFile
    #: The file's state when it was read. It may be newer than ``file.stamp``.
    stamp: Stamp
    ends: Ends = Ends()
    #: Drawn at each full scan and kept through appends: equal scan ids share their first rows.
    #: 0 for a file that could not be read.
    scan_id: int = 0
    #: Which payload checksums were tested.
    checksum: Checksum = True
    #: Unless that is all of them, a record of media larger than this may not have been read.
    skipped_above: int = HIGHEST
    #: False if the file could change again without changing ``stamp``, or could not be read.
    settled: bool = True
    #: Whether offsets count bytes of the file's unpacked contents.
    packed: bool = False
    #: They tile the file from byte 0 to ``resume_offset``.
    segments: tuple[Segment, ...] = ()
    #: In file order. What lies at or past ``resume_offset`` is read again when the file grows.
    damage: tuple[Damage, ...] = ()
    #: Whether it describes only the file's beginning. Such a manifest is never stored.
    is_head: bool = False

    @property
    def resume_offset(self) -> int:
        return self.segments[-1].end if self.segments else 0

    @property
    def rows(self) -> int:
        if len(self.segments) == 1:
            return self.segments[0].rows
        return sum([segment.rows for segment in self.segments])

    @property
    def start_markers(self) -> int:
        if len(self.segments) == 1:
            return self.segments[0].start_markers
        return sum([segment.start_markers for segment in self.segments])

    @property
    def first_time(self) -> float:
        """The wall time of the first summary or START marker, or NaN."""
        times = (segment.first_time for segment in self.segments)
        return next((time for time in times if not math.isnan(time)), math.nan)

    @property
    def last_time(self) -> float:
        """The wall time of the latest summary, or NaN."""
        times = (segment.last_time for segment in self.segments)
        return max((time for time in times if not math.isnan(time)), default=math.nan)

    @property
    def opened_time(self) -> float:
        """The wall time at which its writer began: that of its version record, if it has one."""
        marks = self.segments[0].marks() if self.segments else []
        return marks[0].wall_time if marks and not marks[0].offset else self.first_time

    def series(self) -> tuple[Series, ...]:
        """Each kind and tag that it holds. Files that log alike tend to share one tuple."""
        if len(self.segments) == 1:
            return series_named(self.segments[0].names)
        return series_named(*dict.fromkeys([each.names for each in self.segments]))

    def step_ranges(self) -> list[StepRange]:
        """One for each piece. Those of one series are in written order."""
        ranges, lines = [], iter(piece_lines(self.segments).tolist())
        sections = accumulate([segment.start_markers for segment in self.segments], initial=0)
        for segment, before in zip(self.segments, sections, strict=False):
            names = segment.series
            for _, line in zip(range(segment.pieces), lines, strict=False):
                at, section, _, _, _, rows, distinct, low, second, high, _ = line
                if at >= 0:  # The table holds differences, which wrap.
                    steps = low, low + second % _STEPS, low + high % _STEPS
                    ranges.append(StepRange(names[at], before + section, rows, distinct, *steps))
        return ranges

    def marks(self) -> list[Mark]:
        """Its events that hold no summary, in order."""
        return [mark for segment in self.segments for mark in segment.marks()]

    def start_steps(self) -> list[int]:
        return [m.step for m in self.marks() if m.what == START] if self.start_markers else []

    def record_sizes(self, store: Store) -> Array:
        """The size of each record and damaged range. They tile it up to ``resume_offset``."""
        sizes = [np.empty(0, np.int64)]
        for offsets, _, end in self.offsets(store):
            sizes.append(np.diff(offsets[group_starts(offsets)], append=end))
        return np.concatenate(sizes)

    def offsets(self, store: Store) -> Iterator[tuple[Array, Array, int]]:
        """Where records start, a part of the file at a time.

        Each part has a sorted offset for every value and for every record or damaged range that
        has none; then only those of the latter; and the offset at which it ends.
        """
        for segment in self.segments:
            yield *read_offsets(segment, store), segment.end

    def skipped_offsets(self, store: Store) -> Array:
        """Where the records start that are large and hold only media, if those were not checked."""
        if self.skipped_above == HIGHEST:
            return np.empty(0, np.int64)
        held = [each for each in self.segments if any(kind in MEDIA for kind, _ in each.series)]
        rows, series = read_rows(held, store, ["offset", "size"])
        is_media = np.array([kind in MEDIA for kind, _ in series], bool)[rows["series"]]
        is_large = rows["size"] > self.skipped_above
        return np.setdiff1d(rows["offset"][is_media & is_large], rows["offset"][~is_media])

    def read_rows(
        self, store: Store, start: int = 0, end: int = HIGHEST
    ) -> tuple[Columns, list[Series]]:
        """The rows of a byte range in file order, and the list that ``series`` points into."""
        held = [each for each in self.segments if each.start < end and start < each.end]
        rows, series = read_rows(held, store, OTHER_COLUMNS)
        return take(rows, slice(*rows["offset"].searchsorted([start, end]))), series

    def shared_bytes(self, other: Manifest) -> int:
        """How much of the start of two files is known, without loading, to hold the same rows."""
        pairs = zip(self.segments, other.segments, strict=False)
        same = [ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
        return same[-1].end if any(segment.rows for segment in same) else 0

    def plugins(self) -> dict[str, str]:
        """The plugin that each tensor tag first names."""
        return first_plugins(self.segments)

    def blob_keys(self) -> set[str]:
        return {segment.key for segment in self.segments if segment.key}

    def answers(self, checksum: Checksum) -> bool:
        """Whether it was checked at least as thoroughly as is asked."""
        return answers(self.checksum, checksum)

    def describes(self, stamp: Stamp, checksum: Checksum) -> bool:
        return self.stamp == stamp and self.settled and self.answers(checksum)

    def encode(self) -> bytes:
        segments = [segment.key or segment for segment in self.segments]
        return _encode(
            (
                self.stamp,
                self.ends,
                self.scan_id,
                self.checksum,
                self.skipped_above,
                self.settled,
                self.packed,
                segments,
                self.damage,
            )
        )

    @classmethod
    def decode(
        cls, stored: bytes | memoryview | None, file: StoredFile, store: Store
    ) -> Manifest | None:
        """Return None if there is no manifest, or if one of its segments is gone."""
        if stored is None:
            return None
        try:
            manifest = cls(file, *_decode(stored))
            for segment in manifest.segments:
                if isinstance(segment, str):
                    manifest.segments = tuple(
                        Segment.load(store, each) if isinstance(each, str) else each
                        for each in manifest.segments
                    )
                    break
        except (RowsLost, DecodeError):
            return None
        return manifest


_STEPS = HIGHEST - LOWEST + 1
_encode = msgpack.Encoder().encode
# The fields after ``file``. A segment that is not inline is given by its key.
_decode: Callable[[bytes | memoryview], Any] = msgpack.Decoder(
    tuple[
        Stamp, Ends, int, Checksum, int, bool, bool, tuple[Segment | str, ...], tuple[Damage, ...]
    ]
).decode


def answers(checked: Checksum, asked: Checksum) -> bool:
    return checked is True or not asked or checked == asked


def stored_blob_keys(stored: bytes) -> list[str]:
    """The keys of the segments that a stored manifest refers to."""
    try:
        return [segment for segment in _decode(stored)[-2] if isinstance(segment, str)]
    except DecodeError:
        return []


def manifest_key(location: str) -> str:
    return MANIFEST_PREFIX + escaped(location)


def escaped(location: str) -> str:
    """Fit for a key: SQLite takes only valid UTF-8, and a path need not be."""
    return codecs.unicode_escape_encode(location)[0].decode()

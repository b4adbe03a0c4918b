"""The stored form of a byte range of a log: a header, then pages of rows.

Each page has a hash of its own, so reading one tag reads and verifies only its pages. The header
lists the pages and the *pieces*: the rows of one series between two START markers, sorted by step.
The header's hash is the segment's key. A page is its columns end to end, each padded to 8 bytes.
"""

from __future__ import annotations

import json
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from tbframe._events.classify import PLACEHOLDER
from tbframe._events.collector import Mark, Series
from tbframe._index.database import Parts
from tbframe._index.store import RowsLost, Store
from tbframe._scan.rows import OTHER_COLUMNS, SCALAR_COLUMNS, column_type
from tbframe._util.arrays import Array, Columns

#: A segment this small is kept inside its file's manifest, which saves a lookup and a file.
INLINE_BYTES = 16 << 10

#: In a piece's ``backward``: its steps never go down.
NEVER = np.iinfo(np.int64).min

#: The columns of the table of pieces, all int64. ``series`` is a place in the segment's list, and
#: ``section`` counts the segment's START markers before the piece. ``start`` is its first row in
#: its page. ``backward`` is the lowest step that a lower one follows, and ``first_step`` the
#: one written first. Of its ``distinct`` steps, ``second_step`` is the second lowest, if any.
PIECE_COLUMNS = (
    "series", "section", "page", "start", "count", "min_step", "max_step", "backward",
    "first_step", "distinct", "second_step",
)  # fmt: skip

#: The kinds whose rows have only ``SCALAR_COLUMNS``.
NUMBER_KINDS = ("scalars", PLACEHOLDER)

_TYPE_CODES = {np.dtype(code): ord(code) for code in "BHiqfd"}
# Byte range of the log, rows, spans, START markers, first and last time, sizes of the five tables.
_SUMMARY = struct.Struct("<qqqqqddIIIII")
# Position after the header, length, hash, rows, and a NumPy type code for each column.
_PAGE = struct.Struct("<qqQq12s")
_MARK = struct.Struct("<qqIBqd")


class Extent(NamedTuple):
    start: int
    end: int
    rows: int
    #: Records and damaged ranges.
    spans: int
    start_markers: int
    #: Of its first summary or START marker, and of its latest summary. NaN if there is none.
    first_time: float
    last_time: float


class Segment:
    """An immutable segment: its header, and its pages too if it is small."""

    __slots__ = ("_marks", "_pages", "_pieces", "_plugins", "extent", "header_size", "held", "key",
                 "series")  # fmt: skip

    def __init__(self, held: bytes, key: str | None = None) -> None:
        """Parse a segment from its header, or from all of its bytes if it is inline."""
        summary: tuple[int, ...] = _SUMMARY.unpack_from(held)
        self.extent = Extent._make(summary[:7])
        # Where each table begins. Views would be thousands more objects for the garbage collector.
        self._plugins = _SUMMARY.size + summary[7]
        self._pieces = self._plugins + summary[8]
        self._pages = self._pieces + summary[9]
        self._marks = self._pages + summary[10]
        self.header_size = self._marks + summary[11]
        self.key = key or xxh3_128_hexdigest(held[: self.header_size])
        self.held = held
        self.series = _parse_series(held[_SUMMARY.size : self._plugins])

    @classmethod
    def load(cls, store: Store, key: str, header_size: int) -> Segment:
        header = store.read_blob(key, 0, header_size)
        if header is None or xxh3_128_hexdigest(header) != key:
            raise RowsLost
        return cls(header, key)

    @property
    def is_inline(self) -> bool:
        return len(self.held) > self.header_size

    @property
    def pieces(self) -> bytes:
        """The table of pieces, row after row."""
        return self.held[self._pieces : self._pages]

    @property
    def page_count(self) -> int:
        return (self._marks - self._pages) // _PAGE.size

    def piece_columns(self) -> Columns:
        table = np.frombuffer(self.pieces, np.int64).reshape(-1, len(PIECE_COLUMNS))
        return dict(zip(PIECE_COLUMNS, table.T, strict=True))

    def piece_rows(self) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack(f"<{len(PIECE_COLUMNS)}q", self.pieces)

    def plugins(self) -> dict[str, str]:
        named: dict[str, str] = json.loads(self.held[self._plugins : self._pieces] or b"{}")
        return named

    def marks(self) -> list[Mark]:
        return [Mark._make(m) for m in _MARK.iter_unpack(self.held[self._marks : self.header_size])]

    def read_page(self, store: Store, page: int, names: Iterable[str]) -> list[Array]:
        """Return columns of a page as read-only arrays, in the types they were stored in."""
        start, length, digest, rows, types = _PAGE.unpack_from(
            self.held, self._pages + page * _PAGE.size
        )
        start += self.header_size
        data: bytes | None
        if self.is_inline:
            data = self.held[start : start + length]
        else:
            data = store.read_blob(self.key, start, length)
            if data is None or xxh3_64_intdigest(data) != digest:
                raise RowsLost
        return _decode_page(data, types, rows, names)

    def read_span_sizes(self, store: Store) -> Array:
        """Return the size of each record and damaged range. They tile the segment's extent."""
        return self.read_page(store, self.page_count - 1, OTHER_COLUMNS[:1])[0].astype(np.int64)

    def is_intact(self, store: Store) -> bool:
        try:
            for page in range(self.page_count):
                self.read_page(store, page, ())
        except RowsLost:
            return False
        return True


def read_rows(segments: list[Segment], store: Store) -> tuple[Columns, list[Series]]:
    """Read all rows back in file order, with the list that their ``series`` column points into."""
    series = sorted({each for segment in segments for each in segment.series})
    numbers = {each: number for number, each in enumerate(series)}
    total = sum(segment.extent.rows for segment in segments)
    rows = {name: np.zeros(total, column_type(name)) for name in ("series", *OTHER_COLUMNS)}
    at = 0
    for segment in segments:
        pieces = segment.piece_columns()
        renumbered = np.array([numbers[each] for each in segment.series], np.int64)
        labels = renumbered[pieces["series"]].repeat(pieces["count"])
        rows["series"][at : at + len(labels)] = labels
        for page in range(segment.page_count - 1):
            kind, _ = series[rows["series"][at]]
            names = SCALAR_COLUMNS if kind in NUMBER_KINDS else OTHER_COLUMNS
            for name, column in zip(names, segment.read_page(store, page, names), strict=True):
                rows[name][at : at + len(column)] = column
            at += len(column)
    order = np.argsort(rows["offset"], kind="stable")
    return {name: column[order] for name, column in rows.items()}, series


def encode_series(series: Iterable[Series]) -> bytes:
    return json.dumps(list(series), separators=(",", ":")).encode()


def encode(
    extent: Extent,
    series: bytes,
    plugins: dict[str, str],
    pieces: Array,
    pages: list[list[Array]],
    marks: list[Mark],
) -> Parts:
    """Lay out a segment. Its last page holds the sizes of its spans."""
    bodies, entries, position = [], [], 0
    for columns in pages:
        body, types = _encode_page(columns)
        entries.append(
            _PAGE.pack(position, len(body), xxh3_64_intdigest(body), len(columns[0]), types)
        )
        bodies.append(body)
        position += len(body)
    tables = [
        series,
        json.dumps(plugins).encode() if plugins else b"",
        pieces.tobytes(),
        b"".join(entries),
        b"".join([_MARK.pack(*mark) for mark in marks]),
    ]
    header = b"".join([_SUMMARY.pack(*extent, *map(len, tables)), *tables])
    parts = [header, *bodies]
    return parts if len(header) + position > INLINE_BYTES else [b"".join(parts)]


@lru_cache(maxsize=64)
def _parse_series(encoded: bytes) -> tuple[Series, ...]:
    """The runs of a sweep log the same tags, so they come to share one tuple."""
    return tuple((kind, tag) for kind, tag in json.loads(encoded))


def _encode_page(columns: list[Array]) -> tuple[bytes, bytes]:
    """Return the bytes of the leading ``OTHER_COLUMNS``, and a NumPy type code for each."""
    parts: list[Any] = []
    for column in columns:
        parts += column, bytes(-column.nbytes % 8)
    return b"".join(parts), bytes([_TYPE_CODES[column.dtype] for column in columns])


def _decode_page(data: bytes, types: bytes, rows: int, names: Iterable[str]) -> list[Array]:
    layout = _layout(types, rows)
    return [np.frombuffer(data, *layout[name]) for name in names]


@lru_cache(maxsize=256)
def _layout(types: bytes, rows: int) -> dict[str, tuple[np.dtype[Any], int, int]]:
    """The type, length and position of each column."""
    layout, position = {}, 0
    for name, code in zip(OTHER_COLUMNS, types.rstrip(b"\0").decode(), strict=False):
        layout[name] = np.dtype(code), rows, position
        position += (rows * layout[name][0].itemsize + 7) // 8 * 8
    return layout

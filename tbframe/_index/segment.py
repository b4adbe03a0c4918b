"""The stored form of a byte range of a log: a header, and a body of packed pieces.

A *piece* is the rows of one series between two START markers, sorted by step. The header lists each
piece with its checksum, so reading one tag reads and verifies only its pieces.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from msgspec import Struct, msgpack
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from tbframe._events import Labels, Mark, Series
from tbframe._index.store import RowsLost, Store
from tbframe._scan import MARK, PACKED, PACKED_COLUMNS, PIECE_COLUMNS, Packed, kernel_or_twin
from tbframe._util.arrays import Array

#: A segment closes once it holds this many rows, which bounds a worker's memory.
SEGMENT_ROWS = 1 << 18

#: A segment this small is kept inside its file's manifest, which saves a lookup and a file.
INLINE_ROWS = 1024

#: A segment's ``names`` and ``named_plugins``.
Names = tuple[bytes, bytes]

_DIFFERENCES = ("second_step", "max_step", "backward")


class Segment(Struct, array_like=True, gc=False):
    """Never changed once made. Its fields from ``table`` to ``last_time`` are as packed."""

    start: int
    end: int
    #: Its series, and the plugin that each tensor tag first names in it, as MessagePack.
    names: bytes
    named_plugins: bytes
    table: bytes
    packed_marks: bytes
    #: Empty once it has been saved as a blob.
    body: bytes
    rows: int
    valueless: int
    pieces: int
    start_markers: int
    first_time: float
    last_time: float
    #: Of a blob: the hash of its body, and its key, which is the hash and the size of its header.
    digest: int = 0
    key: str = ""

    @classmethod
    def load(cls, store: Store, key: str) -> Segment:
        header = store.read_blob(key, 0, _header_size(key))
        if header is None or _key_of(header) != key:
            raise RowsLost
        segment = _decode(header)
        return replace(segment, key=key, names=_shared(segment.names))

    def saved(self, store: Store, *, pin: bool = False) -> Segment:
        """Put a large segment in the store, and return it without its body."""
        if self.weight <= INLINE_ROWS:
            return self
        bare = replace(self, body=b"", digest=xxh3_64_intdigest(self.body))
        header = msgpack.encode(bare)
        store.put_blob(key := _key_of(header), [header, self.body], pin=pin)
        return replace(bare, key=key)

    @property
    def weight(self) -> int:
        return self.rows + self.valueless

    @property
    def series(self) -> tuple[Series, ...]:
        return series_named(self.names)

    def plugins(self) -> dict[str, str]:
        return msgpack.decode(self.named_plugins, type=dict[str, str])

    def marks(self) -> list[Mark]:
        return list(map(Mark._make, MARK.iter_unpack(self.packed_marks)))

    def read_body(self, store: Store, position: int, length: int) -> bytes:
        """Read part of a blob's body, which the caller verifies."""
        if (data := store.read_blob(self.key, _header_size(self.key) + position, length)) is None:
            raise RowsLost
        return data

    def is_intact(self, store: Store) -> bool:
        size = int(piece_column(piece_lines([self]), "bytes").sum())
        body = store.read_blob(self.key, _header_size(self.key), size)
        return body is not None and xxh3_64_intdigest(body) == self.digest


_decode = msgpack.Decoder(Segment).decode


def pack(rows: Array, ends: Sequence[int] | Array, labels: Labels) -> tuple[Packed, list[Names]]:
    """Pack the rows up to each of ``ends``, and say what each range holds."""
    packed = Packed(*kernel_or_twin().pack_rows(rows, np.array(ends, np.int64), labels.table()))
    stops = np.frombuffer(packed.facts, np.int64)[:: len(PACKED_COLUMNS)].cumsum().tolist()
    used = [packed.labels[start:stop] for start, stop in pairwise([0, *stops])]
    described = {each: _described(labels, each) for each in set(used)}
    return packed, [described[each] for each in used]


def _described(labels: Labels, used: bytes) -> Names:
    """The runs of a sweep log alike, so this is mostly what it was the last time."""
    if labels.described[0] != used:
        listed = np.frombuffer(used, np.int32)
        names, plugins = labels.series(listed), labels.plugins(listed.tolist())
        labels.described = used, (_shared(msgpack.encode(names)), msgpack.encode(plugins))
    return labels.described[1]


def build_segment(rows: Array, start: int, end: int, labels: Labels) -> Segment:
    """Pack the rows that came from a range of bytes."""
    packed, [names] = pack(rows, [len(rows)], labels)
    facts = PACKED.unpack(packed.facts)[PACKED_COLUMNS.index("rows") :]
    return Segment(start, end, *names, packed.table, packed.marks, packed.body, *facts)


def piece_lines(segments: Sequence[Segment]) -> Array:
    """The segments' tables end to end, with a row of ``PIECE_COLUMNS`` for each piece."""
    lines = np.empty((sum([segment.pieces for segment in segments]), len(PIECE_COLUMNS)), np.int64)
    unpack_lines(b"".join([segment.table for segment in segments]), lines)
    return lines


def unpack_lines(table: bytes | memoryview, lines: Array) -> None:
    if kernel_or_twin().unpack_numbers(table, lines.reshape(-1)) != lines.size:
        raise RowsLost


def piece_column(lines: Array, name: str, chosen: Array | slice = slice(None)) -> Array:
    column: Array = lines[:, PIECE_COLUMNS.index(name)][chosen]
    return column + piece_column(lines, "min_step", chosen) if name in _DIFFERENCES else column


@lru_cache(maxsize=4)
def _shared(names: bytes) -> bytes:
    """One copy for all the segments that list the same series, which may be many."""
    return names


@lru_cache(maxsize=64)
def series_named(*names: bytes) -> tuple[Series, ...]:
    """The series in some lists. The runs of a sweep log alike, so they come to share one tuple."""
    if len(names) == 1:
        return msgpack.decode(names[0], type=tuple[Series, ...])
    return tuple(dict.fromkeys(chain.from_iterable(map(series_named, names))))


def is_blob_key(key: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}-[0-9]+", key) is not None


def _key_of(header: bytes) -> str:
    return f"{xxh3_128_hexdigest(header)}-{len(header)}"


def _header_size(key: str) -> int:
    return int(key.rpartition("-")[2])

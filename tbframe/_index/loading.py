"""Read rows back from segments."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from tbframe._events import Labels, Series
from tbframe._index.segment import Segment, build_segment, piece_column, piece_lines
from tbframe._index.store import RowsLost, Store
from tbframe._scan import (
    MICROSECONDS,
    NO_VALUE,
    OTHER_COLUMNS,
    PIECE_COLUMNS,
    ROW,
    column_type,
    kernel_or_twin,
)
from tbframe._util.arrays import Array, Columns, empty, group_starts, take
from tbframe._util.threads import in_threads

_STORED = slice(PIECE_COLUMNS.index("position"), PIECE_COLUMNS.index("rows") + 1)
# Pieces this close are read together, and about this much is read for one call of the kernel.
_GAP_BYTES = 8 << 10
_CALL_BYTES = 1 << 19
_THREADED_ROWS = 1 << 18
_SHARE_ROWS = 1 << 20
_LOT_PIECES = 1 << 13


class PieceTable(NamedTuple):
    """The tables of some segments as one."""

    #: A row of ``PIECE_COLUMNS`` for each piece, segment by segment.
    lines: Array
    #: What the pieces' positions point into. One that is in the store is given by its segment.
    bodies: list[bytes | memoryview | Segment]
    #: For each segment, a place in ``bodies``.
    body: Array

    @classmethod
    def of(cls, segments: Sequence[Segment]) -> "PieceTable":
        bodies: list[bytes | memoryview | Segment] = [each.body or each for each in segments]
        return cls(piece_lines(segments), bodies, np.arange(len(segments)))


def load_pieces(
    table: PieceTable, pieces: Columns, names: Sequence[str], store: Store, workers: int
) -> Columns:
    """Return some columns of pieces, end to end: ``count`` rows of each, from ``start`` on.

    A piece is known by its ``segment``, and by its ``line`` among those of all the segments.
    """
    counts = pieces["count"]
    columns = {name: empty(counts.sum(), column_type(name)) for name in names}
    if not len(counts) or not names:
        return columns
    targets = tuple(map(columns.get, (*OTHER_COLUMNS, MICROSECONDS)))
    places = counts.cumsum() - counts

    def unpack(share: Array) -> None:
        for at in range(0, len(share), _LOT_PIECES):
            lot = share[at : at + _LOT_PIECES]
            moves = np.empty((len(lot), 8), np.int64)
            moves[:, 0] = table.body[pieces["segment"][lot]]
            moves[:, 1:5] = table.lines[pieces["line"][lot], _STORED]
            moves[:, 5], moves[:, 6], moves[:, 7] = pieces["start"][lot], counts[lot], places[lot]
            _unpack(moves, table.bodies, targets, store)

    # Short shares, since the system can take far longer to give one thread its memory than another.
    order, total = pieces["line"].argsort(kind="stable"), int(places[-1] + counts[-1])
    turns = total // (workers * _SHARE_ROWS) + 1
    parts = workers * turns if total >= _THREADED_ROWS else 1
    shares = np.split(
        order, counts[order].cumsum().searchsorted(np.arange(1, parts) * total // parts, "right")
    )
    # Those that run together lie far apart, so that two seldom fault in the same page of a column.
    in_threads(unpack, [each for turn in range(turns) for each in shares[turn::turns]], workers)
    return columns


def _unpack(
    moves: Array,
    bodies: Sequence[bytes | memoryview | Segment],
    targets: tuple[Array | None, ...],
    store: Store,
) -> None:
    """Carry out the kernel's moves, which are in stored order and have bodies for sources."""
    owners, positions, sizes = moves.T[:3]
    # A range is what one read gives: neighbouring pieces of a body.
    opens = np.ones(len(moves), bool)
    opens[1:] = owners[1:] != owners[:-1]
    opens[1:] |= positions[1:] > positions[:-1] + sizes[:-1] + _GAP_BYTES
    firsts, range_of = opens.nonzero()[0], opens.cumsum() - 1
    lows = positions[firsts]
    lengths = np.maximum.reduceat(positions + sizes, firsts) - lows
    calls = group_starts((lengths.cumsum() - lengths) // _CALL_BYTES)
    ranges = list(zip(owners[firsts].tolist(), lows.tolist(), lengths.tolist(), strict=True))
    # From here on, a move's source is its range's place in its call.
    owners[:] = range_of - calls.repeat(np.diff(calls, append=len(firsts)))[range_of]
    positions -= lows[range_of]
    bounds, unpack_pieces = [*firsts.tolist(), len(moves)], kernel_or_twin().unpack_pieces
    for first, stop in pairwise([*calls.tolist(), len(ranges)]):
        sources = [
            _part_of(bodies[owner], at, size, store) for owner, at, size in ranges[first:stop]
        ]
        if not unpack_pieces(tuple(sources), moves[bounds[first] : bounds[stop]], targets):
            raise RowsLost
        del sources  # So that the next call's reads reuse the memory.


def _part_of(
    body: bytes | memoryview | Segment, position: int, length: int, store: Store
) -> bytes | memoryview:
    if isinstance(body, Segment):
        return body.read_body(store, position, length)
    return memoryview(body)[position : position + length]


def read_rows(
    segments: Sequence[Segment], store: Store, names: Sequence[str], *, valueless: bool = False
) -> tuple[Columns, list[Series]]:
    """Read all rows in file order, with the list that their ``series`` column points into.

    Rows without a value, if they are wanted, have the series -1.
    """
    series = sorted({each for segment in segments for each in segment.series})
    numbers = {each: number for number, each in enumerate(series)}
    table = PieceTable.of(segments)
    lines = table.lines
    owners = np.arange(len(segments)).repeat([segment.pieces for segment in segments])
    lookups = [[-1, *map(numbers.__getitem__, segment.series)] for segment in segments]
    pieces = {"segment": owners, "line": np.arange(len(lines)), "start": np.zeros_like(owners)}
    pieces["count"] = piece_column(lines, "rows")
    pieces["series"] = look_up(lookups, owners, piece_column(lines, "series"))
    if not valueless:
        pieces = take(pieces, pieces["series"] >= 0)
    # Within a record, rows come by series, whichever way the file was divided into segments.
    pieces = take(pieces, pieces["series"].argsort(kind="stable"))
    rows = load_pieces(table, pieces, names, store, 1)
    rows["series"] = pieces["series"].repeat(pieces["count"])
    return take(rows, rows["offset"].argsort(kind="stable")), series


def read_offsets(segment: Segment, store: Store) -> tuple[Array, Array]:
    """Each row's offset, in order, and those of the rows without a value."""
    table = PieceTable.of([segment])
    lines = table.lines
    counts, zeros = piece_column(lines, "rows"), np.zeros(len(lines), np.int64)
    pieces = {"segment": zeros, "line": np.arange(len(lines)), "start": zeros, "count": counts}
    offsets = load_pieces(table, pieces, ["offset"], store, 1)["offset"]
    valueless = offsets[(piece_column(lines, "series") < 0).repeat(counts)]
    offsets.sort(kind="stable")  # It merges sorted stretches, which the pieces mostly are.
    return offsets, valueless


def look_up(lists: list[list[int]], which: Array, series: Array) -> Array:
    """Renumber each series by one of several lists, whose first entries are for series -1."""
    starts = np.cumsum([1, *map(len, lists)])
    found: Array = np.array([n for each in lists for n in each], np.int64)[starts[which] + series]
    return found


def first_plugins(segments: Sequence[Segment]) -> dict[str, str]:
    """The plugin that each tensor tag first names."""
    named: dict[str, str] = {}
    for segment in {segment.named_plugins: segment for segment in segments}.values():
        named = segment.plugins() | named
    return named


def merge(segments: Sequence[Segment], store: Store) -> Segment:
    """Pack consecutive segments as one."""
    columns, series = read_rows(segments, store, OTHER_COLUMNS, valueless=True)
    rows, labels = np.empty(len(columns["step"]), ROW), Labels()
    for name in OTHER_COLUMNS:
        rows[name] = columns[name]
    rows["label"] = np.array([*map(labels.add, series), NO_VALUE])[columns["series"]]
    merged = build_segment(rows, segments[0].start, segments[-1].end, labels)
    return replace(merged, named_plugins=msgpack.encode(first_plugins(segments)))

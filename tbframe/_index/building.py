"""Group rows by series and encode them as a segment."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tbframe._events.collector import START, Collected, Mark, Series
from tbframe._index.database import Parts
from tbframe._index.segment import (
    NEVER,
    NUMBER_KINDS,
    Extent,
    Segment,
    encode,
    encode_series,
    read_rows,
)
from tbframe._index.store import Store
from tbframe._scan.rows import FORM_WIDE_TENSOR, OTHER_COLUMNS
from tbframe._util.arrays import Array, Columns

#: A segment closes once it holds this many rows or records, which bounds a worker's memory.
SEGMENT_ROWS = 1 << 18

#: Pieces share a page until it holds this many rows.
_PAGE_ROWS = 4096
_INT32_LIMIT = 1 << 31


def build_segment(collected: Collected, start: int, span_sizes: Array) -> Parts:
    """Encode what was found in the spans that begin at byte ``start``."""
    rows, series, marks, plugins = collected
    end = start + int(span_sizes.sum())
    starts = [mark for mark in marks if mark.what == START]
    extent = Extent(
        start, end, len(rows["step"]), len(span_sizes), len(starts), *_times(rows, starts)
    )
    names, pieces, pages = _group(rows, series, starts, end) if extent.rows else _NO_ROWS
    sizes = span_sizes.astype(_narrowest(int(span_sizes.max())))
    return encode(extent, names, plugins, pieces, [*pages, [sizes]], marks)


def merge(segments: list[Segment], store: Store) -> Parts:
    """Encode consecutive segments as one."""
    rows, series = read_rows(segments, store)
    marks = [mark for segment in segments for mark in segment.marks()]
    plugins = {tag: name for segment in segments for tag, name in segment.plugins().items()}
    sizes = np.concatenate([segment.read_span_sizes(store) for segment in segments])
    return build_segment(Collected(rows, series, marks, plugins), segments[0].extent.start, sizes)


_NO_ROWS: tuple[bytes, Array, list[list[Array]]] = encode_series([]), np.empty(0, np.int64), []


def _narrowest(largest: int) -> type[np.integer[Any]]:
    return np.uint8 if largest < 1 << 8 else np.uint16 if largest < 1 << 16 else np.int64


def _times(rows: Columns, starts: list[Mark]) -> tuple[float, float]:
    times, offsets = rows["wall_time"], rows["offset"]
    last = float(times.max()) if len(times) else math.nan
    if len(times) and not math.isfinite(last + float(times[0])):
        known = np.isfinite(times)
        times, offsets = times[known], offsets[known]
        last = float(times.max()) if len(times) else math.nan
    firsts = [(mark.offset, mark.wall_time) for mark in starts if math.isfinite(mark.wall_time)]
    if len(times):
        firsts.append((int(offsets[0]), float(times[0])))
    return min(firsts)[1] if firsts else math.nan, last


@lru_cache(maxsize=16)
def _arrange(series: tuple[Series, ...]) -> tuple[bytes, list[int], int]:
    """Sort series, scalars first. Returns their list, each one's place, and the scalars' count."""
    ordered = sorted(series, key=lambda each: (each[0] not in NUMBER_KINDS, each))
    places = {each: place for place, each in enumerate(ordered)}
    scalars = sum(kind in NUMBER_KINDS for kind, _ in series)
    return encode_series(ordered), [places[each] for each in series], scalars


class _Grouping(NamedTuple):
    """How rows divide into pieces and pages. It depends only on their series and steps."""

    names: bytes
    pieces: Array
    #: The rows' places in file order, and their steps, as they are stored: scalars first.
    order: Array
    steps: Array
    scalar_rows: int
    #: The row at which each page ends.
    page_ends: list[int]


def _group(
    rows: Columns, series: list[Series], starts: list[Mark], end: int
) -> tuple[bytes, Array, list[list[Array]]]:
    numbers, steps = rows["series"], rows["step"]
    if starts:
        grouping = _grouping(
            series, numbers, steps, np.searchsorted([m.offset for m in starts], rows["offset"])
        )
    elif len(steps) + len(series) <= _PAGE_ROWS:
        grouping = _remembered_grouping(tuple(series), numbers.tobytes(), steps.tobytes())
    else:
        grouping = _grouping(series, numbers, steps)
    return grouping.names, grouping.pieces, _pages(rows, grouping, end)


@lru_cache(maxsize=8)
def _remembered_grouping(series: tuple[Series, ...], numbers: bytes, steps: bytes) -> _Grouping:
    """For a small file grouping is most of the work, and the runs of a sweep log alike."""
    return _grouping(series, np.frombuffer(numbers, np.int64), np.frombuffer(steps, np.int64))


def _grouping(
    series: Sequence[Series], numbers: Array, steps: Array, section: Array | None = None
) -> _Grouping:
    used = np.bincount(numbers).nonzero()[0]
    names, places, scalar_series = _arrange(tuple([series[number] for number in used.tolist()]))
    sections = 1 if section is None else int(section[-1]) + 1
    # NumPy sorts keys of up to 16 bits by radix, in linear time.
    lookup = np.zeros(len(series), _narrowest(len(used) * sections))
    lookup[used] = places
    keys = lookup.take(numbers)
    if section is not None:
        keys = (keys * sections + section).astype(lookup.dtype)
    order = keys.argsort(kind="stable")
    keys, steps = keys.take(order), steps.take(order)

    # Pieces are few beside rows, and for a small file lists cost less than arrays do.
    opens = keys[1:] != keys[:-1]
    bounds = [0, *(opens.nonzero()[0] + 1).tolist(), len(keys)]
    edges = np.array(bounds)
    firsts, lasts = edges[:-1], edges[1:] - 1
    first_steps = lowest = steps[firsts].tolist()
    backward = [NEVER] * len(firsts)
    if len(descents := ((steps[1:] < steps[:-1]) > opens).nonzero()[0]):
        for piece in np.unique(firsts.searchsorted(descents, "right") - 1).tolist():
            span = slice(bounds[piece], bounds[piece + 1])
            backward[piece] = _sort_piece(steps[span], order[span])
        lowest = steps[firsts].tolist()
    highest, piece_keys = steps[lasts].tolist(), keys[firsts].tolist()
    fresh = np.append(True, opens | (steps[1:] != steps[:-1])).nonzero()[0]
    ranks = fresh.searchsorted(edges)
    distinct = np.diff(ranks).tolist()
    second = steps[fresh[np.minimum(ranks[:-1] + 1, ranks[1:] - 1)]].tolist()
    if min(lowest) >= -_INT32_LIMIT and max(highest) < _INT32_LIMIT:
        steps = steps.astype(np.int32)

    scalar_pieces = bisect_left(piece_keys, scalar_series * sections)
    table: list[int] = []
    page_ends: list[int] = []
    for low, high in _page_bounds(bounds, scalar_pieces):
        for at in range(low, high):  # In the order of PIECE_COLUMNS.
            table += divmod(piece_keys[at], sections)
            table += len(page_ends), bounds[at] - bounds[low], bounds[at + 1] - bounds[at]
            table += (
                lowest[at],
                highest[at],
                backward[at],
                first_steps[at],
                distinct[at],
                second[at],
            )
        page_ends.append(bounds[high])
    return _Grouping(
        names, np.array(table, np.int64), order, steps, bounds[scalar_pieces], page_ends
    )


def _sort_piece(steps: Array, order: Array) -> int:
    """Sort a piece by step, in place, and return the lowest step that a lower one followed."""
    lowest_later = np.minimum.accumulate(steps[::-1])[::-1]
    backward = int(steps[steps > lowest_later].min())
    by_step = steps.argsort(kind="stable")
    steps[:], order[:] = steps[by_step], order[by_step]
    return backward


def _page_bounds(bounds: list[int], scalar_pieces: int) -> list[tuple[int, int]]:
    """Divide the pieces among pages. Scalars, having fewer columns, share none with the rest."""
    pages, low, total = [], 0, len(bounds) - 1
    while low < total:
        stop = scalar_pieces if low < scalar_pieces else total
        high = min(bisect_left(bounds, bounds[low] + _PAGE_ROWS), stop)
        pages.append((low, high))
        low = high
    return pages


def _pages(rows: Columns, grouping: _Grouping, end: int) -> list[list[Array]]:
    """Reorder whole columns, which stay in the CPU's cache meanwhile, and cut them into pages."""
    forms = rows["form"].astype(np.uint8).take(grouping.order)
    offsets = (
        rows["offset"].astype(np.int32 if end < _INT32_LIMIT else np.int64).take(grouping.order)
    )
    times, values = rows["wall_time"].take(grouping.order), rows["value"].take(grouping.order)
    pages = []
    for low, high in pairwise([0, *grouping.page_ends]):
        value, form = values[low:high], forms[low:high]
        if low < grouping.scalar_rows and FORM_WIDE_TENSOR not in form.tobytes():
            value = value.astype(np.float32)
        page = [grouping.steps[low:high], times[low:high], value, offsets[low:high], form]
        if low >= grouping.scalar_rows:
            page += [
                rows[name].take(grouping.order[low:high]) for name in OTHER_COLUMNS[len(page) :]
            ]
        pages.append(page)
    return pages

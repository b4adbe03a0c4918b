"""Group rows by series and seal them into a segment."""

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
    Extent,
    Segment,
    encode,
    encode_series,
)
from tbframe._index.store import Store
from tbframe._scan.rows import FORM_WIDE_TENSOR, OTHER_COLUMNS, SCALAR_COLUMNS, column_type
from tbframe._util.arrays import Array, Columns

#: A segment closes once it holds this many rows or records, which bounds a worker's memory.
SEGMENT_ROWS = 1 << 18

#: Pieces share a page until it holds this many rows.
_PAGE_ROWS = 4096
_INT32_LIMIT = 1 << 31


def seal(collected: Collected, start: int, span_sizes: Array) -> Parts:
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
    """Seal consecutive segments into one."""
    rows, series = unseal(segments, store)
    marks = [mark for segment in segments for mark in segment.marks()]
    plugins = {tag: name for segment in segments for tag, name in segment.plugins().items()}
    sizes = np.concatenate([segment.read_span_sizes(store) for segment in segments])
    return seal(Collected(rows, series, marks, plugins), segments[0].extent.start, sizes)


def unseal(segments: list[Segment], store: Store) -> tuple[Columns, list[Series]]:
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
            names = SCALAR_COLUMNS if kind == "scalars" else OTHER_COLUMNS
            for name, column in zip(names, segment.read_page(store, page, names), strict=True):
                rows[name][at : at + len(column)] = column
            at += len(column)
    order = np.argsort(rows["offset"], kind="stable")
    return {name: column[order] for name, column in rows.items()}, series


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
    ordered = sorted(series, key=lambda each: (each[0] != "scalars", each))
    places = {each: place for place, each in enumerate(ordered)}
    scalars = sum(kind == "scalars" for kind, _ in series)
    return encode_series(ordered), [places[each] for each in series], scalars


class _Plan(NamedTuple):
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
        plan = _plan(
            series, numbers, steps, np.searchsorted([m.offset for m in starts], rows["offset"])
        )
    elif len(steps) + len(series) <= _PAGE_ROWS:
        plan = _remembered_plan(tuple(series), numbers.tobytes(), steps.tobytes())
    else:
        plan = _plan(series, numbers, steps)
    return plan.names, plan.pieces, _pages(rows, plan, end)


@lru_cache(maxsize=8)
def _remembered_plan(series: tuple[Series, ...], numbers: bytes, steps: bytes) -> _Plan:
    """For a small file planning is most of the work, and the runs of a sweep log alike."""
    return _plan(series, np.frombuffer(numbers, np.int64), np.frombuffer(steps, np.int64))


def _plan(
    series: Sequence[Series], numbers: Array, steps: Array, stretch: Array | None = None
) -> _Plan:
    used = np.bincount(numbers).nonzero()[0]
    names, places, scalar_series = _arrange(tuple([series[number] for number in used.tolist()]))
    stretches = 1 if stretch is None else int(stretch[-1]) + 1
    # NumPy sorts keys of up to 16 bits by radix, in linear time.
    lookup = np.zeros(len(series), _narrowest(len(used) * stretches))
    lookup[used] = places
    keys = lookup.take(numbers)
    if stretch is not None:
        keys = (keys * stretches + stretch).astype(lookup.dtype)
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
    if min(lowest) >= -_INT32_LIMIT and max(highest) < _INT32_LIMIT:
        steps = steps.astype(np.int32)

    scalar_pieces = bisect_left(piece_keys, scalar_series * stretches)
    table: list[int] = []
    page_ends: list[int] = []
    for low, high in _page_bounds(bounds, scalar_pieces):
        for at in range(low, high):  # In the order of PIECE_COLUMNS.
            table += divmod(piece_keys[at], stretches)
            table += len(page_ends), bounds[at] - bounds[low], bounds[at + 1] - bounds[at]
            table += lowest[at], highest[at], first_steps[at], backward[at]
        page_ends.append(bounds[high])
    return _Plan(names, np.array(table, np.int64), order, steps, bounds[scalar_pieces], page_ends)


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


def _pages(rows: Columns, plan: _Plan, end: int) -> list[list[Array]]:
    """Reorder whole columns, which stay in the CPU's cache meanwhile, and cut them into pages."""
    forms = rows["form"].astype(np.uint8).take(plan.order)
    offsets = rows["offset"].astype(np.int32 if end < _INT32_LIMIT else np.int64).take(plan.order)
    times, values = rows["wall_time"].take(plan.order), rows["value"].take(plan.order)
    pages = []
    for low, high in pairwise([0, *plan.page_ends]):
        value, form = values[low:high], forms[low:high]
        if low < plan.scalar_rows and FORM_WIDE_TENSOR not in form.tobytes():
            value = value.astype(np.float32)
        page = [plan.steps[low:high], times[low:high], value, offsets[low:high], form]
        if low >= plan.scalar_rows:
            page += [rows[name].take(plan.order[low:high]) for name in OTHER_COLUMNS[len(page) :]]
        pages.append(page)
    return pages

"""Copy the rows of many pieces into whole columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from tbframe._frames.catalog import Catalog
from tbframe._frames.thinning import ranks_within
from tbframe._index.segment import Segment
from tbframe._scan.rows import Array, Columns, column_type

T = TypeVar("T")
R = TypeVar("R")

#: A column that is ``wall_time`` in whole microseconds, with NaT's code where that is impossible.
MICROSECONDS = "microseconds"
NAT = np.iinfo(np.int64).min

_TASK_ROWS = 1 << 17
_TASK_PAGES = 256
# Pieces this long are copied one by one, and shorter ones all at once through an index array.
_LONG_PIECE_ROWS = 512

Page = tuple[Segment, int, Array]


def gather(catalog: Catalog, names: Sequence[str], workers: int = 1) -> Columns:
    """Return the pieces' rows end to end. A name may also be a column of the pieces."""
    counts = catalog.pieces["count"]
    targets, total = counts.cumsum() - counts, int(counts.sum())
    stored = [name for name in names if name not in catalog.pieces]
    columns = {
        name: np.empty(total, np.int64 if name == MICROSECONDS else column_type(name))
        for name in stored
    }
    threads = workers if total > 8 * _LONG_PIECE_ROWS * max(len(counts) // 8, 64) else 1
    in_threads(lambda task: _copy(catalog, task, targets, columns), _tasks(catalog), threads)
    return {n: columns[n] if n in columns else catalog.pieces[n].repeat(counts) for n in names}


def in_threads(function: Callable[[T], R], items: Iterable[T], workers: int) -> list[R]:
    items = list(items)
    if workers == 1 or len(items) < 2:
        return list(map(function, items))
    pool = ThreadPoolExecutor(workers, thread_name_prefix="tbframe")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def to_microseconds(seconds: Array, out: Array | None = None) -> Array:
    out = np.empty(len(seconds), np.int64) if out is None else out
    if len(seconds) and not -9e12 < seconds.min() <= seconds.max() < 9e12:
        valid = np.abs(seconds) < 9e12
        to_microseconds(np.where(valid, seconds, 0), out)[~valid] = NAT
        return out
    scaled = seconds * 1e6
    out[:] = np.rint(scaled, out=scaled)
    return out


def _tasks(catalog: Catalog) -> Iterator[list[Page]]:
    """Divide the pages into lots that are worth a thread's while and fit a bounded buffer."""
    ends = (catalog.pieces["start"] + catalog.pieces["count"]).tolist()
    task: list[Page] = []
    rows = 0
    for page in catalog.pages():
        task.append(page)
        rows += ends[page[2][-1]]
        if rows >= _TASK_ROWS or len(task) >= _TASK_PAGES:
            yield task
            task, rows = [], 0
    if task:
        yield task


def _copy(catalog: Catalog, task: list[Page], targets: Array, columns: Columns) -> None:
    sources = ["wall_time" if name == MICROSECONDS else name for name in columns]
    starts, counts = catalog.pieces["start"], catalog.pieces["count"]
    short: list[tuple[list[Array], Array]] = []
    for segment, page, pieces in task:
        loaded = segment.read_page(catalog.store, page, sources)
        if len(loaded[0]) < _LONG_PIECE_ROWS * len(pieces):
            short.append((loaded, pieces))
            continue
        for piece in pieces.tolist():
            start, count, target = int(starts[piece]), int(counts[piece]), int(targets[piece])
            for (name, column), source in zip(columns.items(), loaded, strict=True):
                if name == MICROSECONDS:
                    to_microseconds(source[start : start + count], column[target : target + count])
                else:
                    column[target : target + count] = source[start : start + count]
    if not short:
        return
    pieces = np.concatenate([pieces for _, pieces in short])
    sizes = np.array([len(loaded[0]) for loaded, _ in short])
    page_starts = (sizes.cumsum() - sizes).repeat([len(pieces) for _, pieces in short])
    within = ranks_within(counts[pieces])
    origin = (page_starts + starts[pieces]).repeat(counts[pieces]) + within
    destination = targets[pieces].repeat(counts[pieces]) + within
    for place, (name, column) in enumerate(columns.items()):
        values = np.concatenate([loaded[place] for loaded, _ in short])[origin]
        column[destination] = to_microseconds(values) if name == MICROSECONDS else values

"""Copy the rows of many pieces into whole columns."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from tbframe._runs.catalog import Catalog
from tbframe._scan.engine import kernel_or_twin
from tbframe._scan.rows import column_type
from tbframe._util.arrays import Columns
from tbframe._util.threads import in_threads

T = TypeVar("T")
R = TypeVar("R")

#: A column that is ``wall_time`` in whole microseconds, with NaT's code where that is impossible.
MICROSECONDS = "microseconds"

# Copying less than this, or shorter pages, is mostly Python's work, which threads only fight over.
_THREADED_ROWS = 1 << 18
_THREADED_PAGE_ROWS = 2048
_MOST_TASK_PAGES = 64


def gather(catalog: Catalog, names: Sequence[str], workers: int = 1) -> Columns:
    """Return the pieces' rows end to end. A name may also be a column of the pieces."""
    counts = catalog.pieces["count"]
    total = int(counts.sum())
    columns = {
        name: np.empty(total, np.int64 if name == MICROSECONDS else column_type(name))
        for name in names
        if name not in catalog.pieces
    }
    sources = ["wall_time" if name == MICROSECONDS else name for name in columns]
    targets, copy_pieces = list(columns.values()), kernel_or_twin().copy_pieces
    pieces = np.stack([catalog.pieces["start"], counts, counts.cumsum() - counts], axis=1)
    pages = list(catalog.pages())
    if total < max(_THREADED_ROWS, _THREADED_PAGE_ROWS * len(pages)):
        workers = 1
    task_size = min(_MOST_TASK_PAGES, len(pages) // workers + 1)

    def copy(first: int) -> None:
        for segment, page, places in pages[first : first + task_size]:
            loaded = segment.read_page(catalog.store, page, sources)
            copy_pieces(loaded, targets, pieces.take(places, axis=0))

    in_threads(copy, range(0, len(pages), task_size), workers)
    return {n: columns[n] if n in columns else catalog.pieces[n].repeat(counts) for n in names}

"""Which rows the index holds, as a table that can be narrowed before any row is loaded.

A *piece* is some rows of one series in one file, sorted by step, with no START marker among them.
How a series divides into pieces depends on when it was indexed, so no answer may depend on that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._index.segment import NEVER, PIECE_COLUMNS, Segment
from tbframe._index.store import Store
from tbframe._scan.engine import kernel_or_twin
from tbframe._scan.rows import column_type
from tbframe._util.arrays import Array, Columns, group_starts, take
from tbframe._util.threads import in_threads

#: A column that is ``wall_time`` in whole microseconds, with NaT's code where that is impossible.
MICROSECONDS = "microseconds"

_PIECE_BYTES = 8 * len(PIECE_COLUMNS)
# Copying less than this, or shorter pages, is mostly Python's work, which threads only fight over.
_THREADED_ROWS = 1 << 18
_THREADED_PAGE_ROWS = 2048
_MOST_TASK_PAGES = 64


@dataclass(frozen=True, slots=True)
class Pieces:
    """A row for each piece. ``pieces[name]`` is one of these columns, or one added since.

    ``file`` and ``written`` are places in ``files`` and ``series``. ``section`` counts the file's
    START markers before the piece. Its ``count`` rows have steps from ``min_step`` to ``max_step``.
    """

    files: Sequence[Manifest]
    series: Sequence[Series]
    _store: Store
    _segments: list[Segment]
    _columns: Columns

    @classmethod
    def of(cls, files: Sequence[Manifest], series: Sequence[Series], store: Store) -> Self:
        """List the pieces of some series, by file. Those of one series are in written order."""
        numbers = {each: number for number, each in enumerate(series)}
        segments: list[Segment] = []
        lookup: list[int] = []
        lookup_starts: dict[int, int] = {}
        facts: list[int] = []
        tables = bytearray()
        for number, file in enumerate(files):
            section = 0
            for segment in file.segments:
                start = lookup_starts.setdefault(id(segment.series), len(lookup))
                if start == len(lookup):
                    lookup += [numbers.get(each, -1) for each in segment.series]
                tables += segment.pieces
                facts += number, section, start, len(tables)
                segments.append(segment)
                section += segment.extent.start_markers

        file_of, section_of, start_of, ends = np.array(facts, np.int64).reshape(-1, 4).T
        stored = np.frombuffer(tables, np.int64).reshape(-1, len(PIECE_COLUMNS))
        owner = np.arange(len(segments)).repeat(np.diff(ends, prepend=0) // _PIECE_BYTES)
        written = np.array(lookup, np.int64)[start_of[owner] + stored[:, 0]]
        wanted = (written >= 0).nonzero()[0]
        owner = owner[wanted]
        columns = take(dict(zip(PIECE_COLUMNS[1:], stored.T[1:], strict=True)), wanted)
        columns["section"] += section_of[owner]
        columns |= {"written": written[wanted], "file": file_of[owner], "segment": owner}
        return cls(files, series, store, segments, columns)

    def __len__(self) -> int:
        return len(self["count"])

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def take(self, chosen: Array | slice) -> Self:
        return replace(self, _columns=take(self._columns, chosen))

    def assign(self, **columns: Array) -> Self:
        return replace(self, _columns=self._columns | columns)

    def go_backward(self) -> Array:
        """Which pieces hold a row that was written before one with a lower step."""
        return np.asarray((self["backward"] != NEVER) & (self["backward"] <= self["max_step"]))

    def may_pass(self, offsets: Array) -> Array:
        """Which pieces may hold rows from at or after an offset in their file."""
        ends = np.array([segment.extent.end for segment in self._segments], np.int64)
        return np.asarray(ends[self["segment"]] > offsets)

    def last_rows(self, chosen: Array | bool = True) -> Self:
        """Cut the chosen pieces down to their last row."""
        skipped = (self["count"] - 1) * chosen
        return self.assign(
            start=self["start"] + skipped,
            count=self["count"] - skipped,
            min_step=np.where(chosen, self["max_step"], self["min_step"]),
        )

    def between(self, low: int | Array, high: int | Array) -> Self:
        """Keep the rows with steps in an inclusive range, which may differ by piece.

        Only the steps of a piece that straddles a bound are read.
        """
        lows, highs = np.broadcast_to(low, len(self)), np.broadcast_to(high, len(self))
        overlaps = (self["max_step"] >= lows) & (self["min_step"] <= highs) & (lows <= highs)
        kept, lows, highs = self.take(overlaps), lows[overlaps], highs[overlaps]
        straddling = ((kept["min_step"] < lows) | (kept["max_step"] > highs)).nonzero()[0]
        for segment, page, places in kept.take(straddling)._pages():
            column = segment.read_page(self._store, page, ["step"])[0].astype(np.int64)
            for at in straddling[places].tolist():
                steps = column[kept["start"][at] :][: kept["count"][at]]
                first, stop = steps.searchsorted(lows[at]), steps.searchsorted(highs[at], "right")
                kept["start"][at] += first
                kept["count"][at] = stop - first
                if stop > first:
                    kept["min_step"][at], kept["max_step"][at] = steps[first], steps[stop - 1]
        return kept.take(kept["count"] > 0)

    def load(self, names: Sequence[str], workers: int = 1) -> Columns:
        """Return the pieces' rows end to end. A name may also be a column of this table."""
        counts = self["count"]
        total = int(counts.sum())
        columns = {
            name: np.empty(total, np.int64 if name == MICROSECONDS else column_type(name))
            for name in names
            if name not in self
        }
        sources = ["wall_time" if name == MICROSECONDS else name for name in columns]
        targets, copy_pieces = list(columns.values()), kernel_or_twin().copy_pieces
        moves = np.stack([self["start"], counts, counts.cumsum() - counts], axis=1)
        pages = list(self._pages())
        if total < max(_THREADED_ROWS, _THREADED_PAGE_ROWS * len(pages)):
            workers = 1
        task_size = min(_MOST_TASK_PAGES, len(pages) // workers + 1)

        def copy(first: int) -> None:
            for segment, page, places in pages[first : first + task_size]:
                loaded = segment.read_page(self._store, page, sources)
                copy_pieces(loaded, targets, moves.take(places, axis=0))

        in_threads(copy, range(0, len(pages), task_size), workers)
        return {n: columns[n] if n in columns else self[n].repeat(counts) for n in names}

    def _pages(self) -> Iterator[tuple[Segment, int, Array]]:
        """Yield each page in use, with the positions of its pieces."""
        order = np.lexsort((self["page"], self["segment"]))
        segment, page = self["segment"][order], self["page"][order]
        starts = group_starts(segment, page)
        bounds = [*starts.tolist(), len(order)]
        places = zip(segment[starts].tolist(), page[starts].tolist(), strict=True)
        for at, (number, page_number) in enumerate(places):
            yield self._segments[number], page_number, order[bounds[at] : bounds[at + 1]]

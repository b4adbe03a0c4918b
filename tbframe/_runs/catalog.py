"""One table of the pieces that many runs hold, and the means to narrow it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._index.segment import PIECE_COLUMNS, Segment
from tbframe._index.store import Store
from tbframe._runs.snapshot import Run
from tbframe._util.arrays import Array, Columns, group_starts, take

_PIECE_BYTES = 8 * len(PIECE_COLUMNS)


def series_in(runs: Iterable[Run]) -> set[Series]:
    """Every (kind, tag) that these runs hold."""
    lists = {id(s.series): s.series for run in runs for log in run.logs for s in log.segments}
    return set().union(*lists.values())


@dataclass(frozen=True, slots=True)
class Catalog:
    """Pieces, and what their numbers refer to.

    Besides the stored columns, a piece has ``run``, ``tag``, ``file`` and ``segment``, which are
    places in the lists here. Its ``stretch`` counts START markers from the start of its file.
    """

    store: Store
    runs: Sequence[Run]
    tags: Sequence[Series]
    files: list[Manifest]
    segments: list[Segment]
    pieces: Columns

    @classmethod
    def of(cls, runs: Sequence[Run], tags: Sequence[Series], store: Store) -> Self:
        """List the pieces of some series, by run and then in the order they were written."""
        numbers = {series: number for number, series in enumerate(tags)}
        files: list[Manifest] = []
        segments: list[Segment] = []
        lookup: list[int] = []
        lookup_starts: dict[int, int] = {}
        facts: list[int] = []
        tables = bytearray()
        for run_number, run in enumerate(runs):
            for log in run.logs:
                stretch = 0
                for segment in log.segments:
                    start = lookup_starts.setdefault(id(segment.series), len(lookup))
                    if start == len(lookup):
                        lookup += [numbers.get(series, -1) for series in segment.series]
                    tables += segment.pieces
                    facts += run_number, len(files), stretch, start, len(tables)
                    segments.append(segment)
                    stretch += segment.extent.start_markers
                files.append(log)

        run_of, file_of, stretch_of, start_of, ends = np.array(facts, np.int64).reshape(-1, 5).T
        stored = np.frombuffer(tables, np.int64).reshape(-1, len(PIECE_COLUMNS))
        owner = np.arange(len(segments)).repeat(np.diff(ends, prepend=0) // _PIECE_BYTES)
        tag = np.array(lookup, np.int64)[start_of[owner] + stored[:, 0]]
        wanted = (tag >= 0).nonzero()[0]
        owner = owner[wanted]
        pieces = take(dict(zip(PIECE_COLUMNS[1:], stored.T[1:], strict=True)), wanted)
        pieces["stretch"] += stretch_of[owner]
        pieces |= {
            "run": run_of[owner],
            "tag": tag[wanted],
            "file": file_of[owner],
            "segment": owner,
        }
        return cls(store, runs, tags, files, segments, pieces)

    def __len__(self) -> int:
        return len(self.pieces["count"])

    def __getitem__(self, chosen: Array | slice) -> Self:
        return replace(self, pieces=take(self.pieces, chosen))

    def with_columns(self, **columns: Array) -> Self:
        return replace(self, pieces=self.pieces | columns)

    def pages(self) -> Iterator[tuple[Segment, int, Array]]:
        """Yield each page in use, with the positions of its pieces."""
        segment, page = self.pieces["segment"], self.pieces["page"]
        order = np.lexsort((page, segment))
        segment, page = segment[order], page[order]
        starts = group_starts(segment, page)
        bounds = [*starts.tolist(), len(order)]
        places = zip(segment[starts].tolist(), page[starts].tolist(), strict=True)
        for at, (number, page_number) in enumerate(places):
            yield self.segments[number], page_number, order[bounds[at] : bounds[at + 1]]

    def between(self, low: int, high: int | Array) -> Self:
        """Keep the rows with steps in an inclusive range; ``high`` may differ by piece.

        Rows are sorted within a piece, so only a piece that straddles a bound is read.
        """
        highs = np.broadcast_to(high, len(self))
        overlaps = (self.pieces["max_step"] >= low) & (self.pieces["min_step"] <= highs)
        kept, highs = self[overlaps], highs[overlaps]
        pieces = kept.pieces
        straddling = ((pieces["min_step"] < low) | (pieces["max_step"] > highs)).nonzero()[0]
        for segment, page, places in kept[straddling].pages():
            column = segment.read_page(self.store, page, ["step"])[0].astype(np.int64)
            for at in straddling[places].tolist():
                steps = column[pieces["start"][at] :][: pieces["count"][at]]
                first, stop = steps.searchsorted(low), steps.searchsorted(highs[at], "right")
                pieces["start"][at] += first
                pieces["count"][at] = stop - first
                if stop > first:
                    pieces["min_step"][at], pieces["max_step"][at] = steps[first], steps[stop - 1]
        return kept[pieces["count"] > 0]

    def rows_per_run(self) -> Array:
        counts = np.bincount(self.pieces["run"], self.pieces["count"], len(self.runs))
        return counts.astype(np.int64)

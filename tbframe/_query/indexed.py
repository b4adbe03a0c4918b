"""The rows of the kinds whose points are series of the index."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from tbframe._events import Series
from tbframe._index import MICROSECONDS, Pieces, Store
from tbframe._kinds import KINDS
from tbframe._lineage import Lineage, kept, pieces_of
from tbframe._query.diagnostics import Batch, Diagnostics
from tbframe._query.lots import lots_of
from tbframe._query.problems import Problem
from tbframe._query.query import Query
from tbframe._query.rows import read_rows
from tbframe._query.selection import select_tags
from tbframe._query.snapshot import Snapshot
from tbframe._util.frames import categorical, frame_of, timestamps
from tbframe._util.threads import default_workers

#: Picks some of the pieces of some runs.
Narrow = Callable[[Lineage, Pieces], Pieces]


class IndexedRows:
    def __init__(self, snapshot: Snapshot, lineage: Lineage, query: Query, quiet: bool) -> None:
        self._snapshot, self._lineage, self._query = snapshot, lineage, query
        self.names = lineage.names
        self.tags = select_tags(lineage, query, quiet)

    def read(self, names: Sequence[str] | None = None, narrow: Narrow | None = None) -> Batch:
        lineage = self._lineage
        if names is not None:
            lineage = lineage.take_runs(
                np.array([self._places[n] for n in names if n in self._places], np.int64)
            )
        # In a list, so that no name here keeps the pieces alive while the frame is made.
        *held, diagnostics = self._select(lineage, narrow)
        frame, said = self._frame_from(lineage, held.pop())
        return Batch(frame, diagnostics | said)

    def stream(self, size: int) -> Iterator[Batch]:
        """All rows, about ``size`` points at a time. The first batch has only diagnostics."""
        pieces, diagnostics = self._select(self._lineage)
        yield Batch(self.read([]).frame, diagnostics)
        steps = self._query.steps
        for lot in lots_of(pieces, size, 1 if steps and steps.last else self._query.max_points):
            yield self._frame_from(self._lineage, lot)

    def filled(self) -> tuple[dict[str, int], list[str]]:
        """The runs that have points, with how many, and the tags that have any."""
        pieces = self._select(self._lineage)[0]
        counts = np.bincount(pieces["run"], pieces["count"], len(self.names)).astype(np.int64)
        runs = {name: n for name, n in zip(self.names, counts.tolist(), strict=True) if n}
        return runs, [self.tags[tag][1] for tag in np.unique(pieces["tag"]).tolist()]

    def files_read(self) -> dict[str, set[int]]:
        """For each run of several files, those that give rows."""
        several = self._lineage.take_runs(np.flatnonzero(np.diff(self._lineage.starts) > 1))
        found: dict[str, set[int]] = {}
        if len(several):
            for row in np.unique(self._select(several)[0]["file"]).tolist():
                found.setdefault(several.name[several.run[row]], set()).add(int(several.file[row]))
        return found

    def _frame_from(self, lineage: Lineage, pieces: Pieces) -> Batch:
        query, kind = self._query, KINDS[self._query.kind]
        workers = min(self._snapshot.options.workers or default_workers(), default_workers())
        series, points = read_rows(pieces, kind, query.steps, query.max_points, workers)
        counts, steps, times = series["count"], points["step"], points[MICROSECONDS]
        del pieces  # With many tags, the pieces take a third as much memory as the frame.
        decoded, repeats, loaded = kind.decode(points, lineage.logs)
        if repeats is not None:
            counts = np.diff(np.append(0, repeats.cumsum())[np.append(0, counts.cumsum())])
            steps, times = steps.repeat(repeats), times.repeat(repeats)
        self._snapshot.indexer.tally["bytes"] += loaded.bytes_read
        problems = [
            Problem(lineage.name[lineage.run[row]], lineage.logs[row].file.location, damage)
            for row, damage in loaded.damage
        ]
        columns = {
            "run": categorical(lineage.names, series["run"], counts),
            "tag": categorical([tag for _, tag in self.tags], series["tag"], counts),
            "step": steps,
            "wall_time": timestamps(times),
            **dict(zip(kind.columns, decoded, strict=True)),
        }
        if "attempt" in series:
            columns["attempt"] = series["attempt"].repeat(counts)
        return Batch(frame_of(columns), Diagnostics(tuple(problems)))

    def _select(self, lineage: Lineage, narrow: Narrow | None = None) -> tuple[Pieces, Diagnostics]:
        return select_pieces(lineage, self.tags, self._query, self._snapshot.store, narrow)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: run for run, name in enumerate(self.names)}


def select_pieces(
    lineage: Lineage,
    tags: Sequence[Series],
    query: Query,
    store: Store,
    narrow: Narrow | None = None,
) -> tuple[Pieces, Diagnostics]:
    """What the lineage and the query's range of steps leave of some series."""
    pieces = pieces_of(lineage, tags, store)
    chosen = narrow(lineage, pieces) if narrow else pieces
    if query.steps and not query.steps.last:
        chosen = chosen.between(query.steps.low, query.steps.high)
    return kept(chosen), Diagnostics.of(lineage, tags, pieces, chosen)

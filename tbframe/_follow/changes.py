"""Which rows of a run may differ from last time, so that only those are read and compared.

The index keeps every row, so the newer state of a run that only grew also tells the older one:
its rows are those before each file's old end, under the restart rule as it applied then.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._query.query import Query
from tbframe._query.rows import with_series
from tbframe._runs.pieces import cutoffs
from tbframe._runs.restarts import attempts
from tbframe._runs.run import Run
from tbframe._util.arrays import HIGHEST, LOWEST, Array


class Window(NamedTuple):
    """An inclusive range of steps of one tag."""

    run: str
    tag: str
    low: int
    high: int


class Changes:
    """Narrows a read to what changed since ``before``, and notes which old rows that replaces."""

    def __init__(
        self, before: Mapping[str, Run], query: Query, tags: list[Series], store: Store
    ) -> None:
        self._before, self._query, self._tags, self._store = before, query, tags, store
        #: The runs that were read whole, and elsewhere the steps that were. Other rows are new.
        self.whole: list[str] = []
        self.windows: list[Window] = []

    def narrow(self, runs: list[Run], pieces: Pieces) -> Pieces:
        olds = [self._grown_from(run) for run in runs]
        self.whole = [run.name for run, old in zip(runs, olds, strict=True) if not old]
        self.windows = []
        if not any(olds):
            return pieces
        ends = [
            known.get(log.scan_id, 0)
            for run, old in zip(runs, olds, strict=True)
            for known in [{each.scan_id: each.resume_offset for each in old.logs} if old else {}]
            for log in run.logs
        ]
        since = np.array(ends, np.int64)[pieces["file"]]
        is_whole = np.array([not old for old in olds])[pieces["run"]]
        has_new = pieces.may_pass(since) & ~is_whole
        then = [old or run for run, old in zip(runs, olds, strict=True)]
        lows, highs = self._windows(with_series(pieces).assign(since=since), has_new, then)

        in_window = lows <= highs
        keys = (each[in_window].tolist() for each in (pieces["run"], pieces["tag"], lows, highs))
        self.windows = [
            Window(runs[run].name, self._tags[tag][1], low, high)
            for run, tag, low, high in set(zip(*keys, strict=True))
        ]
        wanted = is_whole | has_new | in_window
        return (
            pieces.assign(since=np.where(in_window, 0, since))
            .take(wanted)
            .between(*np.where(in_window, [lows, highs], [[LOWEST], [HIGHEST]])[:, wanted])
        )

    def _grown_from(self, run: Run) -> Run | None:
        """The run as it was, if its rows are all still there, in their order and attempts."""
        old, query = self._before.get(run.name), self._query
        if not old or query.max_points or (query.steps and query.steps.last):
            return None
        places = {log.scan_id: at for at, log in enumerate(run.logs)}
        pairs = [(at, places.get(log.scan_id, -1)) for at, log in enumerate(old.logs) if log.rows]
        previous = -1
        for was, at in pairs:
            if at <= previous or old.logs[was].resume_offset > run.logs[at].resume_offset:
                return None
            if old.owners[was].tag_map != run.owners[at].tag_map:
                return None
            previous = at
        if query.restarts == "keep":
            then, now = attempts(old), attempts(run)
            if not all(np.array_equal(then[was], now[at][: len(then[was])]) for was, at in pairs):
                return None
        return old

    def _windows(self, pieces: Pieces, has_new: Array, then: list[Run]) -> tuple[Array, Array]:
        """For each piece, the steps of its run and tag to read again; none if rows only go last."""
        rule = cutoffs(pieces, [] if "attempt" in pieces else then, self._store)
        survived, was_kept = rule["survives"], rule["last_kept"]
        survives, is_kept, series = pieces["survives"], pieces["last_kept"], pieces["series"]
        numbered = pieces.assign(piece=np.arange(len(pieces)))
        rows = numbered.take(has_new).load(["step", "offset", "since", "piece"])
        piece, step, is_new = rows["piece"], rows["step"], rows["offset"] >= rows["since"]
        gained = np.bincount(piece[is_new], minlength=len(pieces))
        has_old = gained < pieces["count"]
        new_low, new_high = _extremes(piece[is_new], step[is_new], len(pieces))
        old_high = _extremes(piece[~is_new], step[~is_new], len(pieces))[1]
        old_high = np.minimum(np.where(has_new, old_high, pieces["max_step"]), was_kept)

        # New rows that do not sort after all the old ones of their series.
        grew = gained > 0
        low = _extremes(series[grew], new_low[grew], len(pieces))[0][series]
        rank = _extremes(series[grew], pieces["rank"][grew], len(pieces))[0][series]
        is_later = (old_high > low) | ((old_high == low) & (pieces["rank"] > rank))
        upset = has_old & survived & (pieces["min_step"] <= was_kept) & is_later
        upset |= grew & pieces["is_placeholder"]  # It takes the place of the one before.

        # Old rows that the restart rule has taken away or given back.
        lower, upper = np.sort([was_kept, is_kept], axis=0)
        lower = np.maximum(lower + (survived & survives & (lower < upper)), pieces["min_step"])
        upper = np.minimum(upper, pieces["max_step"])
        moved = has_old & ((was_kept != is_kept) | (survived != survives)) & (lower <= upper)

        line = np.unique(pieces["run"] * len(self._tags) + pieces["tag"], return_inverse=True)[1]
        counted = grew & np.isin(line, line[upset | moved])
        lines = np.concatenate([line[counted], line[counted], line[moved], line[moved]])
        steps = np.concatenate([new_low[counted], new_high[counted], lower[moved], upper[moved]])
        lows, highs = _extremes(lines, steps, len(pieces))
        return lows[line], highs[line]


def _extremes(groups: Array, values: Array, size: int) -> tuple[Array, Array]:
    """The least and greatest value of each group. In an empty group the least is the greater."""
    lows, highs = np.full(size, HIGHEST), np.full(size, LOWEST)
    np.minimum.at(lows, groups, values)
    np.maximum.at(highs, groups, values)
    return lows, highs

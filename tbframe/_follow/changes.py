"""Which rows of a run may differ from last time, so that only those are read and compared.

The index keeps every row, so the newer state of a run that only grew also tells the older one:
its rows are those before each file's old end, under the edits that the lineage had then.
"""

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tbframe._events import Series
from tbframe._index import Pieces
from tbframe._lineage import Edit, Fate, Lineage, Run
from tbframe._query import Query, with_series
from tbframe._util.arrays import HIGHEST, LOWEST, Array


class Window(NamedTuple):
    """An inclusive range of steps of one tag."""

    run: str
    tag: str
    low: int
    high: int


class Changes:
    """Narrows a read to what changed since ``before``, and notes which old rows that replaces."""

    def __init__(self, before: Mapping[str, Run], query: Query, tags: list[Series]) -> None:
        self._before, self._query, self._tags = before, query, tags
        #: The runs that were read whole, and elsewhere the steps that were. Other rows are new.
        self.whole: list[str] = []
        self.windows: list[Window] = []

    def narrow(self, lineage: Lineage, pieces: Pieces) -> Pieces:
        runs = list(lineage)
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

        # By run and tag: the old rows that edits have taken away, given back or moved.
        spans: dict[tuple[int, str], tuple[int, int]] = {}
        for at, (run, old) in enumerate(zip(runs, olds, strict=True)):
            for (kind, tag), low, high in _edited_anew(old, run) if old else ():
                if kind == self._query.kind:
                    spans[at, tag] = _covering(spans.get((at, tag)), low, high)
        keys = zip(pieces["run"].tolist(), pieces["tag"].tolist(), strict=True)
        lines = [(run, self._tags[tag][1]) for run, tag in keys]
        is_upset, lows, highs = _new_rows(with_series(pieces).assign(since=since), has_new)
        upset = {lines[piece] for piece in np.flatnonzero(is_upset).tolist()}
        for piece in np.flatnonzero(lows <= highs).tolist():
            if (line := lines[piece]) in upset or line in spans:
                spans[line] = _covering(spans.get(line), int(lows[piece]), int(highs[piece]))
        self.windows = [Window(runs[run].name, tag, *span) for (run, tag), span in spans.items()]

        in_window = np.array([line in spans for line in lines], bool)
        bounds = np.array([spans.get(line, (LOWEST, HIGHEST)) for line in lines], np.int64)
        wanted = is_whole | has_new | in_window
        return (
            pieces.assign(since=np.where(in_window, 0, since))
            .take(wanted)
            .between(*bounds.reshape(-1, 2)[wanted].T)
        )

    def _grown_from(self, run: Run) -> Run | None:
        """The run as it was, if its rows are all still there, in their order and attempts."""
        old, query = self._before.get(run.name), self._query
        if not old or query.max_points or (query.steps and query.steps.last):
            return None
        places = {log.scan_id: at for at, log in enumerate(run.logs)}
        previous = -1
        for then, log in zip(old.rows, old.logs, strict=True):
            if not log.rows:
                continue
            at = places.get(log.scan_id, -1)
            if at <= previous or log.resume_offset > run.logs[at].resume_offset:
                return None
            now, sections = run.rows[at], 1 + log.start_markers
            attempts = [(*each.attempts, *[0] * sections)[:sections] for each in (then, now)]
            if then.tag_map != now.tag_map or attempts[0] != attempts[1]:
                return None
            previous = at
        return old


def _edited_anew(old: Run, new: Run) -> Iterator[tuple[Series, int, int]]:
    """The series and steps, as shown, at which edits treat the rows of old files differently."""
    now = {log.scan_id: row for row, log in zip(new.rows, new.logs, strict=True)}
    for row, log in zip(old.rows, old.logs, strict=True):
        if not log.rows or row.edits == (edits := now[log.scan_id].edits):
            continue
        then, since = _kept_by_span(row.edits), _kept_by_span(edits)
        for span in then.keys() | since.keys():
            before, after = (each.get(span, {Edit(*span)}) for each in (then, since))
            differing = before ^ after
            if len(before) == len(after) == 1 and len(differing) == 2:
                short, long = sorted(differing, key=attrgetter("high"))
                if short._replace(high=long.high) == long:  # Only its end has moved.
                    differing = {long._replace(low=short.high + 1)}
            for edit in differing:
                low, high = (min(max(s + edit.shift, LOWEST), HIGHEST) for s in edit[2:4])
                yield row.tag_map(edit.series, edit.number), low, high


def _kept_by_span(edits: tuple[Edit, ...]) -> dict[tuple[Series, int], set[Edit]]:
    found: dict[tuple[Series, int], set[Edit]] = {}
    for edit in edits:
        kept = found.setdefault((edit.series, edit.section), set())
        if edit.fate == Fate.KEPT:
            kept.add(edit)
    return found


def _covering(span: tuple[int, int] | None, low: int, high: int) -> tuple[int, int]:
    return (min(span[0], low), max(span[1], high)) if span else (low, high)


def _new_rows(pieces: Pieces, has_new: Array) -> tuple[Array, Array, Array]:
    """Which pieces have old rows that sort after new ones, and the range of each's new steps."""
    numbered, series = pieces.assign(piece=np.arange(len(pieces))), pieces["series"]
    rows = numbered.take(has_new).load(["step", "offset", "since", "piece"])
    piece, step, is_new = rows["piece"], rows["step"], rows["offset"] >= rows["since"]
    gained = np.bincount(piece[is_new], minlength=len(pieces))
    new_low, new_high = _extremes(piece[is_new], step[is_new], len(pieces))
    old_high = _extremes(piece[~is_new], step[~is_new], len(pieces))[1]
    old_high = np.where(has_new, old_high, pieces["max_step"])

    is_kept = pieces["fate"] == Fate.KEPT
    grew = (gained > 0) & is_kept
    low = _extremes(series[grew], new_low[grew], len(pieces))[0][series]
    rank = _extremes(series[grew], pieces["rank"][grew], len(pieces))[0][series]
    is_later = (old_high > low) | ((old_high == low) & (pieces["rank"] > rank))
    is_upset = (gained < pieces["count"]) & is_kept & is_later
    return is_upset, new_low, new_high


def _extremes(groups: Array, values: Array, size: int) -> tuple[Array, Array]:
    """The least and greatest value of each group. In an empty group the least is the greater."""
    lows, highs = np.full(size, HIGHEST), np.full(size, LOWEST)
    np.minimum.at(lows, groups, values)
    np.maximum.at(highs, groups, values)
    return lows, highs

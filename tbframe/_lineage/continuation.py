"""Whether one run's curves go on where another's left off."""

import math
import re
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from tbframe._events import Series
from tbframe._index import Pieces, Store
from tbframe._lineage.restarts import by_epoch, by_series, verdict_of
from tbframe._lineage.run import Run, Training
from tbframe._lineage.spans import Span, Start, spans_of, starts_of
from tbframe._util.arrays import HIGHEST, group_starts

#: A resume begins at most this many logging intervals past the end of what it resumes.
MOST_INTERVALS = 1.5

#: Tags that are the same in separate trainings too.
_SCHEDULE = re.compile(r"(?<![a-z])(lr|learning.?rate|epoch|momentum|tokens?|flos)(?![a-z])", re.I)


def is_another_seed(kept: Any, lost: Any, interval: Any) -> Any:
    """Whether a resume would keep only the first steps of a long curve. Takes arrays too.

    Seeds that log by episode each begin at a step of their own.
    """
    return (kept < 3 * interval) & (lost > 10 * kept)


class Outline:
    """When a run was written, and where its curves begin and end. Worked out as it is asked for."""

    def __init__(self, run: Run, store: Store) -> None:
        self.run, self._store = run, store
        self.first_time = run.logs[0].first_time
        ends = [time for log in run.logs if not math.isnan(time := log.last_time)]
        self.last_time = max(ends, default=math.nan)
        self._found: dict[Series, list[Start]] | None = None

    @property
    def curves(self) -> dict[Series, Start]:
        """Where each scalar curve begins, in the first file that has it at several steps."""
        found = ((s, [e for e in each if e.interval]) for s, each in self._by_file().items())
        return {series: starts[0] for series, starts in found if starts}

    @property
    def is_fresh(self) -> bool:
        """Whether its curves show a training from its beginning."""
        late = [start for start in self.curves.values() if start.is_late]
        early = {series: start for series, start in self.curves.items() if not start.is_late}
        # Some tags only begin after a warm-up. A counter that was reset would end elsewhere.
        counted = (start for series, start in early.items() if by_epoch(series) == series)
        last = max(late, key=attrgetter("last_step"), default=None)
        return not last or len(early) > len(late) or any(map(last.waits_for, counted))

    @property
    def gap(self) -> tuple[float, float]:
        """The steps between which it took over: those before the first point of every curve."""
        later = [start for start in self.curves.values() if start.is_late]
        after = max((start.step - start.interval for start in later), default=0)
        return after - 1, min((start.step for start in later), default=0) + 1

    @property
    def last_step(self) -> int:
        return max((e.last_step for each in self._by_file().values() for e in each), default=0)

    def continues(self, old: "Outline") -> bool:
        """Whether it begins near the end of an earlier run, or before it, and would resume it."""
        near = []
        for series, start in self.curves.items():
            if files := old._by_file().get(series):
                last = next((e for e in files[::-1] if e.interval), files[-1])
                interval = min(start.interval, last.interval or math.inf)
                if start.is_late:  # Else a counter that was reset.
                    is_near = start.step - last.last_step <= MOST_INTERVALS * interval
                    kept, lost = start.step - files[0].step, last.last_step - start.step
                    near.append(is_near and not is_another_seed(kept, lost, start.interval))
        if 2 * sum(near) <= len(near):
            return False
        both = Run.joining("", [*old.run.members, *self.run.members])
        firsts: dict[object, str] = {}
        own = set(map(id, self.run.logs))
        for log, owner, role in zip(
            both.logs, both.owners, verdict_of(both, self._store).roles, strict=True
        ):
            if id(log) in own and role in ("resume", "rerun"):
                firsts.setdefault(owner.tag_map, role)
        return set(firsts.values()) == {"resume"}

    def _by_file(self) -> dict[Series, list[Start]]:
        """For each scalar series, its start in each file that has it."""
        if self._found is None:
            found: dict[Series, list[Start]] = {}
            for log, owner in zip(self.run.logs, self.run.owners, strict=True):
                scalars: list[Span] = [s for s in spans_of(log) if s.series[0] == "scalars"]
                starts = starts_of(by_series(scalars, owner.tag_map), self._store)
                for series, start in starts.items():
                    found.setdefault(series, []).append(start)
            self._found = found
        return self._found


def may_be_resumes(trainings: Sequence[Training], store: Store) -> set[Training]:
    """Pass over the many that plainly begin at the beginning, all in one go.

    It errs only towards keeping one, so the answer does not depend on how the index divides files.
    """
    owners = [t for t in trainings for member in t.members for _ in member.folder.logs]
    logs = [log for t in trainings for member in t.members for log in member.folder.logs]
    lists = {id(series := log.series()): series for log in logs}
    scalars = [each for each in set().union(*lists.values()) if each[0] == "scalars"]
    pieces = Pieces.of(logs, scalars, store)
    key = pieces["file"] * len(scalars) + pieces["written"]
    order = np.lexsort((pieces["min_step"], key))
    starts = group_starts(key[order])
    if not len(starts):
        return set()
    first = order[starts]
    count = np.add.reduceat(pieces["distinct"][order], starts)
    high = np.maximum.reduceat(pieces["max_step"][order], starts).astype(float)
    low = pieces["min_step"][first]
    second = np.where(pieces["distinct"][first] > 1, pieces["second_step"][first], HIGHEST)
    may_be_stray = (low == 0) & (count > 2) & (second * (count - 2.0) > 2 * (high - second))
    is_late = (high > low) & (may_be_stray | (low * (count - 1.0) > high - low))
    files = pieces["file"][first]
    began = np.full(len(logs), HIGHEST)
    np.minimum.at(began, files[is_late], low[is_late])
    is_late |= (high > low) & (low == 0) & (second > began[files])
    late, curves = (np.bincount(files, each, len(logs)) for each in (is_late, high > low))
    return {owners[file] for file in np.flatnonzero((late > 0) & (2 * late >= curves)).tolist()}


def repeats_values(old: Outline, new: Outline, store: Store) -> bool:
    """Whether a resume logged again, to the bit, what a run logged after its checkpoint."""
    tags = [series for series in new.curves if not _SCHEDULE.search(series[1])]
    for tag in tags:
        before, after = (
            _values(each.run, tag, int(new.gap[0]), old.last_step, store) for each in (old, new)
        )
        steps = before.keys() & after.keys()
        values = {before[step] for step in steps if not before[step].is_integer()}
        if len(values) > 1 and all(before[step] == after[step] for step in steps):
            return True
    return False


def _values(run: Run, tag: Series, low: int, high: int, store: Store) -> dict[int, float]:
    found: dict[int, float] = {}
    for log, owner in zip(run.logs, run.owners, strict=True):
        written = [each for each in log.series() if owner.tag_map(each) == tag]
        rows = Pieces.of([log], written, store).between(low, high).load(["step", "value"])
        found.update(zip(rows["step"].tolist(), rows["value"].tolist(), strict=True))
    return found
